// SPDX-License-Identifier: MIT
/* The shared allocator. */
#include <pamix.h>

#include "lib/mu/heap.h"
#include "lib/pami/client.h"
#include "lib/pami/result.h"

pami_result_t PAMIX_Memory_alloc(pami_client_t client, size_t bytes, void **memory)
{
	int err;

	if (!client_of(client, __func__))
		return PAMI_INVAL;
	if (!memory)
		return invalid(__func__, "memory is NULL");
	/* No bytes still get an address of their own. */
	err = mu_heap_alloc(bytes ? bytes : 1, memory);
	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

pami_result_t PAMIX_Memory_free(pami_client_t client, void *memory)
{
	int err;

	if (!client_of(client, __func__))
		return PAMI_INVAL;
	err = memory ? mu_heap_free(memory) : 0;
	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

void *PAMIX_Memory_map(pami_client_t client, pami_task_t task, const void *address, size_t bytes)
{
	struct mu_arena arena;

	if (!client_of(client, __func__) || task >= mu_node.job.nr_tasks ||
	    !mu_is_neighbour(task) || !mu_arena_learn(&arena, task, address_of(address), bytes))
		return NULL;
	return arena.mapped + (address_of(address) - arena.start);
}
