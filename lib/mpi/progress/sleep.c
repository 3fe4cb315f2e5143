// SPDX-License-Identifier: MIT
/*
 * How threads sleep under MPI_THREAD_MULTIPLE. A sleeper holds no VCI, and leaves all of them to the
 * engine (takeover.c). Whichever thread completes a request wakes the one that waits for it.
 */
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"
#include "lib/util/cancel.h"

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER; /* it may be taken inside a VCI */
static struct list sleepers = LIST_INIT(sleepers);
static uint32_t nr_sleepers;

bool sleepers_exist(void)
{
	return READ_ONCE(nr_sleepers);
}

void sleepers_wake(void)
{
	pthread_mutex_lock(&lock);
	list_for_each_entry(sleeper, &sleepers, struct sleeper, in_order)
		sem_post(&sleeper->semaphore);
	pthread_mutex_unlock(&lock);
}

void sleeper_begin(struct sleeper *sleeper, struct request *const requests[], size_t count)
{
	*sleeper = (struct sleeper){ .requests = requests, .count = count };
	sem_init(&sleeper->semaphore, 0, 0);
	pthread_mutex_lock(&lock);
	list_append(&sleepers, &sleeper->in_order);
	stat_add(nr_sleepers, 1);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < count; i++) {
		struct vci *vci = requests[i] ? requests[i]->comm->vci : NULL;

		if (!vci)
			continue;
		vci_lock(vci);
		requests[i]->watched = true;
		requests[i]->sleeper = &sleeper->semaphore;
		fegetmode(&vci->fp_mode);
		if (!vci->armed)
			WRITE_ONCE(vci->pending->away_since, MU_LONG_AGO);
		vci_unlock(vci);
	}
	softmu_engine_ring();
}

void sleeper_sleep(struct sleeper *sleeper, int64_t deadline)
{
	struct timespec time = timespec_of(deadline);
	int state = cancel_disable(); /* the requests may lie on this thread's stack */

	sem_clockwait(&sleeper->semaphore, CLOCK_MONOTONIC, &time);
	cancel_restore(state);
}

void sleeper_end(struct sleeper *sleeper)
{
	pthread_mutex_lock(&lock);
	list_remove(&sleeper->in_order);
	stat_add(nr_sleepers, -1);
	pthread_mutex_unlock(&lock);
	for (size_t i = 0; i < sleeper->count; i++) {
		struct request *request = sleeper->requests[i];

		if (!request)
			continue;
		vci_lock(request->comm->vci);
		request->watched = false;
		vci_unlock(request->comm->vci);
	}
	sem_destroy(&sleeper->semaphore);
}
