// SPDX-License-Identifier: MIT
#include <err.h>
#include <unistd.h>

#include "tools/mu-perf/worker.h"

void pami_failed(const char *what, pami_result_t result)
{
	char text[256] = "";

	PAMI_Error_text(text, sizeof(text));
	errx(1, "%s failed with result %d: %s", what, result, text);
}

void count_event(pami_context_t context, void *counter, pami_result_t result)
{
	must(result, "an operation");
	++*(size_t *)counter;
}

static pami_algorithm_t first_algorithm(pami_geometry_t geometry, pami_xfer_type_t kind)
{
	pami_algorithm_t algorithm;

	must(PAMI_Geometry_algorithms_query(geometry, kind, &algorithm, NULL, 1, NULL, NULL, 0),
	     "PAMI_Geometry_algorithms_query");
	return algorithm;
}

void worker_open(struct worker *worker)
{
	pami_configuration_t job[] = {
		{ .name = PAMI_CLIENT_TASK_ID },
		{ .name = PAMI_CLIENT_NUM_TASKS },
	};

	*worker = (struct worker){ 0 };
	must(PAMI_Client_create("mu-perf", &worker->client, NULL, 0), "PAMI_Client_create");
	must(PAMI_Client_query(worker->client, job, 2), "PAMI_Client_query");
	worker->task = job[0].value.intval;
	worker->nr_tasks = job[1].value.intval;
	must(PAMI_Context_createv(worker->client, NULL, 0, &worker->context, 1),
	     "PAMI_Context_createv");

	must(PAMI_Endpoint_create(worker->client, INITIATOR, 0, &worker->initiator),
	     "PAMI_Endpoint_create");
	if (worker->nr_tasks > RESPONDER)
		must(PAMI_Endpoint_create(worker->client, RESPONDER, 0, &worker->responder),
		     "PAMI_Endpoint_create");

	must(PAMI_Geometry_world(worker->client, &worker->world), "PAMI_Geometry_world");
	worker->barrier = first_algorithm(worker->world, PAMI_XFER_BARRIER);
	worker->broadcast = first_algorithm(worker->world, PAMI_XFER_BROADCAST);
	worker->allreduce = first_algorithm(worker->world, PAMI_XFER_ALLREDUCE);
}

static void release(const struct worker *worker, void *buffer)
{
	if (worker->shared)
		must(PAMIX_Memory_free(worker->client, buffer), "PAMIX_Memory_free");
	else
		free(buffer);
}

void worker_close(struct worker *worker)
{
	worker_barrier(worker);
	must(PAMI_Context_destroyv(&worker->context, 1), "PAMI_Context_destroyv");
	release(worker, worker->source);
	release(worker, worker->target);
	must(PAMI_Client_destroy(&worker->client), "PAMI_Client_destroy");
}

/* Whole pages, so that figures do not vary with where the heap happens to put a buffer. */
static void *allocate(const struct worker *worker, size_t bytes)
{
	size_t page = sysconf(_SC_PAGESIZE);
	void *buffer = NULL;

	if (worker->shared)
		must(PAMIX_Memory_alloc(worker->client, bytes, &buffer), "PAMIX_Memory_alloc");
	else
		buffer = aligned_alloc(page, (bytes / page + 1) * page);
	if (!buffer)
		err(1, "cannot allocate %zu bytes", bytes);
	return buffer;
}

void worker_allocate(struct worker *worker, size_t bytes)
{
	void *buffers[] = { allocate(worker, bytes), allocate(worker, bytes) };

	worker->source = buffers[0];
	worker->target = buffers[1];
	worker_broadcast(worker, worker->responder, (void *)buffers, sizeof(buffers));
	worker->responder_source = buffers[0];
	worker->responder_target = buffers[1];
}

void worker_collective(struct worker *worker, pami_xfer_t *xfer)
{
	size_t done = 0;

	xfer->cb_done = count_event;
	xfer->cookie = &done;
	must(PAMI_Collective(worker->context, xfer), "PAMI_Collective");
	worker_wait(worker, &done, 1);
	xfer->cookie = NULL;
}

void worker_barrier(struct worker *worker)
{
	pami_xfer_t xfer = { .algorithm = worker->barrier };

	worker_collective(worker, &xfer);
}

void worker_broadcast(struct worker *worker, pami_endpoint_t root, void *buffer, size_t bytes)
{
	pami_xfer_t xfer = {
		.algorithm = worker->broadcast,
		.cmd.xfer_broadcast = {
			.root = root,
			.buf = buffer,
			.type = PAMI_TYPE_BYTE,
			.typecount = bytes,
		},
	};

	worker_collective(worker, &xfer);
}

void worker_allreduce(struct worker *worker, pami_data_function op, double *input, double *output,
		      size_t count)
{
	pami_xfer_t xfer = {
		.algorithm = worker->allreduce,
		.cmd.xfer_allreduce = {
			.sndbuf = (char *)input,
			.stype = PAMI_TYPE_DOUBLE,
			.stypecount = count,
			.rcvbuf = (char *)output,
			.rtype = PAMI_TYPE_DOUBLE,
			.rtypecount = count,
			.op = op,
			.commutative = 1,
		},
	};

	worker_collective(worker, &xfer);
}
