// SPDX-License-Identifier: MIT
/*
 * MPI_Intercomm_create(). Two groups meet through their leaders: first they learn each other's size
 * and the id, then each other's tasks. After each phase both agree on whether to go on.
 */
#include <stdlib.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/comm/derive.h"

struct bridge {
	struct comm *local;
	int leader;
	const char *call;

	/* Only the leader uses the rest. */
	struct comm *peer;
	int remote_leader, tag;
	bool goes_first; /* and allocates the id */
};

struct handshake {
	int class; /* of an error so far */
	int size;
	uint32_t id;
};

static bool is_leader(const struct bridge *bridge)
{
	return bridge->local->rank == bridge->leader;
}

static int find_remote_leader(struct bridge *bridge)
{
	int rank = bridge->remote_leader;
	uint32_t task;

	if (!bridge->peer)
		return fail(MPI_ERR_COMM,
			    "peer_comm is a null handle, has been freed, or is no communicator");
	if (rank < 0 || rank >= bridge->peer->nr_peers)
		return fail(MPI_ERR_RANK, "remote_leader is %d of %d", rank,
			    bridge->peer->nr_peers);
	task = group_task(bridge->peer->peers, rank);
	if (group_rank_of(bridge->local->group, task) != MPI_UNDEFINED)
		return fail(MPI_ERR_RANK, "remote_leader %d is in the local group", rank);
	bridge->goes_first = process.task < task;
	return check_tag(bridge->tag, "tag");
}

/* The leaders take turns, since a send may wait for its receive. */
static int leaders_swap(const struct bridge *bridge, const void *ours, size_t our_bytes,
			void *theirs, size_t their_bytes)
{
	struct comm *peer = bridge->peer;
	int rank = bridge->remote_leader, tag = bridge->tag, err = MPI_SUCCESS;

	if (bridge->goes_first)
		err = comm_send_internal(peer, rank, tag, ours, our_bytes, bridge->call);
	err = err ?: comm_receive_internal(peer, rank, tag, theirs, their_bytes, bridge->call);
	if (!err && !bridge->goes_first)
		err = comm_send_internal(peer, rank, tag, ours, our_bytes, bridge->call);
	return err;
}

static int bridge_agree(const struct bridge *bridge, int err)
{
	int ours, theirs = MPI_SUCCESS, comm_err;

	err = comm_agree_locally(bridge->local, err, bridge->call);
	if (is_leader(bridge)) {
		ours = err ? error_class(err) : MPI_SUCCESS;
		comm_err = leaders_swap(bridge, &ours, sizeof(ours), &theirs, sizeof(theirs));
		err = err ?: comm_err;
	}
	if (!err && theirs)
		err = fail_elsewhere(theirs);
	return comm_agree_locally(bridge->local, err, bridge->call);
}

static int handshake_leaders(const struct bridge *bridge, struct handshake *theirs, bool *allocated)
{
	struct handshake ours = { .size = bridge->local->size };
	int err = bridge->goes_first ? comm_alloc_id(&ours.id) : MPI_SUCCESS;
	int comm_err;

	*allocated = bridge->goes_first && !err;
	ours.class = err ? error_class(err) : MPI_SUCCESS;
	comm_err = leaders_swap(bridge, &ours, sizeof(ours), theirs, sizeof(*theirs));
	if (bridge->goes_first)
		theirs->id = ours.id;
	return err ?: comm_err;
}

/* Tells every member the remote group's size and the id. */
static int handshake(struct bridge *bridge, struct handshake *theirs, bool *allocated)
{
	int err = MPI_SUCCESS, comm_err;

	if (is_leader(bridge))
		err = find_remote_leader(bridge) ?: handshake_leaders(bridge, theirs, allocated);
	if (err)
		theirs->class = error_class(err);
	comm_err = comm_broadcast(bridge->local, theirs, sizeof(*theirs), bridge->leader,
				  bridge->call);
	if (err || comm_err)
		return err ?: comm_err;
	return theirs->class ? fail_elsewhere(theirs->class) : MPI_SUCCESS;
}

/* The leader has space for the local group's tasks behind the @size remote ones. */
static int swap_tasks(const struct bridge *bridge, uint32_t *tasks, int size)
{
	const struct group *ours = bridge->local->group;
	size_t bytes = size * sizeof(*tasks);
	int err = MPI_SUCCESS;

	if (is_leader(bridge)) {
		for (int rank = 0; rank < ours->size; rank++)
			tasks[size + rank] = group_task(ours, rank);
		err = leaders_swap(bridge, tasks + size, ours->size * sizeof(*tasks), tasks, bytes);
	}
	err = comm_agree_locally(bridge->local, err, bridge->call);
	return err ?: comm_broadcast(bridge->local, tasks, bytes, bridge->leader, bridge->call);
}

/* Takes over @tasks. */
static int create_across(struct comm *local, uint32_t *tasks, int size, struct comm **comm)
{
	struct group *remote;
	int err = group_create(tasks, size, &remote);

	if (err)
		return err;
	if (group_overlap(local->group, remote))
		err = fail(MPI_ERR_COMM, "local_comm shares members with the remote group");
	err = err ?: comm_create(local, local->group, remote, comm);
	group_put(remote);
	return err;
}

/* *@comm may be set even after an error. */
static int join(const struct bridge *bridge, int size, uint32_t id, struct comm **comm)
{
	size_t capacity = size + (is_leader(bridge) ? bridge->local->size : 0);
	uint32_t *tasks = malloc(capacity * sizeof(*tasks));
	int err = tasks ? comm_prepare_id(id) : fail_memory();
	int agreed = bridge_agree(bridge, err);

	err = err ?: agreed ?: swap_tasks(bridge, tasks, size);
	if (!err)
		return bridge_agree(bridge, create_across(bridge->local, tasks, size, comm));
	free(tasks);
	return agreed ?: bridge_agree(bridge, err);
}

static int create_intercomm(struct bridge *bridge, struct comm **comm)
{
	struct handshake theirs = { 0 };
	struct comm *made = NULL;
	bool allocated = false;
	int err = handshake(bridge, &theirs, &allocated) ?:
		  join(bridge, theirs.size, theirs.id, &made);

	if (!err) {
		comm_set_id(made, theirs.id);
		*comm = made;
		return MPI_SUCCESS;
	}
	if (made)
		comm_release(made);
	if (allocated)
		comm_free_id(theirs.id);
	return err;
}

int intercomm_create(struct comm *local, int leader, struct comm *peer, int remote_leader, int tag,
		     struct comm **comm, const char *call)
{
	struct bridge bridge = { local, leader, call, peer, remote_leader, tag, false };

	if (leader < 0 || leader >= local->size)
		return fail(MPI_ERR_RANK, "local_leader is %d of %d", leader, local->size);
	return create_intercomm(&bridge, comm);
}
