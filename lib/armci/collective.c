// SPDX-License-Identifier: MIT
/* Barriers, broadcasts and allgathers, and the blocking PAMI collective under all collectives. */
#include "lib/armci/group.h"
#include "lib/armci/wait.h"

static void run(const struct armci_group *group, pami_xfer_type_t kind, pami_collective_t command)
{
	bool done = false;
	pami_xfer_t xfer = { .cb_done = set_flag, .cookie = &done, .cmd = command };

	if (!group->geometry)
		return;
	context_lock();
	must(PAMI_Geometry_algorithms_query(group->geometry, kind, &xfer.algorithm, NULL, 1, NULL,
					    NULL, 0));
	must(PAMI_Collective(process.context, &xfer));
	wait_for_flag(&done);
	context_unlock();
}

void group_barrier(const struct armci_group *group)
{
	run(group, PAMI_XFER_BARRIER, (pami_collective_t){ 0 });
}

void group_broadcast(const struct armci_group *group, void *buffer, size_t bytes, int root_rank)
{
	pami_endpoint_t root = process.peers[group->procs[root_rank]].task;

	run(group, PAMI_XFER_BROADCAST,
	    (pami_collective_t){ .xfer_broadcast = { root, buffer, PAMI_TYPE_BYTE, bytes } });
}

void group_allgather(const struct armci_group *group, void *slots, size_t slot_bytes)
{
	pami_allgather_t allgather = { PAMI_IN_PLACE, PAMI_TYPE_BYTE, slot_bytes,
				       slots,	      PAMI_TYPE_BYTE, slot_bytes };

	run(group, PAMI_XFER_ALLGATHER, (pami_collective_t){ .xfer_allgather = allgather });
}

void group_allreduce(const struct armci_group *group, void *x, size_t count, pami_type_t type,
		     pami_data_function function)
{
	pami_allreduce_t allreduce = { PAMI_IN_PLACE, type,  count,    x,
				       type,	      count, function, .commutative = 1 };

	run(group, PAMI_XFER_ALLREDUCE, (pami_collective_t){ .xfer_allreduce = allreduce });
}

void armci_msg_barrier(void)
{
	enter(__func__);
	group_barrier(own_default_group());
}
extern __typeof__(armci_msg_barrier) parmci_msg_barrier __attribute__((alias("armci_msg_barrier")));

void armci_msg_group_barrier(ARMCI_Group *group)
{
	enter(__func__);
	group_barrier(own_group_of(group));
}
extern __typeof__(armci_msg_group_barrier) parmci_msg_group_barrier
	__attribute__((alias("armci_msg_group_barrier")));

void armci_msg_bintree(int scope, int *root, int *up, int *left, int *right)
{
	const struct armci_group *members;
	struct group_tree tree = { NO_RANK, { NO_RANK, NO_RANK } };

	enter(__func__);
	if (!root || !up || !left || !right)
		die("a pointer to a result is NULL");
	members = group_scope(process.world, scope);
	if (members)
		tree = group_tree(members);
	*root = members ? members->procs[0] : 0;
	*up = tree.up;
	*left = tree.down[0];
	*right = tree.down[1];
}

static void broadcast(struct armci_group *group, int scope, void *buffer, int bytes, int root)
{
	int rank;

	check_buffer(buffer, bytes);
	group = group_scope(group, scope);
	if (!group)
		return;
	rank = group_rank_of(group, root);
	if (rank == NO_RANK)
		die("root is %d, which does not take part", root);
	group_broadcast(group, buffer, bytes, rank);
}

/* Here @root is a rank in the implicit group, whereas broadcast() takes a rank in the world. */
static void broadcast_implicit(int scope, void *buffer, int bytes, int root)
{
	struct armci_group *group = implicit_group(scope);

	if (root < 0 || root >= group->size)
		die("root is %d, and there are %d members", root, group->size);
	broadcast(group, scope, buffer, bytes, group->procs[root]);
}

void armci_msg_bcast(void *buffer, int bytes, int root)
{
	enter(__func__);
	broadcast_implicit(SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_brdcst(void *buffer, int bytes, int root)
{
	enter(__func__);
	broadcast_implicit(SCOPE_ALL, buffer, bytes, root);
}

void armci_msg_bcast_scope(int scope, void *buffer, int bytes, int root)
{
	enter(__func__);
	broadcast_implicit(scope, buffer, bytes, root);
}

void armci_msg_group_bcast_scope(int scope, void *buffer, int bytes, int root, ARMCI_Group *group)
{
	enter(__func__);
	broadcast(own_group_of(group), scope, buffer, bytes, root);
}

void armci_msg_clus_brdcst(void *buffer, int bytes)
{
	enter(__func__);
	check_buffer(buffer, bytes);
	group_broadcast(group_scope(process.world, SCOPE_NODE), buffer, bytes, 0);
}

static void allgather_addresses(const struct armci_group *group, void *addresses[], int count)
{
	check_pointer(addresses);
	if (count != group->size)
		die("count is %d, and there are %d members", count, group->size);
	group_allgather(group, addresses, sizeof(*addresses));
}

void armci_exchange_address(void *addresses[], int count)
{
	enter(__func__);
	allgather_addresses(own_default_group(), addresses, count);
}

void armci_exchange_address_grp(void *addresses[], int count, ARMCI_Group *group)
{
	enter(__func__);
	allgather_addresses(own_group_of(group), addresses, count);
}
