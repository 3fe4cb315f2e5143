/* SPDX-License-Identifier: MIT */
/* A geometry: members in order, and the atomic pages through which they run collectives. */
#ifndef LIB_PAMI_CORE_GEOMETRY_H
#define LIB_PAMI_CORE_GEOMETRY_H

#include "lib/mu/remote/sender_query.h"
#include "lib/pami/core/context.h"
#include "lib/pami/core/members.h"
#include "lib/pami/core/pool.h"
#include "lib/util/list.h"

#define FLAG_DATA_BYTES	 MU_SLOT_BODY_BYTES
#define NR_FLAGS	 8
#define SHORT_BYTES	 1024
#define BOUNCE_SIZE	 (64 << 10)
#define SUB_BUFFER_BYTES (BOUNCE_SIZE / (NR_FLAGS / 2))
#define GEOMETRY_BYTES	 256
#define KEY_TAG_SHIFT	 61

/* A member's *flag line* for one step: it says that the step is published, and has small data. */
struct flag_line {
	_Alignas(2 * MU_LINE_BYTES) uint8_t data[FLAG_DATA_BYTES]; /* CPUs fetch lines in pairs */
	uint64_t signature; /* of the collective, to catch members that disagree */
	uint64_t step;
	uint64_t block_bytes; /* for gatherv, allgatherv or SIGNATURE_LONG; in the next line */
};

/* Ranks from .first up to .end. */
struct ranks {
	uint32_t first, end;
};

#define HIER_ENDED (UINT64_C(1) << 63) /* the member has destroyed the geometry */

struct member_pages {
	struct flag_line flags[NR_FLAGS];
	_Alignas(2 * MU_LINE_BYTES) uint32_t sleeper; /* the endpoint to wake, plus 1 */
	struct ranks awaited; /* wake the sleeper when these have published .awaited_step */
	uint64_t awaited_step;
	uint32_t failure; /* nonzero if it will never publish again: see struct member */
	uint32_t nr_syncs; /* see pending.h */
	bool hands_over[2]; /* for small and bulk data: see finish_reading() */
	uint64_t hier_calls; /* hierarchical collectives started, and HIER_ENDED */
	uint64_t hier_context; /* MAX_CONTEXTS * calls before its last change of context + offset */
	uint64_t hier_given_up; /* 0, or 1 + the first call that has ended for a stray context */
	uint64_t hier_layout; /* see hier_publish_layout() */
};

struct geometry_pages {
	struct mu_atomic_header header;
	uint32_t nr_sleepers;
	uint32_t has_failures; /* some member has failed */
	uint32_t nr_hier_syncs, hier_failure, hier_creation; /* see pending.h */
	struct member_pages members[]; /* followed by a short buffer for each of their flag lines */
};

#define FAILURE_MISMATCH UINT32_MAX
#define FAILURE_CONTEXTS (UINT32_MAX - 1)
#define FAILURE_MEMORY (UINT32_MAX - 2) /* lower values are a lost task plus 1 */

/*
 * The collective state of one of this task's members. It belongs to the context on which it has
 * collectives in flight.
 */
struct member {
	/* A private copy of our flag line's data: reading the shared line would miss the cache. */
	_Alignas(MU_LINE_BYTES) uint8_t own_flag_data[FLAG_DATA_BYTES];
	struct geometry_pages *pages;
	uint32_t rank, size;

	uint64_t step; /* the latest step that we have published */
	uint64_t min_step; /* every member is known to have published this step */
	uint64_t bounce_steps[2]; /* the last step that used each of our bounce buffers */
	uint64_t full_steps[2]; /* the last step that used the whole of each */

	/* The running collective waits for space or, once .published, for the others' data. */
	bool published;
	struct ranks awaited;
	union {
		uint32_t arrived; /* awaited ranks below this one have published */
		uint32_t nr_done; /* hierarchical geometry only: collectives completed */
	};
	uint64_t awaited_step;

	uint32_t failure; /* a lost task plus 1, a FAILURE_, or 0 */
	bool asleep;
	struct queue queued; /* collectives; the first is running */
	struct slist_node *free_list;

	struct geometry *geometry;
	struct context *context; /* NULL while nothing is queued */
	struct context *failed_on; /* hierarchical: this context discards our messages */
	struct list node; /* in the context's .active_members */
};

#define for_each_active_member(item, context) \
	list_for_each_entry(item, &(context)->active_members, struct member, node)

/* The ways to run a collective. Barriers and the active-message kinds have only the first. */
enum variant { VARIANT_ADAPTIVE, VARIANT_STAGED, VARIANT_DIRECT, NR_VARIANTS };

/* How a hierarchical geometry lies on the nodes: see hierarchy.h. */
struct nodes {
	struct mu_subject subject; /* the creation chooses its instance: see pending.h */
	uint32_t failure; /* of the creation, coded as in struct member */
	uint32_t nr_unsent; /* failure messages in flight, for which no collective waits */
	struct geometry *local; /* this node's members; .own_members has the same order */
	uint32_t count, own;
	bool consecutive; /* each node's members have consecutive ranks */
	uint32_t leaders[]; /* ranks, rising */
};

struct geometry {
	struct pooled pooled;
	struct client *client;
	struct member *own_members;
	uint32_t nr_own_members;
	bool destroyed;
	bool optimized;
	struct member_list members;
	uint64_t key; /* the same on every node; the top bits are SOFTMU_GEOMETRY_TAG */
	uint32_t id, area;
	uint32_t refcount; /* the program's handle, and each pending operation */

	struct nodes *nodes; /* if the geometry spans nodes; then the next two are unused */
	struct geometry_pages *pages;
	uint8_t *bounce_area; /* two buffers per member and two for results; mapped on first need */

	/* A pami_algorithm_t is the address of one of these. */
	uint8_t algorithms[PAMI_XFER_COUNT][NR_VARIANTS];
};

extern struct handle_pool geometry_pool __attribute__((visibility("hidden")));

/* The geometry in which @address lies, unless it has been destroyed. */
static always_inline struct geometry *geometry_around(uintptr_t address)
{
	struct geometry *geometry = pool_find(&geometry_pool, GEOMETRY_BYTES, address);

	return likely(geometry && !READ_ONCE(geometry->destroyed)) ? geometry : NULL;
}

/* Returns the live geometry behind a handle, or NULL with the error text set for @call. */
struct geometry *geometry_of(pami_geometry_t handle, const char *call);

/* The client's live geometry of that id and key, or NULL. */
struct geometry *geometry_find(struct client *client, uint32_t id, uint64_t key);

/*
 * Takes over @members, of which this task has at least one, and attaches to the shared area that
 * the registry has for @key. Id 0 is the world, whose area is fixed. Returns 0 or a negative errno.
 */
int geometry_open(struct client *client, uint32_t id, struct member_list *members, uint64_t key,
		  struct geometry **geometry);

/* Makes the handle stale and the id free. The caller must put the program's reference. */
void geometry_retire(struct geometry *geometry);

struct geometry *geometry_get(struct geometry *geometry);
void geometry_put(struct geometry *geometry);

/* Puts all geometries of a client whose contexts are gone. */
void geometries_close(struct client *client);

/* Returns the geometry that has the shared pages: @geometry itself, or its part on this node. */
static inline struct geometry *geometry_on_node(struct geometry *geometry)
{
	return geometry->nodes ? geometry->nodes->local : geometry;
}

/* In nodes.c. The last two can fail for lack of memory. Release a struct nodes with free(). */
bool members_span_nodes(const struct member_list *members);
struct nodes *nodes_create(const struct member_list *members);
int members_on_node(const struct member_list *all, struct member_list *local);

/* Lets other nodes send queries about a hierarchical geometry, once it has its pages. */
void nodes_open(struct geometry *geometry);

/* Returns the geometry's instance (see pending.h), or 0 until its creation has ended. */
static inline uint64_t nodes_instance(const struct nodes *nodes)
{
	/* Pairs with mu_subject_set_instance(). */
	return smp_load_acquire(&nodes->subject.instance);
}

/* Whether a member with these .hier_calls has started collective number @count (from 0). */
static inline bool has_called(uint64_t hier_calls, uint32_t count)
{
	return (int32_t)((uint32_t)hier_calls - count) > 0;
}

/* Whether some member on this node has yet to start collective number @count. */
bool nodes_is_behind(const struct nodes *nodes, uint32_t count);

/* Counts a hierarchical collective that @member starts on @context. */
void nodes_count_call(const struct member *member, const struct context *context);

/*
 * Call as a collective ends with FAILURE_CONTEXTS. The member's context may never be advanced again,
 * so those whose messages it has yet to read must stop waiting.
 */
void nodes_note_giving_up(const struct member *member);

/* Whether the member with @pages uses the context at @offset for collective number @count. */
enum mu_op_location member_context_use(const struct member_pages *pages, uint32_t count,
				       uint32_t offset);

/* Returns the index, in .leaders, of the node that has @rank. */
uint32_t nodes_find(const struct geometry *geometry, uint32_t rank);

int geometry_map_bounce(struct geometry *geometry);

/* Maps the bounce buffers unless they are mapped. Returns 0 or -ENOMEM. */
static inline int geometry_need_bounce(struct geometry *geometry)
{
	/* Pairs with the cmpxchg in geometry_map_bounce(). */
	return likely(smp_load_acquire(&geometry->bounce_area)) ? 0 : geometry_map_bounce(geometry);
}

/* The bounce buffer of @rank for @step. The rank after the last has the result buffers. */
static inline uint8_t *bounce_of(const struct geometry *geometry, uint32_t rank, uint64_t step)
{
	return READ_ONCE(geometry->bounce_area) + sizeof(struct mu_atomic_header) +
	       (2 * (size_t)rank + step % 2) * BOUNCE_SIZE;
}

#endif
