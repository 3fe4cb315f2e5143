/* SPDX-License-Identifier: MIT */
/* Groups of processes, and PAMI's collectives on them. */
#ifndef LIB_ARMCI_GROUP_H
#define LIB_ARMCI_GROUP_H

#include "lib/armci/process.h"

#define NO_RANK (-1)

struct group {
	ARMCI_Group handle;
	int size;
	int rank; /* ours, or NO_RANK */
	int *procs;
	unsigned int id;	      /* the same in all members; 0 if we are none */
	pami_geometry_t geometry;     /* NULL if we are alone in it, or not in it */
	struct group *node, *masters; /* its scopes, from their first use */
	const struct group *world;    /* that it is part of; NULL in the world itself */
	struct group *next_led;	      /* among the groups whose first member we are */
};

/* The start is collective, and the world keeps @comm. The end is local. */
void groups_start(MPI_Comm comm);
void groups_stop(void);

/* The last two end a caller that is no member. */
struct group *group_of(const ARMCI_Group *group);
struct group *own_group_of(const ARMCI_Group *group);
struct group *own_default_group(void);

/* For the calls that take a scope and no group. A node is whole, whatever the default group is. */
static inline struct group *group_around(int scope)
{
	return scope == SCOPE_NODE ? process.world : own_default_group();
}

int group_rank_of(const struct group *group, int proc);

/* Collective over the result, which is NULL for those outside the scope. */
struct group *group_scope(struct group *group, int scope);

/* Neighbours in a binary tree of the ranks, as processes; NO_RANK where there is none. */
struct tree {
	int up, down[2];
};

struct tree group_tree(const struct group *group);

/* collective.c. They work in place, and return when they are complete. */
void group_barrier(const struct group *group);
void group_broadcast(const struct group *group, void *buffer, size_t bytes, int root_rank);
void group_allgather(const struct group *group, void *slots, size_t slot_bytes);
void group_allreduce(const struct group *group, void *x, size_t count, pami_type_t type,
		     pami_data_function function);

/* memory.c: ARMCI_Malloc_group() and ARMCI_Free_group(), for the library's own use too. */
int group_allocate(const struct group *group, void **addresses, armci_size_t bytes);
int group_release(const struct group *group, void *memory);

/* mutex.c */
void mutexes_stop(void);

#endif
