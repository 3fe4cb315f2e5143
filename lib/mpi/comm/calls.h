/* SPDX-License-Identifier: MIT */
/* The work of the local MPI calls on communicators and groups. */
#ifndef LIB_MPI_COMM_CALLS_H
#define LIB_MPI_COMM_CALLS_H

#include "lib/mpi/object/comm.h"

/* Returns MPI_IDENT, MPI_CONGRUENT, MPI_SIMILAR or MPI_UNEQUAL. */
int comm_compare(const struct comm *a, const struct comm *b);

void comm_set_name(struct comm *comm, const char *name);
int comm_get_name(struct comm *comm, char *name); /* returns the length */

int check_freeable(const struct comm *comm);

/* If an attribute's delete callback fails, the communicator is not freed. */
int comm_free(struct comm *comm);

int group_translate(const struct group *from, int n, const int ranks1[], const struct group *to,
		    int ranks2[]);

/* Of the members that a call names, a new group has either those or the others. */
enum keep { KEEP_NAMED, KEEP_OTHERS };

/* Each returns a group with a user reference, which the program must free. */
int group_union(const struct group *a, const struct group *b, struct group **group);
int group_filter(const struct group *a, const struct group *named, enum keep keep,
		 struct group **group);
int group_of_ranks(struct group *whole, int n, const int ranks[], enum keep keep,
		   struct group **group);
int group_of_ranges(struct group *whole, int n, int ranges[][3], enum keep keep,
		    struct group **group);
void group_free(struct group *group);

#endif
