// SPDX-License-Identifier: MIT
/* One-sided means that the target does nothing; and that no update is lost. */
#include <complex.h>
#include <pthread.h>
#include <stddef.h>

#include "selftests/support/mpi_window.h"
#include "selftests/support/waiting.h"

#define WIDE 5000

static void work_on(const struct test_window *window, int target, long *values)
{
	MPI_Aint at = window->starts[target];

	for (int i = 0; i < WIDE; i++)
		values[i] = i;
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, target, 0, window->win);
	MPI_Put(values, WIDE, MPI_LONG, target, at, WIDE, MPI_LONG, window->win);
	MPI_Win_flush(target, window->win);
	MPI_Accumulate(values, WIDE, MPI_LONG, target, at, WIDE, MPI_LONG, MPI_SUM, window->win);
	MPI_Win_unlock(target, window->win);
	MPI_Win_lock_all(0, window->win);
	MPI_Get(values, WIDE, MPI_LONG, target, at, WIDE, MPI_LONG, window->win);
	MPI_Win_unlock_all(window->win);
	for (int i = 0; i < WIDE; i++)
		CHECK_EQ(values[i], 2 * i);
}

/* Messages that the target has yet to take must not hold the origin up either. */
MPI_TEST(the_target_may_compute, 2)
{
	static long values[WIDE];
	uint64_t *finished;

	task_start(1);
	finished = task_shared_words(1);
	FOR_EACH_FLAVOR(flavor)
	{
		struct test_window window = window_open(flavor, sizeof(values));

		if (rank == 1) {
			MPI_Send(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
			work_on(&window, 0, values);
			mu_l2_store(finished, flavor);
		} else {
			COMPUTE_UNTIL(mu_l2_load(finished) == (uint64_t)flavor);
			MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		}
		window_close(&window);
	}
	task_finish();
}

/* Rank 0 only ever looks at its own window, and rank 1 sets the flag there after a send. */
static void spin_on_own_window(const struct test_window *window, bool by_get)
{
	MPI_Request request;
	char flag = 1;

	MPI_Barrier(window->comm);
	if (rank == 1) {
		usleep(10000);
		MPI_Ssend(NULL, 0, MPI_BYTE, 0, 0, MPI_COMM_WORLD);
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
		MPI_Put(&flag, 1, MPI_CHAR, 0, window->starts[0] + by_get, 1, MPI_CHAR,
			window->win);
		MPI_Win_unlock(0, window->win);
		return;
	}
	MPI_Irecv(NULL, 0, MPI_BYTE, 1, 0, MPI_COMM_WORLD, &request);
	do {
		MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, window->win);
		if (by_get)
			MPI_Get(&flag, 1, MPI_CHAR, 0, window->starts[0] + 1, 1, MPI_CHAR,
				window->win);
		else
			flag = __atomic_load_n(window->base, __ATOMIC_ACQUIRE);
		MPI_Win_unlock(0, window->win);
	} while (!flag);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

static void post_without_credit(const struct test_window *window)
{
	enum { LONG = 32 << 10, NR_LONG = 260, COUNT = NR_LONG + 400 };
	static MPI_Request requests[COUNT];
	static char out[LONG], in[LONG];
	MPI_Group all;

	/* The short ones take what the long ones leave. */
	for (int i = 0; i < COUNT; i++)
		MPI_Isend(out, i < NR_LONG ? LONG : 0, MPI_BYTE, !rank, 0, window->comm,
			  &requests[i]);
	MPI_Win_get_group(window->win, &all);
	MPI_Win_post(all, 0, window->win);
	MPI_Win_start(all, 0, window->win);
	MPI_Win_complete(window->win);
	MPI_Win_wait(window->win);
	MPI_Group_free(&all);
	for (int i = 0; i < COUNT; i++)
		MPI_Recv(in, LONG, MPI_BYTE, !rank, 0, window->comm, MPI_STATUS_IGNORE);
	MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
}

MPI_THREADS_TEST(epochs_keep_messages_moving, 2)
{
	struct test_window window = window_open(MPI_WIN_FLAVOR_DYNAMIC, 2);

	spin_on_own_window(&window, false);
	spin_on_own_window(&window, true);
	window_close(&window);
}

/* With one thread, the window's signals and the program's messages draw on the same credit. */
MPI_TEST(epochs_need_no_credit, 2)
{
	struct test_window window = window_open(MPI_WIN_FLAVOR_ALLOCATE, 1);

	post_without_credit(&window);
	window_close(&window);
}

/* Rank 0's. The last two are elements that PAMI does not have. */
struct ledger {
	long wide[WIDE]; /* its first element is also a ticket counter's */
	int swapped, guarded;
	long double complex sum;
	struct {
		double value;
		int index;
	} most;
};

#define AT(window, member) ((window)->starts[0] + (MPI_Aint)offsetof(struct ledger, member))

static size_t turns(void)
{
	return 5 + scaled(test_nodes() ? 30 : 200);
}

static void add_by_swapping(const struct test_window *window)
{
	int guess = 0, found, next;

	for (;; guess = found) {
		next = guess + 1;
		MPI_Compare_and_swap(&next, &guess, &found, MPI_INT, 0, AT(window, swapped),
				     window->win);
		MPI_Win_flush(0, window->win);
		if (found == guess)
			return;
	}
}

static void *contend(void *argument)
{
	const struct test_window *window = argument;
	const long double complex step = 1 + 2 * I;
	long *ones = allocate(WIDE * sizeof(long)), ticket, last = -1;
	struct ledger *own = allocate(sizeof(*own));

	for (int i = 0; i < WIDE; i++)
		ones[i] = 1;
	for (size_t turn = 0; turn < turns(); turn++) {
		own->most.value = (double)turn;
		own->most.index = window->rank;
		MPI_Accumulate(ones, WIDE, MPI_LONG, 0, AT(window, wide), WIDE, MPI_LONG, MPI_SUM,
			       window->win);
		MPI_Fetch_and_op(ones, &ticket, MPI_LONG, 0, AT(window, wide), MPI_SUM,
				 window->win);
		MPI_Accumulate(&step, 1, MPI_C_LONG_DOUBLE_COMPLEX, 0, AT(window, sum), 1,
			       MPI_C_LONG_DOUBLE_COMPLEX, MPI_SUM, window->win);
		MPI_Accumulate(&own->most, 1, MPI_DOUBLE_INT, 0, AT(window, most), 1,
			       MPI_DOUBLE_INT, MPI_MAXLOC, window->win);
		add_by_swapping(window);
		/* Our accumulate came before it. */
		CHECK(ticket >= last + 2);
		last = ticket;
	}
	free(ones);
	free(own);
	return NULL;
}

/* A reader under a shared lock or a lock-all never sees the odd value in between. */
static void take_turns(const struct test_window *window)
{
	MPI_Aint at = AT(window, guarded);
	MPI_Win win = window->win;
	int value;

	for (size_t turn = 0; turn < turns(); turn++) {
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 0, 0, win);
		for (int half = 0; half < 2; half++) {
			MPI_Get(&value, 1, MPI_INT, 0, at, 1, MPI_INT, win);
			MPI_Win_flush_local(0, win);
			value++;
			MPI_Put(&value, 1, MPI_INT, 0, at, 1, MPI_INT, win);
			MPI_Win_flush_all(win);
		}
		MPI_Win_unlock(0, win);
		turn % 2 ? MPI_Win_lock_all(0, win) : MPI_Win_lock(MPI_LOCK_SHARED, 0, 0, win);
		MPI_Get(&value, 1, MPI_INT, 0, at, 1, MPI_INT, win);
		turn % 2 ? MPI_Win_unlock_all(win) : MPI_Win_unlock(0, win);
		CHECK_EQ(value % 2, 0);
	}
}

static void check_ledger(const struct ledger *ledger, long total)
{
	for (int i = 0; i < WIDE; i++)
		CHECK_EQ(ledger->wide[i], i ? total : 2 * total);
	CHECK_EQ(ledger->swapped, total);
	CHECK_EQ(ledger->guarded, total);
	CHECK(ledger->sum == (long double)total * (1 + 2 * I));
	CHECK(ledger->most.value == (double)turns() - 1 && ledger->most.index == 0);
}

static void draw_tickets(const struct test_window *window)
{
	int count = 10 * (int)turns(), all = count * window->size, one = 1, ticket;
	int *drawn = allocate(all * sizeof(*drawn));

	MPI_Win_lock_all(0, window->win);
	for (int i = 0; i < count; i++) {
		MPI_Fetch_and_op(&one, &ticket, MPI_INT, window->size - 1,
				 window->starts[window->size - 1] + (MPI_Aint)sizeof(struct ledger),
				 MPI_SUM, window->win);
		MPI_Win_flush(window->size - 1, window->win);
		CHECK(ticket >= 0 && ticket < all);
		drawn[ticket]++;
	}
	MPI_Win_unlock_all(window->win);
	MPI_Allreduce(MPI_IN_PLACE, drawn, all, MPI_INT, MPI_SUM, window->comm);
	for (int i = 0; i < all; i++)
		CHECK_EQ(drawn[i], 1);
	free(drawn);
}

MPI_THREADS_TEST(totals_are_exact, 4)
{
	FOR_EACH_FLAVOR(flavor)
	{
		struct test_window window = window_open(flavor, sizeof(struct ledger) + 16);
		pthread_t thread;

		MPI_Win_lock_all(0, window.win);
		CHECK_EQ(pthread_create(&thread, NULL, contend, &window), 0);
		contend(&window);
		CHECK_EQ(pthread_join(thread, NULL), 0);
		MPI_Win_unlock_all(window.win);
		take_turns(&window);
		draw_tickets(&window);
		if (!window.rank)
			check_ledger((struct ledger *)window.base, 2 * (long)turns() * window.size);
		window_close(&window);
	}
}

JOB_TEST_MAIN
