// SPDX-License-Identifier: MIT
/* Waiting for a word of a window, whose holder wakes nobody and may have died. */
#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"

static int window_check_members(struct window *window)
{
	struct vci *vci = window->comm->vci;
	int err;

	vci_enter(vci);
	err = check_members(window->comm);
	vci_leave(vci);
	return err;
}

int word_wait_pause(struct word_wait *wait, struct window *window)
{
	int64_t now;

	/* The holder may be waiting for a message of ours to be received. */
	progress_poll_all();
	if (!backoff_pause(&wait->backoff))
		return MPI_SUCCESS;
	now = now_ns();
	wait->checked_ns = wait->checked_ns ?: now;
	if (now - wait->checked_ns < TICK_NS)
		return MPI_SUCCESS;
	wait->checked_ns = now;
	return window_check_members(window);
}
