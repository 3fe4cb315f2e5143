/* SPDX-License-Identifier: MIT */
/* What a schedule's life (schedule.c) and its steps (schedule_steps.c) share, inside the VCI. */
#ifndef LIB_MPI_COLL_SCHEDULE_STEPS_H
#define LIB_MPI_COLL_SCHEDULE_STEPS_H

#include "lib/mpi/coll/schedule.h"

struct comm_schedule {
	struct schedule sched;
	struct comm *comm;
	struct request **result, *request;
	struct cleanup *cleanups;
	struct continuation resume;
	struct comm_geometry *geometry; /* NULL unless a step is a PAMI collective */
	struct list node; /* in that geometry's queue */
	uint32_t serial; /* among the communicator's non-blocking collectives; 0 if it blocks */
	bool is_running, waits_for_turn, calls_program, survives_truncation;
	bool has_skipped, has_seen_death;
	int err, truncation;
};

static inline struct comm_schedule *owner_of(struct schedule *sched)
{
	return container_of(sched, struct comm_schedule, sched);
}

/* An error cancels the schedule, unless it is a truncation that the schedule survives. */
void schedule_note_result(struct comm_schedule *own, int err);

/* Returns why a schedule has been cancelled. */
static inline int schedule_error(struct comm_schedule *own)
{
	return own->err = own->err ?: fail_memory();
}

#endif
