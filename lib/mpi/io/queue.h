/* SPDX-License-Identifier: MIT */
/*
 * A queue runs a file's non-blocking accesses in order, on a thread of its own that starts with the
 * first. The thread enters no VCI: it posts each job's end to the file's context.
 */
#ifndef LIB_MPI_IO_QUEUE_H
#define LIB_MPI_IO_QUEUE_H

#include "lib/mpi/object/request.h"

struct io_job {
	/* The queue's thread calls this, which leaves the result in .status. */
	void (*run)(struct io_job *job);
	void (*destroy)(struct io_job *job);
	struct status status;

	struct slist_node node;
	struct io_queue *queue;
	struct request *request; /* or NULL */
	pami_work_t work;
};

struct io_queue {
	struct comm *comm;
	bool is_collective; /* its jobs need progress on .comm while the program computes */

	pthread_mutex_t lock; /* guards these four */
	pthread_cond_t changed;
	struct queue jobs;
	bool has_thread, is_closing;
	pthread_t thread;

	/* The VCI guards these. */
	size_t nr_unfinished;
	struct request *drainer;
};

void io_queue_init(struct io_queue *queue, struct comm *comm, bool is_collective);

/* Takes over @job unless it fails. @request may be NULL, if nobody wants the result. */
int io_queue_add(struct io_queue *queue, struct io_job *job, struct request **request);

/* Waits until all jobs have ended. */
void io_queue_drain(struct io_queue *queue, const char *call);

/* Ends the thread of a queue that is drained. */
void io_queue_close(struct io_queue *queue);

/* Gives a request that is complete already. */
int io_request_done(struct comm *comm, struct status status, struct request **request);

#endif
