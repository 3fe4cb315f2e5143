/* SPDX-License-Identifier: MIT */
/*
 * A memfd that the tasks of a node share. Its users name ranges by where they would start in a
 * sparse file of 2^62 bytes, so that they need no allocator. Normally the memfd is that file. If a
 * hard `ulimit -f` forbids it, the memfd is as large as it may be, and is *packed*: see
 * packed_memfd.h.
 *
 * Functions fail with a negative errno or NULL, and the cause in error_text().
 */
#ifndef LIB_MU_SHM_MEMFD_H
#define LIB_MU_SHM_MEMFD_H

#include <stdint.h>
#include <unistd.h>

#define MEMFD_SPARSE_BITS 62

struct memfd {
	int fd;
	uint64_t bytes;
	struct mu_packed_table *table; /* of a packed file; mapped on first need */
};

static inline uint64_t whole_pages(uint64_t bytes)
{
	uint64_t page = getpagesize();

	return (bytes + page - 1) & -page;
}

/* Returns the descriptor, which each task then passes to memfd_open(). */
int memfd_create_shared(const char *name);
void memfd_open(struct memfd *file, int fd);

/* Returns the file offset of the range at @start, and allocates space for it if it has none. */
int64_t memfd_locate(struct memfd *file, uint64_t start, uint64_t bytes);

/* As memfd_locate(), but returns -ENOENT, with no error text, if the range has no space. */
int64_t memfd_find(struct memfd *file, uint64_t start, uint64_t bytes);

/* Frees the memory and the file space of all ranges that start within the given range. */
void memfd_forget(struct memfd *file, uint64_t start, uint64_t bytes);

/* These take file offsets. memfd_back() reports a lack of memory now, to avoid a SIGBUS later. */
int memfd_back(const struct memfd *file, uint64_t offset, uint64_t bytes);
void memfd_punch(const struct memfd *file, uint64_t offset, uint64_t bytes);

/* Maps a range of a memfd or of the driver's file, shared and writable. Failure sets errno. */
void *map_shared(int fd, uint64_t offset, uint64_t bytes);

#endif
