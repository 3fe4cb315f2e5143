/* SPDX-License-Identifier: MIT */
/*
 * One transfer between two layouts, and what it must leave behind. All follows from the random
 * numbers, so two tasks that draw alike agree. Each layout lies in a window of memory that the
 * caller provides, and every byte of the window is checked: data, gaps and a margin.
 */
#ifndef SELFTESTS_SUPPORT_TRIAL_H
#define SELFTESTS_SUPPORT_TRIAL_H

#include "selftests/support/layout.h"

#define MAX_WINDOW (12 * MIB)

/* Adds at the top of a layout that has too many runs to travel with a request. */
enum { MANY_ADDS = 150 };

struct side {
	struct layout layout;
	size_t offset; /* packed bytes to skip */
	size_t window; /* bytes */
	ptrdiff_t origin; /* from the start of the window; it may lie outside */
};

struct trial {
	struct side from, to;
	size_t bytes;
	uint64_t seed;
	pami_data_function function; /* at the target; its cookie is the trial */
	void (*reference)(void *into, const void *from, size_t atom);
	bool mirrors; /* the source passes through trial_mirror() */
	size_t stirred, mirrored; /* bytes that the user's functions have seen */
	char *packed, *expected; /* once the target has been filled */
};

struct trial_wish {
	size_t bytes; /* rounded up to atoms, or halved until it fits MAX_WINDOW */
	size_t nr_adds[2]; /* of source and target, as in struct layout_wish */
	bool offsets;
	bool functions; /* any data function, and not just a copy */
	bool unlike; /* the source need not have the target's element and atom */
};

struct trial trial_draw(struct rng *rng, struct trial_wish wish);

/* A plain copy from the start of one layout to the start of another, both of which it takes. */
struct trial trial_between(struct layout from, struct layout to, size_t bytes, uint64_t seed);

void trial_free(struct trial *trial);

void trial_fill_source(struct trial *trial, char *window);
void trial_fill_target(struct trial *trial, char *window);
void trial_check_source(const struct trial *trial, const char *window);
void trial_check_target(const struct trial *trial, const char *window);

/* A data function for senders, whose cookie is the trial. It reverses each atom. */
void trial_mirror(void *target, void *source, size_t bytes, void *cookie);

#endif
