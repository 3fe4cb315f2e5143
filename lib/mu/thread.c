// SPDX-License-Identifier: MIT
#include "lib/mu/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/job/error.h"
#include "lib/base.h"

/* A short time slice lets a thread preempt a computing task at once (Linux 6.12 and later). */
void mu_thread_ask_for_short_slices(void)
{
	struct {
		uint32_t size, policy;
		uint64_t flags;
		int32_t nice;
		uint32_t priority;
		uint64_t runtime_ns, deadline_ns, period_ns;
	} attributes = { 0 };

	if (syscall(SYS_sched_getattr, 0, &attributes, sizeof(attributes), 0) ||
	    attributes.policy != SCHED_OTHER)
		return;
	attributes.runtime_ns = 100 * NSEC_PER_USEC;
	syscall(SYS_sched_setattr, 0, &attributes, 0);
}

int mu_thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	sigset_t all, before;
	int error;

	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before); /* the thread inherits it */
	error = pthread_create(thread, NULL, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (error)
		return fail(-ENOMEM, "cannot start the thread %s: %s", name, strerror(error));
	pthread_setname_np(*thread, name);
	return 0;
}
