// SPDX-License-Identifier: MIT
/*
 * Blocks whose length differs from the receiver's, across nodes: see lengths.h. Here too members
 * that agree send nothing more, since each message carries its sender's *layout*.
 *
 * A broadcast's layout is its length, and a member adopts it from the first data that it gets.
 *
 * An allgather's layout is a hash of the blocks' lengths, which a member guesses from its receive
 * counts. A member that sees another layout goes on with empty blocks and LAYOUT_UNEVEN. All hear
 * from all, so all find out; they then gather the true lengths in a second pass, and the blocks in
 * a third.
 */
#include "lib/pami/coll/lengths.h"
#include "lib/pami/coll/sched/hierarchy.h"

#define LAYOUT_UNEVEN 0

static bool is_allgather(const struct hier *hier)
{
	return hier->pattern.kind == PATTERN_ALLGATHER;
}

/* Others may get the data from us, so we need all of it even if our buffer is too small. */
bool hier_follow_root(const struct member *member, struct collective *collective, size_t length)
{
	struct hier *hier = collective->hier;

	if (length > hier->bytes) {
		if (!hier_alloc_work(hier, length))
			return false;
		collective->truncated = true;
	}
	hier->bytes = length;
	hier->layout = length;
	hier->pattern.kind = hier_broadcast_pattern(member, length);
	return true;
}

static void use_empty_blocks(const struct member *member, struct hier *hier)
{
	memset(hier->offsets, 0, (member->size + 1) * sizeof(*hier->offsets));
	memset(hier->counts, 0, member->size * sizeof(*hier->counts));
	hier->bytes = 0;
	hier->layout = LAYOUT_UNEVEN;
}

static void hash_counts(const struct member *member, struct hier *hier)
{
	uint64_t hash = 1;

	for (uint32_t rank = 0; rank < member->size; rank++) {
		hash = (hash ^ hier->counts[rank]) * 0x9e3779b97f4a7c15;
		hash ^= hash >> 32;
	}
	hier->layout = hash | 1; /* never LAYOUT_UNEVEN */
}

void hier_guess_layout(const struct member *member, const struct collective *collective,
		       struct hier *hier)
{
	if (collective->send.bytes == hier->counts[member->rank])
		hash_counts(member, hier);
	else
		use_empty_blocks(member, hier);
}

void hier_fit_msg(struct member *member, uint64_t layout, size_t bytes, size_t space,
		  struct unpacker *unpacker)
{
	struct collective *collective = first_collective(member);
	struct hier *hier = collective->hier;

	if (!lengths_may_differ(member) || hier->reduces) {
		hier_fail(member, FAILURE_MISMATCH);
	} else if (is_allgather(hier)) {
		use_empty_blocks(member, hier);
		unpacker->type = NULL;
	} else if (hier->kind != PAMI_XFER_BROADCAST) {
		collective->truncated |= bytes > space;
		unpacker->type = bytes > space ? NULL : unpacker->type;
	} else if (hier_follow_root(member, collective, layout)) {
		unpacker->to = hier_redo_destination(member, collective);
	} else {
		hier_fail(member, FAILURE_MEMORY);
	}
}

static uint64_t *layout_of(const struct member *local, uint32_t rank)
{
	return &local->pages->members[rank].hier_layout;
}

/*
 * After this store a leader starts the node's broadcast, and any other member the node's gather.
 * Their FLAG and ARRIVE order the word. Each side waits for the other before it writes again.
 */
void hier_publish_layout(const struct member *member, const struct hier *hier)
{
	const struct member *local = member_on_node(member);

	if (READ_ONCE(*layout_of(local, local->rank)) != hier->layout)
		WRITE_ONCE(*layout_of(local, local->rank), hier->layout);
}

void hier_compare_layouts(const struct member *member, struct hier *hier)
{
	const struct member *local = member_on_node(member);
	struct ranks others = local->rank ? only(0) : (struct ranks){ 1, local->size };

	for (uint32_t rank = others.first; rank < others.end; rank++) {
		if (READ_ONCE(*layout_of(local, rank)) != hier->layout) {
			use_empty_blocks(member, hier);
			return;
		}
	}
}

/* Lays the work buffer out by .counts. Returns false for lack of memory. */
static bool lay_out_again(const struct member *member, struct hier *hier)
{
	for (uint32_t rank = 0; rank < member->size; rank++)
		hier->offsets[rank + 1] = hier->offsets[rank] + hier->counts[rank];
	hier->bytes = hier->offsets[member->size];
	hash_counts(member, hier);
	return hier_alloc_work(hier, hier->bytes);
}

static bool prepare_lengths(const struct member *member, const struct collective *collective)
{
	struct hier *hier = collective->hier;

	for (uint32_t rank = 0; rank < member->size; rank++)
		hier->counts[rank] = sizeof(size_t);
	if (!lay_out_again(member, hier))
		return false;
	memcpy(hier->work + hier->offsets[member->rank], &collective->send.bytes, sizeof(size_t));
	return true;
}

static bool prepare_blocks(const struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;

	memcpy(hier->counts, hier->work, hier->bytes);
	for (uint32_t rank = 0; rank < member->size; rank++)
		if (hier->counts[rank] > block_at(&collective->receive, rank).bytes)
			collective->truncated = true;
	return lay_out_again(member, hier);
}

/* After a failure we cannot tell whether the others go on, so we send the failure in every pass. */
bool hier_start_next_pass(struct member *member, struct collective *collective)
{
	struct hier *hier = collective->hier;

	if (!is_allgather(hier) || !lengths_may_differ(member) || hier->pass == PASS_BLOCKS ||
	    (hier->pass == PASS_GUESS && hier->layout != LAYOUT_UNEVEN && !member->failure))
		return false;
	hier->pass++;
	if (!member->failure && !(hier->pass == PASS_LENGTHS ? prepare_lengths(member, collective) :
							       prepare_blocks(member, collective)))
		hier_fail(member, FAILURE_MEMORY);
	hier->round = 0;
	schedule_rewind(&hier->sched);
	return true;
}
