/* SPDX-License-Identifier: MIT */
/*
 * Blocks that are not as long as their receiver's room, which MPI's client allows. The sender's
 * length counts: the rest of the room is left alone, and a block that is too long is cut.
 *
 * Members that agree pay nothing for this. Each plans its steps by what it sends, or else by its
 * room, and posts that length. One that meets another length in the first step plans again.
 * Across nodes, see wide_lengths.c.
 */
#ifndef LIB_PAMI_COLL_LENGTHS_H
#define LIB_PAMI_COLL_LENGTHS_H

#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/core/client.h"
#include "lib/pami/private.h"

static inline bool lengths_may_differ(const struct seat *seat)
{
	return seat->geometry->client->lengths_may_differ;
}

/* The length of another member's blocks in the current step, where they do not vary. */
static inline size_t length_posted_by(const struct seat *seat, uint32_t rank)
{
	const struct post *post = post_at(seat, rank, seat->step);

	return post->signature & SIGNATURE_LONG ? post->block_bytes :
						  signature_length(post->signature);
}

/*
 * For an awaited member that has posted another signature. If the cause may be its length, or
 * its number of steps, the step's take will see to that.
 * Otherwise we give up, and the result is false.
 */
bool lengths_excuse(struct seat *seat, struct collective *collective, uint32_t rank);

#endif
