// SPDX-License-Identifier: MIT
#include "lib/mpi/runtime/object.h"

#include <stdlib.h>
#include <string.h>

/* A chunk starts on a pair of cache lines, which is the most that an object may ask for. */
#define CHUNK_ALIGNMENT 128

/* A vacant object keeps its index in .holds. */
static struct object *take_place(struct table *table, size_t object_bytes, uint32_t *index)
{
	char **chunk = &table->chunks[table->used / CHUNK_OBJECTS];

	if (table->vacant) {
		struct object *object = container_of(table->vacant, struct object, vacancy);

		table->vacant = table->vacant->next;
		*index = object->holds;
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

void *table_add(struct table *table, size_t object_bytes, enum object_kind kind)
{
	struct object *object;
	uint32_t index;

	pthread_mutex_lock(&table->lock);
	object = take_place(table, object_bytes, &index);
	pthread_mutex_unlock(&table->lock);
	if (!object)
		return NULL;
	memset(object + 1, 0, object_bytes - sizeof(*object));
	object->holds = 1;
	object->names = 1;
	WRITE_ONCE(object->id, id_of(kind, index));
	return object;
}

void table_remove(struct table *table, struct object *object)
{
	object->holds = id_index(object->id);
	WRITE_ONCE(object->id, 0);
	pthread_mutex_lock(&table->lock);
	object->vacancy.next = table->vacant;
	table->vacant = &object->vacancy;
	pthread_mutex_unlock(&table->lock);
}

bool object_unname(struct object *object)
{
	uint32_t names = READ_ONCE(object->names);

	while (names && !try_cmpxchg(&object->names, &names, names - 1))
		;
	return names;
}
