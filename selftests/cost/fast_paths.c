// SPDX-License-Identifier: MIT
/*
 * Ceilings on the instructions of the calls that set message rates and latencies. Each is about a
 * sixth above gcc 12's count, the caller's loop included, and below what the general path takes.
 * Rank 0 is counted, and the ranks take turns so that it never has to wait meanwhile.
 */
#include "selftests/cost/instructions.h"
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

/* A pair of ranks gets its lane only after it has been busy for a while. */
enum { WINDOW = 32, WARM_ROUNDS = 16, COUNTED_ROUNDS = 9 };

static uint64_t values[WINDOW], *window_base;
static uint64_t *turns, *peer_pid; /* shared by the ranks */
static MPI_Request requests[WINDOW];
static MPI_Win win;
static size_t arrived;

/* Returns when the other rank has called this as often. */
static void meet(void)
{
	static uint64_t meetings;

	mu_l2_store(&turns[rank], ++meetings);
	while (mu_l2_load(&turns[!rank]) < meetings)
		usleep(200);
}

static void send_window(void)
{
	for (int i = 0; i < WINDOW; i++)
		MPI_Send(&values[i], 1, MPI_UINT64_T, !rank, 0, WORLD);
}

static void isend_window(void)
{
	for (int i = 0; i < WINDOW; i++)
		MPI_Isend(&values[i], 1, MPI_UINT64_T, !rank, 0, WORLD, &requests[i]);
}

static void large_isend_window(void)
{
	for (int i = 0; i < WINDOW; i++)
		MPI_Isend_c(&values[i], 1, MPI_UINT64_T, !rank, 0, WORLD, &requests[i]);
}

static void irecv_window(void)
{
	for (int i = 0; i < WINDOW; i++)
		MPI_Irecv(&values[i], 1, MPI_UINT64_T, !rank, 0, WORLD, &requests[i]);
}

static void wait_for_window(void)
{
	MPI_Waitall(WINDOW, requests, MPI_STATUSES_IGNORE);
}

static void receive_window(void)
{
	irecv_window();
	wait_for_window();
}

static void send_one(void)
{
	MPI_Send(values, 1, MPI_UINT64_T, !rank, 0, WORLD);
}

static void receive_one(void)
{
	MPI_Recv(values, 1, MPI_UINT64_T, !rank, 0, WORLD, MPI_STATUS_IGNORE);
}

static void put_and_flush_window(void)
{
	for (int i = 0; i < WINDOW; i++) {
		MPI_Put(&values[i], 1, MPI_UINT64_T, !rank, i, 1, MPI_UINT64_T, win);
		MPI_Win_flush(!rank, win);
	}
}

static void send_immediate_window(void)
{
	pami_send_immediate_t send = { .data = { values, sizeof(*values) }, .dest = !rank };

	for (int i = 0; i < WINDOW; i++)
		if (PAMI_Send_immediate(task.context, &send) != PAMI_SUCCESS)
			abort();
}

static void advance_through_window(void)
{
	ADVANCE_UNTIL(arrived == WINDOW);
	arrived = 0;
}

static void allreduce(void)
{
	MPI_Allreduce(MPI_IN_PLACE, values, 1, MPI_DOUBLE, MPI_SUM, WORLD);
}

/* Returns when rank 1 sleeps in its call. So rank 0's count includes waking it, but no waiting. */
static void let_the_other_go_first(void)
{
	char path[64], state = 'R';

	snprintf(path, sizeof(path), "/proc/%llu/stat", (unsigned long long)*peer_pid);
	/* The state must outlast a nap of meet(), which rank 1 may not have left yet. */
	for (int asleep = 0; asleep < 5; asleep = state == 'S' ? asleep + 1 : 0) {
		FILE *file = fopen(path, "re");

		CHECK(file && fscanf(file, "%*s (%*[^)]) %c", &state) == 1);
		fclose(file);
		usleep(1000);
	}
}

static const struct path {
	const char *name;
	uint64_t ceiling, nr_calls;
	void (*peer_before)(void), (*before)(void), (*counted)(void), (*after)(void);
	void (*peer_during)(void), (*peer_after)(void);
	bool is_relative; /* the ceiling is on top of the count of the path before it */
} paths[] = {
	{ "MPI_Send", 125, WINDOW, .counted = send_window, .peer_after = receive_window },
	{ "MPI_Isend", 138, WINDOW, .counted = isend_window, .after = wait_for_window,
	  .peer_after = receive_window },
	{ "MPI_Isend_c", 10, WINDOW, .counted = large_isend_window, .after = wait_for_window,
	  .peer_after = receive_window, .is_relative = true },
	{ "MPI_Irecv", 128, WINDOW, .counted = irecv_window, .after = wait_for_window,
	  .peer_after = send_window },
	{ "MPI_Irecv and MPI_Waitall", 400, WINDOW, .peer_before = send_window,
	  .counted = receive_window },
	{ "MPI_Recv", 640, 1, .peer_before = send_one, .counted = receive_one },
	{ "MPI_Put and MPI_Win_flush", 195, WINDOW, .counted = put_and_flush_window },
	{ "MPI_Allreduce", 1140, 1, .before = let_the_other_go_first, .counted = allreduce,
	  .peer_during = allreduce },
	{ "PAMI_Send_immediate", 120, WINDOW, .counted = send_immediate_window,
	  .peer_after = advance_through_window },
};

static void call(void (*step)(void))
{
	if (step)
		step();
}

/* Returns rank 0's instructions, if @counts. */
static uint64_t run_round(const struct path *path, bool counts)
{
	uint64_t instructions = 0;

	call(rank ? path->peer_before : NULL);
	meet();
	call(rank ? path->peer_during : path->before);
	if (rank == 0 && counts) {
		start_counting();
		path->counted();
		instructions = stop_counting();
	} else if (rank == 0) {
		path->counted();
	}
	meet();
	call(rank ? path->peer_after : path->after);
	meet();
	return instructions;
}

static int compare_counts(const void *a, const void *b)
{
	return (*(const uint64_t *)a > *(const uint64_t *)b) -
	       (*(const uint64_t *)a < *(const uint64_t *)b);
}

/* The median leaves out the rounds in which credit was returned or another thread ran. */
static uint64_t instructions_of(const struct path *path)
{
	uint64_t counts[COUNTED_ROUNDS];

	for (int round = 0; round < WARM_ROUNDS; round++)
		run_round(path, false);
	for (int round = 0; round < COUNTED_ROUNDS; round++)
		counts[round] = run_round(path, true);
	qsort(counts, COUNTED_ROUNDS, sizeof(*counts), compare_counts);
	return counts[COUNTED_ROUNDS / 2] / path->nr_calls;
}

static void count_every_path(void)
{
	uint64_t instructions = 0;
	bool within = true;

	task_start(1);
	set_handler(task.context, 0, count_message, &arrived, NO_HINTS);
	turns = task_shared_words(2);
	peer_pid = task_shared_words(1);
	if (rank == 1)
		mu_l2_store(peer_pid, getpid());
	MPI_Win_allocate(sizeof(values), sizeof(*values), MPI_INFO_NULL, WORLD, &window_base, &win);
	MPI_Win_lock_all(0, win);
	for (size_t i = 0; i < ARRAY_LENGTH(paths); i++) {
		uint64_t ceiling = paths[i].ceiling + (paths[i].is_relative ? instructions : 0);

		instructions = instructions_of(&paths[i]);
		if (rank == 0)
			within &= is_within(paths[i].name, instructions, ceiling);
	}
	CHECK(within);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	task_finish();
}

JOB_BODY(paths)
{
	mpi_job_run(MPI_THREAD_SINGLE, count_every_path);
}

JOB_BODY(threaded_paths)
{
	mpi_job_run(MPI_THREAD_MULTIPLE, count_every_path);
}

TEST(small_operations_stay_under_their_ceilings)
{
#if !defined(__x86_64__) || !defined(__OPTIMIZE__)
	SKIP(return, "the ceilings are for optimised x86-64 code");
#endif
	/* With fewer CPUs than ranks, the calls would also yield. */
	CHECK_EQ(setenv("SOFTMU_YIELD", "off", 1), 0);
	ASSERT_EQ(0, job_run_counted("paths", 2));
	/* A VCI that only one thread uses costs hardly more at any level of threading. */
	ASSERT_EQ(0, job_run_counted("threaded_paths", 2));
}

COUNTED_TEST_MAIN
