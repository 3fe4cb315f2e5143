/* SPDX-License-Identifier: MIT */
/* Polling and waiting. All of it is for outside a channel. */
#ifndef LIB_MPI_PROGRESS_PROGRESS_H
#define LIB_MPI_PROGRESS_PROGRESS_H

#include "lib/mpi/object/request.h"

/* A wait looks up this often, to see who has left and to show itself to mu-stat. */
#define TICK_NS (100 * NSEC_PER_MSEC)

/* Most waits are over within this many rounds, before anybody has read a clock. */
#define FIRST_ROUNDS 512

/* Inside the channel. Returns whether anything happened. */
static always_inline bool channel_poll(struct channel *channel, size_t rounds)
{
	if (PAMIX_Context_poll(channel->context, rounds) != PAMI_SUCCESS)
		return false;
	if (unlikely(channel->due.first))
		channel_run_due(channel);
	return true;
}

/* The same from outside, once for each channel that is in use and that no other thread wants. */
bool channels_poll(void);

/* One look, for a call that does not block. Programs loop on those, so the rest have turns too. */
void progress_poll(struct channel *home);

/* One look at every channel, for a loop that waits for something else than a request. */
void progress_poll_all(void);

/* How many more calls may pass without a poll. A shared count would bounce between threads. */
extern __thread unsigned int calls_until_poll
	__attribute__((visibility("hidden"), tls_model("initial-exec")));

int keep_up_slowly(void);

/*
 * For a call that can end without a poll. A program may loop on it, while another rank waits for
 * this one to match a message. Returns MPI_SUCCESS, so that a fast path can end in it.
 */
static always_inline int keep_up_progress(void)
{
	if (unlikely(!calls_until_poll))
		return keep_up_slowly();
	calls_until_poll--;
	return MPI_SUCCESS;
}

/* Until one of the requests is done. Some may be NULL, but not all. */
void wait_for_any(struct request *const requests[], size_t count, const char *call);

static inline bool any_is_done(struct request *const requests[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (requests[i] && request_is_done(requests[i]))
			return true;
	return false;
}

static always_inline void wait_for(struct request *request, const char *call)
{
	while (!request_is_done(request))
		if (unlikely(process.threaded ||
			     !channel_poll(request->comm->channel, FIRST_ROUNDS)))
			wait_for_any((struct request *[]){ request }, 1, call);
}

/* For one on the stack. Returns its error. @status may be NULL. */
static always_inline int wait_for_status(struct request *request, struct status *status,
					 const char *call)
{
	wait_for(request, call);
	if (unlikely(request->pinned))
		request_unpin(request);
	if (status)
		*status = request->status;
	return request->status.error;
}

/* Waits for a request that the library has made for itself, frees it, and returns its error. */
int wait_and_free(struct request *request, const char *call);

/* p2p/failure_scan.c, for inside the channel */

/* Fails the requests that wait for a task that has left. */
void channel_audit(struct channel *channel);

/* Errors that name @task if it has left, or if it has died; and a member of @comm that has died. */
int check_task(struct channel *channel, uint32_t task);
int check_alive(struct channel *channel, uint32_t task);
int check_members(struct comm *comm);

/* sleep.c, for MPI_THREAD_MULTIPLE */

/* What a thread remembers from one sleep of a wait to the next. Zeroed, it has not slept. */
struct sleeper {
	bool has_slept;
	unsigned int naps; /* in a row */
	uint32_t visits[MAX_CHANNELS];
};

int sleep_start(void);
void sleep_stop(void);

/* From now on, a channel that others visit counts as being looked after. */
void sleeper_look_around(struct sleeper *sleeper);

/* Until a request is done, a channel needs an advance, or at most a tick. */
void sleeper_sleep(struct sleeper *sleeper, struct request *const requests[], size_t count);
void sleeper_leave(const struct sleeper *sleeper);

#endif
