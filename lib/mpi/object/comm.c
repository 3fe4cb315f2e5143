// SPDX-License-Identifier: MIT
/* Creating and destroying communicators, and allocating their ids. */
#include "lib/mpi/object/comm.h"

#include <search.h>
#include <stdlib.h>
#include <string.h>

#include "lib/pami/private.h"

/* Other ids are serial * nr_tasks + task, with serial >= 1, so no two tasks allocate the same. */
#define WORLD_ID 0
#define SELF_ID	 UINT32_MAX
#define WORLD_GEOMETRIES_ID (SELF_ID - 1) /* PAMI keeps 0 for its own world */

struct comm comm_world = { .name = "MPI_COMM_WORLD" };
struct comm comm_self = { .name = "MPI_COMM_SELF" };
struct object_table comm_table;
uint32_t nr_dying_geometries;

static pthread_mutex_t ids_lock = PTHREAD_MUTEX_INITIALIZER; /* guards what follows */
static void *used_serials;				     /* a tsearch() tree of serials */
static uint32_t nr_used_serials, last_serial;

/* MPI-3.1 raises errors that have no object on the world, and MPI-4 on MPI_COMM_SELF. */
static struct comm *comm_for_no_object(void)
{
	return errhandler_is_set(&comm_self.errhandler) &&
			       !errhandler_is_set(&comm_world.errhandler) ?
		       &comm_self :
		       &comm_world;
}

int raise_on_comm(struct comm *comm, const char *call, int code)
{
	comm = comm ?: comm_for_no_object();
	if (comm->file)
		return raise_on_file(comm->file, call, code);
	return errhandler_raise(&comm->errhandler, (struct subject){ KIND_COMM, &comm->object },
				call, code);
}

static int by_serial(const void *left, const void *right)
{
	return (address_of(left) > address_of(right)) - (address_of(left) < address_of(right));
}

/* Serials rotate to delay an id's reuse, since another member may be slow to finish with it. */
int comm_alloc_id(uint32_t *id)
{
	uint32_t nr_serials = WORLD_GEOMETRIES_ID / process.nr_tasks - 1;
	bool found = false;

	pthread_mutex_lock(&ids_lock);
	while (!found && nr_used_serials < nr_serials) {
		last_serial = last_serial % nr_serials + 1;
		found = !tfind(pointer_to(last_serial), &used_serials, by_serial);
	}
	found = found && tsearch(pointer_to(last_serial), &used_serials, by_serial);
	nr_used_serials += found;
	*id = last_serial * process.nr_tasks + process.task;
	pthread_mutex_unlock(&ids_lock);
	return found ? MPI_SUCCESS : fail(MPI_ERR_NO_MEM, "no room for another communicator");
}

void comm_free_id(uint32_t id)
{
	pthread_mutex_lock(&ids_lock);
	nr_used_serials -= !!tdelete(pointer_to(id / process.nr_tasks), &used_serials, by_serial);
	pthread_mutex_unlock(&ids_lock);
}

static void comm_init(struct comm *comm, struct group *group, struct group *remote)
{
	comm->group = group_get(group);
	comm->peers = group_get(remote ?: group);
	for (int i = 0; i < NR_COMM_GEOMETRIES; i++)
		list_init(&comm->geometries[i].schedules);
	comm->is_inter = remote;
	comm->rank = group->rank;
	comm->size = group->size;
	comm->nr_peers = comm->peers->size;
}

int comm_create(struct comm *parent, struct group *group, struct group *remote,
		struct comm **result)
{
	struct comm *comm = table_add(&comm_table, sizeof(*comm), KIND_COMM);

	if (!comm)
		return fail_memory();
	comm->object.user_refs = 0;
	comm->errhandler = errhandler_get(&parent->errhandler);
	comm_init(comm, group, remote);
	*result = comm;
	return MPI_SUCCESS;
}

static void find_fast_peers(struct comm *comm)
{
	const struct group *peers = comm->peers;

	comm->nr_fast_peers = peers->tasks ? 0 : comm->nr_peers;
	if (!comm->nr_fast_peers)
		return;
	comm->first_peer = (char *)&comm->vci->peers[peers->first];
	comm->peer_stride = (int32_t)peers->stride * (ptrdiff_t)sizeof(struct peer);
}

static uint32_t serial_of(uint32_t id)
{
	return id == SELF_ID ? 0 : id / process.nr_tasks;
}

static struct vci *vci_for(uint32_t id)
{
	return &vcis[serial_of(id) % process.nr_vcis];
}

int comm_prepare_id(uint32_t id)
{
	return vci_open(vci_for(id));
}

void comm_set_id(struct comm *comm, uint32_t id)
{
	comm->id = id;
	comm->owns_id = serial_of(id) && id % process.nr_tasks == process.task;
	comm->vci = vci_for(id);
	find_fast_peers(comm);
	comm->object.user_refs = 1;
}

int comm_open_geometry(struct comm *comm, struct comm_geometry *geometry)
{
	pami_configuration_t tag = { SOFTMU_GEOMETRY_TAG, { geometry - comm->geometries } };
	pami_task_t *tasks = calloc(comm->size, sizeof(*tasks));
	pami_result_t result;

	if (!tasks && geometry->err)
		error_die(fail_memory(), "leaving a collective");
	if (!tasks)
		return fail_memory();
	for (int rank = 0; rank < comm->size; rank++)
		tasks[rank] = group_task(comm->group, rank);
	result = PAMI_Geometry_create_tasklist(process.client, comm->vci->index, &tag, 1,
					       &geometry->handle, PAMI_GEOMETRY_NULL,
					       comm->id ?: WORLD_GEOMETRIES_ID, tasks, comm->size,
					       comm->vci->context, NULL, NULL);
	free(tasks);
	return pami_code(result);
}

/* A schedule may survive a truncation, so that is not the error for later ones. */
void comm_withdraw(struct comm *comm, struct comm_geometry *geometry, int err)
{
	if (error_class(err) == MPI_ERR_TRUNCATE)
		err = fail(MPI_ERR_OTHER, "a truncation has left this rank out of step");
	WRITE_ONCE(comm->broken, comm->broken ?: err);
	if (geometry->err && geometry->handle)
		return;
	geometry->err = err;
	/* If the geometry cannot be opened now, a later call tries again. */
	if ((geometry->handle || !comm_open_geometry(comm, geometry)) &&
	    softmu_geometry_withdraw(comm->vci->context, geometry->handle,
				     error_class(err) == MPI_ERR_NO_MEM))
		error_die(err, "leaving a collective");
}

static void geometry_destroyed(pami_context_t context, void *cookie, pami_result_t result)
{
	atomic_sub(&nr_dying_geometries, 1);
}

static void empty(struct comm *comm)
{
	errhandler_set(&comm->errhandler, NULL);
	group_put(comm->group);
	group_put(comm->peers);
	free(comm->topology);
}

void comm_destroy(struct comm *comm)
{
	/* The members of a broken communicator may never come, so nothing waits for them. */
	pami_event_function done_fn = comm->broken ? NULL : geometry_destroyed;

	for (int i = 0; i < NR_COMM_GEOMETRIES; i++)
		if (comm->geometries[i].handle &&
		    !PAMI_Geometry_destroy(process.client, &comm->geometries[i].handle,
					   comm->vci->context, done_fn, NULL) &&
		    done_fn)
			atomic_add(&nr_dying_geometries, 1);
	if (comm->owns_id)
		comm_free_id(comm->id);
	empty(comm);
	table_remove(&comm_table, &comm->object);
}

void comm_release(struct comm *comm)
{
	struct vci *vci = comm->vci;

	comm_make_unusable(comm);
	/* The engine may put the last reference, and a handler may have the program's destructor. */
	errhandler_set(&comm->errhandler, NULL);
	if (!vci) {
		comm_destroy(comm);
		return;
	}
	vci_enter(vci);
	/* Receives that discard keep a broken communicator alive, and its geometries with it. */
	for (int i = 0; comm->broken && i < NR_COMM_GEOMETRIES; i++)
		if (comm->geometries[i].handle || comm->geometries[i].err)
			comm_withdraw(comm, &comm->geometries[i], comm->broken);
	comm_put(comm);
	vci_leave(vci);
}

static int start_predefined(struct comm *comm, uint32_t first, uint32_t size, uint32_t id)
{
	struct group *group;
	int err = group_create_range(first, (int)size, &group);

	if (err)
		return err;
	comm_init(comm, group, NULL);
	group_put(group);
	comm->object.refs = 1;
	comm_set_id(comm, id);
	return MPI_SUCCESS;
}

int comms_start(void)
{
	softmu_let_lengths_differ(process.client);
	return start_predefined(&comm_world, 0, process.nr_tasks, WORLD_ID) ?:
	       start_predefined(&comm_self, process.task, 1, SELF_ID) ?:
	       pami_code(PAMI_Geometry_world(process.client, &comm_world.geometries[0].handle));
}

/* Geometries are freed with the client. Leaked communicators only become unusable. */
void comms_stop(void)
{
	for (uint32_t index = 0; index < comm_table.used; index++) {
		struct object *object = table_at(&comm_table, sizeof(struct comm), (int)index);

		if (object->id)
			comm_make_unusable(container_of(object, struct comm, object));
	}
	comm_make_unusable(&comm_world);
	comm_make_unusable(&comm_self);
	empty(&comm_world);
	empty(&comm_self);
}
