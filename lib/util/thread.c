// SPDX-License-Identifier: MIT
#include "lib/util/thread.h"

#include <errno.h>
#include <signal.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"
#include "lib/util/stack_size.h"

/* Our own calls do not recurse, and take under 64 KiB. The rest is for a link's library. */
#define SMALL_STACK_BYTES (256 << 10)
#define USUAL_STACK_BYTES (8 << 20)

/* A short time slice lets a thread preempt a computing task at once (Linux 6.12 and later). */
void thread_ask_for_short_slices(void)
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

static int start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument,
		 size_t stack_bytes)
{
	pthread_attr_t attributes;
	sigset_t all, before;
	int error, cancel_state;

	pthread_attr_init(&attributes);
	set_usable_stack_size(&attributes, stack_bytes);
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before); /* the new thread inherits the mask */
	error = pthread_create(thread, &attributes, run, argument);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	pthread_attr_destroy(&attributes);
	if (error)
		return fail(-ENOMEM, "cannot start the thread %s: %s", name, strerror(error));
	cancel_state = cancel_disable(); /* naming another thread writes to a file */
	pthread_setname_np(*thread, name);
	cancel_restore(cancel_state);
	return 0;
}

int thread_start(pthread_t *thread, const char *name, void *(*run)(void *), void *argument)
{
	return start(thread, name, run, argument, SMALL_STACK_BYTES);
}

/* The default follows `ulimit -s`, except that glibc takes "unlimited" for 2 MiB. */
int thread_start_for_callbacks(pthread_t *thread, const char *name, void *(*run)(void *),
			       void *argument)
{
	pthread_attr_t defaults;
	size_t bytes;

	pthread_attr_init(&defaults);
	pthread_attr_getstacksize(&defaults, &bytes);
	pthread_attr_destroy(&defaults);
	return start(thread, name, run, argument,
		     bytes > USUAL_STACK_BYTES ? bytes : USUAL_STACK_BYTES);
}
