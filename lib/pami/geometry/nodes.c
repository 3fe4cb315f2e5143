// SPDX-License-Identifier: MIT
/* How a geometry's members lie on the nodes. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/coll/sched/hierarchy.h"
#include "lib/pami/core/client.h"

static uint32_t node_of(const struct member_list *members, uint32_t rank)
{
	return mu_node.job.node_of[members_task(members, rank)];
}

bool members_span_nodes(const struct member_list *members)
{
	for (uint32_t rank = 0; mu_spans_nodes() && rank < members->size; rank += members->width)
		if (node_of(members, rank) != mu_node.job.node)
			return true;
	return false;
}

struct nodes *nodes_create(const struct member_list *members)
{
	size_t most = min_size(members->size, mu_node.job.nr_nodes);
	struct nodes *nodes = calloc(1, sizeof(*nodes) + most * sizeof(nodes->leaders[0]));
	bool *seen = nodes ? calloc(mu_node.job.nr_nodes, sizeof(*seen)) : NULL;

	if (!seen) {
		free(nodes);
		return fail(NULL, "out of memory");
	}
	nodes->consecutive = true;
	for (uint32_t rank = 0; rank < members->size; rank++) {
		uint32_t node = node_of(members, rank);

		if (seen[node]) {
			nodes->consecutive &= node == node_of(members, rank - 1);
			continue;
		}
		seen[node] = true;
		if (node == mu_node.job.node)
			nodes->own = nodes->count;
		nodes->leaders[nodes->count++] = rank;
	}
	free(seen);
	return nodes;
}

int members_on_node(const struct member_list *all, struct member_list *local)
{
	size_t most = min_size(all->size, (size_t)mu_node.job.nr_local_ranks * MU_MAX_UNITS),
	       count = 0;
	uint32_t *entries = malloc(most * sizeof(*entries));

	if (!entries)
		return fail(-ENOMEM, "out of memory");
	for (uint32_t rank = 0; rank < all->size; rank += all->width)
		if (node_of(all, rank) == mu_node.job.node)
			entries[count++] = members_endpoint(all, rank);
	return members_init(local, entries, count, all->width);
}

bool nodes_is_behind(const struct nodes *nodes, uint32_t count)
{
	for (uint32_t rank = 0; rank < nodes->local->members.size; rank++)
		if (!has_called(READ_ONCE(nodes->local->pages->members[rank].hier_calls), count))
			return true;
	return false;
}

static bool subject_is_behind(const struct mu_subject *subject, uint32_t count)
{
	return nodes_is_behind(container_of(subject, struct nodes, subject), count);
}

void nodes_count_call(const struct member *member, const struct context *context)
{
	struct member_pages *own = own_pages_of(member);
	uint32_t offset = mu_endpoint_index(context->unit.endpoint);

	/* MOVE pairs with the load of .hier_context in member_context_use(). */
	if (own->hier_context % MAX_CONTEXTS != offset)
		smp_store_release(&own->hier_context,
				  own->hier_calls * MAX_CONTEXTS + offset); /* MOVE */
	atomic_add(&own->hier_calls, 1); /* CALL, pairs with member_context_use() */
	mu_subject_note_start(context->unit.domain, &member->geometry->nodes->subject);
}

void nodes_note_giving_up(const struct member *member)
{
	struct member_pages *own = own_pages_of(member);

	if (own->hier_given_up)
		return;
	/* GIVE UP, pairs with member_context_use(): we have stopped reading the senders' buffers. */
	smp_store_release(&own->hier_given_up, (uint64_t)member->nr_done + 1);
	mu_subject_review(member->context->unit.domain, &member->geometry->nodes->subject);
}

/*
 * A member changes its context only when it has no collective in flight. A member that has found a
 * mismatch may call nothing more, so nobody must be left to wait for its next call.
 */
enum mu_op_location member_context_use(const struct member_pages *pages, uint32_t count,
				       uint32_t offset)
{
	uint32_t failure = smp_load_acquire(&pages->failure); /* pairs with FAIL */
	uint64_t calls = smp_load_acquire(&pages->hier_calls) & ~HIER_ENDED; /* pairs with CALL */
	uint64_t context = smp_load_acquire(&pages->hier_context); /* pairs with MOVE */
	uint64_t given_up = smp_load_acquire(&pages->hier_given_up); /* pairs with GIVE UP */

	if (given_up && !has_called(given_up - 1, count))
		return MU_OTHER_UNIT;
	if (!has_called(calls, count))
		return failure == FAILURE_CONTEXTS ? MU_OTHER_UNIT :
		       failure == FAILURE_MISMATCH ? MU_MOVED_ON :
						     MU_NOT_STARTED;
	if (context / MAX_CONTEXTS > calls - (uint32_t)(calls - count))
		return MU_MOVED_ON;
	return context % MAX_CONTEXTS == offset ? MU_SAME_UNIT : MU_OTHER_UNIT;
}

/* Members send this query only if each task has one member. */
static enum mu_op_location locate(const struct mu_subject *subject, uint32_t count, uint32_t offset)
{
	const struct geometry *local = container_of(subject, struct nodes, subject)->local;

	return member_context_use(&local->pages->members[local->own_members->rank], count, offset);
}

void nodes_open(struct geometry *geometry)
{
	struct nodes *nodes = geometry->nodes;

	/* A client has only one world, so there is nothing to agree on. */
	nodes->subject = (struct mu_subject){ .key = geometry->key,
					      .instance = !geometry->id,
					      .is_behind = subject_is_behind,
					      .locate = locate };
	mu_subject_open(&nodes->local->client->domain, &nodes->subject);
}

/* The node's leader is @rank or comes before it. With consecutive ranks it is the nearest one. */
uint32_t nodes_find(const struct geometry *geometry, uint32_t rank)
{
	const struct nodes *nodes = geometry->nodes;
	uint32_t index = 0;

	for (uint32_t length = nodes->count; length > 1; length -= length / 2)
		if (nodes->leaders[index + length / 2] <= rank)
			index += length / 2;
	while (node_of(&geometry->members, nodes->leaders[index]) !=
	       node_of(&geometry->members, rank))
		index--;
	return index;
}
