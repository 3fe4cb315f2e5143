/* SPDX-License-Identifier: MIT */
/*
 * Objects that the program holds by handle, and the tables in which they lie.
 *
 * The core takes objects by pointer, and only an ABI knows what a handle looks like. As a basis for
 * its handle, an object that is not predefined has an id: two set bits, 4 bits of kind and 26 of
 * index in its kind's table. A table's chunks never move or go, so any thread can look up any
 * number without a lock.
 */
#ifndef LIB_MPI_RUNTIME_OBJECT_H
#define LIB_MPI_RUNTIME_OBJECT_H

#include <mpi_constants.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/stack.h"

enum object_kind {
	KIND_COMM = 1,
	KIND_GROUP = 2,
	KIND_DATATYPE = 3,
	KIND_FILE = 4,
	KIND_ERRHANDLER = 5,
	KIND_OP = 6,
	KIND_INFO = 7,
	KIND_WINDOW = 8,
	KIND_KEYVAL = 9,
	KIND_REQUEST = 11, /* and messages */
};

#define ID_INDEX_BITS 26
#define CHUNK_OBJECTS	  256

/* The first member of everything that has a handle. */
struct object {
	int id;	       /* 0 in a predefined object, and in a free slot */
	uint32_t refs; /* the user references, and the library's own */
	union {
		uint32_t user_refs;	     /* handles that the program has yet to free */
		struct slist_node free_node; /* in the table's free list */
	};
};

/* Zeroed, it is empty. */
struct object_table {
	pthread_mutex_t lock;
	struct slist_node *free_list;
	uint32_t used;
	char *chunks[(1 << ID_INDEX_BITS) / CHUNK_OBJECTS];
};

static always_inline uint32_t id_index(int id)
{
	return (uint32_t)id & ((1U << ID_INDEX_BITS) - 1);
}

static always_inline int id_of(enum object_kind kind, uint32_t index)
{
	return (int)(3U << 30 | (uint32_t)kind << ID_INDEX_BITS | index);
}

/* Returns the slot at @id's index, even a free one, or NULL if its chunk does not exist. */
static always_inline struct object *table_at(const struct object_table *table, size_t object_bytes,
					     int id)
{
	uint32_t index = id_index(id);
	/* Pairs with GROW in object.c. */
	char *chunk = smp_load_acquire(&table->chunks[index / CHUNK_OBJECTS]);

	return likely(chunk) ? (void *)(chunk + index % CHUNK_OBJECTS * object_bytes) : NULL;
}

/* The live object behind @id, or NULL. Predefined objects are in no table. */
static always_inline void *table_find(const struct object_table *table, size_t object_bytes, int id)
{
	struct object *object = table_at(table, object_bytes, id);

	return likely(object && id && READ_ONCE(object->id) == id) ? object : NULL;
}

/* Both are thread-safe. A new object is zeroed, with an id and one user reference; or NULL. */
void *table_add(struct object_table *table, size_t object_bytes, enum object_kind kind);
void table_remove(struct object_table *table, struct object *object);

static inline void object_get(struct object *object)
{
	atomic_add(&object->refs, 1);
}

/* Returns whether that was the last reference. A predefined object keeps one for ever. */
static inline bool object_put(struct object *object)
{
	debug_assert(READ_ONCE(object->refs));
	return atomic_sub(&object->refs, 1) == 1;
}

/* Takes a user reference, for a handle that the program must free. It counts in .refs too. */
static inline void object_get_user(struct object *object)
{
	object_get(object);
	atomic_add(&object->user_refs, 1);
}

/* Lowers .user_refs, or returns false if that is 0 already. The caller then puts the reference. */
bool object_put_user(struct object *object);

/* Copies the name that the program gives an object, cut if it is too long. Returns its length. */
static inline int copy_object_name(char *to, const char *from)
{
	snprintf(to, MPI_MAX_OBJECT_NAME, "%.*s", MPI_MAX_OBJECT_NAME - 1, from);
	return (int)strlen(to);
}

#endif
