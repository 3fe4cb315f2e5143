// SPDX-License-Identifier: MIT
/* ARMCI's locality domains, which tell which processes share a node. */
#include "lib/armci/process.h"

void domains_start(void)
{
	/*
	 * Indexed by PAMI's node number: our number for that node plus 1, or 0 if it has none yet.
	 */
	int *numbers = allocate(process.nr_tasks, sizeof(*numbers));
	size_t own_node;

	must(PAMIX_Task_node(process.client, process.task, &own_node));
	for (struct armci_peer *peer = process.peers; peer < process.peers + process.nr_procs;
	     peer++) {
		size_t node;

		must(PAMIX_Task_node(process.client, peer->task, &node));
		if (!numbers[node])
			numbers[node] = ++process.nr_nodes;
		peer->node = numbers[node] - 1;
		peer->is_local = node == own_node;
	}
	free(numbers);
}

static void enter_domain(armci_domain_t domain, const char *call)
{
	enter(call);
	if (domain != ARMCI_DOMAIN_SMP)
		die("domain is %d, not ARMCI_DOMAIN_SMP", domain);
}

static int node_of(int id)
{
	if (id < 0)
		return self()->node;
	check_index(id, process.nr_nodes, "id");
	return id;
}

int armci_domain_count(armci_domain_t domain)
{
	enter_domain(domain, __func__);
	return process.nr_nodes;
}

int armci_domain_id(armci_domain_t domain, int proc)
{
	enter_domain(domain, __func__);
	return peer_of(proc)->node;
}

int armci_domain_my_id(armci_domain_t domain)
{
	enter_domain(domain, __func__);
	return self()->node;
}

int armci_domain_same_id(armci_domain_t domain, int proc)
{
	enter_domain(domain, __func__);
	return peer_of(proc)->node == self()->node;
}

int armci_domain_nprocs(armci_domain_t domain, int id)
{
	int count = 0;

	enter_domain(domain, __func__);
	id = node_of(id);
	for (int proc = 0; proc < process.nr_procs; proc++)
		count += process.peers[proc].node == id;
	return count;
}

int armci_domain_glob_proc_id(armci_domain_t domain, int id, int index)
{
	int count = 0;

	enter_domain(domain, __func__);
	id = node_of(id);
	for (int proc = 0; proc < process.nr_procs; proc++)
		if (process.peers[proc].node == id && count++ == index)
			return proc;
	die("index is %d, and there are %d", index, count);
}

int ARMCI_Same_node(int proc)
{
	enter(__func__);
	return peer_of(proc)->node == self()->node;
}
