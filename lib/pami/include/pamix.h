/* SPDX-License-Identifier: MIT */
/* SoftMU's extensions to PAMI. Errors are worded by PAMI_Error_text(), as for the standard calls. */
#ifndef SOFTMU_PAMIX_H
#define SOFTMU_PAMIX_H

#include <pami.h>
#include <softmu/atomic.h>

#ifdef __cplusplus
extern "C" {
#endif
#pragma GCC visibility push(default)

/* More names for PAMI_Client_query(). */
#define PAMIX_CLIENT_BACKING ((pami_attribute_name_t)1100) /* chararray: "driver" or "embedded" */
#define PAMIX_CLIENT_CROWDED ((pami_attribute_name_t)1101) /* nonzero: an idle advance yields */
#define PAMIX_CLIENT_ENGINE_RINGS ((pami_attribute_name_t)1102) /* calls to get an engine going */

/* Bytes that this task has copied into frames for other nodes, and that it has moved by RDMA. */
#define PAMIX_CLIENT_LINK_COPIED_BYTES ((pami_attribute_name_t)1103)
#define PAMIX_CLIENT_LINK_RDMA_BYTES ((pami_attribute_name_t)1104)

/* One more for PAMI_Context_query(): bytes of shared memory that the context takes. */
#define PAMIX_CONTEXT_SHARED_BYTES ((pami_attribute_name_t)1200)

/*
 * A blocking advance: spins, yields, then sleeps until something has happened, and gives
 * PAMI_EAGAIN after @timeout seconds (negative: never). A put or an rmw to this endpoint counts as
 * something. Posted work from another thread wakes it.
 */
pami_result_t PAMIX_Context_wait(pami_context_t context, double timeout);

/*
 * For poll() and epoll loops. The descriptor belongs to the library: do not read or close it.
 * PAMIX_Context_arm() advances the context. After PAMI_SUCCESS the caller may sleep, since the
 * descriptor becomes readable when the context next needs an advance. After PAMI_EAGAIN
 * something has happened or is about to: look at it, and arm again. Arm again, too, after
 * starting an operation.
 */
pami_result_t PAMIX_Context_fd(pami_context_t context, int *fd);
pami_result_t PAMIX_Context_arm(pami_context_t context);

/*
 * Has @fn (or with NULL, nothing) called from an advance, once for each task that has died or
 * dies. By then that task's messages have been delivered and what waited for it has failed.
 */
typedef void (*pamix_death_function)(pami_context_t context, void *cookie, pami_task_t task);
pami_result_t PAMIX_Context_on_death(pami_context_t context, pamix_death_function fn, void *cookie);

/*
 * Memory that the node's other tasks map: their puts, gets and rmws on it are loads, stores and
 * CPU atomics, and a long message from it or to it is copied once. It is zeroed, takes whole
 * pages, serves every client of the task, and is shared with a forked child. Both calls are
 * local, and any thread may make them. Freeing NULL does nothing.
 */
pami_result_t PAMIX_Memory_alloc(pami_client_t client, size_t bytes, void **memory);
pami_result_t PAMIX_Memory_free(pami_client_t client, void *memory);

/*
 * Words in an atomic page, for the mu_l2_ operations. Tasks of the node that ask for the same
 * @key and @count share them; they are zero at first, are aligned to 128 bytes, and last until
 * everyone who asked has freed them. Neither call waits for other tasks.
 */
pami_result_t PAMIX_L2_alloc(pami_client_t client, const char *key, size_t count, uint64_t **words);
pami_result_t PAMIX_L2_free(pami_client_t client, uint64_t *words);

/* The first algorithm for @kind whose name begins with @name, such as "I0:Staged"; or PAMI_INVAL. */
pami_result_t PAMIX_Geometry_algorithm(pami_geometry_t geometry, pami_xfer_type_t kind,
				       const char *name, pami_algorithm_t *algorithm);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
