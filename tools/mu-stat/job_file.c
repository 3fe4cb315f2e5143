// SPDX-License-Identifier: MIT
#include "tools/mu-stat/job_file.h"

#include <string.h>
#include <unistd.h>

#include "tools/mu-stat/array.h"

/* The table is the job's, so it may be damaged: its list is followed only so far. */
#define MAX_RANGES (1 << 18)

static void read_at(int fd, uint64_t offset, void *buffer, size_t bytes)
{
	size_t done = 0;

	while (done < bytes) {
		ssize_t got = pread(fd, (char *)buffer + done, bytes - done, offset + done);

		if (got <= 0)
			break;
		done += got;
	}
	memset((char *)buffer + done, 0, bytes - done);
}

static int by_start(const void *left, const void *right)
{
	const struct mu_packed_range *a = left, *b = right;

	return (a->start > b->start) - (a->start < b->start);
}

void job_file_open(struct job_file *file, int fd)
{
	struct mu_packed_table table;

	*file = (struct job_file){ .fd = dup(fd) };
	if (file->fd < 0)
		err(EXIT_FAILURE, "cannot keep a job's file open");
	read_at(fd, 0, &table, sizeof(table));
	if (table.magic != MU_PACKED_MAGIC)
		return;
	for (uint32_t link = table.used;
	     link && file->nr_ranges < min_size(table.nr_ranges, MAX_RANGES);) {
		struct mu_packed_range *range = array_append(file->ranges, file->nr_ranges);

		read_at(fd, sizeof(table) + (link - 1) * sizeof(*range), range, sizeof(*range));
		link = range->next;
	}
	if (file->ranges)
		qsort(file->ranges, file->nr_ranges, sizeof(*file->ranges), by_start);
}

void job_file_open_overflow(struct job_file *file, int fd)
{
	size_t count = 0;

	job_file_open(array_append(file->overflow, count), fd);
}

static void close_one(struct job_file *file)
{
	if (file->fd >= 0)
		close(file->fd);
	free(file->ranges);
}

void job_file_close(struct job_file *file)
{
	close_one(file);
	if (file->overflow)
		close_one(file->overflow);
	free(file->overflow);
	*file = (struct job_file){ .fd = -1 };
}

/* The first range of a packed file that ends after @offset, or NULL. */
static const struct mu_packed_range *range_from(const struct job_file *file, uint64_t offset)
{
	size_t low = 0, high = file->nr_ranges;

	while (low < high) {
		size_t middle = (low + high) / 2;

		if (file->ranges[middle].start + file->ranges[middle].bytes <= offset)
			low = middle + 1;
		else
			high = middle;
	}
	return low < file->nr_ranges ? &file->ranges[low] : NULL;
}

void job_file_read(const struct job_file *file, uint64_t offset, void *buffer, size_t bytes)
{
	const struct mu_packed_range *range;

	if (file->overflow && lseek(file->fd, (off_t)offset, SEEK_DATA) != (off_t)offset)
		file = file->overflow;
	range = range_from(file, offset);
	if (!file->ranges) {
		read_at(file->fd, offset, buffer, bytes);
		return;
	}
	memset(buffer, 0, bytes);
	if (range && range->start <= offset)
		read_at(file->fd, range->offset + (offset - range->start), buffer,
			min_size(bytes, range->start + range->bytes - offset));
}

static bool next_data_in(const struct job_file *file, uint64_t *offset, uint64_t end)
{
	const struct mu_packed_range *range = range_from(file, *offset);
	off_t found = -1;

	if (!file->ranges)
		found = lseek(file->fd, *offset, SEEK_DATA);
	else if (range)
		found = range->start > *offset ? range->start : *offset;
	if (found < 0 || (uint64_t)found < *offset || (uint64_t)found >= end)
		return false;
	*offset = found;
	return true;
}

bool job_file_next_data(const struct job_file *file, uint64_t *offset, uint64_t end)
{
	uint64_t in_overflow = *offset;
	bool found = next_data_in(file, offset, end);

	if (!file->overflow || !next_data_in(file->overflow, &in_overflow, found ? *offset : end))
		return found;
	*offset = in_overflow;
	return true;
}

bool job_file_next_segment(const struct job_file *file, uint32_t *segment)
{
	uint64_t window = 1ULL << MU_WINDOW_SHIFT;
	uint64_t offset = mu_segment_offset(*segment) + window;

	if (!job_file_next_data(file, &offset, mu_segment_offset(UINT32_MAX) + window))
		return false;
	*segment = offset >> MU_WINDOW_SHIFT;
	return true;
}
