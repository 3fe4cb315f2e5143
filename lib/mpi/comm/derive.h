/* SPDX-License-Identifier: MIT */
/*
 * Making a communicator from another. These are collective, over both groups of an
 * intercommunicator, and are called outside a VCI.
 *
 * A member that has run out of memory still takes part, lest the others wait for it: it passes its
 * error as @err, and gets it back.
 */
#ifndef LIB_MPI_COMM_DERIVE_H
#define LIB_MPI_COMM_DERIVE_H

#include "lib/mpi/object/comm.h"
#include "lib/mpi/object/request.h"
#include "lib/mpi/runtime/info.h"

/* Duplicates only the groups, without attributes or topology. comm_release() frees the result. */
int comm_duplicate_bare(struct comm *parent, struct comm **comm, const char *call);

/* Gives NULL for a @color of MPI_UNDEFINED. It fails in every member or in none. */
int comm_split(struct comm *parent, int color, int key, int err, struct comm **comm,
	       const char *call);

/* A barrier that fails in every member if any has an @err. The first spans the local group only. */
int comm_agree_locally(struct comm *comm, int err, const char *call);
int comm_agree(struct comm *comm, int err, const char *call);

/* Gives every member of an intercommunicator's group what rank 0 of the other has at @ours. */
int comm_swap(struct comm *comm, const void *ours, size_t our_bytes, void *theirs,
	      size_t their_bytes, const char *call);

/* The work of the calls that duplicate, split and join communicators. */
int comm_duplicate(struct comm *parent, struct comm **comm, const char *call);
int comm_start_duplicate(struct comm *parent, struct comm **comm, struct request **request,
			 const char *call);
int comm_split_by_type(struct comm *parent, int type, int key, struct info *info,
		       struct comm **comm, const char *call);
int comm_from_group(struct comm *parent, struct group *group, struct comm **comm, const char *call);

/* Only the members of @group take part. */
int comm_from_group_alone(struct comm *parent, struct group *group, int tag, struct comm **comm,
			  const char *call);
int intercomm_merge(struct comm *parent, bool high, struct comm **comm, const char *call);

/* @peer matters only at the leader, and is NULL if its handle named no communicator. */
int intercomm_create(struct comm *local, int leader, struct comm *peer, int remote_leader, int tag,
		     struct comm **comm, const char *call);

/* The rest is local. */

/* Frees the communicators of failed MPI_Comm_idup() calls, and deletes their attributes. */
void comm_release_failed_duplicates(void);

int check_subgroup(const struct comm *parent, const struct group *group);

/* The error of a member that did nothing wrong itself. */
#define fail_elsewhere(class) fail(class, "the call failed in another member")

/* Of two disjoint groups, one leads: its rank 0 allocates the id that both use. */
static inline bool group_leads(const struct group *ours, const struct group *theirs)
{
	return group_task(ours, 0) <= group_task(theirs, 0);
}

#endif
