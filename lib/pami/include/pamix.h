/* SPDX-License-Identifier: MIT */
/* SoftMU's extensions to PAMI. PAMI_Error_text() explains errors, as for the standard calls. */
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
#define PAMIX_CLIENT_ENGINE_RINGS ((pami_attribute_name_t)1102) /* calls to wake an engine */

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

/* As PAMI_Context_advance(), but an idle advance gives PAMI_EAGAIN whatever the settings say. */
pami_result_t PAMIX_Context_poll(pami_context_t context, size_t maximum);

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
 * For a program that has waited long for @task: PAMI_ERROR if the task has died, and PAMI_SHUTDOWN
 * if it has left in good order. Either comes only once the context has delivered all that the task
 * sent, so advance between calls.
 */
pami_result_t PAMIX_Task_check(pami_context_t context, pami_task_t task);

/* Nodes are numbered from 0, in the order of their first tasks. The call is local. */
pami_result_t PAMIX_Task_node(pami_client_t client, pami_task_t task, size_t *node);

/*
 * A route is a context's path to one endpoint, looked up once. It lasts as long as the context.
 *
 * PAMIX_Route_queue() is PAMI_Send_immediate() with a header of two words. It checks only that
 * @bytes is within the limit, and gives PAMI_INVAL otherwise, as do the other sends on a route.
 * PAMIX_Route_send() is faster, and never queues: PAMI_EAGAIN says that there is no space just now,
 * and PAMI_OTHER that earlier messages are queued. Neither result sets an error text.
 */
#define PAMIX_ROUTE_MAX_BYTES 16368
typedef struct pamix_route {
	const uint32_t *next; /* for PAMIX_Route_can_post(), as is .end; private fields follow */
	uint32_t end;
} * pamix_route_t;
pami_result_t PAMIX_Route_find(pami_context_t context, pami_endpoint_t dest, pamix_route_t *route);
pami_result_t PAMIX_Route_send(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
			       uint64_t second_word, const void *data, size_t bytes);
pami_result_t PAMIX_Route_queue(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
				uint64_t second_word, const void *data, size_t bytes);

/* PAMIX_Route_send() of what lies in @type at @data, from the packed @offset on. */
pami_result_t PAMIX_Route_send_typed(pamix_route_t route, unsigned int dispatch,
				     uint64_t first_word, uint64_t second_word, const void *data,
				     pami_type_t type, size_t offset, size_t bytes);

/*
 * The fastest send, in two halves, so that a caller can test before it commits itself. Call
 * PAMIX_Route_post() only straight after PAMIX_Route_can_post() has returned nonzero for that size.
 * It then always succeeds.
 */
#define PAMIX_ROUTE_SHORT_BYTES 32
static inline int PAMIX_Route_can_post(pamix_route_t route, size_t bytes)
{
	return bytes <= PAMIX_ROUTE_SHORT_BYTES && *route->next != route->end;
}

pami_result_t PAMIX_Route_post(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
			       uint64_t second_word, const void *data, size_t bytes);

/*
 * For receivers that learn only later where a message goes. A handler that has a pami_recv_t may
 * keep the message instead of filling that in. PAMIX_Message_receive(), in or out of a callback,
 * takes the first @bytes of it as the handler would have, and may call back at once. Until then
 * its sender's remote_fn does not run. With a NULL @recv it is dropped.
 */
typedef struct pamix_message *pamix_message_t;
pami_result_t PAMIX_Message_keep(pami_recv_t *recv, pamix_message_t *message);
pami_result_t PAMIX_Message_receive(pami_context_t context, pamix_message_t message,
				    const pami_recv_t *recv, size_t bytes);

/* As PAMI_Send_typed(), but always by rendezvous: the data stays until the receiver asks for it. */
pami_result_t PAMIX_Send_envelope(pami_context_t context, pami_send_typed_t *parameters);

/*
 * Memory that the node's other tasks map: their puts, gets and rmws on it are loads, stores and
 * CPU atomics, and a long message from it or to it is copied once. It is zeroed, takes whole
 * pages, serves every client of the task, and is shared with a forked child. Both calls are
 * local, and any thread may make them. Freeing NULL does nothing.
 */
pami_result_t PAMIX_Memory_alloc(pami_client_t client, size_t bytes, void **memory);
pami_result_t PAMIX_Memory_free(pami_client_t client, void *memory);

/*
 * Returns the address at which this task can load and store memory that @task got from
 * PAMIX_Memory_alloc(). It is valid until @task frees the memory. Returns NULL for any other
 * memory, and for a task on another node.
 */
void *PAMIX_Memory_map(pami_client_t client, pami_task_t task, const void *address, size_t bytes);

/*
 * An accumulate combines data into another task's memory, which need not advance. All those that
 * name one lock are atomic, element by element, and those of one context keep their order.
 *
 * The lock is a word that the destination has from PAMIX_Memory_alloc(). It is 0, or its holder's
 * task plus 1. A task that maps it may also take it by compare-and-swap, for a moment.
 */
typedef struct {
	pami_rma_t rma; /* .done_fn: it has been applied, and the source may be reused */
	pami_rma_addr_t addr;
	pami_rma_typed_t type;
	pami_type_t element;	     /* this and .function must be predefined */
	pami_data_function function; /* with PAMI_DATA_NOOP there is no source */
	void *result;		     /* or NULL: gets the old data, packed */
	/* If not NULL, the one element, of up to 8 bytes, changes only if it equals this. */
	const void *test;
	uint64_t *lock;
} pamix_accumulate_t;

pami_result_t PAMIX_Accumulate(pami_context_t context, const pamix_accumulate_t *parameters);

/*
 * Words in an atomic page, for the mu_l2_ operations. Tasks of the node that ask for the same
 * @key and @count share them; they are zero at first, are aligned to 128 bytes, and last until
 * everyone who asked has freed them. Neither call waits for other tasks.
 */
pami_result_t PAMIX_L2_alloc(pami_client_t client, const char *key, size_t count, uint64_t **words);
pami_result_t PAMIX_L2_free(pami_client_t client, uint64_t *words);

/* The first algorithm for @kind whose name starts with @name, like "I0:Staged"; or PAMI_INVAL. */
pami_result_t PAMIX_Geometry_algorithm(pami_geometry_t geometry, pami_xfer_type_t kind,
				       const char *name, pami_algorithm_t *algorithm);

#pragma GCC visibility pop
#ifdef __cplusplus
}
#endif

#endif
