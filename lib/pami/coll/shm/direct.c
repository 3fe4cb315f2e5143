// SPDX-License-Identifier: MIT
/*
 * A collective in one copy, between buffers that the members map: the allocator's, or regions.
 * It takes three steps, each of all members, and nobody touches a byte before all have agreed:
 *
 *   SHOW   each offers a table of what every other is to read and write of its buffers
 *   VOTE   each says whether it has mapped all that is meant for it; then it does its share
 *   LEAVE  each says that it has
 */
#include <stdlib.h>

#include "lib/pami/coll/collective.h"

enum { SHOW, VOTE, LEAVE, NR_STEPS };

static bool may_be_mapped(const struct seat *seat)
{
	if (seat->size > STAGE_SIZE / sizeof(struct berth))
		return false;
	return mu_node.backing->reaches_memory || mu_has_arenas() ||
	       seat->geometry->nr_seats == seat->size;
}

static void offer(struct seat *seat, struct collective *collective, size_t step)
{
	bool yes = step == SHOW ? collective->direct && may_be_mapped(seat) : !!collective->berths;

	if (step == SHOW && yes) {
		struct berth *table = (void *)stage_of(seat->geometry, seat->rank, seat->step);

		memset(table, 0, seat->size * sizeof(*table));
		collective->direct->describe(seat, collective, table);
	}
	seat->own_post[0] = yes;
	post_at(seat, seat->rank, seat->step)->data[0] = yes;
}

static bool all_say_yes(struct seat *seat)
{
	for (uint32_t rank = 0; rank < seat->size; rank++)
		if (!*small_offer_of(seat, rank))
			return false;
	return true;
}

static bool map(struct mu_peer *peer, uint64_t *address, uint64_t bytes, enum mu_access access)
{
	if (bytes)
		*address = address_of(mu_peer_reach(peer, MU_ROLE_OWNER, *address, bytes, access));
	return !bytes || *address;
}

/* It goes on after a failure, since asking is what gets a buffer attached the next time. */
static bool map_berths(struct seat *seat, struct berth *berths)
{
	bool mapped = true;

	for (uint32_t rank = 0; rank < seat->size; rank++) {
		const struct berth *table = (void *)stage_of(seat->geometry, rank, seat->step);
		struct berth *berth = &berths[rank];
		struct mu_peer *peer;

		*berth = table[seat->rank];
		if (!berth->source_bytes && !berth->target_bytes)
			continue;
		peer = mu_peer_get(&seat->context->unit,
				   members_endpoint(&seat->geometry->members, rank));
		if (!peer)
			return false;
		mapped &= map(peer, &berth->target, berth->target_bytes, MU_WRITE);
		mapped &= map(peer, &berth->source, berth->source_bytes, MU_READ);
	}
	return mapped;
}

static void take_tables(struct seat *seat, struct collective *collective)
{
	bool mapped;

	collective->berths = calloc(seat->size, sizeof(struct berth));
	mapped = collective->berths && map_berths(seat, collective->berths);
	collective->regions = mu_regions_hold(&seat->context->unit);
	if (!mapped)
		direct_end(seat, collective);
}

static void take(struct seat *seat, struct collective *collective, size_t step)
{
	collective->course.stages = false;
	if (step == LEAVE)
		return;
	if (!all_say_yes(seat)) {
		if (collective->berths)
			direct_end(seat, collective);
		collective->course = collective->fallback;
	} else if (step == SHOW) {
		take_tables(seat, collective);
	} else {
		mu_count_copied(&seat->context->unit, MU_ROLE_OWNER, MU_PATH_REGION,
				collective->direct->work(seat, collective, collective->berths));
	}
}

static const struct method direct_steps = { offer, take };

void direct_try(struct seat *seat, struct collective *collective)
{
	collective->fallback = collective->course;
	collective->course = (struct course){
		.method = &direct_steps,
		.step = SHOW,
		.nr_steps = NR_STEPS,
		.awaited = everyone(seat),
		.stages = true,
	};
}

void direct_end(struct seat *seat, struct collective *collective)
{
	mu_regions_release(&seat->context->unit, collective->regions);
	free(collective->berths);
	collective->berths = NULL;
}

bool direct_is_exposed(const struct collective *collective)
{
	return collective->berths && collective->course.step == LEAVE;
}
