/* SPDX-License-Identifier: MIT */
/* A job's shared memory as a file. Never mapped: it may shrink, and reading fills no holes. */
#ifndef TOOLS_MU_STAT_JOB_FILE_H
#define TOOLS_MU_STAT_JOB_FILE_H

#include <softmu/layout.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* What cannot be read, in a hole or after the job's end, comes back as zeros. */
void job_file_read(int fd, uint64_t offset, void *buffer, size_t bytes);

/* Moves *@offset up to the next byte that is not in a hole. False if there is none before @end. */
bool job_file_next_data(int fd, uint64_t *offset, uint64_t end);

/* Moves *@segment on to the next one that holds data. False if there is none. */
bool job_file_next_segment(int fd, uint32_t *segment);

#endif
