// SPDX-License-Identifier: MIT
/* Passive targets: the calls that lock, unlock and flush. */
#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"

static int acquire(struct target *target, uint32_t *access, const char *call)
{
	return *access & ACCESS_UNCHECKED ? MPI_SUCCESS : lock_acquire(target, access, call);
}

static int release(struct target *target, uint32_t access, const char *call)
{
	smp_mb(); /* pairs with the flushes of other ranks, and with MPI_Win_sync() */
	return access & ACCESS_UNCHECKED ? MPI_SUCCESS : lock_release(target, access, call);
}

static int read_assertion(int assertion, uint32_t *access)
{
	if (MPI_MODE_NOCHECK & assertion)
		*access |= ACCESS_UNCHECKED;
	return check_assertion(assertion, MPI_MODE_NOCHECK);
}

int window_lock(struct window *window, int lock_type, int rank, int assertion, const char *call)
{
	uint32_t access = lock_type == MPI_LOCK_SHARED ? ACCESS_SHARED : ACCESS_EXCLUSIVE;
	struct target *target;
	int err = read_assertion(assertion, &access);

	if (!err && lock_type != MPI_LOCK_SHARED && lock_type != MPI_LOCK_EXCLUSIVE)
		err = fail(MPI_ERR_LOCKTYPE, "lock_type is %d", lock_type);
	if (err || rank == MPI_PROC_NULL)
		return err;
	err = target_lookup(window, rank, &target);
	if (!err && (target->access || READ_ONCE(window->access) & ACCESS_LOCK_ALL ||
		     window->started.ranks))
		err = fail(MPI_ERR_RMA_SYNC, "an epoch on rank %d is open already", rank);
	err = err ?: acquire(target, &access, call);
	if (err)
		return err;
	WRITE_ONCE(window->access, 0);
	WRITE_ONCE(target->access, access);
	atomic_add(&window->nr_locks, 1);
	return MPI_SUCCESS;
}

static int complete_at(struct target *target, const char *call)
{
	keep_up_progress();
	return is_complete(target->window, target) ? MPI_SUCCESS : target_flush(target, call);
}

int window_unlock(struct window *window, int rank, const char *call)
{
	struct target *target;
	uint32_t access;
	int err;

	if (rank == MPI_PROC_NULL)
		return MPI_SUCCESS;
	err = target_lookup(window, rank, &target);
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

int window_lock_all(struct window *window, int assertion, const char *call)
{
	uint32_t access = ACCESS_LOCK_ALL;
	int err = read_assertion(assertion, &access);

	if (!err && has_access_epoch(window))
		err = fail(MPI_ERR_RMA_SYNC, "an epoch is open already");
	err = err ?: acquire(window->targets, &access, call);
	if (!err)
		WRITE_ONCE(window->access, access);
	return err;
}

int window_unlock_all(struct window *window, const char *call)
{
	uint32_t access;
	int err;

	if (!(window->access & ACCESS_LOCK_ALL))
		return fail(MPI_ERR_RMA_SYNC, "MPI_Win_lock_all has not been called");
	access = window->access;
	err = window_flush(window, call);
	keep_up_progress();
	WRITE_ONCE(window->access, 0);
	return release(window->targets, access, call) ?: err;
}

static int flush_one(struct window *window, int rank, const char *call)
{
	struct target *target;
	int err;

	if (unlikely(rank == MPI_PROC_NULL))
		return MPI_SUCCESS;
	err = target_lookup(window, rank, &target);
	if (unlikely(err))
		return err;
	if (unlikely(!is_locked(window, target)))
		return fail(MPI_ERR_RMA_SYNC, "rank %d is not locked", rank);
	return complete_at(target, call);
}

int window_flush_rank(struct window *window, int rank, bool local, const char *call)
{
	int err = flush_one(window, rank, call);

	if (!local)
		smp_mb(); /* pairs with itself and window_sync(): puts precede later gets */
	return err;
}

int window_flush_locked(struct window *window, bool local, const char *call)
{
	int err;

	if (!(READ_ONCE(window->access) & ACCESS_LOCK_ALL) && !READ_ONCE(window->nr_locks))
		return fail(MPI_ERR_RMA_SYNC, "no rank is locked");
	keep_up_progress();
	err = window_flush(window, call);
	if (!local)
		smp_mb(); /* pairs as the one in window_flush_rank() does */
	return err;
}

void window_sync(struct window *window)
{
	/* Programs spin on this call, for a write that may be waiting in our FIFO. */
	progress_poll(window->comm->vci);
	smp_mb(); /* pairs with the flushes of other ranks */
}
