/* SPDX-License-Identifier: MIT */
/* A geometry: members in order, and the atomic pages through which they run collectives. */
#ifndef LIB_PAMI_CORE_GEOMETRY_H
#define LIB_PAMI_CORE_GEOMETRY_H

#include "lib/mu/remote/sender_query.h"
#include "lib/pami/core/context.h"
#include "lib/pami/core/members.h"
#include "lib/pami/core/pool.h"

#define POST_BYTES     MU_SLOT_BODY_BYTES
#define NR_POSTS       8
#define SHORT_BYTES    1024
#define STAGE_SIZE     (64 << 10)
#define NARROW_BYTES   (STAGE_SIZE / (NR_POSTS / 2))
#define GEOMETRY_BYTES 256

/* A member's line for one step: the news that it has come so far, and small data with it. */
struct post {
	_Alignas(2 * MU_LINE_BYTES) uint8_t data[POST_BYTES]; /* CPUs fetch lines in pairs */
	uint64_t signature; /* of the collective, to catch members that disagree */
	uint64_t step;
	uint64_t block_bytes; /* of a gatherv, an allgatherv or SIGNATURE_LONG; in the next line */
};

/* Ranks from .first up to .end. */
struct ranks {
	uint32_t first, end;
};

#define WIDE_ENDED (UINT64_C(1) << 63) /* the member has destroyed the geometry */

struct member_pages {
	struct post posts[NR_POSTS];
	_Alignas(2 * MU_LINE_BYTES) uint32_t sleeper; /* the endpoint to wake, plus 1 */
	struct ranks awaited;			      /* when these have posted */
	uint64_t awaited_step;
	uint32_t failure;  /* it will never post again: see struct seat */
	uint32_t nr_syncs; /* see errand.h */
	bool hands_over[2]; /* what it stages, small and bulk: see unstage() */
	uint64_t wide_calls; /* how many wide collectives it has started, and WIDE_ENDED */
	uint64_t wide_context; /* MAX_CONTEXTS * the calls before it came there + the offset */
	uint64_t wide_layout; /* see wide_show_layout() */
};

struct geometry_pages {
	struct mu_atomic_header header;
	uint32_t nr_sleepers;
	uint32_t has_failures; /* some member has given up */
	uint32_t nr_wide_syncs, wide_failure, wide_creation; /* see errand.h */
	struct member_pages members[]; /* followed by a short buffer for each of their posts */
};

#define FAILURE_MISMATCH UINT32_MAX
#define FAILURE_CONTEXTS (UINT32_MAX - 1)
#define FAILURE_MEMORY (UINT32_MAX - 2) /* the least that names no task */

/* A member of this task. It belongs to the context on which it has collectives in flight. */
struct seat {
	_Alignas(MU_LINE_BYTES) uint8_t own_post[POST_BYTES]; /* reading the real one would miss */
	struct geometry_pages *pages;
	uint32_t rank, size;

	uint64_t step;	/* the latest that we have posted */
	uint64_t floor; /* all members are known to have posted it */
	uint64_t stage_steps[2]; /* that last used each of our stages */
	uint64_t whole_steps[2]; /* the last of those that were not narrow */

	/* What the first collective waits for: room to offer, or once it has, the others' data. */
	bool offered;
	struct ranks awaited;
	union {
		uint32_t arrived; /* the awaited before this rank have posted */
		uint32_t nr_done; /* of a wide geometry, which posts nothing: collectives so far */
	};
	uint64_t awaited_step;

	uint32_t failure; /* a lost task plus 1, a FAILURE_, or 0 */
	bool asleep;
	struct queue queued; /* collectives; the first is running */
	struct link *spare;

	struct mu_pacer pacer; /* of what it writes to its stages */

	struct geometry *geometry;
	struct context *context; /* NULL while nothing is queued */
	struct context *failed_on; /* of a wide geometry: there its letters are thrown away */
	struct seat *next, **previous; /* among that context's */
};

/* The ways to run a collective. Barriers and the active-message kinds have only the first. */
enum variant { VARIANT_ADAPTIVE, VARIANT_STAGED, VARIANT_DIRECT, NR_VARIANTS };

/* Of a geometry that spans nodes: see wide.h. */
struct nodes {
	struct mu_subject subject; /* its creation chooses the instance: see errand.h */
	uint32_t failure;	   /* of its creation, as a seat's */
	uint32_t nr_unsent;	   /* letters that tell of a failure, for which no collective waits */
	struct geometry *local; /* the members on this node, with seats in the same order */
	uint32_t count, own;
	bool together;	    /* each node's members have ranks in a row */
	uint32_t leaders[]; /* ranks, rising */
};

struct geometry {
	struct pooled pooled;
	struct client *client;
	struct seat *seats;
	uint32_t nr_seats;
	bool destroyed;
	bool optimized;
	struct members members;
	uint64_t key; /* the same on every node */
	uint32_t id, room;
	uint32_t holds; /* the program's handle, and each errand */

	struct nodes *nodes; /* or else the following */
	struct geometry_pages *pages;
	uint8_t *stages; /* two for each member and two for results; mapped on first need */

	/* A pami_algorithm_t is the address of one of these. */
	uint8_t algorithms[PAMI_XFER_COUNT][NR_VARIANTS];
};

extern struct pool geometry_pool __attribute__((visibility("hidden")));

/* The geometry in which @address lies, unless it has been destroyed. */
static always_inline struct geometry *geometry_around(uintptr_t address)
{
	struct geometry *geometry = pool_find(&geometry_pool, GEOMETRY_BYTES, address);

	return likely(geometry && !READ_ONCE(geometry->destroyed)) ? geometry : NULL;
}

/* The live geometry behind a handle, or NULL with the reason worded for @call. */
struct geometry *geometry_of(pami_geometry_t handle, const char *call);

/* The client's live geometry of that id and key, or NULL. */
struct geometry *geometry_find(struct client *client, uint32_t id, uint64_t key);

/*
 * Takes over @members, of which this task has at least one, and goes to meet those who bring the
 * same @key. Id 0 is the world, which needs no meeting. Returns 0 or a negative errno.
 */
int geometry_open(struct client *client, uint32_t id, struct members *members, uint64_t key,
		  struct geometry **geometry);

/* Makes the handle stale and the id free. The program's hold is left to the caller. */
void geometry_retire(struct geometry *geometry);

struct geometry *geometry_hold(struct geometry *geometry);
void geometry_drop(struct geometry *geometry);

/* For a client whose contexts are gone. */
void geometries_close(struct client *client);

/* The geometry whose pages this one uses. */
static inline struct geometry *geometry_on_node(struct geometry *geometry)
{
	return geometry->nodes ? geometry->nodes->local : geometry;
}

/* nodes.c. The second and third can fail for lack of memory; nodes are for free(). */
bool members_span_nodes(const struct members *members);
struct nodes *nodes_survey(const struct members *members);
int members_on_node(const struct members *all, struct members *local);

/* Lets other nodes ask about a wide geometry, once it has its pages. */
void nodes_open(struct geometry *geometry);

/* Returns 0 until its creation has ended. */
static inline uint64_t nodes_instance(const struct nodes *nodes)
{
	/* Pairs with mu_subject_set_instance(). */
	return smp_load_acquire(&nodes->subject.instance);
}

/* Whether a member with these .wide_calls has started the collective that follows @count others. */
static inline bool has_called(uint64_t wide_calls, uint32_t count)
{
	return (int32_t)((uint32_t)wide_calls - count) > 0;
}

/* Whether some member on this node has yet to start that collective. */
bool nodes_is_behind(const struct nodes *nodes, uint32_t count);

/* Counts a wide collective that @seat starts on @context. */
void nodes_count_call(const struct seat *seat, const struct context *context);

/* Whether @member uses the context at @offset for the collective that follows @count others. */
enum mu_whereabouts member_whereabouts(const struct member_pages *member, uint32_t count,
				       uint32_t offset);

/* Which of a wide geometry's nodes has @rank. */
uint32_t nodes_find(const struct geometry *geometry, uint32_t rank);

int geometry_map_stages(struct geometry *geometry);

/* Returns 0 or -ENOMEM. */
static inline int geometry_need_stages(struct geometry *geometry)
{
	/* Pairs with the exchange in geometry_map_stages(). */
	return likely(smp_load_acquire(&geometry->stages)) ? 0 : geometry_map_stages(geometry);
}

/* The stage of @rank for @step. The rank after the last has the results. */
static inline uint8_t *stage_of(const struct geometry *geometry, uint32_t rank, uint64_t step)
{
	return READ_ONCE(geometry->stages) + sizeof(struct mu_atomic_header) +
	       (2 * (size_t)rank + step % 2) * STAGE_SIZE;
}

#endif
