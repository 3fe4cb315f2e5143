/* SPDX-License-Identifier: MIT */
/*
 * Blocks whose length differs from the receiver's, which MPI's client allows. The sender's length
 * counts: the rest of the destination is left alone, and a block that is too long is truncated.
 *
 * Members that agree pay nothing for this. Each schedules its steps by the length that it sends, or
 * else expects, and publishes that length. A member that sees another length in the first step
 * reschedules. Across nodes, see hierarchy_lengths.c.
 */
#ifndef LIB_PAMI_COLL_LENGTHS_H
#define LIB_PAMI_COLL_LENGTHS_H

#include "lib/pami/coll/shm/movement.h"
#include "lib/pami/core/client.h"
#include "lib/pami/private.h"

static inline bool lengths_may_differ(const struct member *member)
{
	return member->geometry->client->lengths_may_differ;
}

/* The length of another member's blocks in the current step, where they do not vary. */
static inline size_t length_published_by(const struct member *member, uint32_t rank)
{
	const struct flag_line *flag = flag_at(member, rank, member->step);

	return flag->signature & SIGNATURE_LONG ? flag->block_bytes :
						  signature_length(flag->signature);
}

/*
 * Call when the awaited @rank has published another signature. Returns true if the cause may be its
 * length or its number of steps, which the step's .consume then handles. Otherwise fails our
 * member, and returns false.
 */
bool lengths_explain_mismatch(struct member *member, struct collective *collective, uint32_t rank);

#endif
