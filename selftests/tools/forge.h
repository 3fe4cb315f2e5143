/* SPDX-License-Identifier: MIT */
/* A hand-made job: a memfd of the test's own, which mu-stat takes for an embedded one. */
#ifndef SELFTESTS_TOOLS_FORGE_H
#define SELFTESTS_TOOLS_FORGE_H

#include <softmu/layout.h>
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/support/random.h"
#include "selftests/tools/mu-stat.h"

static int job_fd;
static struct mu_status job_status;

static inline void store(uint32_t segment, uint64_t offset, const void *bytes, size_t count)
{
	CHECK_EQ(pwrite(job_fd, bytes, count, mu_segment_offset(segment) + offset), count);
}

static inline void store_status(void)
{
	store(0, 0, &job_status, sizeof(job_status));
}

static inline void store_atomic(uint32_t domain, uint32_t id, uint64_t nr_words, const char *name)
{
	struct mu_atomic_header header = { .bytes = sizeof(header) + 8 * nr_words };

	memcpy(header.name, name, strnlen(name, sizeof(header.name)));
	store(mu_segment(domain, MU_SEGMENT_ATOMIC, id), 0, &header, sizeof(header));
}

static inline void forge_job(uint32_t nr_tasks)
{
	char id[32];

	job_fd = memfd_create("softmu-job", MFD_CLOEXEC);
	CHECK(job_fd >= 0);
	job_status = (struct mu_status){
		.magic = MU_MAGIC,
		.abi_version = MU_ABI_VERSION,
		.nr_tasks = nr_tasks,
		.job_id = UINT64_MAX - getpid(),
		.name = "forged",
	};
	store_status();
	snprintf(id, sizeof(id), "%llu", job_status.job_id);
	CHECK_EQ(setenv("JOB", id, 1), 0);
}

static inline void scribble(struct rng *rng, void *memory, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((uint8_t *)memory)[i] = rng_next(rng);
}

#endif
