/* SPDX-License-Identifier: MIT */
/*
 * Collectives on atomic pages.
 *
 * The members of a geometry go through the same numbered steps. In a step each one *offers* data
 * in its own pages, posts the step's number [POST], waits for the members whose data it needs
 * [ARRIVE], and *takes* that. Who needs nobody's runs ahead.
 *
 * A member posts step s + 1 only after it has taken from s. So the post or the stage of step s
 * may be used again once all have posted s + 1, and a member waits for that before it offers.
 * A narrow step uses only its post's share of a stage, so that a member can run further ahead.
 * Stages take memory, so short offers go in a buffer that belongs to the post, and is as free as that.
 */
#ifndef LIB_PAMI_COLL_COLLECTIVE_H
#define LIB_PAMI_COLL_COLLECTIVE_H

#include "lib/pami/coll/algorithm.h"
#include "lib/pami/type/datatype.h"

/* From here on, three more steps cost less than the copy that they may save. */
#define DIRECT_MIN_BYTES (64 << 10)

struct collective;

struct method {
	/* May run in the initiating call. Either may be NULL. */
	void (*offer)(struct seat *seat, struct collective *collective, size_t step);
	/* Runs in an advance only, since it may call the program. It may change the course. */
	void (*take)(struct seat *seat, struct collective *collective, size_t step);
};

struct course {
	const struct method *method;
	size_t step, nr_steps; /* counted from 0; during a take, .step is already the next */
	struct ranks awaited;  /* in the next step */
	bool stages;	       /* the next offer uses our stage */
	bool narrow;	       /* no member's offer is more than NARROW_BYTES */
	bool is_short;	       /* our offer, if we make one, is in a short buffer */
};

/* A buffer, as one block for all members or one for each. */
struct blocks {
	enum { BLOCKS_ONE, BLOCKS_EVEN, BLOCKS_VARIED, BLOCKS_VARIED_INT } kind;
	const struct datatype *type; /* NULL if the buffer is not used here */
	uint64_t base;
	size_t count, bytes;		    /* of a block, unless they vary */
	const void *counts, *displacements; /* if they do */
};

/* What one member may read and write of another's memory. */
struct berth {
	uint64_t source, source_bytes;
	uint64_t target, target_bytes;
};

/* A collective's way with mapped buffers: see direct.c. */
struct direct_method {
	/* Fills in what each member is to have of ours, given zeroes. */
	void (*describe)(const struct seat *seat, const struct collective *collective,
			 struct berth *berths);
	/* Does our share, given what we have of each member's. Returns the bytes copied. */
	size_t (*work)(struct seat *seat, struct collective *collective,
		       const struct berth *berths);
};

struct exchange {
	struct ranks to, from;
	bool dealt;  /* each member gets a different block */
	bool varied; /* blocks may differ in size */
	bool broadcast, gather;
	bool cuts_own_block; /* we send ourselves more than we have room for */
	bool uneven; /* a gather whose senders have posted different lengths */
	enum variant variant;
	uint32_t root;
	size_t length; /* of a block as it is sent, unless they vary: see lengths.h */
};

struct reduction {
	pami_data_function combine;
	void *cookie;
	size_t granule;
	bool keeps_slice; /* our slice of a chunk is read where it is, and never staged */
	size_t start, end;	      /* the part of the result that we want */
	const size_t *scatter_counts; /* or NULL */
	enum { PREFIX_NONE, PREFIX_INCLUSIVE, PREFIX_EXCLUSIVE } prefix;
};

struct collective {
	struct link link;
	pami_event_function done_fn;
	void *cookie;
	uint64_t signature;
	bool truncated; /* a block was longer than our room for it */
	struct course course;
	struct blocks send, receive;
	size_t chunk; /* of a block, in a step */

	union {
		struct exchange exchange;
		struct reduction reduction;
	};

	void *saved_source; /* what .send is a view of, if not the program's buffer */
	struct wide *wide; /* on a geometry that spans nodes, in place of a course */
	const struct direct_method *direct; /* NULL if our buffers will not do for it */
	struct course fallback;
	struct berth *berths; /* not NULL while other members may be using our buffers */
	uint64_t regions; /* the hold on those that the berths point into */
};

/* The arguments of a call. These check them, and fill in the collective from .signature on. */
pami_result_t exchange_prepare(struct seat *seat, struct collective *collective,
			       const struct algorithm *algorithm, const pami_collective_t *call);
pami_result_t reduction_prepare(struct seat *seat, struct collective *collective,
				const struct algorithm *algorithm, const pami_collective_t *call);

/* Only the buffers and .reduction. *@detail is a root's rank, or whether a scan is exclusive. */
bool reduction_read_call(const struct seat *seat, struct collective *collective,
			 pami_xfer_type_t kind, const pami_collective_t *call,
			 pami_data_function *op, uint32_t *detail);

static inline bool is_reduction(pami_xfer_type_t kind)
{
	return kind == PAMI_XFER_ALLREDUCE || kind == PAMI_XFER_REDUCE || kind == PAMI_XFER_SCAN ||
	       kind == PAMI_XFER_REDUCE_SCATTER;
}

/* For a post's worth of any reduction; and the course for more, or for one copy. */
extern const struct method small_reduction;
pami_result_t reduction_plan_stages(struct seat *seat, struct collective *collective,
				    const struct algorithm *algorithm, pami_data_function op);

/* Has the members try one copy first. If that cannot be, the present course goes on. */
void direct_try(struct seat *seat, struct collective *collective);
void direct_end(struct seat *seat, struct collective *collective);

/* Whether we have done our share, and others may still be doing theirs. */
bool direct_is_exposed(const struct collective *collective);

/* Goes on with the context's collectives. Returns whether any moved. */
bool collectives_advance(struct context *context);

/* Before ARM: has the members that the context waits for wake it. False takes that back. */
void collectives_note_sleep(struct context *context, bool asleep);

/* Looks for awaited members that will never post. Returns whether an advance has work then. */
bool collectives_check_members(struct context *context);

void collectives_silence(struct context *context);

/* For a client that goes: the first on all contexts, so that two that go never wait for each other. */
void collectives_give_up(struct context *context);
void collectives_abandon(struct context *context);

/* Gives up for a seat that is idle, unless it has. */
void seat_withdraw(struct seat *seat, struct context *context, uint32_t failure);

/* The result for a failure, with its words. */
pami_result_t failure_result(const struct geometry *geometry, uint32_t failure, const char *call);
void seat_free(struct seat *seat);

/* For the methods. */

#define COLLECTIVE_CALL "PAMI_Collective"

static inline struct ranks everyone(const struct seat *seat)
{
	return (struct ranks){ 0, seat->size };
}

static inline struct ranks only(uint32_t rank)
{
	return (struct ranks){ rank, rank + 1 };
}

#define NOBODY ((struct ranks){ 0, 0 })

/* By fields: copying a whole struct would wait for the stores that made it, and so for a post. */
static always_inline void plan_one_step(struct collective *collective, const struct method *method,
					struct ranks awaited)
{
	struct course *course = &collective->course;

	course->method = method;
	course->step = 0;
	course->nr_steps = 1;
	course->awaited.first = awaited.first;
	course->awaited.end = awaited.end;
	course->stages = false;
	course->narrow = false;
	course->is_short = false;
}

static inline bool is_among(struct ranks ranks, uint32_t rank)
{
	return rank - ranks.first < ranks.end - ranks.first;
}

/* The length does not fit in a signature's upper half. */
#define SIGNATURE_LONG (1U << 7)

/*
 * The upper half is the length, or if blocks vary the steps that they need. The rest of a long one
 * is added to @detail, so calls that differ only in their lengths never have the same signature.
 */
static inline uint64_t signature_of(const struct algorithm *algorithm, size_t length,
				    uint32_t detail)
{
	uint32_t rest = length >> 32;
	uint32_t call = detail << 8 | algorithm->variant << 5 | algorithm->kind;

	return (uint64_t)length << 32 | (rest ? call + (rest << 16 | SIGNATURE_LONG) : call);
}

static inline uint32_t signature_length(uint64_t signature)
{
	return signature >> 32;
}

static inline struct algorithm signature_algorithm(uint64_t signature)
{
	return (struct algorithm){ .kind = signature & 31, .variant = signature >> 5 & 3 };
}

static always_inline struct post *post_at(const struct seat *seat, uint32_t rank, uint64_t step)
{
	return &seat->pages->members[rank].posts[step % NR_POSTS];
}

static always_inline void publish(struct seat *seat, uint64_t signature)
{
	struct post *post = post_at(seat, seat->rank, seat->step);

	post->signature = signature;
	smp_store_release(&post->step, seat->step); /* POST, pairs with ARRIVE */
}

/* The small data of a member in the current step. */
static always_inline uint8_t *small_offer_of(struct seat *seat, uint32_t rank)
{
	return rank == seat->rank ? seat->own_post : post_at(seat, rank, seat->step)->data;
}

/* Those of one step lie together, so that a reader of all touches few pages. */
static always_inline uint8_t *short_buffer_at(const struct seat *seat, uint32_t rank, uint64_t step)
{
	return (uint8_t *)&seat->pages->members[seat->size] +
	       (step % NR_POSTS * seat->size + rank) * SHORT_BYTES;
}

/* Two stages take turns, so each has a share for every second post. */
static always_inline uint8_t *stage_share_at(const struct seat *seat,
					     const struct collective *collective, uint32_t rank,
					     uint64_t step)
{
	size_t share = collective->course.narrow ? step % NR_POSTS / 2 : 0;

	return stage_of(seat->geometry, rank, step) + share * NARROW_BYTES;
}

/* For a member whose offer is as short or as long as ours. */
static always_inline uint8_t *staged_offer_at(const struct seat *seat,
					      const struct collective *collective, uint32_t rank,
					      uint64_t step)
{
	return collective->course.is_short ? short_buffer_at(seat, rank, step) :
					     stage_share_at(seat, collective, rank, step);
}

/* The staged data of a member in the current step. */
static always_inline uint8_t *staged_offer_of(const struct seat *seat,
					      const struct collective *collective, uint32_t rank)
{
	return staged_offer_at(seat, collective, rank, seat->step);
}

/* As mu_view_copy(), for a post's worth. */
static always_inline void copy_small_view(struct mu_view to, struct mu_view from, size_t bytes)
{
	if (unlikely(to.shape || from.shape))
		mu_view_copy(to, from, bytes);
	else
		mu_copy_small(mu_view_start(&to), mu_view_start(&from), bytes);
}

static inline bool *hands_over(const struct seat *seat, uint32_t rank, size_t bytes)
{
	return &seat->pages->members[rank].hands_over[bytes >= MU_BULK_BYTES];
}

/* Copies to a stage. */
static inline void stage(struct seat *seat, void *to, struct mu_view from, size_t bytes)
{
	bool advises = mu_copy_paced(&seat->pacer, to, from, bytes) == MU_WAY_HANDED_OVER;
	bool *advice = hands_over(seat, seat->rank, bytes);

	if (bytes > SHORT_BYTES)
		mu_count_copied(&seat->context->unit, MU_ROLE_OWNER, MU_PATH_STREAMED, bytes);
	if (bytes >= MU_PACED_BYTES && READ_ONCE(*advice) != advises)
		WRITE_ONCE(*advice, advises);
}

/* In a take, after reading what @rank has staged for us alone. Its advice may be a step stale. */
static inline void unstage(const struct seat *seat, uint32_t rank, const void *staged, size_t bytes)
{
	if (bytes >= MU_PACED_BYTES && READ_ONCE(*hands_over(seat, rank, bytes)))
		mu_take_lines(staged, bytes);
}

/* Several chunks let the offering and the taking overlap. */
static inline size_t chunk_for(size_t bytes)
{
	size_t chunk = (bytes / 4 + 4095) & -4096UL;

	return chunk < STAGE_SIZE / 8 ? STAGE_SIZE / 8 : min_size(chunk, STAGE_SIZE);
}

static inline size_t steps_for(size_t bytes, size_t chunk)
{
	return bytes <= chunk ? 1 : (bytes - 1) / chunk + 1;
}

/* How much of @bytes belongs to @step. */
static inline size_t chunk_at(const struct collective *collective, size_t bytes, size_t step)
{
	size_t offset = step * collective->chunk;

	return offset < bytes ? min_size(bytes - offset, collective->chunk) : 0;
}

/* We will never post again, so those who wait for us must fail in turn. */
void seat_give_up(struct seat *seat, uint32_t failure);

/* Has .send, of one block, be a packed copy. Returns false for lack of memory. */
bool collective_save_source(struct collective *collective);

/* The rank of a root, or NO_RANK with the reason worded. */
uint32_t root_rank(const struct seat *seat, pami_endpoint_t root);

/* Fills in one block or even ones. On false the reason is worded, with @what for the buffer. */
static always_inline bool blocks_set(struct blocks *blocks, const void *base, pami_type_t handle,
				     size_t count, const char *what)
{
	const struct datatype *type = datatype_of(handle, COLLECTIVE_CALL);

	if (unlikely(!type))
		return false;
	if (unlikely(__builtin_mul_overflow(count, type->size, &blocks->bytes) ||
		     blocks->bytes > (size_t)1 << 47))
		return refuse(false, COLLECTIVE_CALL, "%zu of %s do not fit in memory", count,
			      type->name);
	if (unlikely(base == PAMI_IN_PLACE) && blocks->bytes)
		return refuse(false, COLLECTIVE_CALL, "%s cannot be PAMI_IN_PLACE here", what);
	blocks->kind = BLOCKS_ONE;
	blocks->type = type;
	blocks->base = address_of(base);
	blocks->count = count;
	return likely(base) || datatype_holds(type, base, blocks->bytes, what, COLLECTIVE_CALL);
}

/* Of BLOCKS_ONE. */
static always_inline struct mu_view blocks_view(const struct blocks *blocks, size_t offset)
{
	return datatype_view(blocks->type, blocks->base, offset);
}

/* Starts a collective that only its root calls. */
pami_result_t am_collective_start(struct context *context, struct geometry *geometry,
				  pami_xfer_type_t kind, const pami_xfer_t *xfer);

#endif
