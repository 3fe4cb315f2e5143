/* SPDX-License-Identifier: MIT */
/* What a schedule consists of, for schedule_build.c, and for schedule.c, which runs it. */
#ifndef LIB_MPI_COLL_SCHEDULE_STEPS_H
#define LIB_MPI_COLL_SCHEDULE_STEPS_H

#include "lib/mpi/coll/schedule.h"

enum step_kind { STEP_SEND, STEP_RECEIVE, STEP_FENCE, STEP_COPY, STEP_CALL, STEP_COLLECTIVE };

struct schedule_step {
	struct slist_node node;
	enum step_kind kind;
	union {
		struct message_step {
			int rank, tag;
			bool is_remote;
			struct data data;
		} message;
		struct data copy[2]; /* to, from */
		struct {
			int (*fn)(void *argument);
			void *argument;
		} call;
		struct {
			pami_xfer_type_t kind;
			pami_xfer_t *xfer;
		} collective;
	};
};

struct schedule {
	struct list node; /* in the communicator's queue, while .uses_geometry */
	struct comm *comm;
	struct request *request;
	const char *call;
	struct queue steps; /* that have yet to start */
	struct cleanup *cleanups;
	struct continuation resume;
	unsigned int in_flight;
	uint64_t position; /* among all of the communicator's schedules in this task */
	uint32_t serial; /* among the communicator's non-blocking collectives; 0 if it blocks */
	bool uses_geometry, waits_for_turn, calls_program, survives_truncation;
	int err, truncation;

	struct slist_node *blocks; /* from malloc(), besides the one that this struct begins */
	uintptr_t unused, end; /* of the block that is being filled */
};

void schedule_free(struct schedule *sched);

#endif
