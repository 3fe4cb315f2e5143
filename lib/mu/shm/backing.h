/* SPDX-License-Identifier: MIT */
/*
 * A backing provides the job's shared pages and its sleeping and waking: either the driver, or a
 * memfd with futexes. Nothing here is on a fast path. Functions return a negative errno on failure,
 * with the cause in error_text().
 */
#ifndef LIB_MU_SHM_BACKING_H
#define LIB_MU_SHM_BACKING_H

#include <softmu/layout.h>
#include <stdbool.h>
#include <stdint.h>

/* A word to sleep on. Futexes know it by its address, the driver by its offset in the file. */
struct mu_bell {
	uint32_t *word;
	uint64_t offset;
};

struct mu_backing_ops {
	const char *name;
	int (*alloc)(int fd, uint32_t segment, uint64_t bytes);
	void (*free)(int fd, uint32_t first, uint32_t last);
	/* Maps a part of a segment that has been allocated, or returns NULL. */
	void *(*map)(int fd, uint32_t segment, uint64_t offset, uint64_t bytes);

	/* May return early. A negative timeout means no timeout. */
	void (*wait)(int fd, struct mu_bell bell, uint32_t expected, int64_t timeout_ns);
	void (*wake)(int fd, struct mu_bell bell);

	/* The backing detects a task's death. Otherwise tasks check each other: see liveness.h. */
	bool sees_deaths;
	/* The backing has regions and a doorbell. */
	bool has_regions;
};

extern const struct mu_backing_ops mu_driver_backing, mu_embedded_backing;

/*
 * Creates a job on the driver and returns its file. Records the job's id and key in @status, which
 * goes in the job's memfd. Unless the driver is @required, fails if the job would fare worse there.
 */
int mu_driver_create(unsigned int nr_tasks, bool required, struct mu_status *status);

/* Joins the job, closes @job_fd, and returns the task's own file. */
int mu_driver_join(int job_fd, unsigned int task);

/* Every job has a memfd, which the driver's backing uses for what the driver refuses. */
int mu_embedded_create(const struct mu_status *status);
void mu_embedded_join(int fd);

#endif
