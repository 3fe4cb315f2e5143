// SPDX-License-Identifier: MIT
#include "tools/mu-stat/job_file.h"

#include <string.h>
#include <unistd.h>

void job_file_read(int fd, uint64_t offset, void *buffer, size_t bytes)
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

bool job_file_next_data(int fd, uint64_t *offset, uint64_t end)
{
	off_t found = lseek(fd, *offset, SEEK_DATA);

	if (found < 0 || (uint64_t)found < *offset || (uint64_t)found >= end)
		return false;
	*offset = found;
	return true;
}

bool job_file_next_segment(int fd, uint32_t *segment)
{
	uint64_t window = 1ULL << MU_WINDOW_SHIFT;
	uint64_t offset = mu_segment_offset(*segment) + window;

	if (!job_file_next_data(fd, &offset, mu_segment_offset(UINT32_MAX) + window))
		return false;
	*segment = offset >> MU_WINDOW_SHIFT;
	return true;
}
