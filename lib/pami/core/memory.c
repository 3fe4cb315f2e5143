// SPDX-License-Identifier: MIT
/* The calls that allocate memory which the node's other tasks can map. */
#include "lib/mu/shm/heap.h"
#include "lib/pami/core/client.h"
#include "lib/pami/core/result.h"
#include "lib/pami/private.h"

static pami_result_t allocate(size_t bytes, enum mu_heap_kind kind, void **memory, const char *call)
{
	/* An allocation of no bytes still gets an address of its own. */
	int err = mu_heap_alloc(bytes ?: 1, kind, memory);

	return err ? result_of(err, call) : PAMI_SUCCESS;
}

pami_result_t PAMIX_Memory_alloc(pami_client_t client, size_t bytes, void **memory)
{
	if (!client_of(client, __func__))
		return PAMI_INVAL;
	if (!memory)
		return invalid(__func__, "memory is NULL");
	return allocate(bytes, MU_HEAP_BACKED, memory, __func__);
}

pami_result_t softmu_memory_alloc_like_malloc(size_t bytes, void **memory)
{
	return allocate(bytes, MU_HEAP_LIKE_MALLOC, memory, __func__);
}

pami_result_t softmu_memory_alloc_unbacked(size_t bytes, void **memory)
{
	return allocate(bytes, MU_HEAP_UNBACKED, memory, __func__);
}

pami_result_t softmu_memory_back(pami_task_t task, const void *address, size_t bytes)
{
	int err = bytes ? mu_arena_back(mu_local_rank(task), address_of(address), bytes) : 0;

	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

void softmu_memory_trim(void)
{
	mu_arenas_trim();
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

	if (!client_of(client, __func__) || task >= mu_node.job.nr_tasks || !mu_is_local(task) ||
	    !mu_arena_lookup(&arena, mu_local_rank(task), address_of(address), bytes,
			     MU_ARENA_FOR_PROGRAM))
		return NULL;
	return arena.mapped + (address_of(address) - arena.start);
}
