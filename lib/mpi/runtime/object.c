// SPDX-License-Identifier: MIT
/* Adding objects to tables and removing them. */
#include "lib/mpi/runtime/object.h"

#include <stdlib.h>
#include <string.h>

/* A chunk starts on a pair of cache lines, which is the most that an object may ask for. */
#define CHUNK_ALIGNMENT 128

/* An object on the free list keeps its index in .refs. */
static struct object *take_slot(struct object_table *table, size_t object_bytes, uint32_t *index)
{
	char **chunk = &table->chunks[table->used / CHUNK_OBJECTS];

	if (table->free_list) {
		struct object *object = container_of(table->free_list, struct object, free_node);

		table->free_list = table->free_list->next;
		*index = object->refs;
		return object;
	}
	if (table->used >> ID_INDEX_BITS)
		return NULL;
	if (!*chunk) {
		char *fresh = aligned_alloc(CHUNK_ALIGNMENT, CHUNK_OBJECTS * object_bytes);

		if (!fresh)
			return NULL;
		memset(fresh, 0, CHUNK_OBJECTS * object_bytes);
		smp_store_release(chunk, fresh); /* GROW, pairs with table_at() */
	}
	*index = table->used++;
	return table_at(table, object_bytes, (int)*index);
}

void *table_add(struct object_table *table, size_t object_bytes, enum object_kind kind)
{
	struct object *object;
	uint32_t index;

	pthread_mutex_lock(&table->lock);
	object = take_slot(table, object_bytes, &index);
	pthread_mutex_unlock(&table->lock);
	if (!object)
		return NULL;
	memset(object + 1, 0, object_bytes - sizeof(*object));
	object->refs = 1;
	object->user_refs = 1;
	WRITE_ONCE(object->id, id_of(kind, index));
	return object;
}

void table_remove(struct object_table *table, struct object *object)
{
	object->refs = id_index(object->id);
	WRITE_ONCE(object->id, 0);
	pthread_mutex_lock(&table->lock);
	object->free_node.next = table->free_list;
	table->free_list = &object->free_node;
	pthread_mutex_unlock(&table->lock);
}

bool object_put_user(struct object *object)
{
	uint32_t user_refs = READ_ONCE(object->user_refs);

	while (user_refs && !try_cmpxchg(&object->user_refs, &user_refs, user_refs - 1))
		;
	return user_refs;
}
