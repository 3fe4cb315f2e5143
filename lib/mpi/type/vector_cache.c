// SPDX-License-Identifier: MIT
/*
 * Keeps vectors of named types after their last use. Libraries such as the BLACS create, commit and
 * free one for each message, and mostly one that they have had before.
 */
#include "lib/mpi/type/typemap.h"

#define SLOT_BITS 8

/* Whoever exchanges a type out of its slot owns it. A kept type has its id in .object.refs. */
static struct datatype *slots[1 << SLOT_BITS];

static struct datatype **slot_of(const struct vector_key *key)
{
	uint64_t mixed = (uint64_t)key->count * 1021 + (uint64_t)key->blocklength * 32771 +
			 (uint64_t)key->stride * 1048583 + key->old;

	return &slots[mixed * UINT64_C(0x9e3779b97f4a7c15) >> (64 - SLOT_BITS)];
}

static struct datatype *revive(struct datatype *type)
{
	if (type) {
		WRITE_ONCE(type->object.id, (int)type->object.refs);
		type->object.refs = 1;
	}
	return type;
}

static void discard(struct datatype *type)
{
	if (!type)
		return;
	type->vector.old = 0;
	datatype_put(type);
}

struct datatype *vector_cache_take(const struct vector_key *key)
{
	struct datatype *type = key->old ? revive(xchg(slot_of(key), NULL)) : NULL;

	if (!type || memcmp(&type->vector, key, sizeof(*key)) != 0) {
		discard(type);
		return NULL;
	}
	type->object.user_refs = 1;
	type->committed = false;
	type->name[0] = '\0';
	return type;
}

struct datatype *vector_cache_exchange(struct datatype *type)
{
	type->object.refs = (uint32_t)type->object.id;
	WRITE_ONCE(type->object.id, 0);
	return revive(xchg(slot_of(&type->vector), type));
}

void vector_cache_stop(void)
{
	for (size_t i = 0; i < ARRAY_SIZE(slots); i++)
		discard(revive(xchg(&slots[i], NULL)));
}
