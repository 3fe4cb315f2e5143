/* SPDX-License-Identifier: MIT */
/*
 * Communicators. Each has a unique id (its context id), which one of its members allocated. The id
 * labels its messages, chooses its VCI, and names the geometries of its local group.
 */
#ifndef LIB_MPI_OBJECT_COMM_H
#define LIB_MPI_OBJECT_COMM_H

#include "lib/mpi/object/group.h"
#include "lib/mpi/object/vci.h"
#include "lib/mpi/runtime/attribute.h"
#include "lib/mpi/runtime/errhandler.h"

#define TAG_UPPER_BOUND ((1 << 30) - 1)

struct file;
struct topology; /* one block from malloc() */

/* The first geometry serves the blocking collectives, and the others the non-blocking in turn. */
#define NR_COMM_GEOMETRIES 5

struct comm_geometry {
	pami_geometry_t handle; /* NULL until a collective needs it */
	struct list schedules; /* that use it, in the order of their calls */
	int err; /* for which this member has withdrawn from it */
};

struct comm {
	struct object object; /* the VCI guards .refs */
	struct vci *vci;
	struct group *peers; /* the group that ranks refer to: the remote one, or else .group */
	uint32_t id;
	int rank, nr_peers;
	int size; /* of .group */

	/*
	 * For the fast path: .nr_peers, and where their struct peers lie. The number is 0 if
	 * finding a peer takes a table, or if the communicator is not usable.
	 */
	uint32_t nr_fast_peers;
	char *first_peer;
	ptrdiff_t peer_stride;

	struct group *group;
	bool is_inter;
	bool owns_id; /* this task allocated .id, and frees it */
	bool from_idup; /* MPI_Comm_idup() has given out the handle, perhaps before it has an id */
	struct slist_node failed_node; /* in failed_duplicates, if that call has failed */

	uint32_t last_serial; /* of its non-blocking collectives */
	int broken; /* an error, after which this member joins no more collectives */
	struct comm_geometry geometries[NR_COMM_GEOMETRIES];

	struct errhandler *errhandler;
	struct file *file; /* whose own communicator this is, and which gets its errors; or NULL */
	struct attributes attributes;
	struct topology *topology;
	char name[MPI_MAX_OBJECT_NAME];
};

extern struct comm comm_world __attribute__((visibility("hidden")));
extern struct comm comm_self __attribute__((visibility("hidden")));
extern struct object_table comm_table __attribute__((visibility("hidden")));
extern uint32_t nr_dying_geometries; /* whose destruction waits for other members to come */

/* False once the program has freed @comm, before MPI_Init(), and after MPI_Finalize(). */
static always_inline bool comm_is_usable(const struct comm *comm)
{
	return comm->object.user_refs;
}

static always_inline struct peer *comm_fast_peer(const struct comm *comm, unsigned int rank)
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
	return fail(MPI_ERR_TAG, "%s is %d, not from 0 to %d", argument, abi_tag(tag),
		    TAG_UPPER_BOUND);
}

/* Runs @comm's error handler. NULL has MPI_COMM_WORLD's, or else MPI_COMM_SELF's. */
int raise_on_comm(struct comm *comm, const char *call, int code) __attribute__((cold));

/* For MPI_Init() and MPI_Finalize(). */
int comms_start(void);
void comms_stop(void);

/*
 * To create a communicator, one member allocates an id and tells the others. Each member then
 * creates its own object and sets that id. These functions do not communicate, and are called
 * outside a VCI.
 */
int comm_alloc_id(uint32_t *id);
void comm_free_id(uint32_t id); /* for an id that this task allocated */

/* @remote is NULL for an intracommunicator. Gets references to the groups and @parent's handler. */
int comm_create(struct comm *parent, struct group *group, struct group *remote, struct comm **comm);

/*
 * comm_prepare_id() does what can fail, and comm_set_id() then makes the communicator usable.
 * Unlike the functions above, these may be called inside any VCI, as from a schedule.
 */
int comm_prepare_id(uint32_t id);
void comm_set_id(struct comm *comm, uint32_t id);

static inline void comm_make_unusable(struct comm *comm)
{
	comm->object.user_refs = 0;
	comm->nr_fast_peers = 0;
	comm->from_idup = false;
}

/* Invalidates the handle, with no callback. The object lasts until its last operation ends. */
void comm_release(struct comm *comm);

/* From here to comm_put(), all are called inside the communicator's VCI. This one never waits. */
int comm_open_geometry(struct comm *comm, struct comm_geometry *geometry);

/* Breaks @comm for @err, and has the members that wait for us in @geometry fail. */
void comm_withdraw(struct comm *comm, struct comm_geometry *geometry, int err);

static always_inline struct comm *comm_get(struct comm *comm)
{
	comm->object.refs++;
	return comm;
}

void comm_destroy(struct comm *comm);

static always_inline void comm_put(struct comm *comm)
{
	debug_assert(comm->object.refs);
	if (unlikely(!--comm->object.refs))
		comm_destroy(comm);
}

/*
 * Blocking messages in the internal tag space, which no receive of the program matches. They serve
 * calls that are not collective over @comm. @tag is the program's; @rank is in .peers.
 */
int comm_send_internal(struct comm *comm, int rank, int tag, const void *data, size_t bytes,
		       const char *call);
int comm_receive_internal(struct comm *comm, int rank, int tag, void *data, size_t bytes,
			  const char *call);

/* io/ provides this. It runs the handler of @file, or for NULL that of MPI_FILE_NULL. */
int raise_on_file(struct file *file, const char *call, int code) __attribute__((cold));

/* topo/ provides this, for a communicator's duplicate. The copy of NULL is NULL. */
int topology_copy(const struct topology *from, struct topology **to);

#endif
