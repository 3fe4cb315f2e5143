/* SPDX-License-Identifier: MIT */
/*
 * MPI's schedules (lib/pami/coll/sched/schedule.h), for a blocking call or a request. Consecutive
 * sends and receives overlap; any other step runs alone.
 *
 * A communicator's schedules overlap too. All members number their non-blocking collectives alike,
 * and that serial number is in each message's tag, and chooses one of the communicator's geometries.
 * Those that share a geometry take turns, since every member must use it in the same order.
 *
 * An error cancels a schedule, and its skipped steps make the members that wait for them fail too.
 * That needs no memory of the schedule's: a step that cannot be added is skipped at once.
 */
#ifndef LIB_MPI_COLL_SCHEDULE_H
#define LIB_MPI_COLL_SCHEDULE_H

#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/op.h"
#include "lib/pami/coll/sched/schedule.h"
#include "lib/pami/private.h"

/* Which group a rank is in. They differ only in an intercommunicator. */
enum side { SIDE_LOCAL, SIDE_REMOTE };

/* Never returns NULL. @request is where schedule_run() puts one, or NULL for a blocking call. */
struct schedule *schedule_create(struct comm *comm, struct request **request);

/* Runs and frees the schedule. With a request it returns at once, and otherwise it waits. */
int schedule_run(struct schedule *sched, const char *call);

/*
 * As schedule_run() of a blocking schedule, for a thread of the library's own. That enters no VCI,
 * and only sleeps: the program's threads or the engine make the progress.
 */
int schedule_run_aside(struct schedule *sched);

/* Keeps a reference to @type, which may be NULL. Steps that take a struct data do so themselves. */
void schedule_keep_type(struct schedule *sched, struct datatype *type);

/* Keeps @op. If it is the program's, the schedule's calls run outside the VCI and the engine. */
void schedule_keep_op(struct schedule *sched, struct op *op);

/* Calls @fn when the schedule ends; or at once, if it is cancelled. */
void schedule_at_end(struct schedule *sched, void (*fn)(void *argument), void *argument);

/* Lets the schedule go on after an MPI_ERR_TRUNCATE, which is then its result. */
void schedule_survive_truncation(struct schedule *sched);

/* Adds a PAMI collective over the local group. A root is a comm_endpoint(). No array is copied. */
void schedule_collective(struct schedule *sched, pami_xfer_type_t kind,
			 const pami_collective_t *command);

/* Messages between two ranks match in order, by @tag, which is 0 or 1. MPI_PROC_NULL adds no step. */
void schedule_send(struct schedule *sched, enum side side, int rank, int tag, struct data data);
void schedule_receive(struct schedule *sched, enum side side, int rank, int tag, struct data data);

/* Adds a put or a get, which overlaps as messages do. The caller keeps the types alive. */
void schedule_rma(struct schedule *sched, bool puts, int rank, struct softmu_stream local,
		  struct softmu_stream remote, size_t bytes);

/* Makes later sends and receives wait for the earlier ones. */
void schedule_waitall(struct schedule *sched);

/* This, and the step that does the same, fail with MPI_ERR_TRUNCATE if @from is longer than @to. */
int copy_block(const struct data *to, const struct data *from);
void schedule_copy(struct schedule *sched, struct data to, struct data from);

/* @fn runs inside the VCI, and returns an error code. */
void schedule_call(struct schedule *sched, int (*fn)(void *argument), void *argument);

/* Runs one blocking PAMI collective, with no schedule. Only .cmd of @xfer need be set. */
int run_collective(struct comm *comm, pami_xfer_type_t kind, pami_xfer_t *xfer, const char *call);

static inline pami_endpoint_t comm_endpoint(const struct comm *comm, int rank)
{
	return vci_endpoint(comm->vci, group_task(comm->group, rank));
}

#endif
