/* SPDX-License-Identifier: MIT */
/* A group is an ordered set of tasks. It never changes, so threads and communicators share it. */
#ifndef LIB_MPI_OBJECT_GROUP_H
#define LIB_MPI_OBJECT_GROUP_H

#include "lib/mpi/runtime/error.h"

struct group {
	struct object object;
	int size;
	int rank;	 /* ours, or MPI_UNDEFINED */
	uint32_t *tasks; /* NULL if they are .first + rank * .stride */
	uint32_t first, stride;
	int *by_task; /* with .tasks: the ranks in the order of their tasks */
};

static always_inline uint32_t group_task(const struct group *group, int rank)
{
	return likely(!group->tasks) ? group->first + rank * group->stride : group->tasks[rank];
}

/* MPI_UNDEFINED for a task that is no member. */
int group_rank_of(const struct group *group, uint32_t task);

/* How many tasks are in both. */
int group_overlap(const struct group *a, const struct group *b);

/* MPI_IDENT, MPI_SIMILAR or MPI_UNEQUAL. */
int group_compare(const struct group *a, const struct group *b);

extern struct group empty_group;
extern struct object_table group_table;

/* Both return one reference and no user reference. group_create() takes over @tasks, to free(). */
int group_create(uint32_t *tasks, int size, struct group **group);
int group_create_range(uint32_t first, int size, struct group **group);

/* Creates the group of all of @a and then the rest of @b, with one reference. */
int group_unite(const struct group *a, const struct group *b, struct group **group);

static inline struct group *group_get(struct group *group)
{
	object_get(&group->object);
	return group;
}

/* Gives the program one more handle of @group to free. */
static inline struct group *group_get_user(struct group *group)
{
	object_get_user(&group->object);
	return group;
}

/* @group may be NULL. */
void group_put(struct group *group);

#endif
