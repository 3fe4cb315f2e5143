// SPDX-License-Identifier: MIT
#include "lib/mu/shm/memfd.h"

#include <errno.h>
#include <fcntl.h>
#include <signal.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/mu/shm/node_lock.h"
#include "lib/mu/shm/packed_memfd.h"
#include "lib/util/base.h"
#include "lib/util/cancel.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"

#define SPARSE_BYTES (UINT64_C(1) << MEMFD_SPARSE_BITS)

/* RLIMIT_FSIZE applies only when a file grows, so the soft limit is lifted for just that moment. */
static int grow_to_limit(int fd)
{
	struct rlimit limit, lifted;
	int error;

	getrlimit(RLIMIT_FSIZE, &limit);
	lifted = (struct rlimit){ limit.rlim_max, limit.rlim_max };
	setrlimit(RLIMIT_FSIZE, &lifted);
	error = ftruncate(fd, (off_t)min_size(limit.rlim_max, SPARSE_BYTES)) ? errno : 0;
	setrlimit(RLIMIT_FSIZE, &limit);
	return error;
}

int memfd_create_shared(const char *name)
{
	int fd = fd_above_stdio(memfd_create(name, MFD_CLOEXEC | MFD_ALLOW_SEALING));
	int error;

	if (fd < 0)
		return fail(-errno, "cannot create a memfd: %s", strerror(errno));
	error = grow_to_limit(fd);
	if (!error && fcntl(fd, F_ADD_SEALS, F_SEAL_SHRINK | F_SEAL_SEAL))
		error = errno;
	if (!error)
		return fd;
	close(fd);
	return fail(-error, "cannot size a memfd: %s", strerror(error));
}

void memfd_open(struct memfd *file, int fd)
{
	struct stat status = { 0 };

	fstat(fd, &status);
	*file = (struct memfd){ .fd = fd, .bytes = status.st_size };
}

int64_t memfd_locate(struct memfd *file, uint64_t start, uint64_t bytes)
{
	int64_t offset;

	if (file->bytes == SPARSE_BYTES)
		return (int64_t)start;
	mu_node_lock();
	offset = packed_locate(file, start, bytes);
	mu_node_unlock();
	return offset;
}

int64_t memfd_find(struct memfd *file, uint64_t start, uint64_t bytes)
{
	int64_t offset;

	if (file->bytes == SPARSE_BYTES)
		return (int64_t)start;
	mu_node_lock();
	offset = packed_find(file, start, bytes);
	mu_node_unlock();
	return offset;
}

void memfd_forget(struct memfd *file, uint64_t start, uint64_t bytes)
{
	if (file->bytes == SPARSE_BYTES) {
		memfd_punch(file, start, bytes);
		return;
	}
	mu_node_lock();
	packed_forget(file, start, bytes);
	mu_node_unlock();
}

/* Returns 0 or an errno. */
static int allocate_range(const struct memfd *file, int mode, uint64_t offset, uint64_t bytes)
{
	int state = cancel_disable(), error;

	do {
		error = fallocate(file->fd, mode, (off_t)offset, (off_t)bytes) ? errno : 0;
	} while (error == EINTR);
	cancel_restore(state);
	return error;
}

int memfd_back(const struct memfd *file, uint64_t offset, uint64_t bytes)
{
	sigset_t all, before;
	int error;

	/* A signal undoes the whole call, so under a fast timer a retry would never get through. */
	sigfillset(&all);
	pthread_sigmask(SIG_BLOCK, &all, &before);
	error = allocate_range(file, 0, offset, bytes);
	pthread_sigmask(SIG_SETMASK, &before, NULL);
	if (!error)
		return 0;
	return fail(-ENOMEM, "cannot get %llu bytes of shared memory: %s",
		    (unsigned long long)bytes, strerror(error));
}

void memfd_punch(const struct memfd *file, uint64_t offset, uint64_t bytes)
{
	allocate_range(file, FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE, offset, bytes);
}

void *map_shared(int fd, uint64_t offset, uint64_t bytes)
{
	void *pages = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, (off_t)offset);
	int error = errno;

	if (pages != MAP_FAILED)
		return pages;
	error_record("cannot map %llu bytes of shared memory: %s", (unsigned long long)bytes,
		     strerror(error));
	errno = error;
	return NULL;
}
