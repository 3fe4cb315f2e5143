/* SPDX-License-Identifier: MIT */
/*
 * Guards against thread cancellation. A program may end its threads with pthread_cancel(). One that
 * ended inside the library would leave a lock held or a change half made, and close(), read(),
 * write(), poll(), nanosleep(), stdio and almost any call of libfabric, rdma-core or libpmix are
 * cancellation points. So such calls are made with cancellation disabled, and the thread ends at
 * its own next cancellation point.
 *
 * Each function costs an atomic instruction, so none belongs on a node's fast paths.
 */
#ifndef LIB_UTIL_CANCEL_H
#define LIB_UTIL_CANCEL_H

#include <pthread.h>
#include <stdbool.h>
#include <unistd.h>

/* Returns the state for cancel_restore(). Pairs may nest. */
static inline int cancel_disable(void)
{
	int state;

	pthread_setcancelstate(PTHREAD_CANCEL_DISABLE, &state);
	return state;
}

/* This is no cancellation point, and leaves errno alone. */
static inline void cancel_restore(int state)
{
	pthread_setcancelstate(state, &state);
}

static inline void close_nocancel(int fd)
{
	int state = cancel_disable();

	close(fd);
	cancel_restore(state);
}

/*
 * A mutex whose holder cannot be cancelled. Nested mutexes must be unlocked in reverse order. With
 * a condition variable, use a bare mutex, cancel_disable() and cancel_restore() instead.
 */
struct mutex {
	pthread_mutex_t raw;
	int cancel_state; /* the holder's, from before it locked */
};

#define MUTEX_INITIALIZER { .raw = PTHREAD_MUTEX_INITIALIZER }

static inline void mutex_lock(struct mutex *mutex)
{
	pthread_mutex_lock(&mutex->raw);
	mutex->cancel_state = cancel_disable();
}

static inline bool mutex_trylock(struct mutex *mutex)
{
	if (pthread_mutex_trylock(&mutex->raw))
		return false;
	mutex->cancel_state = cancel_disable();
	return true;
}

static inline void mutex_unlock(struct mutex *mutex)
{
	int state = mutex->cancel_state;

	pthread_mutex_unlock(&mutex->raw);
	cancel_restore(state);
}

#endif
