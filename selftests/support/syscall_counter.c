// SPDX-License-Identifier: MIT
#include "selftests/support/syscall_counter.h"

#include <errno.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <poll.h>
#include <pthread.h>
#include <sched.h>
#include <stdatomic.h>
#include <sys/ioctl.h>
#include <sys/prctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "selftests/support/check.h"

static struct {
	void (*body)(void);
	pid_t thread;
	atomic_int listener;
	atomic_size_t count;
	atomic_int last;
} watch;

size_t syscalls_made(void)
{
	return watch.count;
}

int last_syscall(void)
{
	return watch.last;
}

static void *run_filtered(void *unused)
{
	struct sock_filter report_all = BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_USER_NOTIF);
	struct sock_fprog program = { .len = 1, .filter = &report_all };
	int listener;

	watch.thread = gettid();
	CHECK_EQ(prctl(PR_SET_NO_NEW_PRIVS, 1, 0, 0, 0), 0);
	listener = syscall(SYS_seccomp, SECCOMP_SET_MODE_FILTER, SECCOMP_FILTER_FLAG_NEW_LISTENER,
			   &program);
	CHECK(listener >= 0);
	watch.listener = listener;
	watch.body();
	return NULL;
}

/* The call is counted before it goes on, so its maker reads an exact figure. */
static void let_one_call_pass(int listener)
{
	struct seccomp_notif_resp answer = { .flags = SECCOMP_USER_NOTIF_FLAG_CONTINUE };
	struct seccomp_notif call = { 0 };

	if (ioctl(listener, SECCOMP_IOCTL_NOTIF_RECV, &call)) {
		CHECK(errno == ENOENT || errno == EINTR);
		return;
	}
	if ((pid_t)call.pid == watch.thread) {
		watch.last = call.data.nr;
		watch.count++;
	}
	answer.id = call.id;
	CHECK(!ioctl(listener, SECCOMP_IOCTL_NOTIF_SEND, &answer) || errno == ENOENT);
}

void run_counting_syscalls(void (*body)(void))
{
	struct pollfd listener = { .events = POLLIN };
	pthread_t thread;

	watch.body = body;
	watch.listener = -1;
	watch.count = 0;
	CHECK_EQ(pthread_create(&thread, NULL, run_filtered, NULL), 0);
	while ((listener.fd = watch.listener) < 0)
		sched_yield();
	/* The listener hangs up when the thread is gone. */
	while (TEMP_FAILURE_RETRY(poll(&listener, 1, -1)) > 0 && !(listener.revents & POLLHUP))
		let_one_call_pass(listener.fd);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	close(listener.fd);
}
