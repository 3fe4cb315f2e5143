// SPDX-License-Identifier: MIT
/* Growing the match tables, and matching with wildcards. */
#include "lib/mpi/object/match.h"

#include <stdlib.h>

#define FIRST_BUCKET_BITS 8
#define LAST_BUCKET_BITS  30

static bool match_table_create(struct match_table *table, unsigned int bits)
{
	*table = (struct match_table){ .shift = 32 - bits, .nr_buckets = (size_t)1 << bits };
	table->buckets = calloc(table->nr_buckets, sizeof(*table->buckets));
	for (size_t i = 0; table->buckets && i < table->nr_buckets; i++)
		list_init(&table->buckets[i]);
	return table->buckets;
}

bool match_table_init(struct match_table *table)
{
	return match_table_create(table, FIRST_BUCKET_BITS);
}

void match_table_grow(struct match_table *table)
{
	unsigned int bits = 32 - table->shift + 2;
	struct match_table larger;

	if (bits > LAST_BUCKET_BITS || !match_table_create(&larger, bits))
		return;
	for (size_t i = 0; i < table->nr_buckets; i++)
		list_for_each(item, &table->buckets[i])
			list_append(
				bucket_of(&larger,
					  container_of(item, struct match_entry, list)->envelope),
				item);
	larger.count = table->count;
	free(table->buckets);
	*table = larger;
}

int matcher_init(struct matcher *matcher)
{
	*matcher = (struct matcher){ 0 };
	list_init(&matcher->unexpected_list);
	if (match_table_init(&matcher->posted) && match_table_init(&matcher->unexpected))
		return MPI_SUCCESS;
	return MPI_ERR_NO_MEM;
}

void matcher_free(struct matcher *matcher)
{
	free(matcher->posted.buckets);
	free(matcher->unexpected.buckets);
}

static bool has_form(struct envelope envelope, unsigned int form)
{
	return envelope.tag >= 0 || !(form & WILD_TAG);
}

static struct envelope in_form(struct envelope envelope, unsigned int form)
{
	return (struct envelope){ envelope.comm_id,
				  form & WILD_SOURCE ? MPI_ANY_SOURCE : envelope.source,
				  form & WILD_TAG ? MPI_ANY_TAG : envelope.tag };
}

struct posted_recv *posted_find_wild(const struct matcher *matcher, struct envelope envelope)
{
	struct posted_recv *oldest = NULL;

	for (unsigned int form = EXACT; form < NR_FORMS; form++) {
		struct posted_recv *match;

		if (form != EXACT && !(matcher->nr_of_form[form] && has_form(envelope, form)))
			continue;
		match = (struct posted_recv *)match_table_find(&matcher->posted,
							       in_form(envelope, form));
		if (match && (!oldest || match->serial < oldest->serial))
			oldest = match;
	}
	return oldest;
}

static bool is_indexed(const struct matcher *matcher, struct envelope envelope, unsigned int form)
{
	return form == EXACT || (matcher->forms >> form & 1 && has_form(envelope, form));
}

void unexpected_add(struct matcher *matcher, struct unexpected_entry *match,
		    struct envelope envelope)
{
	list_append(&matcher->unexpected_list, &match->in_order);
	matcher->nr_unexpected++;
	for (unsigned int form = EXACT; form < NR_FORMS; form++)
		if (is_indexed(matcher, envelope, form))
			match_table_add(&matcher->unexpected, &match->entries[form],
					in_form(envelope, form));
}

void unexpected_remove(struct matcher *matcher, struct unexpected_entry *match)
{
	list_remove(&match->in_order);
	matcher->nr_unexpected--;
	for (unsigned int form = EXACT; form < NR_FORMS; form++)
		if (is_indexed(matcher, match->entries[EXACT].envelope, form))
			match_table_remove(&matcher->unexpected, &match->entries[form]);
	if (!matcher->unexpected.count)
		matcher->forms = 0;
}

/* Indexes the unexpected messages under a wildcard form, so that only its users pay for it. */
static void index_under(struct matcher *matcher, unsigned int form)
{
	matcher->forms |= 1U << form;
	list_for_each(item, &matcher->unexpected_list) {
		struct unexpected_entry *match = container_of(item, struct unexpected_entry,
							      in_order);
		struct envelope envelope = match->entries[EXACT].envelope;

		if (has_form(envelope, form))
			match_table_add(&matcher->unexpected, &match->entries[form],
					in_form(envelope, form));
	}
}

struct unexpected_entry *unexpected_search(struct matcher *matcher, struct envelope envelope)
{
	unsigned int form = envelope_form(envelope);
	struct unexpected_entry *oldest = container_of(matcher->unexpected_list.next,
						       struct unexpected_entry, in_order);
	struct match_entry *entry;

	/* Most programs take messages as they have come, which needs no index. */
	if (has_form(oldest->entries[EXACT].envelope, form) &&
	    envelopes_are_equal(in_form(oldest->entries[EXACT].envelope, form), envelope))
		return oldest;
	if (form != EXACT && !(matcher->forms >> form & 1))
		index_under(matcher, form);
	entry = match_table_find(&matcher->unexpected, envelope);
	return entry ? (struct unexpected_entry *)(entry - form) : NULL;
}
