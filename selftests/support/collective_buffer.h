/* SPDX-License-Identifier: MIT */
/* One side of a collective: slots of some type, in memory with a twin that says what is right. */
#ifndef SELFTESTS_SUPPORT_COLLECTIVE_BUFFER_H
#define SELFTESTS_SUPPORT_COLLECTIVE_BUFFER_H

#include <stddef.h>

#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { MAX_MEMBERS = 32 };

/* What the data consists of, and how to reduce it. The result depends on the members' order. */
struct element {
	size_t size;
	const pami_type_t *type; /* NULL: an atom of a derived type */
	const pami_data_function *op; /* NULL: the user's function, which does as .fold */
	void (*fold)(void *target, const void *source, size_t bytes);
	void (*fill)(void *buffer, size_t bytes, uint64_t seed);
};

/* One whose size divides @bytes. */
const struct element *random_element(struct rng *rng, size_t bytes);

/* An instance of .type is .nr_blocks blocks, each .stride bytes (perhaps back) from the last. */
struct shape {
	pami_type_t type;
	bool derived;
	size_t block, nr_blocks, first;
	ptrdiff_t stride;
	size_t size, extent;
};

/* The packed size of an instance divides @grain. A plain shape is one element and no gap. */
struct shape random_shape(struct rng *rng, const struct element *element, size_t grain, bool plain);

/* Destroys the type, but leaves the shape good for side_write(). */
void shape_release(struct shape *shape);

/* A malloc() buffer that is used again and again, so that the driver comes to map it. */
struct kept_memory {
	char *start;
	size_t bytes;
	bool busy;
};

enum memory_kind { ANY_MEMORY, FRESH_MEMORY, MAPPED_MEMORY, KEPT_MEMORY };

struct call_side {
	struct shape shape;
	size_t nr_slots; /* 0 if this member has no such side */
	size_t counts[MAX_MEMBERS], displs[MAX_MEMBERS];
	int int_counts[MAX_MEMBERS], int_displs[MAX_MEMBERS];
	char *base;
	char *twin; /* what .base must hold in the end */

	char *memory; /* NULL if .base is in the memory of another side */
	size_t bytes, lead;
	enum memory_kind kind;
	struct kept_memory *kept;
};

/* Sets the displacements: end to end, or with @scattered, out of order and with gaps. */
void side_arrange(struct call_side *side, struct rng *rng, bool scattered);

/* Finds memory for the slots and a margin, and fills it and its twin with the same noise. */
void side_allocate(struct call_side *side, struct rng *rng, enum memory_kind kind,
		   struct kept_memory *kept);

/* Makes @view a side of one slot: @count instances, from the start of @whole's @slot. */
void side_view(struct call_side *view, const struct call_side *whole, size_t slot, size_t count);

static inline size_t slot_bytes(const struct call_side *side, size_t slot)
{
	return side->counts[slot] * side->shape.size;
}

/* Unpacks a slot's data: into the twin, or into both the memory and the twin. */
void side_expect(struct call_side *side, size_t slot, const void *packed);
void side_write(struct call_side *side, size_t slot, const void *packed);

/* Accepts whatever the slot now holds. Its gaps still count. */
void side_excuse(struct call_side *side, size_t slot);

/* Says where, if memory and twin differ. */
bool side_is_right(const struct call_side *side);

/* Wipes the memory, to the harm of any member that still reads it, and frees it. */
void side_free(struct call_side *side);

#endif
