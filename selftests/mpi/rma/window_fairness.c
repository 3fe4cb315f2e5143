// SPDX-License-Identifier: MIT
/* Holders that overlap starve no request for a lock, and a request that waits deadlocks no holder. */
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD

/* Ranks 0 and 1 are the holders. */
enum { WAITER = 2, NR_RANKS = 3 };
enum { TAG_HOLDING, TAG_BEGIN, TAG_GRANTED };
enum { LOCK_ALL = -1 };

/* A holder lets go after this long even if the other has not relieved it. */
#define LONGEST_HOLD_SECONDS 0.3

struct request {
	int type, target;
};

static const struct request shared = { MPI_LOCK_SHARED, WAITER };
static const struct request exclusive = { MPI_LOCK_EXCLUSIVE, WAITER };
static const struct request all = { LOCK_ALL, WAITER };

static MPI_Win win;

static void lock(struct request request)
{
	if (request.type == LOCK_ALL)
		MPI_Win_lock_all(0, win);
	else
		MPI_Win_lock(request.type, request.target, 0, win);
}

static void unlock(struct request request)
{
	if (request.type == LOCK_ALL)
		MPI_Win_unlock_all(win);
	else
		MPI_Win_unlock(request.target, win);
}

static void tell(int to, int tag)
{
	MPI_Send(NULL, 0, MPI_INT, to, tag, WORLD);
}

static bool has_heard(int from, int tag)
{
	int heard;

	MPI_Iprobe(from, tag, WORLD, &heard, MPI_STATUS_IGNORE);
	if (heard)
		MPI_Recv(NULL, 0, MPI_INT, from, tag, WORLD, MPI_STATUS_IGNORE);
	return heard;
}

static void meet_other_holder(void)
{
	MPI_Sendrecv(NULL, 0, MPI_INT, !rank, TAG_BEGIN, NULL, 0, MPI_INT, !rank, TAG_BEGIN, WORLD,
		     MPI_STATUS_IGNORE);
}

static void wait_once(struct request request)
{
	for (int holder = 0; holder < WAITER; holder++)
		MPI_Recv(NULL, 0, MPI_INT, holder, TAG_BEGIN, WORLD, MPI_STATUS_IGNORE);
	lock(request);
	for (int holder = 0; holder < WAITER; holder++)
		tell(holder, TAG_GRANTED);
	unlock(request);
}

/* The holders take turns to let go, so the lock is never free unless one of them is held back. */
static void overlap(struct request request)
{
	lock(request);
	meet_other_holder();
	tell(WAITER, TAG_BEGIN);
	for (int round = 0; !has_heard(WAITER, TAG_GRANTED); round++) {
		double start = MPI_Wtime();

		if (round || rank)
			tell(!rank, TAG_HOLDING);
		while (!has_heard(!rank, TAG_HOLDING) && MPI_Wtime() - start < LONGEST_HOLD_SECONDS)
			usleep(100);
		unlock(request);
		lock(request);
	}
	unlock(request);
}

/* Rank 0 takes the lock again as soon as it has let go, and gives up after a number of holds. */
static void hog(struct request request)
{
	enum { MOST_HOLDS = 300 };

	if (rank) {
		tell(WAITER, TAG_BEGIN);
		MPI_Recv(NULL, 0, MPI_INT, WAITER, TAG_GRANTED, WORLD, MPI_STATUS_IGNORE);
		return;
	}
	lock(request);
	tell(WAITER, TAG_BEGIN);
	for (int holds = 0; !has_heard(WAITER, TAG_GRANTED); holds++) {
		CHECK(holds < MOST_HOLDS);
		usleep(10000);
		unlock(request);
		lock(request);
	}
	unlock(request);
}

/* Rank 0 keeps its lock until rank 1 has had many, all while the waiter waits. */
static void depend(struct request request)
{
	if (!rank)
		lock(request);
	tell(WAITER, TAG_BEGIN);
	meet_other_holder();
	for (int round = 0; rank && round < 25; round++) {
		lock(request);
		CHECK(!has_heard(WAITER, TAG_GRANTED));
		unlock(request);
		usleep(1000);
	}
	meet_other_holder();
	if (!rank)
		unlock(request);
	MPI_Recv(NULL, 0, MPI_INT, WAITER, TAG_GRANTED, WORLD, MPI_STATUS_IGNORE);
}

static void compete(void (*hold)(struct request request), struct request held,
		    struct request awaited)
{
	void *base;

	MPI_Win_allocate(0, 1, MPI_INFO_NULL, WORLD, &base, &win);
	if (rank == WAITER)
		wait_once(awaited);
	else
		hold(held);
	MPI_Win_free(&win);
}

MPI_TEST(shared_locks_let_an_exclusive_one_in, NR_RANKS)
{
	compete(overlap, shared, exclusive);
}

MPI_TEST(so_do_lock_alls, NR_RANKS)
{
	compete(overlap, all, exclusive);
}

MPI_TEST(exclusive_locks_on_different_ranks_let_a_lock_all_in, NR_RANKS)
{
	compete(overlap, (struct request){ MPI_LOCK_EXCLUSIVE, rank }, all);
}

MPI_TEST(a_rank_that_locks_again_at_once_lets_others_in, NR_RANKS)
{
	compete(hog, exclusive, shared);
	compete(hog, exclusive, exclusive);
	compete(hog, exclusive, all);
}

MPI_TEST(a_holder_may_wait_for_another_rank_to_get_a_lock, NR_RANKS)
{
	compete(depend, shared, exclusive);
	compete(depend, all, exclusive);
	compete(depend, (struct request){ MPI_LOCK_EXCLUSIVE, rank }, all);
}

/* Moves a unit between two ranks' words, in two steps that no other lock may see between. */
static void transfer(int from, int to)
{
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, from, 0, win);
	usleep(2000);
	MPI_Win_lock(MPI_LOCK_EXCLUSIVE, to, 0, win);
	for (int step = 0; step < 2; step++) {
		int target = step ? to : from, word;

		MPI_Get(&word, 1, MPI_INT, target, 0, 1, MPI_INT, win);
		MPI_Win_flush(target, win);
		usleep(1000);
		word += step ? 1 : -1;
		MPI_Put(&word, 1, MPI_INT, target, 0, 1, MPI_INT, win);
		MPI_Win_flush(target, win);
	}
	MPI_Win_unlock(from, win);
	MPI_Win_unlock(to, win);
}

static void audit(void)
{
	int words[2 * NR_RANKS] = { 0 }, sum = 0;

	MPI_Win_lock_all(0, win);
	for (int target = 0; target < size; target++)
		MPI_Get(&words[target], 1, MPI_INT, target, 0, 1, MPI_INT, win);
	MPI_Win_unlock_all(win);
	for (int target = 0; target < size; target++)
		sum += words[target];
	CHECK_EQ(sum, 0);
}

MPI_TEST(nested_locks_and_lock_alls_exclude_each_other, 2 * NR_RANKS)
{
	int *word;

	MPI_Win_allocate(sizeof(*word), sizeof(*word), MPI_INFO_NULL, WORLD, &word, &win);
	*word = 0;
	MPI_Barrier(WORLD);
	for (int round = 0; round < 12; round++) {
		int from = (rank + round) % 3;

		if (rank < size - 2)
			transfer(from, from + 1 + round % 2);
		else
			audit();
		usleep(rank < size - 2 ? 0 : 5000);
	}
	MPI_Barrier(WORLD);
	audit();
	MPI_Win_free(&win);
}

JOB_TEST_MAIN
