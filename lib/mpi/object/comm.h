/* SPDX-License-Identifier: MIT */
/*
 * Communicators. Each has an id, which one of its members drew and no other live one has. The id
 * labels its messages, chooses its channel, and names the geometry of its local group.
 */
#ifndef LIB_MPI_OBJECT_COMM_H
#define LIB_MPI_OBJECT_COMM_H

#include "lib/mpi/object/group.h"
#include "lib/mpi/object/vci.h"
#include "lib/mpi/runtime/attribute.h"
#include "lib/mpi/runtime/errhandler.h"

#define TAG_UPPER_BOUND ((1 << 30) - 1)

struct topology; /* one block from malloc() */

struct comm {
	struct object object; /* .holds is the channel's to guard */
	struct channel *channel;
	struct group *peers; /* whom its ranks name: the remote group, or else .group */
	uint32_t id;
	int rank, nr_peers;
	int size; /* of .group */

	/* For the fast path: .nr_peers and where they are; or 0 if that takes a table or a lock, or if it is not usable. */
	uint32_t nr_plain_peers;
	char *first_peer;
	ptrdiff_t peer_stride;

	struct group *group;
	bool is_inter;
	bool drew_id; /* this task did, and gives it back */
	bool promised; /* the program has had the handle since MPI_Comm_idup(), id or not */
	struct slist_node failed_link; /* once that call has failed */

	/* Collectives: see plan.c. The geometry is made for the first that needs it. */
	struct queue plans;
	int broken; /* an error, after which this member takes part in no more */
	pami_geometry_t geometry;
	pami_algorithm_t algorithms[PAMI_XFER_AMBROADCAST]; /* 0 until it is ready */

	struct errhandler *errhandler;
	struct attributes attributes;
	struct topology *topology;
	char name[MPI_MAX_OBJECT_NAME];
};

extern struct comm comm_world __attribute__((visibility("hidden")));
extern struct comm comm_self __attribute__((visibility("hidden")));
extern struct table comm_table __attribute__((visibility("hidden")));

/* False once the program has freed it, and outside MPI_Init() and MPI_Finalize(). */
static always_inline bool comm_is_usable(const struct comm *comm)
{
	return comm->object.names;
}

static always_inline struct peer *comm_plain_peer(const struct comm *comm, unsigned int rank)
{
	return (struct peer *)(comm->first_peer + rank * comm->peer_stride);
}

/* These are for calls that take only one sort of communicator. */
static inline int check_intra(const struct comm *comm)
{
	return comm->is_inter ? fail(MPI_ERR_COMM, "comm is an intercommunicator") : MPI_SUCCESS;
}

static inline int check_inter(const struct comm *comm)
{
	return comm->is_inter ? MPI_SUCCESS : fail(MPI_ERR_COMM, "comm is no intercommunicator");
}

static inline int check_tag(int tag, const char *argument)
{
	if (likely((unsigned int)tag <= TAG_UPPER_BOUND))
		return MPI_SUCCESS;
	return fail(MPI_ERR_TAG, "%s is %d, not from 0 to %d", argument, tag, TAG_UPPER_BOUND);
}

/* Runs @comm's error handler. NULL has MPI_COMM_WORLD's, or else MPI_COMM_SELF's. */
int raise_on_comm(struct comm *comm, const char *call, int code) __attribute__((cold));

/* For MPI_Init() and MPI_Finalize(). */
int comms_start(void);
void comms_stop(void);

/*
 * Making one: any one member draws an id and tells the others, and each creates its own and gives
 * it that id. None of this communicates. All of it is for outside a channel.
 */
int comm_draw_id(uint32_t *id);
void comm_return_id(uint32_t id); /* one that was drawn here, and not used after all */

/* @remote is NULL for an intracommunicator. It takes holds of its own, and @parent's handler. */
int comm_create(struct comm *parent, struct group *group, struct group *remote, struct comm **comm);

/*
 * The first does what can fail, and the second then makes the communicator usable. These alone may
 * be called inside any channel, as from a plan.
 */
int comm_prepare_id(uint32_t id);
void comm_set_id(struct comm *comm, uint32_t id);

static inline void comm_make_unusable(struct comm *comm)
{
	comm->object.names = 0;
	comm->nr_plain_peers = 0;
	comm->promised = false;
}

/* Takes the handle away, with no callback. The rest goes with the last operation on it. */
void comm_release(struct comm *comm);

/* Both inside its channel. */
static always_inline struct comm *comm_hold(struct comm *comm)
{
	comm->object.holds++;
	return comm;
}

void comm_destroy(struct comm *comm);

static always_inline void comm_drop(struct comm *comm)
{
	if (unlikely(!--comm->object.holds))
		comm_destroy(comm);
}

/*
 * Blocking messages of bytes that no receive of the program matches, for calls that are not
 * collective over @comm. @tag is the program's; @rank is among .peers.
 */
int comm_send_aside(struct comm *comm, int rank, int tag, const void *data, size_t bytes,
		    const char *call);
int comm_receive_aside(struct comm *comm, int rank, int tag, void *data, size_t bytes,
		       const char *call);

/* topo/ provides this, for a communicator's duplicate. The copy of NULL is NULL. */
int topology_copy(const struct topology *from, struct topology **to);

#endif
