// SPDX-License-Identifier: MIT
/* Waiting for a word of a window, whose holder wakes nobody: poll, then yield, then nap. */
#include <sched.h>

#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"

#define BACKOFF_POLLS  64
#define BACKOFF_YIELDS 64
#define FIRST_NAP_NS   (16 * NSEC_PER_USEC)
#define NAP_DOUBLINGS  7

int back_off(struct backoff *backoff, struct window *window)
{
	struct vci *vci = window->comm->vci;
	unsigned int tries = backoff->tries;
	int64_t now;
	int err;

	/* The holder may be waiting for a message of ours to be received. */
	progress_poll_all();
	backoff->tries += tries < BACKOFF_POLLS + BACKOFF_YIELDS + NAP_DOUBLINGS;
	if (tries < BACKOFF_POLLS + BACKOFF_YIELDS) {
		if (tries >= BACKOFF_POLLS)
			sched_yield();
		return MPI_SUCCESS;
	}
	nap_ns(FIRST_NAP_NS << (tries - BACKOFF_POLLS - BACKOFF_YIELDS));
	now = now_ns();
	backoff->checked_ns = backoff->checked_ns ?: now;
	if (now - backoff->checked_ns < TICK_NS)
		return MPI_SUCCESS;
	backoff->checked_ns = now;
	vci_enter(vci);
	err = check_members(window->comm);
	vci_leave(vci);
	return err;
}
