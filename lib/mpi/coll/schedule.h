/* SPDX-License-Identifier: MIT */
/*
 * A plan is a collective operation as a list of steps, for a blocking call or a request.
 *
 * A communicator's plans run one at a time, in the order of their calls. So every member starts the
 * same PAMI collectives in the same order, and the order of messages tells plans apart. Within a
 * plan, sends and receives that follow each other run side by side; any other step waits for all
 * before it, and all after it wait for it. After a failure the rest is passed over.
 *
 * Building cannot fail: a plan remembers a lack of memory, and even NULL will do for one. Running such
 * a plan ends the job, since the other members would wait for this one, and cannot be told.
 */
#ifndef LIB_MPI_COLL_SCHEDULE_H
#define LIB_MPI_COLL_SCHEDULE_H

#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/datatype.h"

struct plan;

/* Which group a rank is in. They differ only in an intercommunicator. */
enum side { SIDE_LOCAL, SIDE_REMOTE };

struct plan *plan_create(struct comm *comm);

/* Memory that lasts as long as the plan, aligned for any type and not zeroed; or NULL. */
void *plan_alloc(struct plan *plan, size_t bytes);

/* Keeps @type, or NULL, until the plan ends. Steps that take a struct data do so themselves. */
void plan_hold(struct plan *plan, struct datatype *type);

/* Has @fn called inside the channel when the plan ends, however that is; at once if it cannot. */
void plan_at_end(struct plan *plan, void (*fn)(void *argument), void *argument);

/* Lets the plan go on after an MPI_ERR_TRUNCATE, which is then its result. */
void plan_survive_truncation(struct plan *plan);

/* Over the local group. A root is comm_endpoint() of a rank there. Arrays must outlast the call. */
void plan_collective(struct plan *plan, pami_xfer_type_t kind, const pami_collective_t *command);

/* @tag, from 0 to 2^20, tells apart messages between the same two ranks. MPI_PROC_NULL is nobody. */
void plan_send(struct plan *plan, enum side side, int rank, int tag, struct data data);
void plan_receive(struct plan *plan, enum side side, int rank, int tag, struct data data);

/* Parts the sends and receives before it from those after it. */
void plan_fence(struct plan *plan);

/* MPI_ERR_TRUNCATE if @from is the longer. */
void plan_copy(struct plan *plan, struct data to, struct data from);

/*
 * @fn runs inside the channel, may add steps, and returns an error code. It gets a copy of the
 * @bytes at @argument.
 */
void plan_call(struct plan *plan, int (*fn)(void *argument), const void *argument, size_t bytes);

/* Takes over the plan, and waits for its end; or with a @request, starts it and returns. */
int plan_run(struct plan *plan, struct request **request, const char *call);

/*
 * As a blocking plan of that one step, but faster; the caller's arrays will do. Only .cmd of @xfer
 * need be set. @sent and @received, or NULL, own its PAMI types, and are held if it has to queue.
 */
int run_typed_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer,
			 struct datatype *sent, struct datatype *received, const char *call);

/* For PAMI's predefined types. */
static always_inline int run_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer,
					const char *call)
{
	return run_typed_collective(comm, kind, xfer, NULL, NULL, call);
}

static inline pami_endpoint_t comm_endpoint(const struct comm *comm, int rank)
{
	return channel_endpoint(comm->channel, group_task(comm->group, rank));
}

#endif
