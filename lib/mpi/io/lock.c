// SPDX-License-Identifier: MIT
/* Locks on ranges of a file, and markers: see posix.h. They belong to the open file description. */
#include <errno.h>
#include <fcntl.h>

#include "lib/mpi/io/posix.h"
#include "lib/util/cancel.h"

static struct flock range_of(short type, int64_t start, int64_t end)
{
	return (struct flock){ .l_type = type, .l_start = start, .l_len = end - start };
}

static bool try_lock(const struct posix_file *file, struct flock range)
{
	return !fcntl(file->fd, F_OFD_SETLK, &range);
}

/* Returns a lock that is in the way, or one of type F_UNLCK. */
static struct flock find_rival(const struct posix_file *file, struct flock range)
{
	return fcntl(file->fd, F_OFD_GETLK, &range) ? range_of(F_UNLCK, 0, 0) : range;
}

/* Returns 0 or an errno. A lock that the program itself holds would never go. */
static int wait_for_lock(const struct posix_file *file, struct flock range)
{
	struct flock rival;
	int state, result;

	if (try_lock(file, range))
		return 0;
	rival = find_rival(file, range);
	if (rival.l_type != F_UNLCK && rival.l_pid == getpid())
		return EDEADLK;
	state = cancel_disable();
	result = TEMP_FAILURE_RETRY(fcntl(file->fd, F_OFD_SETLKW, &range));
	cancel_restore(state);
	return result ? errno : 0;
}

int posix_lock(struct posix_file *file, bool writes, struct range_lock *range)
{
	bool is_needed = file->is_atomic || file->system == FS_NFS;
	int error;

	range->has_mutex = range->start < range->end &&
			   (is_needed || (writes && file->locks_writes));
	range->is_held = false;
	if (!range->has_mutex)
		return MPI_SUCCESS;
	pthread_mutex_lock(&file->lock);
	error = wait_for_lock(file, range_of(writes ? F_WRLCK : F_RDLCK, range->start, range->end));
	range->is_held = !error;
	if (!error || !is_needed)
		return MPI_SUCCESS;
	return fail(MPI_ERR_IO, "cannot lock \"%s\", as %s needs: %s", file->name,
		    file->is_atomic ? "atomic mode" : "NFS",
		    strerror_r(error, (char[64]){ "" }, 64));
}

void posix_unlock(struct posix_file *file, struct range_lock *range)
{
	if (range->is_held)
		try_lock(file, range_of(F_UNLCK, range->start, range->end));
	if (range->has_mutex)
		pthread_mutex_unlock(&file->lock);
}

/* A sieve locks and then looks for markers, and a new open does the reverse. So one sees the other. */
bool posix_may_sieve(const struct posix_file *file, const struct range_lock *range)
{
	return range->is_held && file->sieves_writes && file->can_read &&
	       find_rival(file, range_of(F_WRLCK, MAX_FILE_BYTES, INT64_MAX)).l_type == F_UNLCK;
}

bool posix_set_marker(const struct posix_file *file)
{
	bool is_set = try_lock(file, range_of(F_RDLCK, MAX_FILE_BYTES, MAX_FILE_BYTES + 1));
	struct flock rival = find_rival(file, range_of(F_WRLCK, 0, MAX_FILE_BYTES));

	/* A lock with a process id is another library's. */
	if (rival.l_type == F_UNLCK ? is_set : rival.l_pid != -1)
		return true;
	posix_clear_marker(file);
	return false;
}

void posix_clear_marker(const struct posix_file *file)
{
	try_lock(file, range_of(F_UNLCK, MAX_FILE_BYTES, INT64_MAX));
}
