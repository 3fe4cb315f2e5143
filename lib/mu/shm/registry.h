/* SPDX-License-Identifier: MIT */
/*
 * The registry lets a group of a domain's tasks find a *shared area* by key, with no message. The
 * n-th time that each task joins with the same key, they all get the same area.
 *
 * An area is a few atomic segments, of which all but the first are allocated on demand. It is freed
 * when every member has left it, has closed the domain or has ended.
 *
 * Allocating and mapping pages takes far longer than the rest. So a few small areas that are freed
 * keep their pages as *spares*, and each task keeps its mappings of the last few that it has left.
 */
#ifndef LIB_MU_SHM_REGISTRY_H
#define LIB_MU_SHM_REGISTRY_H

#include "lib/mu/shm/domain.h"

#define MU_COMMON_AREA	 1 /* needs no joining, and lasts as long as the domain */
#define MU_AREA_SEGMENTS 2

struct mu_area_request {
	uint64_t key;
	uint32_t nr_members; /* in all tasks together */
	uint32_t nr_joining; /* members that this call joins */
	uint64_t bytes;
	uint64_t zeroed_bytes; /* of those, which must be zero at first; no other segment need be */
	const char *name;
	/* Returns the task of member @index. */
	uint32_t (*task_at)(const void *cookie, uint32_t index);
	const void *cookie;
};

struct mu_mapping {
	void *pages; /* or NULL */
	size_t bytes;
};

/* Returns the area's number or a negative errno. Maps the first segment, and perhaps the second. */
int mu_area_join(struct mu_domain *domain, const struct mu_area_request *request,
		 struct mu_mapping segments[MU_AREA_SEGMENTS]);

/* Leaves with all of this task's members, and gives up their @second segment and the first. */
void mu_area_leave(struct mu_domain *domain, uint32_t area, void *pages, struct mu_mapping second);

/* Allocates and maps segment @which of an area. */
void *mu_area_open(const struct mu_domain *domain, uint32_t area, int which, uint64_t bytes,
		   const char *name);

void mu_registry_close(struct mu_domain *domain);

#endif
