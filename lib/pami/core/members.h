/* SPDX-License-Identifier: MIT */
/* The endpoints of a geometry, in order. A range or a strided set takes no memory of its own. */
#ifndef LIB_PAMI_CORE_MEMBERS_H
#define LIB_PAMI_CORE_MEMBERS_H

#include <softmu/layout.h>

#include "lib/util/base.h"

#define NO_RANK UINT32_MAX

/* Each *entry* is an endpoint, and stands for .width contexts of its task, from that one on. */
struct member_list {
	uint32_t size, width;
	uint32_t first;
	int32_t stride;
	uint32_t *entries; /* NULL if .first and .stride say it all */
	uint64_t *sorted;  /* with .entries: endpoint << 32 | entry number */
	bool one_context;  /* all have the context offset of .first */
};

/* Takes over @entries, which are valid endpoints from malloc(). Returns 0 or a negative errno. */
int members_init(struct member_list *members, uint32_t *entries, size_t count, uint32_t width);
void members_free(struct member_list *members);

static inline struct member_list members_of_range(uint32_t first, uint32_t count)
{
	return (struct member_list){ count, 1, first, 1, NULL, NULL, true };
}

static inline uint32_t members_endpoint(const struct member_list *members, uint32_t rank)
{
	uint32_t entry = rank / members->width;

	return mu_endpoint(0, rank % members->width) +
	       (members->entries ? members->entries[entry] :
				   members->first + entry * (uint32_t)members->stride);
}

static inline uint32_t members_task(const struct member_list *members, uint32_t rank)
{
	return mu_endpoint_task(members_endpoint(members, rank));
}

/*
 * The endpoint at which the context @user reaches @rank. If all members have one context offset, a
 * member may use another, and then talks to the others' contexts of that offset.
 */
static inline uint32_t members_endpoint_for(const struct member_list *members, uint32_t rank,
					    uint32_t user)
{
	return members->one_context ?
		       mu_endpoint(members_task(members, rank), mu_endpoint_index(user)) :
		       members_endpoint(members, rank);
}

/* Returns the rank, or NO_RANK. If all members have one context offset, a task number will do. */
uint32_t members_rank(const struct member_list *members, uint32_t endpoint);

#endif
