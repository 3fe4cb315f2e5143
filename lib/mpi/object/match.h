/* SPDX-License-Identifier: MIT */
/*
 * Matching messages with receives, in constant time and in MPI's order.
 *
 * A posted receive is hashed under its envelope, wildcards included, with a serial number. A
 * message looks up each form of envelope that some receive has, and takes the oldest receive that
 * it finds. An unexpected message is hashed under each form that receives have asked for, so a
 * receive needs one lookup.
 */
#ifndef LIB_MPI_OBJECT_MATCH_H
#define LIB_MPI_OBJECT_MATCH_H

#include <mpi_constants.h>

#include "lib/util/list.h"

/* What a message is matched by. Tags below MPI_ANY_TAG are internal, and match no wildcard. */
struct envelope {
	uint32_t comm_id;
	int source, tag;
};

/* The form of an envelope says which of its fields are wildcards. */
enum { EXACT = 0, WILD_SOURCE = 1, WILD_TAG = 2, NR_FORMS = 4 };

struct match_entry {
	struct list list;
	struct envelope envelope;
};

/* A hash table. Entries with the same envelope stay in the order of their insertion. */
struct match_table {
	struct list *buckets;
	uint32_t shift; /* of a hash, to give a bucket */
	size_t count, nr_buckets;
};

struct posted_recv {
	struct match_entry entry;
	uint64_t serial;
};

struct unexpected_entry {
	struct match_entry entries[NR_FORMS];
	struct list in_order;
};

struct matcher {
	struct match_table posted;
	uint64_t serial;
	size_t nr_wild, nr_of_form[NR_FORMS]; /* posted receives with wildcards */

	struct match_table unexpected;
	struct list unexpected_list;
	size_t nr_unexpected;
	uint32_t forms; /* a bit for each wildcard form under which .unexpected has entries */
};

int matcher_init(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

static always_inline unsigned int envelope_form(struct envelope envelope)
{
	return (envelope.source == MPI_ANY_SOURCE ? WILD_SOURCE : 0) |
	       (envelope.tag == MPI_ANY_TAG ? WILD_TAG : 0);
}

static always_inline bool envelopes_are_equal(struct envelope one, struct envelope other)
{
	return one.tag == other.tag && one.source == other.source && one.comm_id == other.comm_id;
}

static always_inline struct list *bucket_of(const struct match_table *table,
					    struct envelope envelope)
{
	uint32_t mixed = envelope.tag + envelope.source * 0x85ebca6bU +
			 envelope.comm_id * 0xc2b2ae35U;

	return &table->buckets[mixed * 0x9e3779b1U >> table->shift];
}

static always_inline struct match_entry *match_table_find(const struct match_table *table,
							  struct envelope envelope)
{
	struct list *bucket = bucket_of(table, envelope);

	for (struct list *item = bucket->next; item != bucket; item = item->next) {
		struct match_entry *entry = container_of(item, struct match_entry, list);

		if (likely(envelopes_are_equal(entry->envelope, envelope)))
			return entry;
	}
	return NULL;
}

/* Returns false for lack of memory. */
bool match_table_init(struct match_table *table);

/* Without memory the table stays as it is, and only gets slower. */
void match_table_grow(struct match_table *table);

static always_inline bool match_table_has_space(const struct match_table *table)
{
	return table->count < table->nr_buckets;
}

static always_inline void match_table_insert(struct match_table *table, struct match_entry *entry,
					     struct envelope envelope)
{
	entry->envelope = envelope;
	list_append(bucket_of(table, envelope), &entry->list);
	table->count++;
}

static always_inline void match_table_add(struct match_table *table, struct match_entry *entry,
					  struct envelope envelope)
{
	match_table_insert(table, entry, envelope);
	if (unlikely(table->count > table->nr_buckets))
		match_table_grow(table);
}

static always_inline void match_table_remove(struct match_table *table, struct match_entry *entry)
{
	list_remove(&entry->list);
	table->count--;
}

static always_inline void posted_add(struct matcher *matcher, struct posted_recv *match,
				     struct envelope envelope)
{
	match->serial = matcher->serial++;
	if (envelope_form(envelope)) {
		matcher->nr_wild++;
		matcher->nr_of_form[envelope_form(envelope)]++;
	}
	match_table_add(&matcher->posted, &match->entry, envelope);
}

/* As posted_add(), for an envelope with no wildcard and a table with space. */
static always_inline void posted_add_exact(struct matcher *matcher, struct posted_recv *match,
					   struct envelope envelope)
{
	match->serial = matcher->serial++;
	match_table_insert(&matcher->posted, &match->entry, envelope);
}

static always_inline void posted_remove(struct matcher *matcher, struct posted_recv *match)
{
	match_table_remove(&matcher->posted, &match->entry);
	if (unlikely(matcher->nr_wild) && envelope_form(match->entry.envelope)) {
		matcher->nr_wild--;
		matcher->nr_of_form[envelope_form(match->entry.envelope)]--;
	}
}

struct posted_recv *posted_find_wild(const struct matcher *matcher, struct envelope envelope);

/* Returns the oldest posted receive that matches a message's @envelope, or NULL. */
static always_inline struct posted_recv *posted_find(const struct matcher *matcher,
						     struct envelope envelope)
{
	if (unlikely(matcher->nr_wild))
		return posted_find_wild(matcher, envelope);
	return (struct posted_recv *)match_table_find(&matcher->posted, envelope);
}

void unexpected_add(struct matcher *matcher, struct unexpected_entry *match,
		    struct envelope envelope);
void unexpected_remove(struct matcher *matcher, struct unexpected_entry *match);
struct unexpected_entry *unexpected_search(struct matcher *matcher, struct envelope envelope);

/* Returns the oldest unexpected message that matches a receive's @envelope, or NULL. */
static always_inline struct unexpected_entry *unexpected_find(struct matcher *matcher,
							      struct envelope envelope)
{
	return likely(!matcher->unexpected.count) ? NULL : unexpected_search(matcher, envelope);
}

#endif
