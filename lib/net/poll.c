// SPDX-License-Identifier: MIT
/*
 * Polling. A thread of the program that advances polls the link itself. The serving thread handles
 * the out-of-band sockets, and waits on the link only while no other thread polls it. Otherwise
 * every frame would wake the serving thread, which would take the CPU from the thread that is about
 * to find that frame. While others poll, the serving thread *dozes*: it wakes every DOZE_NS.
 */
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <string.h>
#include <sys/eventfd.h>

#include "lib/net/connection.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"

#define DOZE_NS 1000000
#define MIN_NAP_NS 50000
#define MAX_NAP_NS 8000000

enum { WAKE, OOB, LINK, NR_WAITED };

static struct pollfd waited[NR_WAITED];
static _Thread_local bool is_serving;
static bool has_polled; /* by another thread, since the serving thread last checked */
static int64_t last_try_ns;
static bool is_dozing, is_woken;
static bool space_is_due, wants_more;

int poll_init(void)
{
	int oob_fd = oob_init(),
	    wake_fd = oob_fd < 0 ? -1 : fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

	if (oob_fd < 0)
		return oob_fd;
	if (wake_fd < 0)
		return fail(-errno, "cannot create an eventfd: %s", strerror(errno));
	waited[WAKE] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	waited[OOB] = (struct pollfd){ .fd = oob_fd, .events = POLLIN };
	waited[LINK].events = POLLIN;
	return 0;
}

void wake_serving_thread(void)
{
	if (is_serving || is_woken || is_dozing)
		return;
	is_woken = true;
	eventfd_write(waited[WAKE].fd, 1);
}

void note_space(void)
{
	space_is_due = true;
}

void note_stall(void)
{
	net.stalled = true;
	wake_serving_thread();
}

/* Returns whether anything happened. */
static bool poll_link(void)
{
	bool events = net.link->poll() > 0;

	if (space_is_due || net.stalled) {
		space_is_due = false;
		net.stalled = false;
		frames_flush();
		rdmas_retry();
		if (net.refused) {
			net.refused = false;
			net.hooks->space();
		}
	}
	wants_more = net.hooks->polled();
	return events;
}

void net_poll(void)
{
	if (net.closed)
		return;
	has_polled = true;
	poll_link();
	/* The serving thread is waiting on the link, or without a time limit. */
	wake_serving_thread();
}

/* Taking the link from the serving thread wakes that twice, which a rare poll is not worth. */
void net_advance(void)
{
	int64_t previous = last_try_ns;

	if (!is_dozing && !is_woken) {
		last_try_ns = now_ns();
		if (last_try_ns - previous > DOZE_NS)
			return;
	}
	net_poll();
}

bool net_is_serving_thread(void)
{
	return is_serving;
}

void net_stop_polling(void)
{
	net_lock();
	has_polled = false;
	if (is_dozing) {
		is_dozing = false;
		wake_serving_thread();
	}
	net_unlock();
}

static int64_t time_until(int64_t deadline)
{
	return deadline - min_ns(now_ns(), deadline);
}

/* Sets up the wait on the link, and returns its time limit, or -1 for none. */
static int64_t prepare_wait(int64_t *next_nap)
{
	int64_t nap = *next_nap;
	int fd;

	is_dozing = has_polled;
	has_polled = false;
	waited[LINK].fd = -1;
	if (is_dozing)
		return DOZE_NS;
	fd = net.link->arm();
	if (fd == -EAGAIN || space_is_due)
		return 0;
	waited[LINK].fd = fd;
	if (fd >= 0 && !wants_more && !net.stalled && !net.nr_deadlines && !net.accept_pending)
		return net.loss_probe_ns ? time_until(net.loss_probe_ns) : -1;
	*next_nap = 2 * nap < MAX_NAP_NS ? 2 * nap : MAX_NAP_NS;
	return nap;
}

static int64_t serve_once(int64_t *next_nap)
{
	eventfd_t count;

	if (is_woken)
		eventfd_read(waited[WAKE].fd, &count);
	is_woken = false;
	if (net.closed) {
		waited[OOB].fd = -1;
		waited[LINK].fd = -1;
		return -1;
	}
	if (waited[OOB].revents || net.accept_pending)
		oob_progress();
	if (poll_link() || waited[OOB].revents)
		*next_nap = MIN_NAP_NS;
	conn_handle_deadlines();
	loss_probe_if_due();
	return prepare_wait(next_nap);
}

_Noreturn void net_serve(void)
{
	int64_t next_nap = MIN_NAP_NS, limit;
	struct timespec timeout;

	is_serving = true;
	for (;;) {
		net_lock();
		limit = serve_once(&next_nap);
		net_unlock();
		/* The lock is not fair, and whoever we have just woken will want it. */
		if (!limit)
			sched_yield();
		timeout = timespec_of(limit);
		ppoll(waited, NR_WAITED, limit < 0 ? NULL : &timeout, NULL);
	}
}
