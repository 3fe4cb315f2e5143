/* SPDX-License-Identifier: MIT */
/*
 * Collectives on atomic pages.
 *
 * Members go through numbered steps together. In a step each one *offers* data in its own pages,
 * posts the step's number [POST], waits until all have [ARRIVE], and *takes* what it needs of the
 * others' data. Two sets of pages, used in turn, suffice: a member offers for step s + 2 only
 * after all have posted s + 1, which each does only after it has taken from s.
 */
#ifndef LIB_PAMI_COLLECTIVE_H
#define LIB_PAMI_COLLECTIVE_H

#include "lib/pami/context.h"
#include "lib/pami/geometry.h"

struct collective {
	struct link link;
	const struct method *method;
	pami_event_function done_fn;
	void *cookie;
	size_t step, nr_steps; /* counted from 0 for each collective */

	const uint8_t *source; /* NULL if this member offers nothing */
	uint8_t *target;
	size_t bytes;
	uint32_t root;
	pami_data_function combine;
	void *combine_cookie;
};

struct method {
	const char *name;
	/* Checks the arguments, and fills in the fields from .nr_steps on. */
	pami_result_t (*prepare)(const struct geometry *geometry,
				 const pami_collective_t *arguments, struct collective *collective);
	/* Runs in an advance only, since it may call the program's data function. May be NULL. */
	void (*take)(struct geometry *geometry, const struct collective *collective);
};

extern const struct method barrier_method, broadcast_method, allreduce_method;

/* How much of the data belongs to a step: a stage's worth, until it runs out. */
static inline size_t step_bytes(const struct collective *collective, size_t step)
{
	size_t offset = step * STAGE_SIZE;

	return offset < collective->bytes ? min_size(collective->bytes - offset, STAGE_SIZE) : 0;
}

static inline struct post *post_of(const struct geometry *geometry, uint32_t member)
{
	return &geometry->pages->members[member].posts[geometry->step % 2];
}

/* Where a member's data for the current step lies. */
static inline uint8_t *offer_of(struct geometry *geometry, const struct collective *collective,
				uint32_t member)
{
	if (collective->bytes > POST_BYTES)
		return geometry->pages->members[member].stages[geometry->step % 2];
	return member == geometry->rank ? geometry->own_post : post_of(geometry, member)->data;
}

/* Goes on with the context's collectives. Returns whether a step completed. */
bool collective_advance(struct context *context);

/* Before ARM: has the members of @geometry wake the context. NULL takes that back. */
void collective_note_sleep(struct context *context, struct geometry *geometry);

/* Looks for a member that has departed without posting the current step. */
void collective_check_members(struct geometry *geometry);

void collectives_free(struct geometry *geometry);

#endif
