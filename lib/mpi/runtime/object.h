/* SPDX-License-Identifier: MIT */
/*
 * How handles turn into objects: all that depends on the ABI's encoding is here.
 *
 * A handle is 2 bits of form, 4 of kind and 26 of index. The objects of a kind lie in a table,
 * whose chunks never move or go, so that any thread can look up any number without a lock.
 */
#ifndef LIB_MPI_RUNTIME_OBJECT_H
#define LIB_MPI_RUNTIME_OBJECT_H

#include <mpi.h>
#include <pthread.h>

#include "lib/util/stack.h"

enum handle_kind {
	KIND_COMM = 1,
	KIND_GROUP = 2,
	KIND_DATATYPE = 3,
	KIND_ERRHANDLER = 5,
	KIND_OP = 6,
	KIND_INFO = 7,
	KIND_WINDOW = 8,
	KIND_KEYVAL = 9,
	KIND_REQUEST = 11, /* and messages */
};

#define HANDLE_INDEX_BITS 26
#define CHUNK_OBJECTS	  256

/* The first member of everything that has a handle. */
struct object {
	int handle;	/* 0 while the place is vacant */
	uint32_t holds; /* one for each name, and each use by the library */
	union {
		uint32_t names;	     /* how often the program may still free the handle */
		struct link vacancy; /* .next is another vacant object's */
	};
};

/* Zeroed, it is empty. */
struct table {
	pthread_mutex_t lock;
	struct link *vacant;
	uint32_t used;
	char *chunks[(1 << HANDLE_INDEX_BITS) / CHUNK_OBJECTS];
};

static always_inline uint32_t handle_index(int handle)
{
	return (uint32_t)handle & ((1U << HANDLE_INDEX_BITS) - 1);
}

static always_inline int handle_of(enum handle_kind kind, uint32_t index)
{
	return (int)(3U << 30 | (uint32_t)kind << HANDLE_INDEX_BITS | index);
}

/* Whether @handle has the form of a predefined object of that kind. */
static always_inline bool handle_is_builtin(int handle, enum handle_kind kind)
{
	return (uint32_t)handle >> HANDLE_INDEX_BITS == (1U << 4 | kind);
}

/* A predefined datatype's handle has its place among them, and its size. */
static always_inline uint32_t builtin_type_index(MPI_Datatype handle)
{
	return (uint32_t)handle & 0xff;
}

static always_inline size_t builtin_type_size(MPI_Datatype handle)
{
	return (uint32_t)handle >> 8 & 0xff;
}

/* The object at @handle's index, vacant or not; or NULL. */
static always_inline struct object *table_at(const struct table *table, size_t object_bytes,
					     int handle)
{
	uint32_t index = handle_index(handle);
	/* Pairs with GROW in handle.c. */
	char *chunk = smp_load_acquire(&table->chunks[index / CHUNK_OBJECTS]);

	return likely(chunk) ? (void *)(chunk + index % CHUNK_OBJECTS * object_bytes) : NULL;
}

/* The live object behind @handle, or NULL. Predefined objects are in no table. */
static always_inline void *table_find(const struct table *table, size_t object_bytes, int handle)
{
	struct object *object = table_at(table, object_bytes, handle);

	return likely(object && handle && READ_ONCE(object->handle) == handle) ? object : NULL;
}

/* A zeroed object with a handle, a hold and a name; or NULL. Any thread may call both. */
void *table_add(struct table *table, size_t object_bytes, enum handle_kind kind);
void table_remove(struct table *table, struct object *object);

static inline void object_hold(struct object *object)
{
	atomic_add(&object->holds, 1);
}

/* Returns whether that was the last hold. A predefined object keeps one for ever. */
static inline bool object_drop(struct object *object)
{
	return atomic_sub(&object->holds, 1) == 1;
}

/* For handing the program one more handle to free. */
static inline int object_name(struct object *object)
{
	object_hold(object);
	atomic_add(&object->names, 1);
	return object->handle;
}

/* For a call that frees a handle, before it drops the hold. False if it has been freed already. */
bool object_unname(struct object *object);

#endif
