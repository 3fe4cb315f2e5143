// SPDX-License-Identifier: MIT
/*
 * Passive targets. A lock word has three counts: shared locks, exclusive locks, and waiters for the
 * latter. Either of the first two keeps the other at 0. A target's .lock counts its own. Rank 0's
 * .all_locks counts lock-alls as shared, and the rest for the whole window, so that a lock-all
 * touches only that word.
 *
 * New shared locks give way to waiters, or they could starve them. But a holder may be waiting for
 * another rank to get a shared lock, so they give way only in every other turn of the clock.
 */
#include "lib/mpi/progress.h"
#include "lib/mpi/window.h"

/* The waiters come last, since their count may wrap. */
#define ONE_SHARED    UINT64_C(1)
#define ONE_EXCLUSIVE (UINT64_C(1) << 24)
#define ONE_WAITER    (UINT64_C(1) << 50)
#define SHARED_COUNT	(ONE_EXCLUSIVE - ONE_SHARED)
#define EXCLUSIVE_COUNT (ONE_WAITER - ONE_EXCLUSIVE)
#define WAITER_COUNT	(-ONE_WAITER)

#define TRIES_TO_BE_A_WAITER 64
#define TURN_NS		     (50 * NSEC_PER_MSEC)

#define LOCK	  offsetof(struct control, lock)
#define ALL_LOCKS offsetof(struct control, all_locks)

/* LEAVE, pairs with ENTER. */
static int leave(struct target *target, size_t word, uint64_t one, const char *call)
{
	uint64_t old;

	return target_add(target, word, -one, &old, call);
}

/* Adds @one to a word, and takes it back if that had any of the @rivals. */
static int try_to_enter(struct target *target, size_t word, uint64_t one, uint64_t rivals,
			bool *entered, const char *call)
{
	uint64_t old;
	int err = target_add(target, word, one, &old, call); /* ENTER, pairs with LEAVE */

	*entered = !err && !(old & rivals);
	return err || *entered ? err : leave(target, word, one, call);
}

/* By the time of day, so that nodes agree. If they do not, locks are only less fair. */
static bool is_the_waiters_turn(void)
{
	struct timespec now;

	clock_gettime(CLOCK_REALTIME, &now);
	return now.tv_nsec / TURN_NS % 2;
}

static int acquire_shared(struct target *target, size_t word, const char *call)
{
	uint64_t rivals = EXCLUSIVE_COUNT | WAITER_COUNT;
	struct backoff backoff = { 0 };

	for (;;) {
		bool entered;
		int err = try_to_enter(target, word, ONE_SHARED, rivals, &entered, call);

		if (err || entered)
			return err;
		err = back_off(&backoff, target->window);
		if (err)
			return err;
		rivals = is_the_waiters_turn() ? EXCLUSIVE_COUNT | WAITER_COUNT : EXCLUSIVE_COUNT;
	}
}

/* *@waiters is what the target's word had of them when we last looked. */
static int try_exclusively(struct target *target, uint64_t *waiters, bool *entered,
			   const char *call)
{
	struct target *first = target->window->targets;
	uint64_t old = *waiters;
	int err = try_to_enter(first, ALL_LOCKS, ONE_EXCLUSIVE, SHARED_COUNT, entered, call);

	if (!*entered)
		return err;
	/* ENTER, pairs with LEAVE. */
	err = target_exchange(target, LOCK, *waiters + ONE_EXCLUSIVE, &old, call);
	*entered = !err && old == *waiters;
	*waiters = old & WAITER_COUNT;
	return *entered ? MPI_SUCCESS : leave(first, ALL_LOCKS, ONE_EXCLUSIVE, call) ?: err;
}

static int add_to_waiters(struct target *target, uint64_t amount, const char *call)
{
	uint64_t old;
	int err = target_add(target, LOCK, amount, &old, call);

	return target_add(target->window->targets, ALL_LOCKS, amount, &old, call) ?: err;
}

static int acquire_exclusive(struct target *target, const char *call)
{
	struct backoff backoff = { 0 };
	bool entered, is_waiter = false;
	uint64_t waiters = 0;
	int err = try_exclusively(target, &waiters, &entered, call);

	while (!err && !entered) {
		if (backoff.tries == TRIES_TO_BE_A_WAITER) {
			is_waiter = true;
			err = add_to_waiters(target, ONE_WAITER, call);
		}
		err = err ?: back_off(&backoff, target->window) ?:
		      try_exclusively(target, &waiters, &entered, call);
	}
	return is_waiter ? add_to_waiters(target, -ONE_WAITER, call) ?: err : err;
}

static size_t shared_word(uint32_t access)
{
	return access & ACCESS_SHARED ? LOCK : ALL_LOCKS;
}

static int acquire(struct target *target, uint32_t access, const char *call)
{
	if (access & ACCESS_UNCHECKED)
		return MPI_SUCCESS;
	if (access & ACCESS_EXCLUSIVE)
		return acquire_exclusive(target, call);
	return acquire_shared(target, shared_word(access), call);
}

static int release(struct target *target, uint32_t access, const char *call)
{
	smp_mb(); /* pairs with the flushes of other ranks, and with MPI_Win_sync() */
	if (access & ACCESS_UNCHECKED)
		return MPI_SUCCESS;
	if (!(access & ACCESS_EXCLUSIVE))
		return leave(target, shared_word(access), ONE_SHARED, call);
	return leave(target, LOCK, ONE_EXCLUSIVE, call) ?:
	       leave(target->window->targets, ALL_LOCKS, ONE_EXCLUSIVE, call);
}

static int read_assertion(int assert, uint32_t *access)
{
	if (MPI_MODE_NOCHECK & assert)
		*access |= ACCESS_UNCHECKED;
	return check_assertion(assert, MPI_MODE_NOCHECK);
}

static int lock(struct window *window, int lock_type, int rank, int assert, const char *call)
{
	uint32_t access = lock_type == MPI_LOCK_SHARED ? ACCESS_SHARED : ACCESS_EXCLUSIVE;
	struct target *target;
	int err = read_assertion(assert, &access);

	if (!err && lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
		err = fail(MPI_ERR_LOCKTYPE, "lock_type is %d", lock_type);
	if (err || rank == MPI_PROC_NULL)
		return err;
	err = target_lookup(window, rank, &target);
	if (!err && (target->access || READ_ONCE(window->access) & ACCESS_LOCK_ALL ||
		     window->started.ranks))
		err = fail(MPI_ERR_RMA_SYNC, "an epoch on rank %d is open already", rank);
	err = err ?: acquire(target, access, call);
	if (err)
		return err;
	WRITE_ONCE(window->access, 0);
	WRITE_ONCE(target->access, access);
	atomic_add(&window->nr_locks, 1);
	return MPI_SUCCESS;
}

int PMPI_Win_lock(int lock_type, int rank, int assert, MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window);

	return on_window(win, err ?: lock(window, lock_type, rank, assert, __func__));
}
EXPORT_MPI(Win_lock);

static always_inline int complete_at(struct target *target, const char *call)
{
	struct window *window = target->window;

	keep_up_progress();
	/* Pairs with ANSWERED. */
	if (likely(target->mapped && !smp_load_acquire(&target->pending) &&
		   !READ_ONCE(window->err)))
		return MPI_SUCCESS;
	return target_flush(target, call);
}

static int unlock(struct window *window, int rank, const char *call)
{
	struct target *target;
	uint32_t access;
	int err = target_lookup(window, rank, &target);

	if (err)
		return err;
	access = target->access;
	if (!(access & ACCESS_LOCKED))
		return fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
	err = complete_at(target, call);
	WRITE_ONCE(target->access, 0);
	atomic_sub(&window->nr_locks, 1);
	return release(target, access, call) ?: err;
}

int PMPI_Win_unlock(int rank, MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window);

	return on_window(win, err || rank == MPI_PROC_NULL ? err : unlock(window, rank, __func__));
}
EXPORT_MPI(Win_unlock);

int PMPI_Win_lock_all(int assert, MPI_Win win)
{
	uint32_t access = ACCESS_LOCK_ALL;
	struct window *window;
	int err = window_lookup(win, &window) ?: read_assertion(assert, &access);

	if (!err && has_access_epoch(window))
		err = fail(MPI_ERR_RMA_SYNC, "an epoch is open already");
	err = err ?: acquire(window->targets, access, __func__);
	if (!err)
		WRITE_ONCE(window->access, access);
	return on_window(win, err);
}
EXPORT_MPI(Win_lock_all);

int PMPI_Win_unlock_all(MPI_Win win)
{
	struct window *window;
	uint32_t access;
	int err = window_lookup(win, &window);

	if (!err && !(window->access & ACCESS_LOCK_ALL))
		err = fail(MPI_ERR_RMA_SYNC, "MPI_Win_lock_all has not been called");
	if (err)
		return on_window(win, err);
	access = window->access;
	err = window_flush(window, __func__);
	keep_up_progress();
	WRITE_ONCE(window->access, 0);
	return on_window(win, release(window->targets, access, __func__) ?: err);
}
EXPORT_MPI(Win_unlock_all);

static always_inline int flush_one(int rank, MPI_Win win, const char *call)
{
	struct window *window;
	struct target *target;
	int err = window_lookup(win, &window);

	if (unlikely(err || rank == MPI_PROC_NULL))
		return err;
	err = target_lookup(window, rank, &target);
	if (unlikely(err))
		return err;
	if (unlikely(!((READ_ONCE(window->access) | READ_ONCE(target->access)) & ACCESS_PASSIVE)))
		return fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
	return complete_at(target, call);
}

static int flush_all(MPI_Win win, const char *call)
{
	struct window *window;
	int err = window_lookup(win, &window);

	if (err)
		return err;
	if (!(READ_ONCE(window->access) & ACCESS_LOCK_ALL) && !READ_ONCE(window->nr_locks))
		return fail(MPI_ERR_RMA_SYNC, "no rank is locked");
	keep_up_progress();
	return window_flush(window, call);
}

int PMPI_Win_flush(int rank, MPI_Win win)
{
	int err = flush_one(rank, win, __func__);

	smp_mb(); /* pairs with itself and with MPI_Win_sync(): our puts precede our next gets */
	return on_window(win, err);
}
EXPORT_MPI(Win_flush);

int PMPI_Win_flush_all(MPI_Win win)
{
	int err = flush_all(win, __func__);

	smp_mb(); /* pairs as the one in MPI_Win_flush() does */
	return on_window(win, err);
}
EXPORT_MPI(Win_flush_all);

int PMPI_Win_flush_local(int rank, MPI_Win win)
{
	return on_window(win, flush_one(rank, win, __func__));
}
EXPORT_MPI(Win_flush_local);

int PMPI_Win_flush_local_all(MPI_Win win)
{
	return on_window(win, flush_all(win, __func__));
}
EXPORT_MPI(Win_flush_local_all);

int PMPI_Win_sync(MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window);

	/* Programs spin on this call, for a write that may be waiting in our FIFO. */
	if (!err)
		progress_poll(window->comm->channel);
	smp_mb(); /* pairs with the flushes of other ranks */
	return on_window(win, err);
}
EXPORT_MPI(Win_sync);
