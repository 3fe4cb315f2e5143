/* SPDX-License-Identifier: MIT */
/*
 * What libmpi and libarmci need of libpami beyond pamix.h. This header is not installed and is free
 * to change, since the three libraries always come from one build. Each name here is also listed
 * under SOFTMU_PRIVATE in lib/libpami.map.
 */
#ifndef LIB_PAMI_PRIVATE_H
#define LIB_PAMI_PRIVATE_H

#include <pamix.h>
#include <pthread.h>
#include <stdbool.h>

#pragma GCC visibility push(default)

/*
 * Prints "softmu: @text" and ends the job. The exit status is the low 8 bits of @code, or 1 if they
 * are 0. @after_loss says that another task's end may be the cause: the launcher then gets a moment
 * to name that task first. It flushes what streams it can, and waits for no other thread. No client
 * is needed.
 */
_Noreturn void softmu_abort(int code, bool after_loss, const char *text);

/* Returns which program of the launcher's command line this task runs, or -1. Needs a client. */
int softmu_appnum(void);

/*
 * Lets the client's data-movement collectives have receive counts that differ from what is sent. A
 * member whose buffer is too small gets SOFTMU_TRUNCATED, and stays in step.
 */
void softmu_let_lengths_differ(pami_client_t client);

#define SOFTMU_TRUNCATED PAMI_RESULT_EXT

/*
 * Two more kinds of memory for PAMIX_Memory_free(). Memory "like malloc" takes pages only as it is
 * touched, and a forked child gets a copy. "Unbacked" memory has no pages until some task on the
 * node calls softmu_memory_back(), which puts that part near the caller and on its account.
 */
pami_result_t softmu_memory_alloc_like_malloc(size_t bytes, void **memory);
pami_result_t softmu_memory_alloc_unbacked(size_t bytes, void **memory);
pami_result_t softmu_memory_back(pami_task_t task, const void *address, size_t bytes);

/* Unmaps what other tasks have freed by now, which would otherwise go a little later. */
void softmu_memory_trim(void);

/* False if PAMIX_Task_check() would succeed for every task, and have no other effect. */
bool softmu_tasks_may_have_left(void);

/* Creates the context at @offset alone. Other threads may be using the client's other contexts. */
pami_result_t softmu_context_add(pami_client_t client, size_t offset, pami_context_t *context);

/* As PAMI_Type_add_typed(), of arrays of @bytes. @element is a contiguous type without gaps. */
pami_result_t softmu_type_add_arrays(pami_type_t type, pami_type_t element, size_t bytes,
				     size_t offset, size_t count, size_t stride);

/*
 * Adds single arrays, as mu_builder_add_list() does. Their offsets count from the type's start,
 * and so does that of whatever is added next.
 */
pami_result_t softmu_type_add_list(pami_type_t type, pami_type_t element,
				   const struct iovec *blocks, size_t count, size_t expected);

/* Makes a type with the same layout, for a buffer on a device: see lib/mu/gpu/gpu.h. */
pami_result_t softmu_type_for_device(pami_type_t original, pami_type_t *twin);

/* Memory as a stream of packed bytes, from .offset on. */
struct softmu_stream {
	uint64_t address;
	pami_type_t type;
	size_t offset;
};

struct mu_span;

/* As mu_iter_spans(). */
size_t softmu_stream_spans(const struct softmu_stream *stream, uint64_t *bytes,
			   struct mu_span *spans, size_t max_spans);

/* A typed put or get, with no checks. .done_fn runs when the bytes have arrived. */
pami_result_t softmu_stream_move(pami_context_t context, const pami_rma_t *rma, bool puts,
				 const struct softmu_stream *local,
				 const struct softmu_stream *remote);

/* As thread_start(). */
pami_result_t softmu_thread_start(pthread_t *thread, const char *name, void *(*run)(void *),
				  void *argument);

/*
 * PAMI_Collective() by the adaptive algorithm on a geometry of tasks, with no checks of handles.
 * If @may_end, it may wait a moment and return SOFTMU_ENDED, in place of calling back.
 */
pami_result_t softmu_collective(pami_context_t context, pami_geometry_t geometry,
				pami_xfer_type_t kind, pami_xfer_t *xfer, bool may_end);

#define SOFTMU_ENDED (PAMI_RESULT_EXT + 1)

/*
 * The first attribute of a new geometry, from 0 to 7; those of different tags may share an id. Its
 * creation has no parent and no callback: collectives may start at once.
 */
#define SOFTMU_GEOMETRY_TAG (PAMI_ATTRIBUTE_NAME_EXT + 0x4d55)

/*
 * Leaves a geometry, even the world, once our collectives on it have ended: members that wait for
 * us in a further one fail. The handle stays, but only to be destroyed.
 */
pami_result_t softmu_geometry_withdraw(pami_context_t context, pami_geometry_t geometry,
				       bool lacks_memory);

/* A handler that sets this flag leaves the rest of its FIFO to the next advance. */
bool *softmu_context_batch_flag(pami_context_t context);

/*
 * PAMIX_Route_post() to dispatch id 0, which then stores NULL in *@lock, with release. So a caller
 * that holds a biased lock can end in a jump, with its own first arguments still in their places.
 */
pami_result_t softmu_route_post(const void *data, size_t bytes, pamix_route_t route,
				uint64_t second_word, uint64_t first_word, const void **lock);

/*
 * The rest lets the engine advance a context while its owner computes. The hook is that of
 * lib/mu/progress/engine.h, and runs whatever SOFTMU_ENGINE says.
 */
void softmu_engine_set_hook(int64_t (*hook)(void));
bool softmu_engine_is_on(void);
void softmu_engine_ring(void);
void softmu_engine_wake_if_asleep(void);

/* Tells waiters to go by the result, which the caller keeps up to date. One client may use this. */
struct mu_pending *softmu_context_share_pending(pami_context_t context);

/* Any thread may ask this at any time. */
bool softmu_context_has_messages(pami_context_t context);

/* Whether a transfer or a collective is under way, and there is a CPU to wait for it on. */
bool softmu_context_is_worth_spinning(pami_context_t context);

enum look_result {
	FOUND_WORK,
	MUST_POLL,  /* some of what we wait for will not wake us */
	LOOK_AGAIN, /* after a brief sleep, since the bell has only just been set */
	MAY_SLEEP,
};

/* Has news for the context ring the engine, and advances once. Disarm after any other event. */
enum look_result softmu_context_arm(pami_context_t context);
void softmu_context_disarm(pami_context_t context);

#pragma GCC visibility pop

#endif
