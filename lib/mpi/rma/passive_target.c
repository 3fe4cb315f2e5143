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
	err = err ?: acquire(target, &access, call);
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
	err = err ?: acquire(window->targets, &access, __func__);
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
