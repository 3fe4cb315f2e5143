/* SPDX-License-Identifier: MIT */
/* Regions as the tests use them, with one stale word for each task. */
#ifndef SELFTESTS_DRIVER_REGION_H
#define SELFTESTS_DRIVER_REGION_H

#include <stddef.h>

#include "selftests/driver/pair.h"
#include "selftests/driver/pins.h"
#include "selftests/support/pattern.h"

#define AREA_PAGES 8
#define AREA_BYTES (AREA_PAGES * PAGE)
#define READ_WRITE (PROT_READ | PROT_WRITE)
#define ANONYMOUS  (MAP_PRIVATE | MAP_ANONYMOUS)

#define STALE_OFFSET \
	(mu_segment_offset(UNIT(self.number)) + offsetof(struct mu_unit_pages, control.stale))

/* The last request, with the driver's answer. */
static struct mu_region_attach attached;

static inline struct mu_region_attach request_for(__u32 task, long address, size_t bytes,
						  __u32 flags)
{
	return (struct mu_region_attach){ .size = sizeof(struct mu_region_attach),
					  .flags = flags,
					  .task = task,
					  .address = address,
					  .bytes = bytes,
					  .stale_offset = STALE_OFFSET };
}

static inline int submit(struct mu_region_attach request)
{
	attached = request;
	return call(self.fd, MU_IOCTL_REGION_ATTACH, &attached);
}

static inline int try_attach(__u32 task, long address, size_t bytes, __u32 flags)
{
	return submit(request_for(task, address, bytes, flags));
}

/* Maps all of the region that was attached last. */
static inline void *map_region(int fd)
{
	int protection = attached.flags & MU_REGION_F_WRITE ? READ_WRITE : PROT_READ;
	void *memory;

	CHECK_EQ(fd < 0 ? fd : 0, 0);
	memory = mmap(NULL, attached.out_bytes, protection, MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED);
	return memory;
}

/* The peer's memory, held by the mapping alone. */
static inline void *import(long address, size_t bytes, __u32 flags)
{
	int fd = try_attach(1, address, bytes, flags);
	char *memory = map_region(fd);

	close(fd);
	return memory + (address - attached.out_address);
}

static inline bool is_stale(void)
{
	return LOAD(self.unit->control.stale[0][0]);
}

/* Untouched memory that no neighbour merges with. */
static inline long new_area(long bytes)
{
	char *memory = guarded_pages(bytes + PAGE);

	CHECK_EQ(mprotect(memory, PAGE, PROT_NONE), 0);
	return (long)(memory + PAGE);
}

static inline long map_over(long area)
{
	CHECK_EQ(mmap((void *)area, AREA_BYTES, READ_WRITE, ANONYMOUS | MAP_FIXED, -1, 0), area);
	return 0;
}

#endif
