/* SPDX-License-Identifier: MIT */
/*
 * What differs between the driver and a memfd. None of it is on a fast path. Functions return a
 * negative errno on failure, with the cause in error_text().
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

	/* May return early. A negative timeout is none. */
	void (*wait)(int fd, struct mu_bell bell, uint32_t expected, int64_t timeout_ns);
	void (*wake)(int fd, struct mu_bell bell);

	/* Otherwise tasks watch each other: see vigil.h. */
	bool sees_deaths;
	/* It has regions and a doorbell. */
	bool reaches_memory;
};

extern const struct mu_backing_ops mu_driver_backing, mu_embedded_backing;

/*
 * Returns the driver's file of a new job, and fills in what @status is to say of that in the job's
 * memfd. Unless the caller @insists, it fails if the job would fare worse there.
 */
int mu_driver_create(unsigned int nr_tasks, bool insists, struct mu_status *status);

/* Takes over that file, and returns the task's. */
int mu_driver_join(int job_fd, unsigned int task);

/* Every job has a memfd, which the driver's backing uses for what the driver refuses. */
int mu_embedded_create(const struct mu_status *status);
void mu_embedded_join(int fd);

#endif
