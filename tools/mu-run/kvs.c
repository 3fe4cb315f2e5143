// SPDX-License-Identifier: MIT
#include "tools/mu-run/kvs.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

struct record {
	const char *store;
	const char *key;
	const char *value;
	char strings[];
};

static int compare_records(const void *left, const void *right)
{
	const struct record *a = left, *b = right;

	return strcmp(a->key, b->key) ?: strcmp(a->store, b->store);
}

static const char *append_string(char **end, const char *string)
{
	char *start = *end;

	*end = stpcpy(start, string) + 1;
	return start;
}

bool kvs_put(struct kvs *kvs, const char *store, const char *key, const char *value)
{
	size_t size = strlen(store) + 1 + strlen(key) + 1 + strlen(value) + 1;
	struct record *record = malloc(sizeof(*record) + size), **slot;
	char *end;

	if (!record)
		return false;
	end = record->strings;
	record->store = append_string(&end, store);
	record->key = append_string(&end, key);
	record->value = append_string(&end, value);

	slot = tsearch(record, &kvs->tree, compare_records);
	if (!slot) {
		free(record);
		return false;
	}
	if (*slot != record) {
		free(*slot);
		*slot = record;
	}
	return true;
}

const char *kvs_get(const struct kvs *kvs, const char *store, const char *key)
{
	const struct record wanted = { .store = store, .key = key };
	struct record **slot = tfind(&wanted, &kvs->tree, compare_records);

	return slot ? (*slot)->value : NULL;
}

void kvs_clear(struct kvs *kvs)
{
	tdestroy(kvs->tree, free);
	kvs->tree = NULL;
}
