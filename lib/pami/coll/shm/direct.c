// SPDX-License-Identifier: MIT
/*
 * A collective in one copy, between buffers that the members map: the allocator's, or regions.
 * It takes three steps, each of all members, and nobody touches a byte before all have agreed:
 *
 *   DESCRIBE  each publishes a table of what every other may read and write of its buffers
 *   VOTE      each says whether it has mapped all that is meant for it; then it does its share
 *   LEAVE     each says that it has done its share
 */
#include <stdlib.h>

#include "lib/pami/coll/collective.h"

enum { DESCRIBE, VOTE, LEAVE, NR_STEPS };

static bool may_be_mapped(const struct member *member)
{
	if (member->size > BOUNCE_SIZE / sizeof(struct buffer_desc))
		return false;
	return mu_node.backing->has_regions || mu_has_arenas() ||
	       member->geometry->nr_own_members == member->size;
}

static void publish(struct member *member, struct collective *collective, size_t step)
{
	bool yes = step == DESCRIBE ? collective->direct && may_be_mapped(member) :
				      !!collective->descs;

	if (step == DESCRIBE && yes) {
		struct buffer_desc *table = (void *)bounce_of(member->geometry, member->rank,
							      member->step);

		memset(table, 0, member->size * sizeof(*table));
		collective->direct->describe(member, collective, table);
	}
	member->own_flag_data[0] = yes;
	flag_at(member, member->rank, member->step)->data[0] = yes;
}

static bool all_say_yes(struct member *member)
{
	for (uint32_t rank = 0; rank < member->size; rank++)
		if (!*flag_data_of(member, rank))
			return false;
	return true;
}

static bool map(struct mu_peer *peer, uint64_t *address, uint64_t bytes, enum mu_access access)
{
	if (bytes)
		*address = address_of(mu_peer_map(peer, MU_ROLE_OWNER, *address, bytes, access));
	return !bytes || *address;
}

/* This goes on after a buffer fails to map, since asking is what gets one attached next time. */
static bool map_descs(struct member *member, struct buffer_desc *descs)
{
	bool mapped = true;

	for (uint32_t rank = 0; rank < member->size; rank++) {
		const struct buffer_desc *table = (void *)bounce_of(member->geometry, rank,
								    member->step);
		struct buffer_desc *desc = &descs[rank];
		struct mu_peer *peer;

		*desc = table[member->rank];
		if (!desc->source_bytes && !desc->target_bytes)
			continue;
		peer = mu_peer_get(&member->context->unit,
				   members_endpoint(&member->geometry->members, rank));
		if (!peer)
			return false;
		mapped &= map(peer, &desc->target, desc->target_bytes, MU_WRITE);
		mapped &= map(peer, &desc->source, desc->source_bytes, MU_READ);
	}
	return mapped;
}

static void consume_tables(struct member *member, struct collective *collective)
{
	bool mapped;

	collective->descs = calloc(member->size, sizeof(struct buffer_desc));
	mapped = collective->descs && map_descs(member, collective->descs);
	collective->regions = mu_regions_get(&member->context->unit);
	if (!mapped)
		direct_end(member, collective);
}

static void consume(struct member *member, struct collective *collective, size_t step)
{
	collective->state.uses_bounce = false;
	if (step == LEAVE)
		return;
	if (!all_say_yes(member)) {
		if (collective->descs)
			direct_end(member, collective);
		collective->state = collective->fallback;
	} else if (step == DESCRIBE) {
		consume_tables(member, collective);
	} else {
		mu_count_copied(&member->context->unit, MU_ROLE_OWNER, MU_PATH_REGION,
				collective->direct->execute(member, collective, collective->descs));
	}
}

static const struct coll_ops direct_steps = { .name = "direct", publish, consume };

void direct_try(struct member *member, struct collective *collective)
{
	log_debug("a collective among %u on a node tries one copy", member->size);
	collective->fallback = collective->state;
	collective->state = (struct coll_state){
		.ops = &direct_steps,
		.step = DESCRIBE,
		.nr_steps = NR_STEPS,
		.awaited = everyone(member),
		.uses_bounce = true,
	};
}

void direct_end(struct member *member, struct collective *collective)
{
	mu_regions_put(&member->context->unit, collective->regions);
	free(collective->descs);
	collective->descs = NULL;
}

bool direct_is_exposed(const struct collective *collective)
{
	return collective->descs && collective->state.step == LEAVE;
}
