/* SPDX-License-Identifier: MIT */
/* A geometry: members in order, and the atomic pages through which they run collectives. */
#ifndef LIB_PAMI_GEOMETRY_H
#define LIB_PAMI_GEOMETRY_H

#include <pami.h>

#include "lib/mu/domain.h"
#include "lib/mu/stack.h"

#define POST_BYTES  MU_SLOT_BODY_BYTES
#define STAGE_SIZE (64 << 10)

/* A member's line for one step: the news that it has come so far, and small data with it. */
struct post {
	_Alignas(2 * MU_LINE_BYTES) uint8_t data[POST_BYTES]; /* CPUs fetch lines in pairs */
	uint64_t step;
};

struct member_pages {
	struct post posts[2];
	_Alignas(2 * MU_LINE_BYTES) uint32_t sleeper; /* the endpoint to wake, plus 1 */
	_Alignas(2 * MU_LINE_BYTES) uint8_t stages[2][STAGE_SIZE];
};

struct geometry_pages {
	struct mu_atomic_header header;
	uint32_t nr_sleepers;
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
	uint32_t arrived;    /* members before this one are known to have posted it too */
	int lost_task;	     /* a member that will never post again, or -1 */
	struct queue queued; /* collectives; the first is running */
	struct link *spare;

	struct algorithm algorithms[PAMI_XFER_COUNT];
};

int geometry_open_world(struct geometry *world, struct mu_domain *domain);
void geometry_close(struct geometry *geometry);

#endif
