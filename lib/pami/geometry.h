/* SPDX-License-Identifier: MIT */
/* A geometry: members in order, and the atomic pages through which they run collectives. */
#ifndef LIB_PAMI_GEOMETRY_H
#define LIB_PAMI_GEOMETRY_H

#include <pami.h>

#include "lib/mu/domain.h"
#include "lib/mu/stack.h"

#define POST_BYTES  MU_SLOT_BODY_BYTES
#define STAGE_SIZE (64 << 10)

/* A member's news that it has come to a step. Small data follows, in the same cache line. */
struct post {
	uint64_t step;
	uint8_t data[sizeof(uint64_t)];
};

/* A line, and the one that a CPU would fetch with it. */
struct post_line {
	_Alignas(2 * MU_LINE_BYTES) uint64_t unused; /* aligns the data to 16 bytes */
	struct post post;
	uint8_t more_data[POST_BYTES - sizeof(uint64_t)];
};

struct member_pages {
	struct post_line lines[2];
	_Alignas(2 * MU_LINE_BYTES) uint32_t sleeper; /* the endpoint to wake, plus 1 */
	_Alignas(2 * MU_LINE_BYTES) uint8_t stages[2][STAGE_SIZE];
};

struct geometry_pages {
	struct mu_atomic_header header;
	uint32_t nr_sleepers;
	/* Two members post a word in one line, so whoever takes it to write has also read it. */
	_Alignas(2 * MU_LINE_BYTES) struct post pair[2][2];
	_Alignas(2 * MU_LINE_BYTES) uint8_t results[2][STAGE_SIZE];
	struct member_pages members[];
};

/* What a pami_algorithm_t points to. */
struct algorithm {
	const struct method *method; /* NULL for a kind of collective that has none */
};

struct geometry {
	struct geometry_pages *pages;
	struct mu_domain *domain;
	uint32_t rank, size;

	_Alignas(16) uint8_t own_post[POST_BYTES]; /* reading the real one back would be a miss */
	uint64_t step;	     /* the latest that we have posted */
	uint8_t *posts;	     /* where member 0 posts it */
	size_t post_stride;
	uint32_t arrived;    /* members before this one are known to have posted it too */
	int lost_task;	     /* a member that will never post again, or -1 */
	struct queue queued; /* collectives; the first is running */
	struct link *spare;

	struct algorithm algorithms[PAMI_XFER_COUNT];
};

int geometry_open_world(struct geometry *world, struct mu_domain *domain);
void geometry_close(struct geometry *geometry);

#endif
