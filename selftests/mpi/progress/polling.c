// SPDX-License-Identifier: MIT
/* A loop of calls that each end at once still matches the messages that come meanwhile. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/task.h"

#define WORLD MPI_COMM_WORLD

static MPI_Win win;
static MPI_Request none = MPI_REQUEST_NULL, complete;
static int word, result, flag, indices[1];

/* The rank's own part of the window is loads and stores, wherever the other rank is. */
#define OWN_WORD rank, 0, 1, MPI_INT

#define CALLS(CALL)										\
	CALL(put, MPI_Put(&word, 1, MPI_INT, OWN_WORD, win))					\
	CALL(get, MPI_Get(&word, 1, MPI_INT, OWN_WORD, win))					\
	CALL(put_to_nobody, MPI_Put(&word, 1, MPI_INT, MPI_PROC_NULL, 0, 1, MPI_INT, win))	\
	CALL(accumulate, MPI_Accumulate(&word, 1, MPI_INT, OWN_WORD, MPI_MAX, win))		\
	CALL(fetch_and_add, MPI_Fetch_and_op(&flag, &result, MPI_INT, rank, 0, MPI_SUM, win))	\
	CALL(swap, MPI_Compare_and_swap(&word, &word, &result, MPI_INT, rank, 0, win))		\
	CALL(rget, MPI_Rget(&word, 1, MPI_INT, OWN_WORD, win, &none);				\
		   MPI_Request_free(&none))							\
	CALL(flush, MPI_Win_flush(rank, win))							\
	CALL(flush_all, MPI_Win_flush_local_all(win))						\
	CALL(sync, MPI_Win_sync(win))								\
	CALL(wait, MPI_Wait(&none, MPI_STATUS_IGNORE))						\
	CALL(waitall, MPI_Waitall(1, &none, MPI_STATUSES_IGNORE))				\
	CALL(waitany, MPI_Waitany(1, &none, indices, MPI_STATUS_IGNORE))			\
	CALL(waitsome, MPI_Waitsome(1, &none, &result, indices, MPI_STATUSES_IGNORE))		\
	CALL(test, MPI_Test(&none, &result, MPI_STATUS_IGNORE))					\
	CALL(testall, MPI_Testall(1, &none, &result, MPI_STATUSES_IGNORE))			\
	CALL(testany, MPI_Testany(1, &none, indices, &result, MPI_STATUS_IGNORE))		\
	CALL(testsome, MPI_Testsome(1, &none, &result, indices, MPI_STATUSES_IGNORE))		\
	CALL(get_status, MPI_Request_get_status(complete, &result, MPI_STATUS_IGNORE))		\
	CALL(send_to_nobody, MPI_Send(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD))		\
	CALL(receive_from_nobody,								\
	     MPI_Recv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, MPI_STATUS_IGNORE))		\
	CALL(probe_nobody, MPI_Iprobe(MPI_PROC_NULL, 0, WORLD, &result, MPI_STATUS_IGNORE))	\
	CALL(send_to_self, MPI_Send(&word, 1, MPI_INT, 0, 0, MPI_COMM_SELF);			\
	     MPI_Recv(&word, 1, MPI_INT, 0, 0, MPI_COMM_SELF, MPI_STATUS_IGNORE))		\
	CALL(sendrecv, MPI_Sendrecv(&word, 1, MPI_INT, 0, 0, &result, 1, MPI_INT, 0, 0,		\
				    MPI_COMM_SELF, MPI_STATUS_IGNORE))				\
	CALL(barrier, MPI_Barrier(MPI_COMM_SELF))

/* NOLINTBEGIN(bugprone-macro-parentheses): the arguments are statements and names. */
#define DEFINE(name, statements) static void call_##name(void) { statements; }
#define LIST(name, statements) { #name, call_##name },
/* NOLINTEND(bugprone-macro-parentheses) */

CALLS(DEFINE)

static const struct call {
	const char *name;
	void (*make)(void);
} calls[] = { CALLS(LIST) };

/* The ranks signal each other through words that need no call of MPI's. */
static void loop_on(const struct call *call, MPI_Comm comm, uint64_t *step)
{
	MPI_Request receive;

	if (!rank) {
		COMPUTE_UNTIL(mu_l2_load(step) == 1);
		MPI_Ssend(NULL, 0, MPI_INT, 1, 0, comm);
		mu_l2_store(step, 2);
		return;
	}
	MPI_Irecv(NULL, 0, MPI_INT, 0, 0, comm, &receive);
	mu_l2_store(step, 1);
	for (struct wait wait = { call->name, __FILE__, __LINE__, 0, 0 }; mu_l2_load(step) != 2;
	     wait_step(&wait, NULL, 0))
		call->make();
	MPI_Wait(&receive, MPI_STATUS_IGNORE);
}

static void loop_on_each(void)
{
	uint64_t *steps;
	MPI_Comm comm;
	int *base;

	task_start(1);
	steps = task_shared_words(ARRAY_LENGTH(calls));
	MPI_Comm_dup(WORLD, &comm);
	MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &base, &win);
	MPI_Win_lock_all(0, win);
	MPI_Irecv(NULL, 0, MPI_INT, MPI_PROC_NULL, 0, WORLD, &complete);
	for (size_t i = 0; i < ARRAY_LENGTH(calls); i++)
		loop_on(&calls[i], comm, &steps[i]);
	MPI_Wait(&complete, MPI_STATUS_IGNORE);
	MPI_Win_unlock_all(win);
	MPI_Win_free(&win);
	MPI_Comm_free(&comm);
	task_finish();
}

MPI_TEST(every_loop_makes_progress, 2)
{
	loop_on_each();
}

MPI_THREADS_TEST(also_on_the_other_channels, 2)
{
	loop_on_each();
}

JOB_TEST_MAIN
