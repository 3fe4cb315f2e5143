// SPDX-License-Identifier: MIT
/* The limit of open files. Our descriptors grow with the peers, so we raise it to make space. */
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "lib/net/connection.h"
#include "lib/util/fd.h"

#define FDS_PER_RAISE 64
/*
 * How long a shortage must last to count. The program may be about to close descriptors, and so may
 * the link when two tasks connect at once.
 */
#define SHORTAGE_NS (2 * NSEC_PER_SEC)

static int reserve_fd = -1;

bool fd_limit_raise(unsigned int count)
{
	struct rlimit limit;

	if (getrlimit(RLIMIT_NOFILE, &limit) || limit.rlim_cur >= limit.rlim_max)
		return false;
	limit.rlim_cur += min_size(count, limit.rlim_max - limit.rlim_cur);
	return !setrlimit(RLIMIT_NOFILE, &limit);
}

static int open_placeholder(void)
{
	return fd_above_stdio(eventfd(0, EFD_CLOEXEC));
}

static bool is_any_free(void)
{
	int fd = open_placeholder();

	if (fd < 0)
		return errno != EMFILE;
	close(fd);
	return true;
}

uint64_t fd_shortage(void)
{
	static int64_t first_ns, latest_ns; /* of the consecutive checks that found none free */
	int64_t now = now_ns();
	struct rlimit limit;

	if (is_any_free() || fd_limit_raise(FDS_PER_RAISE)) {
		first_ns = 0;
		return 0;
	}
	if (!first_ns || now - latest_ns > SHORTAGE_NS)
		first_ns = now;
	latest_ns = now;
	if (now - first_ns < SHORTAGE_NS || getrlimit(RLIMIT_NOFILE, &limit))
		return 0;
	return (uint64_t)limit.rlim_cur << 32 | net.job->task;
}

void fd_reserve_open(void)
{
	if (reserve_fd < 0)
		reserve_fd = open_placeholder();
}

bool fd_reserve_release(void)
{
	if (reserve_fd < 0)
		return false;
	close(reserve_fd);
	reserve_fd = -1;
	return true;
}
