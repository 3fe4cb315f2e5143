/* SPDX-License-Identifier: MIT */
/* Groups of processes, and PAMI's collectives on them. */
#ifndef LIB_ARMCI_GROUP_H
#define LIB_ARMCI_GROUP_H

#include "lib/armci/process.h"

#define NO_RANK (-1)

struct armci_group {
	ARMCI_Group handle;
	int size;
	int rank; /* this process's rank, or NO_RANK */
	int *procs;
	unsigned int id;		    /* equal in all members; 0 in a non-member */
	pami_geometry_t geometry;	    /* NULL in a non-member or a sole member */
	struct armci_group *node, *masters; /* its scopes, made on first use */
	const struct armci_group *world;    /* its world; NULL in the world itself */
	struct armci_group *next_led;	    /* next in led_groups */
};

/* groups_start() is collective, and the world takes ownership of @comm. groups_stop() is local. */
void groups_start(MPI_Comm comm);
void groups_stop(void);

/* These look up a group. The own_ forms end the job if the caller is not a member. */
struct armci_group *group_of(const ARMCI_Group *group);
struct armci_group *own_group_of(const ARMCI_Group *group);
struct armci_group *own_default_group(void);

/*
 * Returns the group for a call that takes a scope and no group. SCOPE_NODE covers all the node's
 * processes, whatever the default group is.
 */
static inline struct armci_group *implicit_group(int scope)
{
	return scope == SCOPE_NODE ? process.world : own_default_group();
}

int group_rank_of(const struct armci_group *group, int proc);

/*
 * Returns the subgroup for @scope, or NULL in a process outside it. The first call creates the
 * subgroup, and is collective over its members.
 */
struct armci_group *group_scope(struct armci_group *group, int scope);

/* A member's parent and children in a binary tree of the ranks, as world ranks or NO_RANK. */
struct group_tree {
	int up, down[2];
};

struct group_tree group_tree(const struct armci_group *group);

/* collective.c: blocking collectives, which work in place. */
void group_barrier(const struct armci_group *group);
void group_broadcast(const struct armci_group *group, void *buffer, size_t bytes, int root_rank);
void group_allgather(const struct armci_group *group, void *slots, size_t slot_bytes);
void group_allreduce(const struct armci_group *group, void *x, size_t count, pami_type_t type,
		     pami_data_function function);

/* memory.c: ARMCI_Malloc_group() and ARMCI_Free_group(), for the library's own use too. */
int group_allocate(const struct armci_group *group, void **addresses, armci_size_t bytes);
int group_release(const struct armci_group *group, void *memory);

/* mutex.c */
void mutexes_stop(void);

#endif
