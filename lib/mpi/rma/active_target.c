// SPDX-License-Identifier: MIT
/* Active targets: fences, and epochs between groups. Those are empty messages on the window's own. */
#include <stdlib.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/rma/window.h"

enum { TAG_POSTED, TAG_COMPLETED };

static int check_no_access(const struct window *window)
{
	if (has_access_epoch(window))
		return fail(MPI_ERR_RMA_SYNC, "another kind of epoch is open");
	return MPI_SUCCESS;
}

int PMPI_Win_fence(int assert, MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window) ?:
		  check_assertion(assert, MPI_MODE_NOSTORE | MPI_MODE_NOPUT | MPI_MODE_NOPRECEDE |
						  MPI_MODE_NOSUCCEED) ?:
		  check_no_access(window);

	if (err)
		return on_window(win, err);
	err = window_flush(window, __func__);
	/* The barrier orders loads and stores on mapped memory too. */
	err = comm_barrier(window->comm, __func__) ?: err;
	WRITE_ONCE(window->access, MPI_MODE_NOSUCCEED & assert ? 0 : ACCESS_FENCE);
	return on_window(win, err);
}
EXPORT_MPI(Win_fence);

static void partners_clear(struct partners *partners)
{
	free(partners->ranks);
	*partners = (struct partners){ 0 };
}

static int partners_find(struct window *window, MPI_Group handle, struct partners *partners)
{
	struct group *group;
	int err = group_lookup(handle, "group", &group);

	if (err)
		return err;
	*partners = (struct partners){ calloc(group->size ?: 1, sizeof(int)), group->size };
	if (!partners->ranks)
		return fail_memory();
	for (int i = 0; !err && i < group->size; i++) {
		partners->ranks[i] = group_rank_of(window->comm->group, group_task(group, i));
		if (partners->ranks[i] == MPI_UNDEFINED)
			err = fail(MPI_ERR_GROUP, "rank %d of group is not in the window", i);
	}
	if (err)
		partners_clear(partners);
	return err;
}

static struct transfer signal_of(const struct window *window, int rank, int tag)
{
	return (struct transfer){ window->comm, data_of(NULL, 0), rank, tag };
}

static int tell(struct window *window, const struct partners *partners, int tag)
{
	int err = MPI_SUCCESS;

	for (int i = 0; !err && i < partners->count; i++) {
		struct transfer signal = signal_of(window, partners->ranks[i], tag);
		MPI_Request request;

		/* Without credit it ends only when it is heard, and neither call may wait for that. */
		err = send_slowly(&signal, SEND_STANDARD, &request, NULL) ?:
		      request_give_up(&request);
	}
	return err;
}

static int hear(struct window *window, int rank, int tag, const char *call)
{
	struct transfer signal = signal_of(window, rank, tag);
	MPI_Request request;
	MPI_Comm comm;

	return receive_later(&signal, &request) ?:
	       wait_and_finish(&request, MPI_STATUS_IGNORE, &comm, call);
}

int PMPI_Win_post(MPI_Group group, int assert, MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window) ?:
		  check_assertion(assert, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);

	if (!err && window->posted.ranks)
		err = fail(MPI_ERR_RMA_SYNC, "the window is exposed already");
	err = err ?: partners_find(window, group, &window->posted);
	if (!err && !(MPI_MODE_NOCHECK & assert))
		err = tell(window, &window->posted, TAG_POSTED);
	return on_window(win, err);
}
EXPORT_MPI(Win_post);

static void set_access(struct window *window, uint32_t access)
{
	for (int i = 0; i < window->started.count; i++)
		WRITE_ONCE(window->targets[window->started.ranks[i]].access, access);
	WRITE_ONCE(window->access, 0);
}

int PMPI_Win_start(MPI_Group group, int assert, MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window) ?: check_assertion(assert, MPI_MODE_NOCHECK) ?:
		  check_no_access(window) ?: partners_find(window, group, &window->started);

	if (err)
		return on_window(win, err);
	for (int i = 0; !err && !(MPI_MODE_NOCHECK & assert) && i < window->started.count; i++)
		err = hear(window, window->started.ranks[i], TAG_POSTED, __func__);
	if (err)
		partners_clear(&window->started);
	set_access(window, ACCESS_STARTED);
	return on_window(win, err);
}
EXPORT_MPI(Win_start);

int PMPI_Win_complete(MPI_Win win)
{
	struct window *window;
	int err = window_lookup(win, &window);

	if (!err && !window->started.ranks)
		err = fail(MPI_ERR_RMA_SYNC, "MPI_Win_start has not been called");
	if (err)
		return on_window(win, err);
	err = window_flush(window, __func__);
	err = tell(window, &window->started, TAG_COMPLETED) ?: err;
	set_access(window, 0);
	partners_clear(&window->started);
	return on_window(win, err ?: keep_up_progress());
}
EXPORT_MPI(Win_complete);

/* Strikes the origins off from the last. With a @flag it stops at one that has not completed. */
static int close_exposure(MPI_Win win, int *flag, const char *call)
{
	struct partners *origins;
	struct window *window;
	int err = window_lookup(win, &window);

	if (err)
		return err;
	origins = &window->posted;
	if (!origins->ranks)
		return fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has not been called");
	for (; !err && origins->count; origins->count--) {
		int rank = origins->ranks[origins->count - 1];

		err = flag ? probe_once(window->comm, rank, TAG_COMPLETED, flag) : MPI_SUCCESS;
		if (flag && !*flag)
			return err;
		err = hear(window, rank, TAG_COMPLETED, call);
	}
	if (flag)
		*flag = true;
	partners_clear(origins);
	return err ?: keep_up_progress();
}

int PMPI_Win_wait(MPI_Win win)
{
	return on_window(win, close_exposure(win, NULL, __func__));
}
EXPORT_MPI(Win_wait);

int PMPI_Win_test(MPI_Win win, int *flag)
{
	return on_window(win, check_pointer(flag) ?: close_exposure(win, flag, __func__));
}
EXPORT_MPI(Win_test);
