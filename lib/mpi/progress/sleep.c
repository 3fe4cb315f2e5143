// SPDX-License-Identifier: MIT
/*
 * How threads sleep under MPI_THREAD_MULTIPLE, holding no VCI.
 *
 * One sleeper is the *watcher*: it arms every open VCI, and sleeps on their descriptors. The others
 * sleep on a condition, until one of their requests is done or the watcher leaves. A thread that
 * uses an armed VCI disarms it, and wakes the watcher. The watcher keeps out of the way of a VCI
 * that is being visited, and naps instead.
 */
#include <errno.h>
#include <poll.h>
#include <string.h>
#include <sys/eventfd.h>
#include <unistd.h>

#include "lib/mpi/progress/progress.h"
#include "lib/util/cancel.h"
#include "lib/util/fd.h"

#define FIRST_NAP_NS (50 * NSEC_PER_USEC)
#define NAP_DOUBLINGS 4

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* it may be taken inside a VCI */
static pthread_cond_t wake_cond = PTHREAD_COND_INITIALIZER;
static bool has_watcher;
static int wake_fd = -1;

int sleep_start(void)
{
	wake_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (wake_fd < 0)
		return fail(MPI_ERR_OTHER, "cannot create an eventfd: %s", strerror(errno));
	return MPI_SUCCESS;
}

void sleep_stop(void)
{
	if (wake_fd >= 0)
		close(wake_fd);
}

static void wake(bool everyone)
{
	int state = cancel_disable();

	pthread_mutex_lock(&lock);
	if (has_watcher)
		eventfd_write(wake_fd, 1);
	if (everyone)
		pthread_cond_broadcast(&wake_cond);
	pthread_mutex_unlock(&lock);
	cancel_restore(state);
}

void sleepers_wake(void)
{
	wake(true);
}

void watcher_wake(void)
{
	wake(false);
}

void vci_disarm(struct vci *vci)
{
	WRITE_ONCE(vci->armed, false);
	watcher_wake();
}

void sleeper_note_visits(struct sleeper *sleeper)
{
	for (uint32_t i = 0; i < process.nr_vcis; i++)
		sleeper->visits[i] = READ_ONCE(vcis[i].visits);
}

enum arm_result { ARMED, VISITED, HAS_WORK };

static enum arm_result arm(struct vci *vci, uint32_t visits_seen)
{
	if (READ_ONCE(vci->armed))
		return ARMED;
	if (READ_ONCE(vci->visits) != visits_seen || READ_ONCE(vci->wanted) || !vci_trylock(vci))
		return VISITED;
	if (PAMIX_Context_arm(vci->context) != PAMI_SUCCESS) {
		vci_run_deferred(vci);
		vci_unlock(vci);
		return HAS_WORK;
	}
	WRITE_ONCE(vci->armed, true);
	vci_unlock(vci);
	return ARMED;
}

/* Fills in the descriptors of the VCIs. Returns how long it is safe to sleep on them. */
static int64_t arm_all(struct sleeper *sleeper, struct pollfd fds[])
{
	bool visited = false, has_work = false;

	/* Arming takes a while. The first VCI is the world's, and the likeliest to have news. */
	for (uint32_t i = process.nr_vcis; i--;) {
		struct vci *vci = &vcis[i];
		enum arm_result result;

		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
		if (!vci_is_open(vci))
			continue;
		result = arm(vci, sleeper->visits[i]);
		if (result == ARMED)
			fds[i].fd = vci->fd;
		visited |= result == VISITED;
		has_work |= result == HAS_WORK;
	}
	sleeper_note_visits(sleeper);
	sleeper->naps = visited ? min_size(sleeper->naps + 1, NAP_DOUBLINGS + 1) : 0;
	if (has_work)
		return 0;
	return visited ? FIRST_NAP_NS << (sleeper->naps - 1) : TICK_NS;
}

static int64_t until_next_review(void)
{
	int64_t next = NEVER_NS, now = now_ns();

	for (uint32_t i = 0; i < process.nr_vcis; i++)
		next = min_ns(next, READ_ONCE(vcis[i].review_ns));
	return next > now ? next - now : 0;
}

static void watch(struct sleeper *sleeper)
{
	struct pollfd fds[MAX_VCIS + 1];
	int64_t safe_ns = arm_all(sleeper, fds);
	struct timespec timeout = timespec_of(min_ns(safe_ns, until_next_review()));
	uint32_t count = process.nr_vcis;
	eventfd_t wakes;

	fds[count] = (struct pollfd){ .fd = wake_fd, .events = POLLIN };
	if (ppoll(fds, count + 1, &timeout, NULL) <= 0)
		return;
	for (uint32_t i = 0; i < count; i++)
		if (fds[i].revents)
			WRITE_ONCE(vcis[i].armed, false);
	if (fds[count].revents)
		eventfd_read(wake_fd, &wakes);
}

static void mark_watched(struct request *request)
{
	struct vci *vci = request->comm->vci;

	vci_enter(vci);
	request->watched = true;
	vci_unlock(vci); /* unlike vci_leave(), this counts no visit */
}

void sleeper_sleep(struct sleeper *sleeper, struct request *const requests[], size_t count)
{
	struct timespec deadline = timespec_of(now_ns() + TICK_NS);
	int state = cancel_disable(); /* the requests may lie on this thread's stack */

	for (size_t i = 0; !sleeper->has_slept && i < count; i++)
		if (requests[i])
			mark_watched(requests[i]);
	sleeper->has_slept = true;

	pthread_mutex_lock(&lock);
	while (has_watcher && !any_is_done(requests, count) &&
	       !pthread_cond_clockwait(&wake_cond, &lock, CLOCK_MONOTONIC, &deadline))
		;
	if (!has_watcher && !any_is_done(requests, count)) {
		has_watcher = true;
		pthread_mutex_unlock(&lock);
		watch(sleeper);
		pthread_mutex_lock(&lock);
		has_watcher = false;
	}
	pthread_mutex_unlock(&lock);
	cancel_restore(state);
}

void sleeper_leave(const struct sleeper *sleeper)
{
	if (!sleeper->has_slept)
		return;
	pthread_mutex_lock(&lock);
	if (!has_watcher)
		pthread_cond_broadcast(&wake_cond);
	pthread_mutex_unlock(&lock);
}
