// SPDX-License-Identifier: MIT
#include "lib/mpi/object/match.h"

#include <stdlib.h>

#define FIRST_BUCKET_BITS 8
#define LAST_BUCKET_BITS  30

static bool index_create(struct index *index, unsigned int bits)
{
	*index = (struct index){ .shift = 32 - bits, .nr_buckets = (size_t)1 << bits };
	index->buckets = calloc(index->nr_buckets, sizeof(*index->buckets));
	for (size_t i = 0; index->buckets && i < index->nr_buckets; i++)
		list_init(&index->buckets[i]);
	return index->buckets;
}

bool index_init(struct index *index)
{
	return index_create(index, FIRST_BUCKET_BITS);
}

void index_grow(struct index *index)
{
	unsigned int bits = 32 - index->shift + 2;
	struct index larger;

	if (bits > LAST_BUCKET_BITS || !index_create(&larger, bits))
		return;
	for (size_t i = 0; i < index->nr_buckets; i++)
		list_for_each(item, &index->buckets[i])
			list_append(bucket_of(&larger,
					      container_of(item, struct match_entry, list)->key),
				    item);
	larger.count = index->count;
	free(index->buckets);
	*index = larger;
}

int matcher_init(struct matcher *matcher)
{
	*matcher = (struct matcher){ 0 };
	list_init(&matcher->arrivals);
	if (index_init(&matcher->posted) && index_init(&matcher->unexpected))
		return MPI_SUCCESS;
	return MPI_ERR_NO_MEM;
}

void matcher_free(struct matcher *matcher)
{
	free(matcher->posted.buckets);
	free(matcher->unexpected.buckets);
}

static bool has_form(struct key key, unsigned int form)
{
	return key.tag >= 0 || !(form & WILD_TAG);
}

static struct key in_form(struct key key, unsigned int form)
{
	return (struct key){ key.comm_id, form & WILD_SOURCE ? MPI_ANY_SOURCE : key.source,
			     form & WILD_TAG ? MPI_ANY_TAG : key.tag };
}

struct posting *posting_find_wild(const struct matcher *matcher, struct key key)
{
	struct posting *oldest = NULL;

	for (unsigned int form = EXACT; form < NR_FORMS; form++) {
		struct posting *posting;

		if (form != EXACT && !(matcher->nr_of_form[form] && has_form(key, form)))
			continue;
		posting = (struct posting *)index_find(&matcher->posted, in_form(key, form));
		if (posting && (!oldest || posting->serial < oldest->serial))
			oldest = posting;
	}
	return oldest;
}

static bool is_filed(const struct matcher *matcher, struct key key, unsigned int form)
{
	return form == EXACT || (matcher->forms >> form & 1 && has_form(key, form));
}

void arrival_add(struct matcher *matcher, struct arrival *arrival, struct key key)
{
	list_append(&matcher->arrivals, &arrival->in_order);
	matcher->nr_arrivals++;
	for (unsigned int form = EXACT; form < NR_FORMS; form++)
		if (is_filed(matcher, key, form))
			index_add(&matcher->unexpected, &arrival->entries[form],
				  in_form(key, form));
}

void arrival_remove(struct matcher *matcher, struct arrival *arrival)
{
	list_remove(&arrival->in_order);
	matcher->nr_arrivals--;
	for (unsigned int form = EXACT; form < NR_FORMS; form++)
		if (is_filed(matcher, arrival->entries[EXACT].key, form))
			index_remove(&matcher->unexpected, &arrival->entries[form]);
	if (!matcher->unexpected.count)
		matcher->forms = 0;
}

/* A program pays for a wild form only while it uses it. */
static void file_under(struct matcher *matcher, unsigned int form)
{
	matcher->forms |= 1U << form;
	list_for_each(item, &matcher->arrivals) {
		struct arrival *arrival = container_of(item, struct arrival, in_order);
		struct key key = arrival->entries[EXACT].key;

		if (has_form(key, form))
			index_add(&matcher->unexpected, &arrival->entries[form],
				  in_form(key, form));
	}
}

struct arrival *arrival_search(struct matcher *matcher, struct key key)
{
	unsigned int form = key_form(key);
	struct match_entry *entry;

	if (form != EXACT && !(matcher->forms >> form & 1))
		file_under(matcher, form);
	entry = index_find(&matcher->unexpected, key);
	return entry ? (struct arrival *)(entry - form) : NULL;
}
