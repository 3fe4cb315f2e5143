// SPDX-License-Identifier: MIT
#include "lib/mu/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <pthread.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/fd.h"
#include "lib/job/error.h"

int memfd_create_sparse(const char *name)
{
	struct rlimit limit;
	int fd, err;

	/* Past that limit, ftruncate() would raise SIGXFSZ. */
	if (!getrlimit(RLIMIT_FSIZE, &limit) && limit.rlim_cur < MEMFD_BYTES)
		return fail(-EFBIG,
			    "shared memory is a sparse file: it needs 'ulimit -f unlimited'");
	fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	if (fd < 0)
		return fail(-errno, "cannot create a memfd: %s", strerror(errno));
	if (!ftruncate(fd, MEMFD_BYTES) && !fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
		return fd;
	err = fail(-errno, "cannot size a memfd: %s", strerror(errno));
	close(fd);
	return err;
}

/* A lack of memory is an error here and now, rather than a SIGBUS at some later store. */
int memfd_back(int fd, uint64_t offset, uint64_t bytes)
{
	sigset_t all, before;
	int error;

	/* A signal undoes the whole call, so under a fast timer a retry would never get through. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	do {
		error = fallocate(fd, 0, (off_t)offset, (off_t)bytes) ? errno : 0;
	} while (error == EINTR);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!error)
		return 0;
	return fail(-ENOMEM, "cannot get %llu bytes of shared memory: %s",
		    (unsigned long long)bytes, strerror(error));
}

void memfd_release(int fd, uint64_t offset, uint64_t bytes)
{
	fallocate(fd, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, (off_t)offset, (off_t)bytes);
}
