// SPDX-License-Identifier: MIT
/* mu-stat waits on hand-made boards. */
#include <pthread.h>
#include <softmu/waits.h>
#include <stddef.h>

#include "selftests/tools/forge.h"

#define MOST_RANKS 150
#define BOARDS	   mu_segment(0, MU_SEGMENT_ATOMIC, 5)
#define FIRST_RANK 1000 /* so that a rank is not its place */

static struct mu_board boards[MOST_RANKS];
static uint32_t states[MOST_RANKS];
static bool is_silent[MOST_RANKS], is_receiving[MOST_RANKS], is_reducing[MOST_RANKS];

static void forge_ranks(uint32_t count)
{
	forge_job(count);
	store_atomic(0, mu_segment_id(BOARDS), count * MU_BOARD_BYTES / 8, MU_WAITS_KEY);
	for (uint32_t place = 0; place < count; place++) {
		boards[place].version = MU_WAITS_VERSION;
		states[place] = MU_TASK_RUNNING;
	}
}

static void store_in_board(uint32_t place, size_t offset, const void *bytes, size_t count)
{
	store(BOARDS, sizeof(struct mu_atomic_header) + place * MU_BOARD_BYTES + offset, bytes,
	      count);
}

static void store_ranks(void)
{
	for (uint32_t place = 0; place < job_status.nr_tasks; place++) {
		struct mu_task_status task = { .state = states[place],
					       .number = FIRST_RANK + place };

		store(0, mu_status_bytes(place), &task, sizeof(task));
		store_in_board(place, 0, &boards[place], sizeof(boards[place]));
	}
}

/* As ranks do that look up from their waits. */
static void *keep_posting(void *unused)
{
	for (uint64_t round = 1;; round++, usleep(20000)) {
		for (uint32_t place = 0; place < job_status.nr_tasks; place++) {
			uint32_t sequence = boards[place].sequence + 2 * round;

			if (!is_silent[place])
				store_in_board(place, 0, &sequence, sizeof(sequence));
			if (is_reducing[place])
				store_in_board(place, offsetof(struct mu_board, waits[0].events),
					       &round, sizeof(round));
			if (is_receiving[place])
				store(mu_unit_segment(1, place),
				      offsetof(struct mu_unit_control, rings[0].packets), &round,
				      sizeof(round));
		}
	}
	return NULL;
}

static void bring_to_life(void)
{
	pthread_t thread;

	store_ranks();
	CHECK_EQ(pthread_create(&thread, NULL, keep_posting, NULL), 0);
}

/* One more alternative for the rank's one wait. */
static struct mu_board_request *add_request(uint32_t place, enum mu_board_kind kind, uint32_t peer)
{
	struct mu_board *board = &boards[place];
	struct mu_board_request *request = &board->requests[board->waits[0].nr_listed++];

	board->nr_waits = 1;
	board->waits[0].nr_requests++;
	*request = (struct mu_board_request){ .kind = kind, .task = FIRST_RANK + peer };
	return request;
}

static struct mu_board_comm *add_collective(uint32_t place, uint32_t id, uint64_t members)
{
	add_request(place, MU_BOARD_COLLECTIVE, 0)->comm = id;
	boards[place].nr_comms = 1;
	boards[place].comms[0] = (struct mu_board_comm){ .id = id, .members = { members } };
	return boards[place].comms;
}

TEST(what_may_resolve_is_no_cycle)
{
	forge_ranks(22);
	for (uint32_t place = 0; place < 14; place++)
		add_request(place, MU_BOARD_RECEIVE, place ^ 1);
	/* Ranks 0 and 1 are left as they are. */
	boards[2].requests[0].flags = MU_REQUEST_UNDER_WAY;
	boards[4].waits[0].nr_requests++;
	add_request(6, MU_BOARD_GENERALISED, 0);
	is_silent[8] = true;
	is_receiving[10] = true;
	is_reducing[12] = true;

	/* A reduction: 15 has done its part, and 16 is late. */
	add_collective(14, 1, 7 << 14);
	add_request(15, MU_BOARD_RECEIVE, 14);
	/* One with a member on another node, and one that has all its members. */
	add_collective(17, 2, 3 << 17)->nr_elsewhere = 1;
	add_request(18, MU_BOARD_SEND, 17);
	add_collective(19, 3, 3 << 19);
	add_collective(20, 3, 3 << 19);
	boards[21].sequence = 1;
	bring_to_life();
	expect_json("waits", ".jobs[0] | .cycles, .stuck, [.ranks[8, 10, 12, 16, 21].state]",
		    "[{ranks:[1000,1001],certain:true}]\n[1000,1001]\n"
		    "[silent,working,working,running,unknown]");
}

TEST(ranks_that_are_gone_are_named)
{
	forge_ranks(6);
	states[0] = MU_TASK_DEAD;
	states[1] = MU_TASK_EXITED;
	boards[2].flags = MU_BOARD_FINALIZED;
	add_request(0, MU_BOARD_RECEIVE, 3); /* its last words */
	add_request(3, MU_BOARD_RECEIVE, 0);
	add_collective(4, 1, 0x16);
	add_request(5, MU_BOARD_SEND, 77);
	bring_to_life();
	expect_rows("waits", "^[A-IK-Z]",
		    "No cycle found.\n"
		    "Rank 1003 waits for 1000, which died.\n"
		    "Rank 1004 waits for 1002, which called MPI_Finalize.\n"
		    "Rank 1004 waits for 1001, which exited.\n"
		    "Stuck: 1003-1004\n"
		    "Waiting for other nodes, whose ranks are unknown here: 1005");
}

static bool reaches_a_running_rank(uint32_t place, bool *visited)
{
	if (visited[place])
		return false;
	visited[place] = true;
	for (uint32_t i = 0; i < boards[place].waits[0].nr_listed; i++)
		if (reaches_a_running_rank(boards[place].requests[i].task - FIRST_RANK, visited))
			return true;
	return !boards[place].nr_waits;
}

TEST(a_rank_is_stuck_unless_it_reaches_one_that_runs)
{
	char expected[8 * MOST_RANKS] = "", *end = expected;
	struct rng rng;

	rng_seed(&rng, test_seed());
	forge_ranks(MOST_RANKS);
	/* Within tens, so that both outcomes are common. */
	for (uint32_t place = 0; place < MOST_RANKS; place++) {
		uint32_t count = rng_below(&rng, 10) ? 1 + !rng_below(&rng, 3) : 0;

		while (count--)
			add_request(place, MU_BOARD_RECEIVE, place / 10 * 10 + rng_below(&rng, 10));
	}
	for (uint32_t place = 0; place < MOST_RANKS; place++)
		if (!reaches_a_running_rank(place, (bool[MOST_RANKS]){ false }))
			end += sprintf(end, "%u\n", FIRST_RANK + place);
	sprintf(end, "true");
	bring_to_life();
	/* There is a cycle, and each step of each is a wait. */
	expect_json(
		"waits",
		".jobs[0] | .stuck[], (.ranks as $all | [.cycles[].ranks | . as $c | keys[] | "
		"$c[. - 1] as $from | $c[.] | IN($all[$from - 1000].waits[].requests[].peer)] | "
		"length > 0 and all)",
		expected);
}

/* Pure noise would stop at the version, and has no request of a known kind. */
static void make_plausible(struct rng *rng, struct mu_board *board)
{
	board->version = MU_WAITS_VERSION;
	board->sequence &= ~1U;
	board->nr_waits >>= rng_below(rng, 32);
	for (int i = 0; i < MU_BOARD_WAITS; i++)
		board->waits[i].first >>= rng_below(rng, 16);
	for (int i = 0; i < MU_BOARD_REQUESTS; i++) {
		board->requests[i].kind %= 8;
		board->requests[i].comm = board->comms[i % MU_BOARD_COMMS].id;
		if (i % 3 == 0)
			board->requests[i].rank = MU_BOARD_ANY;
	}
}

TEST(garbage_gives_plain_text_and_valid_json)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	forge_ranks(20);
	scribble(&rng, boards, sizeof(boards));
	for (uint32_t place = 0; place < 20; place++)
		make_plausible(&rng, &boards[place]);
	boards[0].version++;
	bring_to_life();
	expect_output("export LC_ALL=C; $STAT waits 2>&1 | sed -nE '/[^ -~]|.{101}|version/p'",
		      "mu-stat: a rank shows its waits in version 2, and mu-stat reads 1");
	/* And the segment is too short for its tasks. */
	store_atomic(0, mu_segment_id(BOARDS), 10 * MU_BOARD_BYTES / 8 + 1, MU_WAITS_KEY);
	expect_json("waits 2>/dev/null", ".jobs[0].ranks | length, ([.[0, 10, 19].state] | unique)",
		    "20\n[unknown]");
}

TEST(a_job_without_mpi_is_an_error)
{
	forge_job(1);
	expect_output("$STAT waits 2>&1 | sed \"s/$JOB/N/\"; echo $?",
		      "mu-stat: job N is not using MPI\n1");
}

TEST_HARNESS_MAIN
