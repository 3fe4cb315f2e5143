// SPDX-License-Identifier: MIT
/* mu-stat waits: what each MPI rank is blocked in, and whether that can end. */
#include "tools/mu-stat/waits.h"

#include <stdio.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/commands.h"
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/list.h"

#define RANK_ROW    "%7s %10s  %-10s %9s\n"
#define WAIT_ROW    "%7s %8s  %-20s %-11.11s %13s %10s  %s\n"
#define MESSAGE_ROW "%7s %9s %13s %10s  %s\n"

#define CALL_COLUMNS 20
#define PEER_COLUMNS 13
#define COMM_COLUMNS 21
#define LIST_COLUMNS 36
#define CYCLE_COLUMNS 80

static struct text rank_text(const struct rank *rank)
{
	return text_of("%u", rank->task->in_job);
}

/* As in "0-3,7". */
static struct text ranks_text(const struct mpi_job *job, const struct places *set, size_t columns)
{
	struct text text = { "" };
	uint32_t first = 0;
	bool in_run = false;

	for_each_place(place, set) {
		uint32_t number = job->ranks[place].task->in_job,
			 next = places_next(set, place + 1);

		first = in_run ? first : number;
		in_run = next != NO_PLACE && job->ranks[next].task->in_job == number + 1;
		if (in_run)
			continue;
		text = text_of("%s%s%u", text.chars, text.chars[0] ? "," : "", first);
		if (number != first)
			text = text_of("%s-%u", text.chars, number);
	}
	return shortened(text, columns);
}

static struct text peer_text(int32_t rank, uint32_t task)
{
	if (rank == MU_BOARD_ANY)
		return text_of("any");
	if ((uint32_t)rank == task)
		return text_of("%u", task);
	return shortened(text_of("%u (%d)", task, rank), PEER_COLUMNS);
}

static struct text comm_text(const struct rank *rank, uint32_t id)
{
	struct text name = comm_name(rank, id);

	return name.chars[0] ? shortened(name, COMM_COLUMNS) : text_of("id %u", id);
}

static struct text duration_text(uint64_t ns)
{
	double seconds = (double)ns / 1e9;

	if (seconds < 3600)
		return text_of("%.1f s", seconds);
	return seconds < 100 * 3600 ? text_of("%.1f h", seconds / 3600) :
				      text_of("%.0f d", seconds / 86400);
}

static void print_ranks(const struct mpi_job *job)
{
	printf("\n" RANK_ROW, "RANK", "PID", "STATE", "UNMATCHED");
	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *rank = &job->ranks[place];

		printf(RANK_ROW, rank_text(rank).chars, text_of("%u", rank->task->pid).chars,
		       rank_state_name(rank->state),
		       rank->nr_waits ? count_text(rank->board.nr_messages).chars : "-");
	}
}

static struct text awaited_text(const struct mpi_job *job, const struct rank *rank,
				const struct mu_board_request *request)
{
	struct dependence on;

	if (request_has_peer(request))
		return peer_text(request->rank, request->task);
	on = dependence_of(job, rank, request);
	if (places_is_empty(&on.awaited))
		return text_of("-");
	return ranks_text(job, &on.awaited, PEER_COLUMNS);
}

static void print_wait(const struct mpi_job *job, const struct rank *rank,
		       const struct mu_board_wait *wait)
{
	struct text number = rank_text(rank), waited = duration_text(wait->waited_ns);
	struct text call = shortened(call_name(wait), CALL_COLUMNS);

	for (uint32_t i = 0; i < wait->nr_listed; i++) {
		const struct mu_board_request *request = request_of(rank, wait, i);

		printf(WAIT_ROW, number.chars, waited.chars, call.chars,
		       request_kind_name(request).chars, awaited_text(job, rank, request).chars,
		       request_has_peer(request) ? tag_text(request->tag).chars : "-",
		       comm_text(rank, request->comm).chars);
		number = waited = (struct text){ "" };
		call = text_of("  or");
	}
	if (wait->nr_listed < wait->nr_requests)
		printf("%7s %8s  %-20s %u not shown\n", number.chars, waited.chars, call.chars,
		       wait->nr_requests - wait->nr_listed);
}

static void print_waits(const struct mpi_job *job)
{
	bool titled = false;

	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *rank = &job->ranks[place];

		if (rank->nr_waits && !titled)
			printf("\n" WAIT_ROW, "RANK", "WAITED", "CALL", "FOR", "PEER", "TAG",
			       "COMMUNICATOR");
		titled |= rank->nr_waits;
		for (uint32_t i = 0; i < rank->nr_waits; i++)
			print_wait(job, rank, &rank->board.waits[i]);
		if (rank->nr_waits < rank->board.nr_waits)
			printf("%7s  and %u more threads\n", rank_text(rank).chars,
			       rank->board.nr_waits - rank->nr_waits);
	}
}

static void print_messages(const struct mpi_job *job)
{
	bool titled = false;

	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		const struct rank *rank = &job->ranks[place];

		if (rank->nr_messages && !titled)
			printf("\n" MESSAGE_ROW, "RANK", "UNMATCHED", "FROM", "TAG",
			       "COMMUNICATOR");
		titled |= rank->nr_messages;
		for (uint32_t i = 0; i < rank->nr_messages; i++) {
			const struct mu_board_message *message = &rank->board.messages[i];

			printf(MESSAGE_ROW, rank_text(rank).chars, size_text(message->bytes).chars,
			       peer_text(message->rank, message->task).chars,
			       tag_text(message->tag).chars, comm_text(rank, message->comm).chars);
		}
	}
}

static void print_cycle(const struct mpi_job *job, const struct cycle *cycle)
{
	int column = printf("%s: %s", cycle->is_certain ? "Deadlock" : "Cycle",
			    rank_text(&job->ranks[cycle->places[0]]).chars);

	for (size_t i = 1; i <= cycle->length; i++) {
		if (column > CYCLE_COLUMNS)
			column = printf("\n   ");
		column += printf(" -> %s",
				 rank_text(&job->ranks[cycle->places[i % cycle->length]]).chars);
	}
	puts(cycle->is_certain ? "" :
				 "\n    Only a thread that is not blocked in MPI can break it.");
}

static void print_losses(const struct mpi_job *job, uint32_t place, const struct places *lost)
{
	static const char *const fates[NR_RANK_STATES] = {
		[RANK_FINALIZING] = "called MPI_Finalize",
		[RANK_EXITED] = "exited",
		[RANK_DEAD] = "died",
	};

	for (enum rank_state state = RANK_FINALIZING; state < NR_RANK_STATES; state++) {
		struct places alike = { 0 };

		for_each_place(peer, lost) {
			if (job->ranks[peer].state == state)
				places_add(&alike, peer);
		}
		if (!places_is_empty(&alike))
			printf("Rank %s waits for %s, which %s.\n",
			       rank_text(&job->ranks[place]).chars,
			       ranks_text(job, &alike, LIST_COLUMNS).chars, fates[state]);
	}
}

static void print_findings(const struct mpi_job *job, const struct hang *hang)
{
	struct places remote = { 0 };

	putchar('\n');
	for (size_t i = 0; i < hang->nr_cycles; i++)
		print_cycle(job, &hang->cycles[i]);
	if (!hang->nr_cycles)
		puts("No cycle found.");
	for (uint32_t place = 0; place < job->nr_ranks; place++) {
		print_losses(job, place, &hang->of_rank[place].lost);
		if (hang->of_rank[place].is_remote)
			places_add(&remote, place);
	}
	if (!places_is_empty(&hang->stuck))
		printf("Stuck: %s\n", ranks_text(job, &hang->stuck, CYCLE_COLUMNS).chars);
	if (!places_is_empty(&remote))
		printf("Waiting for other nodes, whose ranks are unknown here: %s\n",
		       ranks_text(job, &remote, LIST_COLUMNS).chars);
}

static void print_job(const struct mpi_job *job, const struct hang *hang, bool is_first)
{
	printf("%s%s\n", is_first ? "" : "\n", job_title(job->view).chars);
	print_ranks(job);
	print_waits(job);
	print_messages(job);
	print_findings(job, hang);
}

int waits_command(const struct options *options)
{
	struct sample sample;

	sample_take(&sample, &options->filter);
	snapshot_require_match(&sample.snapshot, &options->filter);
	if (!sample.nr_jobs && options->filter.by_job)
		errx(EXIT_FAILURE, "job %" PRIu64 " is not using MPI", options->filter.job);
	if (options->json) {
		json_begin_document();
		json_begin_array("jobs");
	} else if (!sample.nr_jobs) {
		puts("No MPI job is running that you may see.");
	}
	for (size_t i = 0; i < sample.nr_jobs; i++) {
		struct hang hang;

		hang_find(&hang, &sample.jobs[i]);
		if (options->json)
			waits_json(&sample.jobs[i], &hang);
		else
			print_job(&sample.jobs[i], &hang, !i);
		hang_free(&hang);
	}
	if (options->json) {
		json_end_array();
		json_end_document();
	}
	sample_free(&sample);
	return EXIT_SUCCESS;
}
