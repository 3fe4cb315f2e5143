// SPDX-License-Identifier: MIT
/* Making a group involves its members alone, so a scope can be made when it is first used. */
#include "lib/armci/group.h"

#include "lib/armci/mail.h"

struct group *world;

static struct group *default_group;
static struct group **table; /* by a handle's id, less 1 */
static int table_size;
static unsigned int next_geometry_id = 1;

int group_rank_of(const struct group *group, int proc)
{
	if (proc >= 0 && proc < group->size && group->procs[proc] == proc)
		return proc;
	for (int rank = 0; rank < group->size; rank++)
		if (group->procs[rank] == proc)
			return rank;
	return NO_RANK;
}

struct tree group_tree(const struct group *group)
{
	struct tree tree = { .up = group->rank ? group->procs[(group->rank - 1) / 2] : NO_RANK };

	for (int i = 0, rank = 2 * group->rank + 1; i < 2; i++, rank++)
		tree.down[i] = rank < group->size ? group->procs[rank] : NO_RANK;
	return tree;
}

/* An id that no member has used: the greatest of their next ones goes up the tree, and down. */
static unsigned int agree_on_id(const struct group *group)
{
	struct subject wanted = { .topic = TOPIC_ID_WANTED }, chosen = { .topic = TOPIC_ID_CHOSEN };
	struct tree tree = group_tree(group);
	unsigned int id = next_geometry_id, theirs;

	for (int i = 0; i < 2 && tree.down[i] != NO_RANK; i++) {
		mail_receive(wanted, &theirs, sizeof(theirs), NULL, tree.down[i]);
		id = theirs > id ? theirs : id;
	}
	if (tree.up != NO_RANK) {
		mail_send(wanted, &id, sizeof(id), tree.up);
		mail_receive(chosen, &id, sizeof(id), NULL, tree.up);
	}
	for (int i = 0; i < 2 && tree.down[i] != NO_RANK; i++)
		mail_send(chosen, &id, sizeof(id), tree.down[i]);
	next_geometry_id = id + 1;
	return id;
}

static void create_geometry(struct group *group)
{
	pami_task_t *tasks = allocate(group->size, sizeof(*tasks));
	bool done = false;

	for (int rank = 0; rank < group->size; rank++)
		tasks[rank] = process.peers[group->procs[rank]].task;
	must(PAMI_Geometry_create_tasklist(process.client, 0, NULL, 0, &group->geometry,
					   PAMI_GEOMETRY_NULL, agree_on_id(group), tasks,
					   group->size, process.context, set_flag, &done));
	wait_for_flag(&done);
	free(tasks);
}

/* The group keeps @procs. */
static struct group *create(int *procs, int size)
{
	struct group *group = allocate(1, sizeof(*group));

	*group = (struct group){ .handle.comm = MPI_COMM_NULL, .size = size, .procs = procs };
	group->rank = group_rank_of(group, process.me);
	if (group->rank != NO_RANK && size > 1)
		create_geometry(group);
	return group;
}

/* Unless it is @collective, the geometry is left to end with the client. */
static void destroy_one(struct group *group, bool collective)
{
	bool done = false;

	if (!group)
		return;
	if (collective && group->geometry) {
		must(PAMI_Geometry_destroy(process.client, &group->geometry, process.context,
					   set_flag, &done));
		wait_for_flag(&done);
	}
	mpi_free(&group->handle.comm);
	free(group->procs);
	free(group);
}

static void withdraw(struct group *group, bool collective)
{
	table[group->handle.id - 1] = NULL;
	destroy_one(group->node, collective);
	destroy_one(group->masters, collective);
	destroy_one(group, collective);
}

static void publish(struct group *group, MPI_Comm comm)
{
	int place = 0;

	while (place < table_size && table[place])
		place++;
	if (place == table_size)
		table = reallocarray(table, ++table_size, sizeof(struct group *));
	if (!table)
		die("out of memory");
	table[place] = group;
	group->handle = (ARMCI_Group){ comm, place + 1 };
}

void groups_start(MPI_Comm comm)
{
	int *procs = allocate(process.nr_procs, sizeof(*procs));

	for (int proc = 0; proc < process.nr_procs; proc++)
		procs[proc] = proc;
	world = create(procs, process.nr_procs);
	default_group = world;
	publish(world, comm);
}

void groups_stop(void)
{
	for (int place = 0; place < table_size; place++)
		if (table[place])
			withdraw(table[place], false);
	free(table);
	table = NULL;
	table_size = 0;
	world = NULL;
}

struct group *group_of(const ARMCI_Group *group)
{
	check_pointer(group);
	if (group->id < 1 || group->id > table_size || !table[group->id - 1])
		die("the group does not exist");
	return table[group->id - 1];
}

struct group *own_default_group(void)
{
	if (default_group->rank == NO_RANK)
		die("this process is not in the default group");
	return default_group;
}

struct group *own_group_of(const ARMCI_Group *group)
{
	struct group *found = group_of(group);

	if (found->rank == NO_RANK)
		die("this process is not in the group");
	return found;
}

static struct group *create_scope(const struct group *group, int scope)
{
	int *procs = allocate(group->size, sizeof(*procs)), size = 0;
	bool *seen = allocate(process.nr_nodes, sizeof(*seen));

	for (int rank = 0; rank < group->size; rank++) {
		int node = process.peers[group->procs[rank]].node;

		if (scope == SCOPE_NODE ? node == self()->node : !seen[node])
			procs[size++] = group->procs[rank];
		seen[node] = true;
	}
	free(seen);
	return create(procs, size);
}

struct group *group_scope(struct group *group, int scope)
{
	struct group **part = scope == SCOPE_NODE ? &group->node : &group->masters;

	if (scope == SCOPE_ALL)
		return group;
	if (scope != SCOPE_NODE && scope != SCOPE_MASTERS)
		die("scope is %d, which is no SCOPE_ constant", scope);
	if (!*part)
		*part = create_scope(group, scope);
	return (*part)->rank == NO_RANK ? NULL : *part;
}

static void create_child(int count, const int *ranks, ARMCI_Group *group,
			 const struct group *parent)
{
	bool *seen = allocate(parent->size, sizeof(*seen));
	struct group *child;
	int *procs;

	check_pointer(group);
	check_buffer(ranks, count);
	procs = allocate(count, sizeof(*procs));
	for (int i = 0; i < count; i++) {
		check_index(ranks[i], parent->size, "a rank");
		if (seen[ranks[i]])
			die("rank %d is listed twice", ranks[i]);
		seen[ranks[i]] = true;
		procs[i] = parent->procs[ranks[i]];
	}
	free(seen);
	child = create(procs, count);
	publish(child, child->rank == NO_RANK ? MPI_COMM_NULL :
						mpi_subset(parent->handle.comm, ranks, count));
	*group = child->handle;
}

void ARMCI_Group_create(int count, int *ranks, ARMCI_Group *group)
{
	enter(__func__);
	create_child(count, ranks, group, default_group);
}

void ARMCI_Group_create_child(int count, int *ranks, ARMCI_Group *group, ARMCI_Group *parent)
{
	enter(__func__);
	create_child(count, ranks, group, group_of(parent));
}

void ARMCI_Group_free(ARMCI_Group *group)
{
	struct group *doomed;

	enter(__func__);
	doomed = group_of(group);
	if (doomed == world)
		die("the world cannot be freed");
	if (doomed == default_group)
		default_group = world;
	withdraw(doomed, true);
	*group = (ARMCI_Group){ .comm = MPI_COMM_NULL };
}

int ARMCI_Group_rank(ARMCI_Group *group, int *rank)
{
	enter(__func__);
	check_pointer(rank);
	*rank = group_of(group)->rank;
	return *rank == NO_RANK ? FAILED : 0;
}

void ARMCI_Group_size(ARMCI_Group *group, int *size)
{
	enter(__func__);
	check_pointer(size);
	*size = group_of(group)->size;
}

void ARMCI_Group_set_default(ARMCI_Group *group)
{
	enter(__func__);
	default_group = group_of(group);
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
	enter(__func__);
	check_pointer(group);
	*group = default_group->handle;
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
	enter(__func__);
	check_pointer(group);
	*group = world->handle;
}

int ARMCI_Absolute_id(ARMCI_Group *group, int rank)
{
	const struct group *members;

	enter(__func__);
	members = group_of(group);
	check_index(rank, members->size, "rank");
	return members->procs[rank];
}

MPI_Comm armci_group_comm(ARMCI_Group *group)
{
	enter(__func__);
	return group_of(group)->handle.comm;
}
