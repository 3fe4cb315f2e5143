// SPDX-License-Identifier: MIT
/*
 * A range joins or leaves a list by one store-release [LIST]. That pairs with the next taking of
 * the node's lock, which finds both lists whole even if the holder has died.
 */
#include "lib/mu/shm/packed_memfd.h"

#include <errno.h>
#include <softmu/packed.h>

#include "lib/util/base.h"
#include "lib/util/error.h"

/* The table has an entry for each 8 KiB of the file, up to a quarter of a million. */
#define MAX_TABLE_BYTES	     (8 << 20)
#define FILE_BYTES_PER_ENTRY (8 << 10)

static uint64_t table_bytes(const struct memfd *file)
{
	uint64_t bytes = file->bytes / FILE_BYTES_PER_ENTRY * sizeof(struct mu_packed_range);

	return whole_pages(min_size(bytes, MAX_TABLE_BYTES) ?: 1);
}

static int fail_no_space(const struct memfd *file, uint64_t bytes)
{
	return fail(
		-ENOMEM,
		"%llu more bytes of shared memory do not fit in a file: raise 'ulimit -f' from %llu KiB",
		(unsigned long long)bytes, (unsigned long long)file->bytes >> 10);
}

static int map_table(struct memfd *file)
{
	if (file->table)
		return 0;
	if (memfd_back(file, 0, sizeof(*file->table)))
		return -ENOMEM;
	file->table = map_shared(file->fd, 0, table_bytes(file));
	if (!file->table)
		return -ENOMEM;
	file->table->magic = MU_PACKED_MAGIC;
	return 0;
}

static struct mu_packed_range *range_at(const struct memfd *file, uint32_t ref)
{
	return ref ? &file->table->ranges[ref - 1] : NULL;
}

/* Returns a reference (an index plus 1) to an entry that is in no list, or 0. */
static uint32_t alloc_entry(const struct memfd *file)
{
	struct mu_packed_table *table = file->table;
	uint64_t offset = sizeof(*table) + table->nr_ranges * sizeof(*table->ranges);
	uint32_t ref = table->spare;

	if (ref) {
		smp_store_release(&table->spare, range_at(file, ref)->next); /* LIST */
		return ref;
	}
	if (offset == table_bytes(file) || memfd_back(file, offset, sizeof(*table->ranges)))
		return 0;
	return ++table->nr_ranges;
}

/* A new range takes the first gap that is large enough. */
static int64_t add_range(const struct memfd *file, uint64_t start, uint64_t bytes)
{
	uint32_t *before = &file->table->used, ref;
	uint64_t offset = table_bytes(file);
	struct mu_packed_range *next;

	while ((next = range_at(file, *before)) && next->offset - offset < bytes) {
		offset = next->offset + next->bytes;
		before = &next->next;
	}
	ref = bytes <= file->bytes - offset ? alloc_entry(file) : 0;
	if (!ref)
		return fail_no_space(file, bytes);
	*range_at(file, ref) = (struct mu_packed_range){ start, offset, bytes, *before, 0 };
	smp_store_release(before, ref); /* LIST */
	return (int64_t)offset;
}

int64_t packed_find(struct memfd *file, uint64_t start, uint64_t bytes)
{
	const struct mu_packed_range *range;

	if (file->bytes < table_bytes(file))
		return fail_no_space(file, bytes);
	if (map_table(file))
		return -ENOMEM;
	for (range = range_at(file, file->table->used); range;
	     range = range_at(file, range->next)) {
		if (start - range->start >= range->bytes)
			continue;
		if (bytes > range->bytes - (start - range->start))
			return fail(-EEXIST, "another task has given shared pages another size");
		return (int64_t)(range->offset + start - range->start);
	}
	return -ENOENT;
}

int64_t packed_locate(struct memfd *file, uint64_t start, uint64_t bytes)
{
	int64_t offset = packed_find(file, start, bytes);

	return offset == -ENOENT ? add_range(file, start, whole_pages(bytes)) : offset;
}

void packed_forget(struct memfd *file, uint64_t start, uint64_t bytes)
{
	uint32_t *before = file->table ? &file->table->used : NULL;

	while (before && *before) {
		uint32_t ref = *before;
		struct mu_packed_range *range = range_at(file, ref);

		if (range->start - start >= bytes) {
			before = &range->next;
			continue;
		}
		/* Free the pages first, so that the next user of the space finds zeroes. */
		memfd_punch(file, range->offset, range->bytes);
		smp_store_release(before, range->next);		     /* LIST */
		smp_store_release(&range->next, file->table->spare); /* LIST */
		smp_store_release(&file->table->spare, ref);	     /* LIST */
	}
}
