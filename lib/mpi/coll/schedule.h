/* SPDX-License-Identifier: MIT */
/*
 * A schedule is a collective operation as a list of steps, for a blocking call or a request.
 *
 * A communicator's schedules overlap. All members number their non-blocking collectives alike, and
 * the number is in each message's tag. Only for PAMI's collectives do schedules take turns, in the
 * order of their calls, since every member must start those in the same order.
 *
 * Within a schedule, consecutive sends and receives run concurrently; any other step waits for all
 * earlier steps, and all later steps wait for it. A failure skips the remaining steps.
 *
 * Building cannot fail: a schedule records a lack of memory, and every function accepts a NULL
 * schedule. Running such a schedule ends the job, since the other members would wait for this one
 * and cannot be told.
 */
#ifndef LIB_MPI_COLL_SCHEDULE_H
#define LIB_MPI_COLL_SCHEDULE_H

#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/op.h"

struct schedule;

/* Which group a rank is in. They differ only in an intercommunicator. */
enum side { SIDE_LOCAL, SIDE_REMOTE };

struct schedule *schedule_create(struct comm *comm);

/* Memory that lasts as long as the schedule, aligned for any type and not zeroed; or NULL. */
void *schedule_alloc(struct schedule *sched, size_t bytes);

/* Keeps a reference to @type, which may be NULL. Steps that take a struct data do so themselves. */
void schedule_keep_type(struct schedule *sched, struct datatype *type);

/* Keeps @op. If it is the program's, the schedule's calls run outside the VCI and the engine. */
void schedule_keep_op(struct schedule *sched, struct op *op);

/* Calls @fn when the schedule ends or fails; or at once, if out of memory. */
void schedule_at_end(struct schedule *sched, void (*fn)(void *argument), void *argument);

/* Lets the schedule go on after an MPI_ERR_TRUNCATE, which is then its result. */
void schedule_survive_truncation(struct schedule *sched);

/*
 * Adds a PAMI collective over the local group. A root is a comm_endpoint(). The command's arrays
 * are not copied.
 */
void schedule_collective(struct schedule *sched, pami_xfer_type_t kind,
			 const pami_collective_t *command);

/* Messages between two ranks match in order, by @tag, which is 0 or 1. MPI_PROC_NULL adds no step. */
void schedule_send(struct schedule *sched, enum side side, int rank, int tag, struct data data);
void schedule_receive(struct schedule *sched, enum side side, int rank, int tag, struct data data);

/* Makes later sends and receives wait for the earlier ones. */
void schedule_waitall(struct schedule *sched);

/* This, and the step that does the same, fail with MPI_ERR_TRUNCATE if @from is longer than @to. */
int copy_block(const struct data *to, const struct data *from);
void schedule_copy(struct schedule *sched, struct data to, struct data from);

/*
 * @fn runs inside the VCI, may add steps, and returns an error code. It gets a copy of the
 * @bytes at @argument.
 */
void schedule_call(struct schedule *sched, int (*fn)(void *argument), const void *argument,
		   size_t bytes);

/* Runs and frees the schedule. With a @request it returns at once, and otherwise it waits. */
int schedule_run(struct schedule *sched, struct request **request, const char *call);

/*
 * Runs one blocking PAMI collective, with no schedule unless it has to queue. Only .cmd of @xfer
 * need be set. @sent and @received, which may be NULL, own its PAMI types, and are kept alive while
 * it queues.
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
	return vci_endpoint(comm->vci, group_task(comm->group, rank));
}

#endif
