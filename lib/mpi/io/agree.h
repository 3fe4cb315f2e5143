/* SPDX-License-Identifier: MIT */
/*
 * How the ranks of a file go through a collective call together. They take the same steps whether
 * the call blocks or runs on a queue's thread, and an error in one of them reaches all.
 */
#ifndef LIB_MPI_IO_AGREE_H
#define LIB_MPI_IO_AGREE_H

#include "lib/mpi/coll/schedule.h"

struct io_call {
	struct comm *comm;
	const char *name;
	bool is_aside;		/* it runs on a queue's thread */
	struct schedule *sched; /* steps that go before the next agreement, or NULL */
};

/* Returns the schedule that the next agreement ends. */
struct schedule *io_schedule(struct io_call *call);

/* Adds an allreduce in place. */
void io_reduce(struct io_call *call, int64_t *values, size_t count, pami_data_function op);

/*
 * A barrier that leaves the maxima of @count values in all ranks. If any has an @err, all return
 * one: their own, or else that of the first such rank. The array has one more item, for that.
 */
int io_agree_on(struct io_call *call, int err, int64_t *values, size_t count);

static inline int io_agree(struct io_call *call, int err)
{
	return io_agree_on(call, err, (int64_t[1]){ 0 }, 0);
}

/* As io_agree(), and fails unless @value is the same in all ranks. */
int io_agree_same(struct io_call *call, int err, int64_t value, const char *argument);

#endif
