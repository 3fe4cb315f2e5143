// SPDX-License-Identifier: MIT
/*
 * How threads sleep under MPI_THREAD_MULTIPLE, holding no channel.
 *
 * One sleeper is the *watcher*: it arms every open channel, and sleeps on their descriptors. The
 * others sleep on a condition, until one of their requests is done or the watcher leaves. A thread
 * that uses an armed channel disarms it, and kicks the watcher. The watcher keeps out of the way of
 * a channel that is being visited, and naps instead.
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

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* it may be taken inside a channel */
static pthread_cond_t news = PTHREAD_COND_INITIALIZER;
static bool has_watcher;
static int kick_fd = -1;

int sleep_start(void)
{
	kick_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC | EFD_NONBLOCK));
	if (kick_fd < 0)
		return fail(MPI_ERR_OTHER, "cannot create an eventfd: %s", strerror(errno));
	return MPI_SUCCESS;
}

void sleep_stop(void)
{
	if (kick_fd >= 0)
		close(kick_fd);
}

static void wake(bool everyone)
{
	int state = cancel_disable();

	pthread_mutex_lock(&lock);
	if (has_watcher)
		eventfd_write(kick_fd, 1);
	if (everyone)
		pthread_cond_broadcast(&news);
	pthread_mutex_unlock(&lock);
	cancel_restore(state);
}

void sleepers_wake(void)
{
	wake(true);
}

void watcher_kick(void)
{
	wake(false);
}

void channel_disarm(struct channel *channel)
{
	WRITE_ONCE(channel->armed, false);
	watcher_kick();
}

void sleeper_look_around(struct sleeper *sleeper)
{
	for (uint32_t i = 0; i < process.nr_channels; i++)
		sleeper->visits[i] = READ_ONCE(channels[i].visits);
}

enum cover { ARMED, VISITED, STIRRING };

static enum cover arm(struct channel *channel, uint32_t visits_seen)
{
	if (READ_ONCE(channel->armed))
		return ARMED;
	if (READ_ONCE(channel->visits) != visits_seen || READ_ONCE(channel->wanted) ||
	    !channel_trylock(channel))
		return VISITED;
	if (PAMIX_Context_arm(channel->context) != PAMI_SUCCESS) {
		channel_run_due(channel);
		channel_unlock(channel);
		return STIRRING;
	}
	WRITE_ONCE(channel->armed, true);
	channel_unlock(channel);
	return ARMED;
}

/* Fills in the descriptors of the channels. Returns how long it is safe to sleep on them. */
static int64_t arm_all(struct sleeper *sleeper, struct pollfd fds[])
{
	bool visited = false, stirring = false;

	/* Arming takes a while. The first channel is the world's, and the likeliest to have news. */
	for (uint32_t i = process.nr_channels; i--;) {
		struct channel *channel = &channels[i];
		enum cover cover;

		fds[i] = (struct pollfd){ .fd = -1, .events = POLLIN };
		if (!channel_is_open(channel))
			continue;
		cover = arm(channel, sleeper->visits[i]);
		if (cover == ARMED)
			fds[i].fd = channel->fd;
		visited |= cover == VISITED;
		stirring |= cover == STIRRING;
	}
	sleeper_look_around(sleeper);
	sleeper->naps = visited ? min_size(sleeper->naps + 1, NAP_DOUBLINGS + 1) : 0;
	if (stirring)
		return 0;
	return visited ? FIRST_NAP_NS << (sleeper->naps - 1) : TICK_NS;
}

static int64_t until_next_review(void)
{
	int64_t next = NEVER_NS, now = now_ns();

	for (uint32_t i = 0; i < process.nr_channels; i++)
		next = min_ns(next, READ_ONCE(channels[i].review_ns));
	return next > now ? next - now : 0;
}

static void watch(struct sleeper *sleeper)
{
	struct pollfd fds[MAX_CHANNELS + 1];
	int64_t safe_ns = arm_all(sleeper, fds);
	struct timespec timeout = timespec_of(min_ns(safe_ns, until_next_review()));
	uint32_t count = process.nr_channels;
	eventfd_t kicks;

	fds[count] = (struct pollfd){ .fd = kick_fd, .events = POLLIN };
	if (ppoll(fds, count + 1, &timeout, NULL) <= 0)
		return;
	for (uint32_t i = 0; i < count; i++)
		if (fds[i].revents)
			WRITE_ONCE(channels[i].armed, false);
	if (fds[count].revents)
		eventfd_read(kick_fd, &kicks);
}

static void mark_watched(struct request *request)
{
	struct channel *channel = request->comm->channel;

	channel_enter(channel);
	request->watched = true;
	channel_unlock(channel); /* that was no visit */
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
	       !pthread_cond_clockwait(&news, &lock, CLOCK_MONOTONIC, &deadline))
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
		pthread_cond_broadcast(&news);
	pthread_mutex_unlock(&lock);
}
