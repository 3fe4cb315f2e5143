// SPDX-License-Identifier: MIT
/*
 * Polling. A thread of the program that advances polls the link itself. The serving thread has the
 * sockets, and the link while nobody else looks at it: only then does it wait on the link, since
 * every frame would wake it to take the CPU from the thread that is about to find that frame.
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

enum { KICK, LINES, LINK, NR_WAITED };

static struct pollfd waited[NR_WAITED];
static _Thread_local bool is_serving;
static bool has_polled; /* another thread has, since the serving one last looked */
static int64_t last_try_ns;
static bool is_dozing, is_kicked;
static bool room_is_due, wants_more;

int serve_open(void)
{
	int lines = lines_open(),
	    kick = lines < 0 ? -1 : fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));

	if (lines < 0)
		return lines;
	if (kick < 0)
		return fail(-errno, "cannot create an eventfd: %s", strerror(errno));
	waited[KICK] = (struct pollfd){ .fd = kick, .events = POLLIN };
	waited[LINES] = (struct pollfd){ .fd = lines, .events = POLLIN };
	waited[LINK].events = POLLIN;
	return 0;
}

void serve_kick(void)
{
	if (is_serving || is_kicked || is_dozing)
		return;
	is_kicked = true;
	eventfd_write(waited[KICK].fd, 1);
}

void note_room(void)
{
	room_is_due = true;
}

void note_stall(void)
{
	net.stalled = true;
	serve_kick();
}

/* Returns whether anything happened. */
static bool poll_link(void)
{
	bool events = net.link->poll() > 0;

	if (room_is_due || net.stalled) {
		room_is_due = false;
		net.stalled = false;
		frames_flush();
		rdmas_retry();
		if (net.refused) {
			net.refused = false;
			net.hooks->room();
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
	serve_kick();
}

/* Taking the link from the serving thread wakes it twice, which one poll now and then is not worth. */
void net_advance(void)
{
	int64_t previous = last_try_ns;

	if (!is_dozing && !is_kicked) {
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

void net_hand_over(void)
{
	net_lock();
	has_polled = false;
	if (is_dozing) {
		is_dozing = false;
		serve_kick();
	}
	net_unlock();
}

static int64_t time_until(int64_t deadline)
{
	return deadline - min_ns(now_ns(), deadline);
}

/* Sets up the wait on the link, and returns its time limit; negative is none. */
static int64_t plan_wait(int64_t *next_nap)
{
	int64_t nap = *next_nap;
	int fd;

	is_dozing = has_polled;
	has_polled = false;
	waited[LINK].fd = -1;
	if (is_dozing)
		return DOZE_NS;
	fd = net.link->arm();
	if (fd == -EAGAIN || room_is_due)
		return 0;
	waited[LINK].fd = fd;
	if (fd >= 0 && !wants_more && !net.stalled && !net.nr_unsettled && !net.calls_wait)
		return net.audit_ns ? time_until(net.audit_ns) : -1;
	*next_nap = 2 * nap < MAX_NAP_NS ? 2 * nap : MAX_NAP_NS;
	return nap;
}

static int64_t serve_once(int64_t *next_nap)
{
	eventfd_t kicks;

	if (is_kicked)
		eventfd_read(waited[KICK].fd, &kicks);
	is_kicked = false;
	if (net.closed) {
		waited[LINES].fd = -1;
		waited[LINK].fd = -1;
		return -1;
	}
	if (waited[LINES].revents || net.calls_wait)
		lines_serve();
	if (poll_link() || waited[LINES].revents)
		*next_nap = MIN_NAP_NS;
	contacts_tend();
	audit_if_due();
	return plan_wait(next_nap);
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
