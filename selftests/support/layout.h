/* SPDX-License-Identifier: MIT */
/*
 * A type, built side by side with a naive reference: where each of its packed bytes lies. The
 * reference follows from the rule in pami.h alone, and shares nothing with the library.
 */
#ifndef SELFTESTS_SUPPORT_LAYOUT_H
#define SELFTESTS_SUPPORT_LAYOUT_H

#include <stddef.h>

#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

struct layout {
	pami_type_t type;
	size_t size, atom;
	ptrdiff_t extent; /* the cursor, until the type is complete */
	ptrdiff_t *offsets; /* one for each of the @size bytes */
	ptrdiff_t low, high; /* all of them lie in [low, high) */
	bool derived; /* and not yet destroyed */
};

/* Each of these makes the call of the same name, and ends the task if it fails. */
struct layout layout_create(void);
void layout_add_simple(struct layout *layout, size_t bytes, ptrdiff_t offset, size_t count,
		       ptrdiff_t stride);
void layout_add_typed(struct layout *layout, const struct layout *sub, ptrdiff_t offset,
		      size_t count, ptrdiff_t stride);
void layout_complete(struct layout *layout, size_t atom);

struct layout layout_predefined(pami_type_t type, size_t size);

/* Complete: one block in every @stride bytes. */
struct layout layout_strided(size_t bytes, ptrdiff_t stride, size_t atom);

/* The first leaves the reference usable. The second does the first, if that is still to do. */
void layout_destroy_type(struct layout *layout);
void layout_free(struct layout *layout);

struct layout_wish {
	pami_type_t element; /* a predefined type of @atom bytes, or NULL for simple blocks */
	size_t atom;
	size_t size; /* roughly the most for one instance; it has at least one atom */
	size_t nr_adds; /* at the top level; 0 means a few */
	bool may_overlap; /* then it is good only as a source */
};

/* Complete and nested; its subtypes are already destroyed. Offsets and extent may be negative. */
struct layout layout_random(struct rng *rng, struct layout_wish wish);

/* The least range of memory that holds some packed bytes. It starts @low bytes from the origin. */
struct layout_span {
	ptrdiff_t low;
	size_t bytes;
};

struct layout_span layout_span(const struct layout *layout, size_t offset, size_t bytes);

/* Copy the packed bytes from @offset on, one by one, out of or into the layout at @origin. */
void layout_gather(const struct layout *layout, const char *origin, size_t offset, size_t bytes,
		   char *packed);
void layout_scatter(const struct layout *layout, char *origin, size_t offset, size_t bytes,
		    const char *packed);

#endif
