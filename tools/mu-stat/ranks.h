/* SPDX-License-Identifier: MIT */
/* The MPI ranks of a job on this node: private copies of their boards, within their bounds. */
#ifndef TOOLS_MU_STAT_RANKS_H
#define TOOLS_MU_STAT_RANKS_H

#include <softmu/waits.h>

#include "tools/mu-stat/snapshot.h"

enum rank_state {
	RANK_UNKNOWN, /* before MPI_Init(), or its board cannot be read */
	RANK_RUNNING,
	RANK_BLOCKED,
	RANK_WORKING, /* in a wait, but data moves or a collective goes on */
	RANK_SILENT,  /* in a wait, but it has not looked up: stopped, or starved */

	/* These will start nothing more. */
	RANK_FINALIZING,
	RANK_EXITED,
	RANK_DEAD,
	NR_RANK_STATES,
};

struct rank {
	const struct task_view *task;
	enum rank_state state;
	bool settled; /* nothing has happened to it since the earlier sample */
	uint32_t nr_waits, nr_messages; /* that the board lists */
	struct mu_board board;
};

struct mpi_job {
	const struct job_view *view;
	struct rank *ranks; /* by place */
	uint32_t nr_ranks;
};

struct sample {
	struct snapshot snapshot;
	struct mpi_job *jobs;
	size_t nr_jobs;
};

/* Looks twice if some rank is blocked, to tell a hang from slow progress. Up to about a second. */
void sample_take(struct sample *sample, const struct filter *filter);
void sample_free(struct sample *sample);

static inline bool rank_is_gone(const struct rank *rank)
{
	return rank->state >= RANK_FINALIZING;
}

static inline const struct mu_board_request *request_of(const struct rank *rank,
							const struct mu_board_wait *wait,
							uint32_t i)
{
	return &rank->board.requests[wait->first + i];
}

static inline bool request_has_peer(const struct mu_board_request *request)
{
	return request->kind == MU_BOARD_RECEIVE || request->kind == MU_BOARD_PROBE ||
	       request->kind == MU_BOARD_SEND;
}

/* NULL if the board does not describe it. */
const struct mu_board_comm *rank_comm(const struct rank *rank, uint32_t id);

/* Empty if it has none, or none is known. */
struct text comm_name(const struct rank *rank, uint32_t id);
struct text call_name(const struct mu_board_wait *wait);
struct text request_kind_name(const struct mu_board_request *request);
struct text tag_text(int32_t tag);
const char *rank_state_name(enum rank_state state);

#endif
