/* SPDX-License-Identifier: MIT */
/*
 * Collectives in shared memory.
 *
 * The members of a geometry go through the same numbered steps. In a step each one *publishes*: it
 * writes data to its own pages, and the step's number to a flag line [FLAG]. It then waits for the
 * members whose data it needs [ARRIVE], and *consumes* that data. A member that needs none runs
 * ahead.
 *
 * A member publishes step s + 1 only after it has consumed step s. So the flag line and the bounce
 * buffer of step s may be reused once all have published s + 1, and a member waits for that before
 * it overwrites them.
 *
 * Data goes in the flag line if it fits; else in the line's *short buffer*, which is reusable when
 * the line is; else in a bounce buffer. Those are large, and so mapped only on demand. A
 * *sub-buffer step* uses a quarter of a bounce buffer, so that a member can run further ahead.
 */
#ifndef LIB_PAMI_COLL_COLLECTIVE_H
#define LIB_PAMI_COLL_COLLECTIVE_H

#include "lib/pami/coll/algorithm.h"
#include "lib/pami/type/datatype.h"

/* From this size on, the three steps of direct.c cost less than the copy that they may save. */
#define DIRECT_MIN_BYTES (64 << 10)

struct collective;

struct coll_ops {
	const char *name; /* of the algorithm, for the log */
	/* Writes a step's data, perhaps in the initiating call. Either function may be NULL. */
	void (*publish)(struct member *member, struct collective *collective, size_t step);
	/* Runs only in an advance, since it may call the program. It may change the state. */
	void (*consume)(struct member *member, struct collective *collective, size_t step);
	bool is_fast; /* there is one step, which cannot fail and leaves nothing to free */
};

struct coll_state {
	const struct coll_ops *ops;
	size_t step, nr_steps; /* counted from 0; during .consume, .step is already the next */
	struct ranks awaited; /* in the next step */
	bool uses_bounce; /* the next step writes to our bounce buffer */
	bool sub_buffer; /* no member publishes more than SUB_BUFFER_BYTES */
	bool is_short; /* our data, if we publish any, is in a short buffer */
	uint16_t
		ahead_bytes; /* how much of a sender's later step to prefetch, if senders run ahead */
};

/* A buffer, as one block for all members or one for each. */
struct coll_buffer {
	enum { BLOCKS_ONE, BLOCKS_EVEN, BLOCKS_VARIED, BLOCKS_VARIED_INT } kind;
	const struct pami_type *type; /* NULL if the buffer is not used here */
	uint64_t base;
	size_t count, bytes; /* of a block, unless they vary */
	const void *counts, *displacements; /* if blocks vary */
};

/* A buffer descriptor: what one member may read and write of another's memory. */
struct buffer_desc {
	uint64_t source, source_bytes;
	uint64_t target, target_bytes;
};

/* How a collective runs on mapped buffers: see direct.c. */
struct direct_ops {
	/* Fills in the zeroed @descs with what each member is to access of our buffers. */
	void (*describe)(const struct member *member, const struct collective *collective,
			 struct buffer_desc *descs);
	/* Does our share, given what we may access of each member. Returns the bytes copied. */
	size_t (*execute)(struct member *member, struct collective *collective,
			  const struct buffer_desc *descs);
};

struct coll_movement {
	struct ranks to, from;
	bool personalised; /* each member gets a different block */
	bool varied; /* blocks may differ in size */
	bool broadcast, gather;
	bool cuts_own_block; /* our block to ourselves is longer than its destination */
	bool uneven; /* a gather whose senders have published different lengths */
	enum variant variant;
	uint32_t root;
	size_t length; /* of a block as it is sent, unless they vary: see lengths.h */
};

struct coll_reduction {
	pami_data_function combine;
	void *cookie;
	size_t granule;
	bool keeps_slice; /* our slice of a chunk is read in place, not from a bounce buffer */
	size_t start, end; /* the part of the result that we want */
	const size_t *scatter_counts; /* or NULL */
	enum { PREFIX_NONE, PREFIX_INCLUSIVE, PREFIX_EXCLUSIVE } prefix;
};

struct collective {
	struct slist_node node;
	pami_event_function done_fn;
	void *cookie;
	uint64_t signature;
	bool truncated; /* a block was longer than its destination */
	struct coll_state state;
	struct coll_buffer send, receive;
	size_t chunk; /* of a block, in a step */

	union {
		struct coll_movement movement;
		struct coll_reduction reduction;
	};

	void *saved_source; /* the copy that .send refers to, or NULL */
	struct hier *hier; /* replaces .state on a geometry that spans nodes */
	const struct direct_ops *direct; /* NULL if our buffers do not allow one copy */
	struct coll_state fallback;
	struct buffer_desc *descs; /* not NULL while other members may be using our buffers */
	uint64_t regions; /* keeps the regions mapped that .descs point into */
};

/* These check the arguments of a call, and fill in the collective from .signature on. */
pami_result_t movement_prepare(struct member *member, struct collective *collective,
			       const struct algorithm *algorithm, const pami_collective_t *call);
pami_result_t reduction_prepare(struct member *member, struct collective *collective,
				const struct algorithm *algorithm, const pami_collective_t *call);

/* Fills in only the buffers and .reduction. *@detail gets a root's rank, or a scan's exclusive. */
bool reduction_read_call(const struct member *member, struct collective *collective,
			 pami_xfer_type_t kind, const pami_collective_t *call,
			 pami_data_function *op, uint32_t *detail);

static inline bool is_reduction(pami_xfer_type_t kind)
{
	return kind == PAMI_XFER_ALLREDUCE || kind == PAMI_XFER_REDUCE || kind == PAMI_XFER_SCAN ||
	       kind == PAMI_XFER_REDUCE_SCATTER;
}

/* Up to this size of all members' data together, each reduces all of it, and saves a step. */
#define WHOLE_BYTES (16 << 10)

/* Up to this size, most members' slices would be empty. */
#define MAX_UNSLICED_BYTES (2 * MU_LINE_BYTES)

static inline bool is_reduced_whole(const struct member *member, size_t bytes)
{
	return bytes <= MAX_UNSLICED_BYTES || bytes * member->size <= WHOLE_BYTES;
}

/* The arguments of a reduce or a scan, as those of an allreduce. */
#define COMMON_FIELDS(call)                                                                   \
	(&(pami_allreduce_t){ (call).sndbuf, (call).stype, (call).stypecount, (call).rcvbuf, \
			      (call).rtype, (call).rtypecount, (call).op, (call).data_cookie, 0 })

/* The ops for any reduction that fits a flag line; and the steps for more, or for one copy. */
extern const struct coll_ops small_reduction;
pami_result_t reduction_start(struct member *member, struct collective *collective,
			      const struct algorithm *algorithm, pami_data_function op);

/* Has the members try one copy first. If that is impossible, the present steps follow. */
void direct_try(struct member *member, struct collective *collective);
void direct_end(struct member *member, struct collective *collective);

/* Whether we have done our share, and others may still be doing theirs. */
bool direct_is_exposed(const struct collective *collective);

static always_inline bool has_collectives(const struct context *context)
{
	return !list_is_empty(&context->active_members);
}

/* Advances the context's collectives. Returns whether any made progress. */
bool collectives_advance(struct context *context);

/* Before ARM: asks the members that the context waits for to wake it. !@asleep undoes that. */
void collectives_note_sleep(struct context *context, bool asleep);

/* Looks for awaited members that will never publish. Returns whether an advance is needed. */
bool collectives_check_members(struct context *context);

void collectives_clear_callbacks(struct context *context);

/*
 * For a client that is being destroyed. Call collectives_fail() on all its contexts before
 * collectives_abandon(), so that two such clients never wait for each other.
 */
void collectives_fail(struct context *context);
void collectives_abandon(struct context *context);

/* As member_fail() for an idle member, unless it has already failed. */
void member_withdraw(struct member *member, struct context *context, uint32_t failure);

/* Converts a member's .failure to a result, and sets the error text. */
pami_result_t failure_result(const struct geometry *geometry, uint32_t failure, const char *call);
void member_free(struct member *member);

/* Helpers for the implementations of struct coll_ops. */

#define COLLECTIVE_CALL "PAMI_Collective"

static inline struct ranks everyone(const struct member *member)
{
	return (struct ranks){ 0, member->size };
}

static inline struct ranks only(uint32_t rank)
{
	return (struct ranks){ rank, rank + 1 };
}

#define NOBODY ((struct ranks){ 0, 0 })

/* Field by field: a struct copy would wait for earlier stores, and so for the flag line. */
static always_inline void schedule_one_step(struct collective *collective,
					    const struct coll_ops *ops, struct ranks awaited)
{
	struct coll_state *state = &collective->state;

	state->ops = ops;
	state->step = 0;
	state->nr_steps = 1;
	state->awaited.first = awaited.first;
	state->awaited.end = awaited.end;
	state->uses_bounce = false;
	state->sub_buffer = false;
	state->is_short = false;
	state->ahead_bytes = 0;
}

static inline bool is_among(struct ranks ranks, uint32_t rank)
{
	return rank - ranks.first < ranks.end - ranks.first;
}

/* The length does not fit in a signature's upper half. */
#define SIGNATURE_LONG (1U << 7)

/*
 * A *signature* identifies a call, so that members can detect a mismatch. Its upper half is the
 * length, or if blocks vary the number of steps. The high bits of a long length are added to
 * @detail, so calls that differ only in their lengths never have the same signature.
 */
static inline uint64_t signature_of(const struct algorithm *algorithm, size_t length,
				    uint32_t detail)
{
	uint32_t rest = length >> 32;
	uint32_t call = detail << 8 | algorithm->variant << 5 | without_int_arrays(algorithm->kind);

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

static always_inline struct flag_line *flag_at(const struct member *member, uint32_t rank,
					       uint64_t step)
{
	return &member->pages->members[rank].flags[step % NR_FLAGS];
}

static always_inline void set_flag(struct member *member, uint64_t signature)
{
	struct flag_line *flag = flag_at(member, member->rank, member->step);

	flag->signature = signature;
	smp_store_release(&flag->step, member->step); /* FLAG, pairs with ARRIVE */
}

/* The data in the flag line of @rank, for the current step. */
static always_inline uint8_t *flag_data_of(struct member *member, uint32_t rank)
{
	return rank == member->rank ? member->own_flag_data :
				      flag_at(member, rank, member->step)->data;
}

/* The short buffers of one step lie together, so that a reader of all touches few pages. */
static always_inline uint8_t *short_buffer_at(const struct member *member, uint32_t rank,
					      uint64_t step)
{
	return (uint8_t *)&member->pages->members[member->size] +
	       (step % NR_FLAGS * member->size + rank) * SHORT_BYTES;
}

/* Two bounce buffers take turns, so each has a sub-buffer for every second flag line. */
static always_inline uint8_t *bounce_at(const struct member *member,
					const struct collective *collective, uint32_t rank,
					uint64_t step)
{
	size_t quarter = collective->state.sub_buffer ? step % NR_FLAGS / 2 : 0;

	return bounce_of(member->geometry, rank, step) + quarter * SUB_BUFFER_BYTES;
}

/* The short or bounce buffer of @rank, who must be using the same kind as we are. */
static always_inline uint8_t *buffer_at(const struct member *member,
					const struct collective *collective, uint32_t rank,
					uint64_t step)
{
	return collective->state.is_short ? short_buffer_at(member, rank, step) :
					    bounce_at(member, collective, rank, step);
}

/* As buffer_at(), for the current step. */
static always_inline uint8_t *buffer_of(const struct member *member,
					const struct collective *collective, uint32_t rank)
{
	return buffer_at(member, collective, rank, member->step);
}

/* Copies between iterators, inline for contiguous data that fits a flag line. */
static always_inline void copy_small_iter(struct mu_iter to, struct mu_iter from, size_t bytes)
{
	if (unlikely(to.shape || from.shape))
		mu_iter_copy(to, from, bytes);
	else
		mu_copy_small(mu_iter_start(&to), mu_iter_start(&from), bytes);
}

static inline bool *hands_over(const struct member *member, uint32_t rank, size_t bytes)
{
	return &member->pages->members[rank].hands_over[bytes >= MU_BULK_BYTES];
}

/* Copies to our short or bounce buffer, and tells readers whether to take its cache lines. */
static inline void copy_to_buffer(struct member *member, void *to, struct mu_iter from,
				  size_t bytes)
{
	bool advises = mu_copy_tuned(&member->context->bounce_tuner, to, from, bytes) ==
		       MU_COPY_HANDOVER;
	bool *advice = hands_over(member, member->rank, bytes);

	if (bytes > SHORT_BYTES)
		mu_count_copied(&member->context->unit, MU_ROLE_OWNER, MU_PATH_STREAMED, bytes);
	if (bytes >= MU_TUNED_BYTES && READ_ONCE(*advice) != advises)
		WRITE_ONCE(*advice, advises);
}

/*
 * Call after reading data that @rank has published for us alone. This takes over the cache lines if
 * the writer's copy tuner has asked for that; the request may be a step stale.
 */
static inline void finish_reading(const struct member *member, uint32_t rank, const void *staged,
				  size_t bytes)
{
	if (bytes >= MU_TUNED_BYTES && READ_ONCE(*hands_over(member, rank, bytes)))
		mu_take_lines(staged, bytes);
}

/* Several chunks let publishing and consuming overlap. */
static inline size_t chunk_for(size_t bytes)
{
	size_t chunk = (bytes / 4 + 4095) & -4096UL;

	return chunk < BOUNCE_SIZE / 8 ? BOUNCE_SIZE / 8 : min_size(chunk, BOUNCE_SIZE);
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

/* Tells the others that we will never publish again, so those who wait for us fail in turn. */
void member_fail(struct member *member, uint32_t failure);

/* Replaces .send, which is one block, with a packed copy. Returns false for lack of memory. */
bool collective_save_source(struct collective *collective);

/* Returns the rank of a root, or NO_RANK with the error text set. */
uint32_t root_rank(const struct member *member, pami_endpoint_t root);

/* Checks and fills in a buffer of even blocks, or of one. An error's text calls it @what. */
static always_inline bool blocks_set(struct coll_buffer *blocks, const void *base,
				     pami_type_t handle, size_t count, const char *what)
{
	const struct pami_type *type = datatype_of(handle, COLLECTIVE_CALL);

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
	return likely(base) || datatype_can_hold(type, base, blocks->bytes, what, COLLECTIVE_CALL);
}

/* An iterator over a BLOCKS_ONE buffer, from the packed @offset on. */
static always_inline struct mu_iter blocks_iter(const struct coll_buffer *blocks, size_t offset)
{
	return datatype_iter(blocks->type, blocks->base, offset);
}

/* Starts a collective that only its root calls. */
pami_result_t am_collective_start(struct context *context, struct geometry *geometry,
				  pami_xfer_type_t kind, const pami_xfer_t *xfer);

#endif
