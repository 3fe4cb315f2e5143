/* SPDX-License-Identifier: MIT */
/* A geometry, as one of its member contexts sees it. */
#ifndef SELFTESTS_SUPPORT_TEAM_H
#define SELFTESTS_SUPPORT_TEAM_H

#include "selftests/support/collective_buffer.h"

enum { MAX_ALGORITHMS = 8 };

struct team {
	pami_geometry_t geometry;
	pami_context_t context;
	size_t size, rank;
	pami_endpoint_t members[MAX_MEMBERS];
	struct rng common, own; /* the first is the same in all members */
	const char *error; /* if set, collectives may fail with a text that has these words */

	bool initiating;
	uint64_t *arrivals; /* shared, by rank: barriers started. May be NULL. */
	struct kept_memory kept[2];
};

/* For the member task.contexts[@offset]. Returns false if it is none. All give the same @seed. */
bool team_open(struct team *team, pami_geometry_t geometry, size_t offset,
	       const pami_endpoint_t *members, size_t size, uint64_t seed);
void team_open_world(struct team *team);
void team_close(struct team *team);

/* Creates a geometry of first contexts with no parent, waits, and opens it. For members only. */
void team_create(struct team *team, unsigned int id, pami_task_t *tasks, size_t size);

/* Closes the team, destroys its geometry, and waits. */
void team_destroy(struct team *team);

pami_geometry_t world_geometry(void);
size_t nr_algorithms(pami_geometry_t geometry, pami_xfer_type_t kind);

/* @index wraps around. */
pami_algorithm_t algorithm_at(pami_geometry_t geometry, pami_xfer_type_t kind, size_t index);

/* Fills @tasks with all of the job's, in an order that follows from @rng. */
void shuffle_tasks(pami_task_t *tasks, struct rng *rng);

#endif
