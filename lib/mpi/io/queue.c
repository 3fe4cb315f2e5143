// SPDX-License-Identifier: MIT
#include "lib/mpi/io/queue.h"

#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"
#include "lib/util/cancel.h"

void io_queue_init(struct io_queue *queue, struct comm *comm, bool is_collective)
{
	*queue = (struct io_queue){
		.comm = comm,
		.is_collective = is_collective,
		.lock = PTHREAD_MUTEX_INITIALIZER,
		.changed = PTHREAD_COND_INITIALIZER,
	};
}

/* Runs inside the VCI. */
static pami_result_t finish(pami_context_t context, void *cookie)
{
	struct io_job *job = cookie;
	struct io_queue *queue = job->queue;

	if (job->request) {
		job->request->status = job->status;
		request_complete(job->request);
	}
	job->destroy(job);
	if (queue->is_collective)
		stat_add(queue->comm->vci->pending->collectives, -1);
	WRITE_ONCE(queue->nr_unfinished, queue->nr_unfinished - 1);
	if (!queue->nr_unfinished && queue->drainer) {
		request_complete(queue->drainer);
		queue->drainer = NULL;
	}
	return PAMI_SUCCESS;
}

/* Returns NULL once the queue is closing. */
static struct io_job *next_job(struct io_queue *queue)
{
	struct slist_node *node;

	pthread_mutex_lock(&queue->lock);
	while (!(node = queue_pop(&queue->jobs)) && !queue->is_closing)
		pthread_cond_wait(&queue->changed, &queue->lock);
	pthread_mutex_unlock(&queue->lock);
	return node ? container_of(node, struct io_job, node) : NULL;
}

static void *serve(void *argument)
{
	struct io_queue *queue = argument;

	for (struct io_job *job; (job = next_job(queue));) {
		job->run(job);
		PAMI_Context_post(queue->comm->vci->context, &job->work, finish, job);
	}
	return NULL;
}

static int start_thread(struct io_queue *queue)
{
	int err = MPI_SUCCESS;

	pthread_mutex_lock(&queue->lock);
	if (!queue->has_thread)
		err = pami_code(softmu_thread_start(&queue->thread, "mu-io", serve, queue));
	queue->has_thread = !err;
	pthread_mutex_unlock(&queue->lock);
	return err;
}

int io_queue_add(struct io_queue *queue, struct io_job *job, struct request **request)
{
	struct vci *vci = queue->comm->vci;
	int err = start_thread(queue);

	if (err)
		return err;
	vci_enter(vci);
	job->queue = queue;
	job->request = request ? request_create(queue->comm, REQUEST_FILE) : NULL;
	if (request && !job->request) {
		vci_leave(vci);
		return fail_memory();
	}
	if (request)
		*request = job->request;
	WRITE_ONCE(queue->nr_unfinished, queue->nr_unfinished + 1);
	if (queue->is_collective)
		stat_add(vci->pending->collectives, 1);
	vci_leave(vci);

	pthread_mutex_lock(&queue->lock);
	queue_add(&queue->jobs, &job->node);
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	return MPI_SUCCESS;
}

void io_queue_drain(struct io_queue *queue, const char *call)
{
	struct vci *vci = queue->comm->vci;
	struct request drainer;

	request_init(&drainer, queue->comm, REQUEST_FILE);
	vci_enter(vci);
	drainer.done = !queue->nr_unfinished;
	queue->drainer = drainer.done ? NULL : &drainer;
	wait_and_leave(vci, &drainer, call);
}

void io_queue_close(struct io_queue *queue)
{
	int state;

	if (!queue->has_thread)
		return;
	pthread_mutex_lock(&queue->lock);
	queue->is_closing = true;
	pthread_mutex_unlock(&queue->lock);
	pthread_cond_signal(&queue->changed);
	state = cancel_disable();
	pthread_join(queue->thread, NULL);
	cancel_restore(state);
}

int io_request_done(struct comm *comm, struct status status, struct request **request)
{
	vci_enter(comm->vci);
	*request = request_create(comm, REQUEST_FILE);
	if (*request) {
		(*request)->status = status;
		request_complete(*request);
	}
	vci_leave(comm->vci);
	return *request ? MPI_SUCCESS : fail_memory();
}
