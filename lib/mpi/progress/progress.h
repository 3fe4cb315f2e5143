/* SPDX-License-Identifier: MIT */
/* Polling and waiting. It is called outside a VCI, where nothing else is said. */
#ifndef LIB_MPI_PROGRESS_PROGRESS_H
#define LIB_MPI_PROGRESS_PROGRESS_H

#include "lib/mpi/object/request.h"

/* This often, a wait scans for tasks that have exited, and reports itself to mu-stat. */
#define TICK_NS (100 * NSEC_PER_MSEC)

/* Most waits are over within this many rounds, before anybody has read a clock. */
#define FIRST_ROUNDS 512

/* Inside the VCI. Returns whether anything happened. */
static always_inline bool vci_poll(struct vci *vci, size_t rounds)
{
	bool events = PAMIX_Context_poll(vci->context, rounds) == PAMI_SUCCESS;

	if (likely(!vci->deferred.first))
		return events;
	vci_run_deferred(vci);
	return true;
}

/* Polls @home for a non-blocking call. Programs loop on those, so other VCIs get turns too. */
void progress_poll(struct vci *home);

/* Polls every VCI once, for a loop that waits for something other than a request. */
void progress_poll_all(void);

/* How many more calls may pass without a poll. A shared count would bounce between threads. */
extern __thread unsigned int calls_until_poll __attribute__((visibility("hidden")));

int keep_up_progress_slow(void);

/*
 * Polls now and then, in a call that needs no poll itself. A program may loop on such a call while
 * another rank waits for this one to match a message. Returns MPI_SUCCESS, so that a fast path can
 * end in a tail call.
 */
static always_inline int keep_up_progress(void)
{
	if (unlikely(!calls_until_poll))
		return keep_up_progress_slow();
	calls_until_poll--;
	return MPI_SUCCESS;
}

/* Waits until one of the requests is done. Some may be NULL, but not all. */
void wait_for_any(struct request *const requests[], size_t count, const char *call);

static inline bool any_is_done(struct request *const requests[], size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (requests[i] && request_is_done(requests[i]))
			return true;
	return false;
}

/* Call inside the VCI, which this leaves. Polls while things happen and no other thread wants it. */
static always_inline bool wait_briefly(struct vci *vci, struct request *request)
{
	vci_attend(vci);
	while (!request_is_done(request)) {
		if (unlikely(!has_bias(&vci->lock) || !vci_poll(vci, FIRST_ROUNDS))) {
			vci_unlock(vci);
			return false;
		}
	}
	vci_leave(vci);
	return true;
}

static always_inline void wait_for(struct request *request, const char *call)
{
	if (!request_is_done(request) && unlikely(!bias_enter(&request->comm->vci->lock) ||
						  !wait_briefly(request->comm->vci, request)))
		wait_for_any((struct request *[]){ request }, 1, call);
}

/* As vci_leave() and wait_for(), for a request that has just been started. */
static always_inline void wait_and_leave(struct vci *vci, struct request *request, const char *call)
{
	if (unlikely(!wait_briefly(vci, request)))
		wait_for_any((struct request *[]){ request }, 1, call);
}

/* Returns the error of a request on the stack that is done. @status may be NULL. */
static always_inline int end_on_stack(struct request *request, struct status *status)
{
	if (unlikely(request->pinned))
		request_unpin(request);
	if (status)
		*status = request->status;
	return request->status.error;
}

static always_inline int wait_for_status(struct request *request, struct status *status,
					 const char *call)
{
	wait_for(request, call);
	return end_on_stack(request, status);
}

/* Waits for a request that the library has made for itself, frees it, and returns its error. */
int wait_and_free(struct request *request, const char *call);

/* p2p/failure_scan.c, for inside the VCI */

/* Fails the requests that wait for a task that has left. */
void vci_scan_failures(struct vci *vci);

/* On a broken communicator, discards all messages from @source with @tag, until it has left. */
void receive_discard(struct comm *comm, int source, int tag);

/* These fail if @task has exited or died, if @task has died, and if a member of @comm has died. */
int check_task(struct vci *vci, uint32_t task);
int check_alive(struct vci *vci, uint32_t task);
int check_members(struct comm *comm);

/* takeover.c: the engine's hook. */
int64_t vcis_take_over(void);

/* sleep.c, for MPI_THREAD_MULTIPLE */

struct sleeper {
	struct list in_order;
	sem_t semaphore;
	struct request *const *requests;
	size_t count;
};

/* In between these two, the engine makes the progress, and a request that ends wakes its thread. */
void sleeper_begin(struct sleeper *sleeper, struct request *const requests[], size_t count);
void sleeper_end(struct sleeper *sleeper);

/* Sleeps until a request is done, @deadline has come, or there is work that the engine cannot do. */
void sleeper_sleep(struct sleeper *sleeper, int64_t deadline);

#endif
