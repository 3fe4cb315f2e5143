/* SPDX-License-Identifier: MIT */
/*
 * Matching messages with receives, in constant time and in MPI's order.
 *
 * A receive is filed under its key, wildcards and all, with a serial number. A message looks up
 * each form of key that some receive has, and takes the oldest that it finds. A message that finds
 * none is filed under each form that receives have asked for, so a receive needs one lookup.
 */
#ifndef LIB_MPI_OBJECT_MATCH_H
#define LIB_MPI_OBJECT_MATCH_H

#include <mpi_constants.h>

#include "lib/util/list.h"

/* Tags below MPI_ANY_TAG are the library's, and match no wildcard. */
struct key {
	uint32_t comm_id;
	int source, tag;
};

/* The forms of a key. */
enum { EXACT = 0, WILD_SOURCE = 1, WILD_TAG = 2, NR_FORMS = 4 };

struct match_entry {
	struct list list;
	struct key key;
};

/* Entries of one key stay in the order of their filing. */
struct index {
	struct list *buckets;
	uint32_t shift; /* of a hash, to give a bucket */
	size_t count, nr_buckets;
};

struct posting {
	struct match_entry entry;
	uint64_t serial;
};

struct arrival {
	struct match_entry entries[NR_FORMS];
	struct list in_order;
};

struct matcher {
	struct index posted;
	uint64_t serial;
	size_t nr_wild, nr_of_form[NR_FORMS]; /* postings */

	struct index unexpected;
	struct list arrivals;
	size_t nr_arrivals;
	uint32_t forms; /* a bit for each wild one under which the arrivals are filed */
};

int matcher_init(struct matcher *matcher);
void matcher_free(struct matcher *matcher);

static always_inline unsigned int key_form(struct key key)
{
	return (key.source == MPI_ANY_SOURCE ? WILD_SOURCE : 0) |
	       (key.tag == MPI_ANY_TAG ? WILD_TAG : 0);
}

static always_inline struct list *bucket_of(const struct index *index, struct key key)
{
	uint32_t mixed = key.tag + key.source * 0x85ebca6bU + key.comm_id * 0xc2b2ae35U;

	return &index->buckets[mixed * 0x9e3779b1U >> index->shift];
}

static always_inline struct match_entry *index_find(const struct index *index, struct key key)
{
	struct list *bucket = bucket_of(index, key);

	for (struct list *item = bucket->next; item != bucket; item = item->next) {
		struct match_entry *entry = container_of(item, struct match_entry, list);

		if (likely(entry->key.tag == key.tag && entry->key.source == key.source &&
			   entry->key.comm_id == key.comm_id))
			return entry;
	}
	return NULL;
}

/* Returns false for lack of memory. */
bool index_init(struct index *index);

/* Without memory it stays as it is, and only gets slower. */
void index_grow(struct index *index);

static always_inline bool index_has_room(const struct index *index)
{
	return index->count < index->nr_buckets;
}

static always_inline void index_file(struct index *index, struct match_entry *entry, struct key key)
{
	entry->key = key;
	list_append(bucket_of(index, key), &entry->list);
	index->count++;
}

static always_inline void index_add(struct index *index, struct match_entry *entry, struct key key)
{
	index_file(index, entry, key);
	if (unlikely(index->count > index->nr_buckets))
		index_grow(index);
}

static always_inline void index_remove(struct index *index, struct match_entry *entry)
{
	list_remove(&entry->list);
	index->count--;
}

static always_inline void posting_add(struct matcher *matcher, struct posting *posting,
				      struct key key)
{
	posting->serial = matcher->serial++;
	if (key_form(key)) {
		matcher->nr_wild++;
		matcher->nr_of_form[key_form(key)]++;
	}
	index_add(&matcher->posted, &posting->entry, key);
}

/* The same for a key with no wildcard, and an index with room. */
static always_inline void posting_add_exact(struct matcher *matcher, struct posting *posting,
					    struct key key)
{
	posting->serial = matcher->serial++;
	index_file(&matcher->posted, &posting->entry, key);
}

static always_inline void posting_remove(struct matcher *matcher, struct posting *posting)
{
	index_remove(&matcher->posted, &posting->entry);
	if (unlikely(matcher->nr_wild) && key_form(posting->entry.key)) {
		matcher->nr_wild--;
		matcher->nr_of_form[key_form(posting->entry.key)]--;
	}
}

struct posting *posting_find_wild(const struct matcher *matcher, struct key key);

/* The oldest posting that takes a message of @key, or NULL. */
static always_inline struct posting *posting_find(const struct matcher *matcher, struct key key)
{
	if (unlikely(matcher->nr_wild))
		return posting_find_wild(matcher, key);
	return (struct posting *)index_find(&matcher->posted, key);
}

void arrival_add(struct matcher *matcher, struct arrival *arrival, struct key key);
void arrival_remove(struct matcher *matcher, struct arrival *arrival);
struct arrival *arrival_search(struct matcher *matcher, struct key key);

/* The oldest arrival that a receive of @key takes, or NULL. */
static always_inline struct arrival *arrival_find(struct matcher *matcher, struct key key)
{
	return likely(!matcher->unexpected.count) ? NULL : arrival_search(matcher, key);
}

#endif
