/* SPDX-License-Identifier: MIT */
/* Finds the jobs that this user may see, on both backings. */
#ifndef TOOLS_MU_STAT_DISCOVER_H
#define TOOLS_MU_STAT_DISCOVER_H

#include <softmu/layout.h>
#include <stdint.h>

struct found_job {
	int fd, overflow_fd; /* read-only, and closed after the visit; the second may be -1 */
	enum mu_backing backing;
	uint64_t inode; /* of an embedded job */
	uint64_t driver_id;
};

typedef void job_visitor(const struct found_job *job, void *argument);

/* Visits each job once. Jobs on the driver whose files are out of reach are left out. */
void discover_jobs(job_visitor *visit, void *argument);

#endif
