// SPDX-License-Identifier: MIT
/*
 * Active-target synchronisation: fences, and post-start-complete-wait (PSCW) epochs. PSCW signals
 * are empty messages on the window's own communicator.
 */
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

int window_fence(struct window *window, int assertion, const char *call)
{
	int err = check_assertion(assertion, MPI_MODE_NOSTORE | MPI_MODE_NOPUT |
						     MPI_MODE_NOPRECEDE | MPI_MODE_NOSUCCEED) ?:
		  check_no_access(window);

	if (err)
		return err;
	err = window_flush(window, call);
	/* The barrier orders loads and stores on mapped memory too. */
	err = comm_barrier(window->comm, call) ?: err;
	WRITE_ONCE(window->access, MPI_MODE_NOSUCCEED & assertion ? 0 : ACCESS_FENCE);
	return err;
}

static void partners_clear(struct partners *partners)
{
	free(partners->ranks);
	*partners = (struct partners){ 0 };
}

static int partners_find(struct window *window, const struct group *group,
			 struct partners *partners)
{
	int err = MPI_SUCCESS;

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

static struct p2p_args signal_of(const struct window *window, int rank, int tag)
{
	return (struct p2p_args){ window->comm, data_of(NULL, 0), rank, tag };
}

static int send_signals(struct window *window, const struct partners *partners, int tag)
{
	int err = MPI_SUCCESS;

	for (int i = 0; !err && i < partners->count; i++) {
		struct p2p_args signal = signal_of(window, partners->ranks[i], tag);
		struct request *request;

		/* Without credit the send ends only once it is received, so do not wait for it. */
		err = send_general(&signal, SEND_STANDARD, &request, NULL) ?:
		      request_free_user(request);
	}
	return err;
}

static int receive_signal(struct window *window, int rank, int tag, const char *call)
{
	struct p2p_args signal = signal_of(window, rank, tag);
	struct request *request;

	return receive_nonblocking(signal, &request) ?: wait_and_free(request, call);
}

int window_post(struct window *window, const struct group *group, int assertion)
{
	int err = check_assertion(assertion, MPI_MODE_NOCHECK | MPI_MODE_NOSTORE | MPI_MODE_NOPUT);

	if (!err && window->posted.ranks)
		err = fail(MPI_ERR_RMA_SYNC, "the window is exposed already");
	err = err ?: partners_find(window, group, &window->posted);
	if (!err && !(MPI_MODE_NOCHECK & assertion))
		err = send_signals(window, &window->posted, TAG_POSTED);
	return err;
}

static void set_access(struct window *window, uint32_t access)
{
	for (int i = 0; i < window->started.count; i++)
		WRITE_ONCE(window->targets[window->started.ranks[i]].access, access);
	WRITE_ONCE(window->access, 0);
}

int window_start(struct window *window, const struct group *group, int assertion, const char *call)
{
	int err = check_assertion(assertion, MPI_MODE_NOCHECK) ?: check_no_access(window) ?:
		  partners_find(window, group, &window->started);

	if (err)
		return err;
	for (int i = 0; !err && !(MPI_MODE_NOCHECK & assertion) && i < window->started.count; i++)
		err = receive_signal(window, window->started.ranks[i], TAG_POSTED, call);
	if (err)
		partners_clear(&window->started);
	set_access(window, ACCESS_STARTED);
	return err;
}

int window_complete(struct window *window, const char *call)
{
	int err;

	if (!window->started.ranks)
		return fail(MPI_ERR_RMA_SYNC, "MPI_Win_start has not been called");
	err = window_flush(window, call);
	err = send_signals(window, &window->started, TAG_COMPLETED) ?: err;
	set_access(window, 0);
	partners_clear(&window->started);
	return err ?: keep_up_progress();
}

/* Removes origins from the end of the list. With a @flag, stops at one that has not completed. */
int window_wait(struct window *window, int *flag, const char *call)
{
	struct partners *origins = &window->posted;
	struct status status;
	int err = MPI_SUCCESS;

	if (!origins->ranks)
		return fail(MPI_ERR_RMA_SYNC, "MPI_Win_post has not been called");
	for (; !err && origins->count; origins->count--) {
		int rank = origins->ranks[origins->count - 1];

		if (flag)
			err = probe_message(window->comm, rank, TAG_COMPLETED, flag, NULL, &status,
					    call);
		if (flag && !*flag)
			return err;
		err = receive_signal(window, rank, TAG_COMPLETED, call);
	}
	if (flag)
		*flag = true;
	partners_clear(origins);
	return err ?: keep_up_progress();
}
