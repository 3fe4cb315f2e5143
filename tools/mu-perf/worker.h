/* SPDX-License-Identifier: MIT */
/* One task's side of a measurement: a context, its buffers, and ways to wait and to agree. */
#ifndef MU_PERF_WORKER_H
#define MU_PERF_WORKER_H

#include <pamix.h>
#include <stdbool.h>

/* Tests between two tasks use these two. The others only wait. */
enum { INITIATOR = 0, RESPONDER = 1 };

struct worker {
	pami_client_t client;
	pami_context_t context;
	pami_task_t task;
	size_t nr_tasks;
	pami_endpoint_t initiator, responder;
	pami_geometry_t world;
	pami_algorithm_t barrier, broadcast, allreduce; /* for agreeing, not for measuring */
	size_t immediate_max;
	bool shared; /* buffers come from the shared allocator */
	size_t block_bytes; /* of a strided buffer, and of its gaps */
	size_t nr_threads;

	/* These belong to the test that is running. */
	pami_algorithm_t algorithm;
	pami_type_t strided;
	struct team *team;

	/* Data always moves from a source to a target. */
	void *source, *target;
	void *responder_source, *responder_target;

	/* Callbacks count here. Both are 0 when a round begins. */
	size_t completed;
	size_t received;
};

void worker_open(struct worker *worker);
void worker_close(struct worker *worker);

/* These are collective, and return when they are complete. */
void worker_allocate(struct worker *worker, size_t bytes);
void worker_collective(struct worker *worker, pami_xfer_t *xfer);
void worker_barrier(struct worker *worker);
void worker_broadcast(struct worker *worker, pami_endpoint_t root, void *buffer, size_t bytes);
void worker_allreduce(struct worker *worker, pami_data_function op, double *input, double *output,
		      size_t count);

/* Ends the task, and so the job, with the library's account of what went wrong. */
_Noreturn void pami_failed(const char *what, pami_result_t result);

static inline void must(pami_result_t result, const char *what)
{
	if (result != PAMI_SUCCESS)
		pami_failed(what, result);
}

/* A callback whose cookie is a size_t to increment. */
void count_event(pami_context_t context, void *counter, pami_result_t result);

static inline void worker_advance(struct worker *worker)
{
	pami_result_t result = PAMI_Context_advance(worker->context, 1);

	if (result != PAMI_EAGAIN)
		must(result, "PAMI_Context_advance");
}

static inline void worker_wait(struct worker *worker, const size_t *counter, size_t goal)
{
	while (*counter < goal)
		worker_advance(worker);
}

/* Having started @started operations, waits until fewer than @window are in flight. */
static inline void worker_throttle(struct worker *worker, size_t started, size_t window)
{
	while (started - worker->completed >= window)
		worker_advance(worker);
}

#endif
