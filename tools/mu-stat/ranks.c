// SPDX-License-Identifier: MIT
#include "tools/mu-stat/ranks.h"

#include <sched.h>
#include <sys/param.h>
#include <unistd.h>

#include "tools/mu-stat/activity.h"
#include "tools/mu-stat/array.h"
#include "tools/mu-stat/job_file.h"

#define COPY_TRIES 16
#define PAUSE_USEC 250000
#define MAX_PAUSES 4

/* Between two postings a rank has polled. Each adds 2 to the sequence. */
#define TWO_POSTINGS 4

static bool copy_board(struct mu_board *board, const struct job_file *file, uint64_t offset)
{
	for (int tries = 0; tries < COPY_TRIES; tries++) {
		uint32_t before, after;

		job_file_read(file, offset, &before, sizeof(before));
		__atomic_thread_fence(__ATOMIC_ACQUIRE); /* pairs with CLOSE */
		job_file_read(file, offset, board, sizeof(*board));
		__atomic_thread_fence(__ATOMIC_ACQUIRE); /* pairs with OPEN */
		job_file_read(file, offset, &after, sizeof(after));
		if (before == after && before % 2 == 0)
			return true;
		sched_yield();
	}
	return false;
}

static bool understood(const struct mu_board *board)
{
	static bool reported;

	if (board->version && board->version != MU_WAITS_VERSION && !reported) {
		warnx("a rank shows its waits in version %u, and mu-stat reads %u", board->version,
		      MU_WAITS_VERSION);
		reported = true;
	}
	return board->version == MU_WAITS_VERSION;
}

static void bound_counts(struct rank *rank)
{
	struct mu_board *board = &rank->board;

	rank->nr_waits = MIN(board->nr_waits, MU_BOARD_WAITS);
	rank->nr_messages = MIN(board->nr_messages, MU_BOARD_MESSAGES);
	board->nr_comms = MIN(board->nr_comms, MU_BOARD_COMMS);
	for (struct mu_board_wait *wait = board->waits; wait < board->waits + rank->nr_waits;
	     wait++) {
		wait->first = MIN(wait->first, MU_BOARD_REQUESTS);
		wait->nr_listed = MIN(wait->nr_listed, MU_BOARD_REQUESTS - wait->first);
		wait->nr_requests = MAX(wait->nr_requests, wait->nr_listed);
	}
}

static enum rank_state state_of(const struct rank *rank)
{
	if (rank->task->state == MU_TASK_DEAD)
		return RANK_DEAD;
	if (rank->task->state == MU_TASK_EXITED)
		return RANK_EXITED;
	if (!rank->board.version)
		return RANK_UNKNOWN;
	if (rank->board.flags & MU_BOARD_FINALIZED ||
	    (rank->nr_waits && !strcmp(call_name(rank->board.waits).chars, "MPI_Finalize")))
		return RANK_FINALIZING;
	return rank->nr_waits ? RANK_BLOCKED : RANK_RUNNING;
}

static void read_rank(struct rank *rank, const struct job_view *view,
		      const struct atomic_view *boards)
{
	uint64_t offset = sizeof(struct mu_atomic_header) +
			  (uint64_t)rank->task->number * MU_BOARD_BYTES;

	/* The last words of a rank that has ended are no longer true. */
	if (rank->task->state != MU_TASK_RUNNING || offset + MU_BOARD_BYTES > boards->bytes ||
	    !copy_board(&rank->board, &view->file, mu_segment_offset(boards->segment) + offset) ||
	    !understood(&rank->board))
		memset(&rank->board, 0, sizeof(rank->board));
	bound_counts(rank);
	rank->state = state_of(rank);
}

static const struct atomic_view *find_boards(const struct job_view *view)
{
	const struct domain_view *job_wide = view->domains;

	if (!view->nr_domains || job_wide->number)
		return NULL;
	for (size_t i = 0; i < job_wide->nr_atomics; i++) {
		if (!strcmp(job_wide->atomics[i].name.chars, MU_WAITS_KEY))
			return &job_wide->atomics[i];
	}
	return NULL;
}

static void look(struct sample *sample, const struct filter *filter)
{
	*sample = (struct sample){ 0 };
	snapshot_take(&sample->snapshot, filter, SNAPSHOT_KEEP_FILES);
	for (size_t i = 0; i < sample->snapshot.nr_jobs; i++) {
		const struct job_view *view = &sample->snapshot.jobs[i];
		const struct atomic_view *boards = find_boards(view);
		struct mpi_job job = { .view = view };

		if (!boards)
			continue;
		for (size_t place = 0; place < view->nr_tasks; place++) {
			struct rank *rank = array_append(job.ranks, job.nr_ranks);

			rank->task = &view->tasks[place];
			read_rank(rank, view, boards);
		}
		*array_append(sample->jobs, sample->nr_jobs) = job;
	}
}

static bool has_found_work(const struct rank *old, const struct rank *rank)
{
	for (uint32_t i = 0; i < rank->nr_waits; i++) {
		if (rank->board.waits[i].events != old->board.waits[i].events)
			return true;
	}
	return false;
}

static void compare_rank(struct rank *rank, const struct rank *old)
{
	if (rank->state != RANK_BLOCKED)
		rank->settled = rank_is_gone(rank) && rank_is_gone(old);
	else if (old->state != RANK_BLOCKED || old->board.changes != rank->board.changes)
		rank->settled = false;
	else if (rank->board.sequence - old->board.sequence < TWO_POSTINGS)
		rank->state = RANK_SILENT;
	else if (has_found_work(old, rank))
		rank->state = RANK_WORKING;
	else
		rank->settled = true;
}

static bool has_moved(const struct traffic *traffic)
{
	for (int route = 0; route < NR_ROUTES; route++) {
		if (traffic->bytes[route])
			return true;
	}
	return traffic->packets;
}

/* A sender cannot tell whether its message is unmatched, or is being fetched. */
static void notice_traffic(struct mpi_job *job, const struct snapshot *before)
{
	struct activity activity;

	activity_measure(&activity, job->view, before);
	for (size_t i = 0; i < activity.nr_units; i++) {
		const struct unit_activity *row = &activity.units[i];
		struct rank *rank = &job->ranks[mu_endpoint_task(row->unit->endpoint)];

		if (!has_moved(&row->traffic))
			continue;
		rank->settled = false;
		if (rank->state == RANK_BLOCKED)
			rank->state = RANK_WORKING;
	}
	activity_free(&activity);
}

static void compare_job(struct mpi_job *job, const struct sample *before)
{
	for (size_t i = 0; i < before->nr_jobs; i++) {
		const struct mpi_job *old = &before->jobs[i];

		if (!is_same_job(old->view, job->view) || old->nr_ranks != job->nr_ranks)
			continue;
		for (uint32_t place = 0; place < job->nr_ranks; place++)
			compare_rank(&job->ranks[place], &old->ranks[place]);
		notice_traffic(job, &before->snapshot);
	}
}

static bool any_rank_is(const struct sample *sample, enum rank_state state)
{
	for (size_t i = 0; i < sample->nr_jobs; i++) {
		for (uint32_t place = 0; place < sample->jobs[i].nr_ranks; place++) {
			if (sample->jobs[i].ranks[place].state == state)
				return true;
		}
	}
	return false;
}

void sample_take(struct sample *sample, const struct filter *filter)
{
	struct sample before;

	look(sample, filter);
	if (!any_rank_is(sample, RANK_BLOCKED))
		return;
	before = *sample;
	for (int pauses = 1;; pauses++) {
		usleep(PAUSE_USEC);
		look(sample, filter);
		for (size_t i = 0; i < sample->nr_jobs; i++)
			compare_job(&sample->jobs[i], &before);
		if (pauses == MAX_PAUSES || !any_rank_is(sample, RANK_SILENT))
			break;
		sample_free(sample);
	}
	sample_free(&before);
}

void sample_free(struct sample *sample)
{
	for (size_t i = 0; i < sample->nr_jobs; i++)
		free(sample->jobs[i].ranks);
	free(sample->jobs);
	snapshot_free(&sample->snapshot);
}

const struct mu_board_comm *rank_comm(const struct rank *rank, uint32_t id)
{
	for (uint32_t i = 0; i < rank->board.nr_comms; i++) {
		if (rank->board.comms[i].id == id)
			return &rank->board.comms[i];
	}
	return NULL;
}

struct text comm_name(const struct rank *rank, uint32_t id)
{
	const struct mu_board_comm *comm = rank_comm(rank, id);

	return escaped_name(comm ? comm->name : "", MU_NAME_BYTES);
}

struct text call_name(const struct mu_board_wait *wait)
{
	return escaped_name(wait->call, sizeof(wait->call));
}

struct text request_kind_name(const struct mu_board_request *request)
{
	static const char *const names[] = {
		[MU_BOARD_OTHER] = "other",
		[MU_BOARD_RECEIVE] = "receive",
		[MU_BOARD_PROBE] = "probe",
		[MU_BOARD_SEND] = "send",
		[MU_BOARD_COLLECTIVE] = "collective",
		[MU_BOARD_ONE_SIDED] = "one-sided",
		[MU_BOARD_GENERALISED] = "generalised",
	};

	return listed_name(names, ARRAY_SIZE(names), request->kind);
}

struct text tag_text(int32_t tag)
{
	if (tag < 0)
		return text_of("%s", tag == MU_BOARD_ANY ? "any" : "internal");
	return text_of("%d", tag);
}

const char *rank_state_name(enum rank_state state)
{
	static const char *const names[NR_RANK_STATES] = {
		[RANK_UNKNOWN] = "unknown",
		[RANK_RUNNING] = "running",
		[RANK_BLOCKED] = "blocked",
		[RANK_WORKING] = "working",
		[RANK_SILENT] = "silent",
		[RANK_FINALIZING] = "finalizing",
		[RANK_EXITED] = "exited",
		[RANK_DEAD] = "dead",
	};

	return names[state];
}
