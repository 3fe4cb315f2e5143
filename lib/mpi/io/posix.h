/* SPDX-License-Identifier: MIT */
/*
 * One rank's descriptor of a file: whole reads and writes, errors with the path, and locks.
 *
 * A write that *sieves* reads a range, changes some bytes, and writes all of it back. That is safe
 * only if every other writer of the file locks its range. Most programs never sieve, so an open
 * starts without such locks, and says so with a *marker*: a read lock on one byte beyond all data.
 * Nobody sieves while there is a marker. An open gives up its own when one of its views has small
 * pieces.
 */
#ifndef LIB_MPI_IO_POSIX_H
#define LIB_MPI_IO_POSIX_H

#include "lib/mpi/runtime/error.h"

/* Data lies below this offset, and markers above. */
#define MAX_FILE_BYTES (INT64_C(1) << 62)

/* If ranks differ, the greatest counts. */
enum file_system {
	FS_LOCAL,    /* one kernel has the cache and the locks */
	FS_PARALLEL, /* such as Lustre: clients are coherent, but locks may be absent or a node's own */
	FS_NFS,	     /* only a lock makes a client's cache coherent */
};

struct posix_file {
	int fd;
	char *path;
	char name[256]; /* the end of .path, fit for one line of text */
	int64_t block_bytes;
	bool can_read, is_dirty;

	/* These are the same in all ranks, and change only while no access is under way. */
	enum file_system system;
	bool is_atomic, locks_writes, sieves_writes;

	/* The kernel's locks of one descriptor do not exclude each other, so their holder has this. */
	pthread_mutex_t lock;
};

/* A range that is locked as far as the file needs it. */
struct range_lock {
	int64_t start, end;
	bool has_mutex, is_held;
};

/* Takes the path and the kind of file system from a name that may have one of ROMIO's prefixes. */
int posix_prepare(struct posix_file *file, const char *filename);

/* With @creates, this rank is the one that applies MPI_MODE_CREATE and MPI_MODE_EXCL. */
int posix_open(struct posix_file *file, int amode, bool creates, mode_t permissions);
int posix_close(struct posix_file *file);
int posix_delete(const struct posix_file *file);
void posix_free(struct posix_file *file);

/* A read stops short only at the end of the file. Both add what they have moved to *@done. */
int posix_read(struct posix_file *file, void *buffer, size_t bytes, int64_t offset, size_t *done);
int posix_write(struct posix_file *file, const void *buffer, size_t bytes, int64_t offset,
		size_t *done);

/* As posix_read(), with zeroes for what lies beyond the end of the file. */
int posix_read_padded(struct posix_file *file, void *buffer, size_t bytes, int64_t offset);

int posix_get_size(struct posix_file *file, MPI_Offset *bytes);
int posix_set_size(struct posix_file *file, MPI_Offset bytes);
int posix_preallocate(struct posix_file *file, MPI_Offset bytes);
int posix_sync(struct posix_file *file);

/* Call posix_unlock() even after an error. Never wait for another rank in between. */
int posix_lock(struct posix_file *file, bool writes, struct range_lock *range);
void posix_unlock(struct posix_file *file, struct range_lock *range);
bool posix_may_sieve(const struct posix_file *file, const struct range_lock *range);

/* One rank calls these for all. The first returns false if another open may be sieving just now. */
bool posix_set_marker(const struct posix_file *file);
void posix_clear_marker(const struct posix_file *file);

/* Pieces that start at most this far apart are cheaper in one system call, with the gaps. */
static inline uint64_t posix_sieved_period(const struct posix_file *file)
{
	return file->system == FS_LOCAL ? 8 << 10 : 256 << 10;
}

#endif
