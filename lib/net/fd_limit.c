// SPDX-License-Identifier: MIT
/* Descriptors. Ours grow with the number of peers, so they do not come out of the program's limit. */
#include <sys/eventfd.h>
#include <sys/resource.h>

#include "lib/net/connection.h"
#include "lib/util/fd.h"

#define FILES_PER_RAISE 64
/* The program may be about to close some, and so may the link when two tasks connect at once. */
#define PATIENCE_NS (2 * NSEC_PER_SEC)

static int spare = -1;

bool files_raise_limit(unsigned int count)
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

uint64_t files_shortage(void)
{
	static int64_t first_ns, latest_ns; /* of the looks in a row that found none */
	int64_t now = now_ns();
	struct rlimit limit;

	if (is_any_free() || files_raise_limit(FILES_PER_RAISE)) {
		first_ns = 0;
		return 0;
	}
	if (!first_ns || now - latest_ns > PATIENCE_NS)
		first_ns = now;
	latest_ns = now;
	if (now - first_ns < PATIENCE_NS || getrlimit(RLIMIT_NOFILE, &limit))
		return 0;
	return (uint64_t)limit.rlim_cur << 32 | net.job->task;
}

void files_keep_spare(void)
{
	if (spare < 0)
		spare = open_placeholder();
}

bool files_give_spare(void)
{
	if (spare < 0)
		return false;
	close(spare);
	spare = -1;
	return true;
}
