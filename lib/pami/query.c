// SPDX-License-Identifier: MIT
/* The query and update calls of clients, contexts and dispatch ids, and the clock. */
#include <pamix.h>
#include <stdio.h>
#include <unistd.h>

#include "lib/pami/core/attributes.h"
#include "lib/pami/core/client.h"
#include "lib/pami/core/context.h"
#include "lib/pami/core/result.h"
#include "lib/pami/type/datatype.h"
#include "lib/util/cpus.h"

#define CLIENT_ASYNC_GUARANTEE 1016 /* programs define the name themselves */
#define TIMEBASE_MHZ 1000

static size_t local_tasks[MU_MAX_TASKS];
static char processor_name[128];

static void describe_node(void)
{
	char host[72] = "";

	for (size_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		local_tasks[local_rank] = job_task_at(&mu_node.job, local_rank);
	gethostname(host, sizeof(host) - 1);
	snprintf(processor_name, sizeof(processor_name), "Task %u of %u on %s", mu_node.job.task,
		 mu_node.job.nr_tasks, host);
}

static double clock_resolution(void)
{
	struct timespec tick = { 0, 1 };

	clock_getres(CLOCK_MONOTONIC, &tick);
	return (double)tick.tv_sec + (double)tick.tv_nsec * 1e-9;
}

static bool client_number(int name, size_t *value)
{
	switch (name) {
	case PAMI_CLIENT_CLOCK_MHZ:
		return set_value(value, cpus_mhz());
	case PAMI_CLIENT_CONST_CONTEXTS:
	case CLIENT_ASYNC_GUARANTEE:
		return set_value(value, 1);
	case PAMI_CLIENT_HWTHREADS_AVAILABLE:
		return set_value(value, mu_node.cpu_share);
	case PAMI_CLIENT_MEMREGION_SIZE:
		return set_value(value, sizeof(pami_memregion_t));
	case PAMI_CLIENT_MEM_SIZE:
		return set_value(value,
				 (size_t)sysconf(_SC_PHYS_PAGES) * sysconf(_SC_PAGESIZE) >> 20);
	case PAMI_CLIENT_NUM_TASKS:
		return set_value(value, mu_node.job.nr_tasks);
	case PAMI_CLIENT_NUM_LOCAL_TASKS:
		return set_value(value, mu_node.job.nr_local_ranks);
	case PAMIX_CLIENT_LINK_COPIED_BYTES:
		return set_value(value, READ_ONCE(mu_own_status()->traffic.bytes_sent));
	case PAMIX_CLIENT_LINK_RDMA_BYTES:
		return set_value(value, READ_ONCE(mu_own_status()->traffic.rdma_bytes));
	case PAMI_CLIENT_NUM_CONTEXTS:
		return set_value(value, MAX_CONTEXTS);
	case PAMI_CLIENT_TASK_ID:
		return set_value(value, mu_node.job.task);
	case PAMI_CLIENT_WTIMEBASE_MHZ:
		return set_value(value, TIMEBASE_MHZ);
	case PAMIX_CLIENT_CROWDED:
		return set_value(value, mu_node.yields);
	case PAMIX_CLIENT_ENGINE_RINGS:
		return set_value(value, READ_ONCE(mu_own_status()->engine_rings));
	default:
		return false;
	}
}

static bool client_attribute(const void *client, int name, pami_attribute_value_t *value)
{
	static pthread_once_t described = PTHREAD_ONCE_INIT;

	pthread_once(&described, describe_node);
	if (name == PAMI_CLIENT_LOCAL_TASKS)
		value->intarray = local_tasks;
	else if (name == PAMI_CLIENT_PROCESSOR_NAME)
		value->chararray = processor_name;
	else if (name == PAMIX_CLIENT_BACKING)
		value->chararray = mu_node.backing->name;
	else if (name == PAMI_CLIENT_WTICK)
		value->doubleval = clock_resolution();
	else
		return client_number(name, &value->intval);
	return true;
}

static bool context_attribute(const void *context, int name, pami_attribute_value_t *value)
{
	if (name == PAMI_CONTEXT_DISPATCH_ID_MAX)
		return set_value(&value->intval, NR_PROGRAM_IDS - 1);
	if (name == PAMIX_CONTEXT_SHARED_BYTES)
		return set_value(&value->intval, sizeof(struct mu_unit_pages));
	return false;
}

static bool dispatch_attribute(const void *dispatch, int name, pami_attribute_value_t *value)
{
	if (name == PAMI_DISPATCH_RECV_IMMEDIATE_MAX || name == PAMI_DISPATCH_SEND_IMMEDIATE_MAX)
		return set_value(&value->intval, mu_node.settings.immediate_max);
	return name == PAMI_DISPATCH_ATOM_SIZE_MAX && set_value(&value->intval, ATOM_SIZE_MAX);
}

static pami_result_t update_attributes(const void *object, const pami_configuration_t wanted[],
				       size_t count, const char *call)
{
	if (!object)
		return PAMI_INVAL;
	if (count && !wanted)
		return invalid(call, "configuration is NULL");
	return count ? invalid(call, "attribute %d cannot be changed", wanted->name) : PAMI_SUCCESS;
}

pami_result_t PAMI_Client_query(pami_client_t client, pami_configuration_t wanted[], size_t count)
{
	return query_attributes(client_of(client, __func__), client_attribute, wanted, count,
				__func__);
}

pami_result_t PAMI_Client_update(pami_client_t client, pami_configuration_t wanted[], size_t count)
{
	return update_attributes(client_of(client, __func__), wanted, count, __func__);
}

pami_result_t PAMI_Context_query(pami_context_t context, pami_configuration_t wanted[],
				 size_t count)
{
	return query_attributes(context_of(context, __func__), context_attribute, wanted, count,
				__func__);
}

pami_result_t PAMI_Context_update(pami_context_t context, pami_configuration_t wanted[],
				  size_t count)
{
	return update_attributes(context_of(context, __func__), wanted, count, __func__);
}

pami_result_t PAMI_Dispatch_query(pami_context_t context, size_t id, pami_configuration_t wanted[],
				  size_t count)
{
	return query_attributes(dispatch_of(context, id, __func__), dispatch_attribute, wanted,
				count, __func__);
}

pami_result_t PAMI_Dispatch_update(pami_context_t context, size_t id, pami_configuration_t wanted[],
				   size_t count)
{
	return update_attributes(dispatch_of(context, id, __func__), wanted, count, __func__);
}

double PAMI_Wtime(pami_client_t client)
{
	return (double)now_ns() * 1e-9;
}

unsigned long long PAMI_Wtimebase(pami_client_t client)
{
	return now_ns();
}
