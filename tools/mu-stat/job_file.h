/* SPDX-License-Identifier: MIT */
/* A job's shared memory as a file. Never mapped: it may shrink, and reading fills no holes. */
#ifndef TOOLS_MU_STAT_JOB_FILE_H
#define TOOLS_MU_STAT_JOB_FILE_H

#include <softmu/layout.h>
#include <softmu/packed.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* Offsets below are those of softmu/layout.h, even if the file is packed. */
struct job_file {
	int fd;
	struct mu_packed_range *ranges; /* of a packed file as it was at the opening, by .start */
	size_t nr_ranges;
	struct job_file *overflow; /* the memfd of a job on the driver, or NULL */
};

/* These take a duplicate of @fd. Closing twice does no harm. */
void job_file_open(struct job_file *file, int fd);
void job_file_open_overflow(struct job_file *file, int fd);
void job_file_close(struct job_file *file);

/* What cannot be read, in a hole or after the job's end, comes back as zeros. */
void job_file_read(const struct job_file *file, uint64_t offset, void *buffer, size_t bytes);

/* Moves *@offset up to the next byte that is not in a hole. False if there is none before @end. */
bool job_file_next_data(const struct job_file *file, uint64_t *offset, uint64_t end);

/* Moves *@segment on to the next one that holds data. False if there is none. */
bool job_file_next_segment(const struct job_file *file, uint32_t *segment);

#endif
