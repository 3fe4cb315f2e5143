// SPDX-License-Identifier: MIT
/*
 * Programs abort from signal handlers, and while their other threads are stuck. So nothing here
 * allocates memory, starts a thread or waits for a lock; only libpmix may.
 */
#include "lib/job/abort.h"

#include <signal.h>
#include <unistd.h>

#include "lib/job/flush.h"
#include "lib/job/job.h"
#include "lib/util/base.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"

enum { LIMIT_SECONDS = 10 };

/* A file system or a PMIx server can still hang, and then the kernel ends the process. */
static void limit_time(void)
{
	struct sigevent event = { .sigev_notify = SIGEV_SIGNAL, .sigev_signo = SIGKILL };
	const struct itimerspec limit = { .it_value.tv_sec = LIMIT_SECONDS };
	timer_t timer;

	if (!timer_create(CLOCK_MONOTONIC, &event, &timer))
		timer_settime(timer, 0, &limit, NULL);
}

/* A reader that has gone must not change the exit status. */
static void block_sigpipe(void)
{
	sigset_t signals;

	sigemptyset(&signals);
	sigaddset(&signals, SIGPIPE);
	pthread_sigmask(SIG_BLOCK, &signals, NULL);
}

void abort_job(int code, bool after_loss, const char *text)
{
	/* An exit status has eight bits, and an abort must not look like success. */
	int status = (code & 0xff) ?: 1;

	cancel_disable();
	block_sigpipe();
	limit_time();
	error_print("%s", text);
	flush_streams();
	/* Once Hydra hears of an abort, it drops the output that it has not read yet. */
	flush_pipes();
	/* We may see a death before the launcher does. Give it time to report that and end us. */
	if (after_loss)
		nap_ns(NSEC_PER_SEC);
	job_abort(status, after_loss);
	/* Skip the library's destructor, so that the other tasks see a death, not a clean exit. */
	_exit(status);
}
