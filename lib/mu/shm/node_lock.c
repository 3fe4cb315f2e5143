// SPDX-License-Identifier: MIT
#include "lib/mu/shm/node_lock.h"

#include <errno.h>
#include <fcntl.h>

#include "lib/job/abort.h"
#include "lib/mu/shm/node.h"
#include "lib/util/cancel.h"

/* Spinning pays: a holder maps a segment in about the time that waking a sleeper takes. */
#define SPIN_NS (50 * NSEC_PER_USEC)

static int lock_fd = -1;

/* A record lock belongs to the process, so this mutex orders its threads. */
static struct mutex thread_lock = MUTEX_INITIALIZER;
static __thread unsigned int depth;

void mu_node_lock_init(int fd)
{
	lock_fd = fd;
}

static bool set_record(int command, short type)
{
	struct flock record = { .l_type = type, .l_whence = SEEK_SET, .l_len = 1 };

	return !fcntl(lock_fd, command, &record);
}

void mu_node_lock(void)
{
	int64_t spin_end;

	if (depth++)
		return;
	mutex_lock(&thread_lock);
	spin_end = now_ns() + (mu_node.yields ? 0 : SPIN_NS);
	while (!set_record(now_ns() < spin_end ? F_SETLK : F_SETLKW, F_WRLCK)) {
		if (errno == EBADF)
			abort_job(
				1, false,
				"the program has closed the descriptor of softmu-heap, which the library needs");
		/* The kernel may lack memory, or suspect a deadlock with the program's locks. */
		if (errno != EAGAIN && errno != EINTR)
			nap_ns(NSEC_PER_MSEC);
	}
}

void mu_node_unlock(void)
{
	if (--depth)
		return;
	while (!set_record(F_SETLK, F_UNLCK) && errno == ENOLCK)
		nap_ns(NSEC_PER_MSEC);
	mutex_unlock(&thread_lock);
}
