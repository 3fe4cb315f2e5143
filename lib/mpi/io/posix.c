// SPDX-License-Identifier: MIT
/* The system calls on a file, and their errors. lock.c has its locks. */
#include "lib/mpi/io/posix.h"

#include <ctype.h>
#include <linux/magic.h>
#include <stdlib.h>
#include <sys/stat.h>
#include <sys/vfs.h>

#include "lib/util/cancel.h"
#include "lib/util/fd.h"

#define ZFS_SUPER_MAGIC 0x2fc12fc1

static int class_of(int error)
{
	switch (error) {
	case EACCES:
	case EPERM:
		return MPI_ERR_ACCESS;
	case EROFS:
		return MPI_ERR_READ_ONLY;
	case ENOENT:
		return MPI_ERR_NO_SUCH_FILE;
	case EEXIST:
		return MPI_ERR_FILE_EXISTS;
	case EISDIR:
	case ELOOP:
	case ENAMETOOLONG:
	case ENOTDIR:
		return MPI_ERR_BAD_FILE;
	case EBUSY:
	case ETXTBSY:
		return MPI_ERR_FILE_IN_USE;
	case ENOSPC:
		return MPI_ERR_NO_SPACE;
	case EDQUOT:
		return MPI_ERR_QUOTA;
	case EFAULT:
		return MPI_ERR_BUFFER;
	case ENOMEM:
		return MPI_ERR_NO_MEM;
	default:
		return MPI_ERR_IO;
	}
}

static int fail_to(const char *verb, const struct posix_file *file, int error)
{
	return fail(class_of(error), "cannot %s \"%s\": %s", verb, file->name,
		    strerror_r(error, (char[64]){ "" }, 64));
}

/* A colon after anything else is a part of the name, as in a time of day. */
static const char *skip_prefix(const char *filename, enum file_system *system)
{
	static const char *const prefixes[] = { "nfs:",  "ufs:",   "xfs:",   "lustre:",
						"gpfs:", "panfs:", "pvfs2:", "daos:" };

	for (size_t i = 0; i < ARRAY_SIZE(prefixes); i++) {
		if (strncasecmp(filename, prefixes[i], strlen(prefixes[i])) != 0)
			continue;
		*system = i ? FS_LOCAL : FS_NFS;
		return filename + strlen(prefixes[i]);
	}
	return filename;
}

int posix_prepare(struct posix_file *file, const char *filename)
{
	size_t length, most = sizeof(file->name) - sizeof("...");

	*file = (struct posix_file){ .fd = -1, .lock = PTHREAD_MUTEX_INITIALIZER };
	if (!filename || !*filename)
		return fail(MPI_ERR_BAD_FILE, "filename is %s", filename ? "empty" : "NULL");
	file->path = strdup(skip_prefix(filename, &file->system));
	if (!file->path)
		return fail_memory();
	length = strlen(file->path);
	snprintf(file->name, sizeof(file->name), "%s%s", length > most ? "..." : "",
		 file->path + length - min_size(length, most));
	for (char *letter = file->name; *letter; letter++)
		if (iscntrl((unsigned char)*letter))
			*letter = '?';
	return MPI_SUCCESS;
}

static enum file_system system_of(int fd)
{
	struct statfs facts;

	if (fstatfs(fd, &facts))
		return FS_PARALLEL;
	switch ((uint32_t)facts.f_type) {
	case NFS_SUPER_MAGIC:
		return FS_NFS;
	case BTRFS_SUPER_MAGIC:
	case EXT4_SUPER_MAGIC:
	case F2FS_SUPER_MAGIC:
	case OVERLAYFS_SUPER_MAGIC:
	case RAMFS_MAGIC:
	case TMPFS_MAGIC:
	case XFS_SUPER_MAGIC:
	case ZFS_SUPER_MAGIC:
		return FS_LOCAL;
	default:
		return FS_PARALLEL;
	}
}

static int open_with(const struct posix_file *file, int flags, mode_t permissions)
{
	return fd_above_stdio(
		TEMP_FAILURE_RETRY(open(file->path, flags | O_CLOEXEC | O_NOCTTY, permissions)));
}

/* Returns 0 or an errno. A file for writing is opened for reading too, if it may be, to sieve. */
static int open_descriptor(struct posix_file *file, int amode, bool creates, mode_t permissions)
{
	int flags = (creates && amode & MPI_MODE_CREATE ? O_CREAT : 0) |
		    (creates && amode & MPI_MODE_CREATE && amode & MPI_MODE_EXCL ? O_EXCL : 0);
	struct stat facts;

	/* Opening a pipe would wait for its other end. */
	if (!stat(file->path, &facts) && (S_ISDIR(facts.st_mode) || S_ISFIFO(facts.st_mode)))
		return S_ISDIR(facts.st_mode) ? EISDIR : ESPIPE;
	file->fd = open_with(file, flags | (amode & MPI_MODE_RDONLY ? O_RDONLY : O_RDWR),
			     permissions);
	file->can_read = file->fd >= 0;
	if (file->fd < 0 && errno == EACCES && amode & MPI_MODE_WRONLY)
		file->fd = open_with(file, flags | O_WRONLY, permissions);
	if (file->fd < 0 || fstat(file->fd, &facts))
		return errno;
	file->block_bytes = facts.st_blksize;
	return 0;
}

int posix_open(struct posix_file *file, int amode, bool creates, mode_t permissions)
{
	int state = cancel_disable(), error = open_descriptor(file, amode, creates, permissions);

	cancel_restore(state);
	if (error == ENOENT && !(amode & MPI_MODE_CREATE))
		return error_mute(fail_to("open", file, error)); /* programs probe for files */
	if (error)
		return fail_to("open", file, error);
	file->system = file->system ?: system_of(file->fd);
	return MPI_SUCCESS;
}

/* NFS reports here what it could not write earlier. */
int posix_close(struct posix_file *file)
{
	int state = cancel_disable(), result = file->fd < 0 ? 0 : close(file->fd);

	cancel_restore(state);
	file->fd = -1;
	return result && errno != EINTR ? fail_to("close", file, errno) : MPI_SUCCESS;
}

int posix_delete(const struct posix_file *file)
{
	if (!unlink(file->path))
		return MPI_SUCCESS;
	return errno == ENOENT ? error_mute(fail_to("delete", file, errno)) :
				 fail_to("delete", file, errno);
}

void posix_free(struct posix_file *file)
{
	if (file->fd >= 0)
		close_nocancel(file->fd);
	free(file->path);
}

static int move(struct posix_file *file, bool writes, char *buffer, size_t bytes, int64_t offset,
		size_t *done)
{
	int state = cancel_disable();
	ssize_t moved = 1;

	for (size_t at = 0; at < bytes; at += moved, *done += moved) {
		moved = TEMP_FAILURE_RETRY(
			writes ? pwrite(file->fd, buffer + at, bytes - at, offset + (off_t)at) :
				 pread(file->fd, buffer + at, bytes - at, offset + (off_t)at));
		if (moved <= 0)
			break;
	}
	cancel_restore(state);
	if (moved < 0 || (!moved && writes))
		return fail_to(writes ? "write" : "read", file, moved ? errno : ENOSPC);
	return MPI_SUCCESS;
}

int posix_read(struct posix_file *file, void *buffer, size_t bytes, int64_t offset, size_t *done)
{
	return move(file, false, buffer, bytes, offset, done);
}

int posix_read_padded(struct posix_file *file, void *buffer, size_t bytes, int64_t offset)
{
	size_t done = 0;
	int err = posix_read(file, buffer, bytes, offset, &done);

	memset((char *)buffer + done, 0, bytes - done);
	return err;
}

int posix_write(struct posix_file *file, const void *buffer, size_t bytes, int64_t offset,
		size_t *done)
{
	int err = move(file, true, (char *)buffer, bytes, offset, done);

	WRITE_ONCE(file->is_dirty, true);
	return err;
}

/* On NFS the lock has the client ask the server. */
int posix_get_size(struct posix_file *file, MPI_Offset *bytes)
{
	struct range_lock range = { .start = 0, .end = 1 };
	int err = file->system == FS_NFS ? posix_lock(file, !file->can_read, &range) : MPI_SUCCESS;
	struct stat facts;

	if (!err && fstat(file->fd, &facts))
		err = fail_to("get the size of", file, errno);
	posix_unlock(file, &range);
	if (!err)
		*bytes = facts.st_size;
	return err;
}

int posix_set_size(struct posix_file *file, MPI_Offset bytes)
{
	WRITE_ONCE(file->is_dirty, true);
	return TEMP_FAILURE_RETRY(ftruncate(file->fd, bytes)) ? fail_to("resize", file, errno) :
								MPI_SUCCESS;
}

int posix_preallocate(struct posix_file *file, MPI_Offset bytes)
{
	int state = cancel_disable(), error = 0;

	WRITE_ONCE(file->is_dirty, true);
	while (bytes && (error = posix_fallocate(file->fd, 0, bytes)) == EINTR)
		;
	cancel_restore(state);
	return error ? fail_to("allocate space for", file, error) : MPI_SUCCESS;
}

/* A device such as /dev/null has nothing to flush, and says EINVAL. */
int posix_sync(struct posix_file *file)
{
	int state = cancel_disable();
	/* Another thread's write that ends during the flush must leave the file dirty. */
	bool has_failed = xchg(&file->is_dirty, false) && TEMP_FAILURE_RETRY(fsync(file->fd)) &&
			  errno != EINVAL;

	cancel_restore(state);
	if (!has_failed)
		return MPI_SUCCESS;
	WRITE_ONCE(file->is_dirty, true);
	return fail_to("flush", file, errno);
}
