// SPDX-License-Identifier: MIT
/*
 * Creating and looking up groups. Only a group's members take part in its creation, so the subgroup
 * for a scope can be created when it is first used.
 */
#include "lib/armci/group.h"

#include <pthread.h>

#include "lib/armci/messages.h"

/* A group's id is also the tag with which its communicator is made. The limit is our MPI_TAG_UB. */
#define MAX_ID ((1U << 30) - 1)

static pthread_mutex_t table_lock = PTHREAD_MUTEX_INITIALIZER;
static struct armci_group **table; /* indexed by a handle's id minus 1 */
static int table_size;

/* The groups that this process leads, as their rank 0. The context's lock guards the list. */
static struct armci_group *led_groups;

int group_rank_of(const struct armci_group *group, int proc)
{
	if (proc >= 0 && proc < group->size && group->procs[proc] == proc)
		return proc;
	for (int rank = 0; rank < group->size; rank++)
		if (group->procs[rank] == proc)
			return rank;
	return NO_RANK;
}

struct group_tree group_tree(const struct armci_group *group)
{
	struct group_tree tree = { .up = group->rank ? group->procs[(group->rank - 1) / 2] :
						       NO_RANK };

	for (int i = 0, rank = 2 * group->rank + 1; i < 2; i++, rank++)
		tree.down[i] = rank < group->size ? group->procs[rank] : NO_RANK;
	return tree;
}

static bool is_taken(unsigned int id)
{
	for (const struct armci_group *group = led_groups; group; group = group->next_led)
		if (group->id == id)
			return true;
	return false;
}

/*
 * Each task allocates ids from a series of its own, so groups that are created at the same time
 * never get the same id. An id is reused as late as possible, since a member may be slow to free
 * the old group.
 */
static void alloc_id(struct armci_group *group)
{
	unsigned int nr_serials = MAX_ID / process.nr_tasks, id, tries = 0;

	do {
		if (tries++ == nr_serials)
			die("this process is the first member of %u groups already", nr_serials);
		process.next_serial %= nr_serials;
		id = 1 + process.task + process.nr_tasks * process.next_serial++;
	} while (is_taken(id));
	group->id = id;
	group->next_led = led_groups;
	led_groups = group;
}

static void free_id(const struct armci_group *group)
{
	struct armci_group **pos = &led_groups;

	while (*pos != group)
		pos = &(*pos)->next_led;
	*pos = group->next_led;
}

/* The hash tells apart groups that threads create concurrently: 32-bit FNV-1a over the tasks. */
static unsigned int hash_members(const struct armci_group *group)
{
	unsigned int hash = 0x811c9dc5;

	for (int rank = 0; rank < group->size; rank++)
		hash = (hash ^ process.peers[group->procs[rank]].task) * 0x01000193;
	return hash;
}

static void agree_on_id(struct armci_group *group)
{
	struct armci_msg_key key = { .kind = MESSAGE_GROUP_ID, .tag = (int)hash_members(group) };
	struct group_tree tree = group_tree(group);

	if (tree.up == NO_RANK)
		alloc_id(group);
	else
		message_receive(key, &group->id, sizeof(group->id), NULL, tree.up);
	for (int i = 0; i < 2 && tree.down[i] != NO_RANK; i++)
		message_send(key, &group->id, sizeof(group->id), tree.down[i]);
}

static void create_geometry(struct armci_group *group)
{
	pami_task_t *tasks = allocate(group->size, sizeof(*tasks));
	bool done = false;

	for (int rank = 0; rank < group->size; rank++)
		tasks[rank] = process.peers[group->procs[rank]].task;
	must(PAMI_Geometry_create_tasklist(process.client, 0, NULL, 0, &group->geometry,
					   PAMI_GEOMETRY_NULL, group->id, tasks, group->size,
					   process.context, set_flag, &done));
	wait_for_flag(&done);
	free(tasks);
}

/* The group takes ownership of @procs. */
static struct armci_group *create(int *procs, int size)
{
	struct armci_group *group = allocate(1, sizeof(*group));

	*group = (struct armci_group){ .handle.comm = MPI_COMM_NULL, .size = size, .procs = procs };
	group->world = process.world;
	group->rank = group_rank_of(group, process.me);
	if (group->rank == NO_RANK)
		return group;
	context_lock();
	agree_on_id(group);
	if (size > 1)
		create_geometry(group);
	context_unlock();
	return group;
}

/* Destroys @group but not its scopes, without waiting for the other members. */
static void destroy_one(struct armci_group *group)
{
	bool done = false;

	if (!group)
		return;
	context_lock();
	if (group->geometry) {
		must(PAMI_Geometry_destroy(process.client, &group->geometry, process.context,
					   set_flag, &done));
		wait_for_flag(&done);
	}
	if (group->rank == 0)
		free_id(group);
	context_unlock();
	mpi_free(&group->handle.comm);
	free(group->procs);
	free(group);
}

static void unregister_and_destroy(struct armci_group *group)
{
	pthread_mutex_lock(&table_lock);
	table[group->handle.id - 1] = NULL;
	pthread_mutex_unlock(&table_lock);
	destroy_one(group->node);
	destroy_one(group->masters);
	destroy_one(group);
}

static void register_group(struct armci_group *group, MPI_Comm comm)
{
	int index = 0;

	pthread_mutex_lock(&table_lock);
	while (index < table_size && table[index])
		index++;
	if (index == table_size)
		table = reallocarray(table, ++table_size, sizeof(struct armci_group *));
	if (!table)
		die("out of memory");
	table[index] = group;
	group->handle = (ARMCI_Group){ comm, index + 1 };
	pthread_mutex_unlock(&table_lock);
}

void groups_start(MPI_Comm comm)
{
	int *procs = allocate(process.nr_procs, sizeof(*procs));

	for (int proc = 0; proc < process.nr_procs; proc++)
		procs[proc] = proc;
	process.world = create(procs, process.nr_procs);
	process.default_group = process.world;
	register_group(process.world, comm);
}

static bool is_in_this_world(const struct armci_group *group)
{
	return group && (group->world ?: group) == process.world;
}

void groups_stop(void)
{
	for (int index = 0; index < table_size; index++)
		if (is_in_this_world(table[index]) && table[index] != process.world)
			unregister_and_destroy(table[index]);
	unregister_and_destroy(process.world);
}

struct armci_group *group_of(const ARMCI_Group *group)
{
	struct armci_group *found;

	check_pointer(group);
	pthread_mutex_lock(&table_lock);
	found = group->id >= 1 && group->id <= table_size ? table[group->id - 1] : NULL;
	pthread_mutex_unlock(&table_lock);
	if (!is_in_this_world(found))
		die("the group does not exist");
	return found;
}

static struct armci_group *default_group(void)
{
	return smp_load_acquire(&process.default_group); /* pairs with DEFAULT */
}

static void set_default_group(struct armci_group *group)
{
	smp_store_release(&process.default_group, group); /* DEFAULT, pairs with default_group() */
}

struct armci_group *own_default_group(void)
{
	struct armci_group *group = default_group();

	if (group->rank == NO_RANK)
		die("this process is not in the default group");
	return group;
}

struct armci_group *own_group_of(const ARMCI_Group *group)
{
	struct armci_group *found = group_of(group);

	if (found->rank == NO_RANK)
		die("this process is not in the group");
	return found;
}

static struct armci_group *create_scope(const struct armci_group *group, int scope)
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

struct armci_group *group_scope(struct armci_group *group, int scope)
{
	struct armci_group **part = scope == SCOPE_NODE ? &group->node : &group->masters;

	if (scope == SCOPE_ALL)
		return group;
	if (scope != SCOPE_NODE && scope != SCOPE_MASTERS)
		die("scope is %d, which is no SCOPE_ constant", scope);
	if (!*part)
		*part = create_scope(group, scope);
	return (*part)->rank == NO_RANK ? NULL : *part;
}

static void create_child(int count, const int *ranks, ARMCI_Group *group,
			 const struct armci_group *parent)
{
	bool *seen = allocate(parent->size, sizeof(*seen));
	MPI_Comm comm = MPI_COMM_NULL;
	struct armci_group *child;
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
	if (child->rank != NO_RANK)
		comm = mpi_subset(parent->handle.comm, ranks, count, child->id);
	register_group(child, comm);
	*group = child->handle;
}

void ARMCI_Group_create(int count, int *ranks, ARMCI_Group *group)
{
	enter(__func__);
	create_child(count, ranks, group, default_group());
}

void ARMCI_Group_create_child(int count, int *ranks, ARMCI_Group *group, ARMCI_Group *parent)
{
	enter(__func__);
	create_child(count, ranks, group, group_of(parent));
}

void ARMCI_Group_free(ARMCI_Group *group)
{
	struct armci_group *found;

	enter(__func__);
	found = group_of(group);
	if (found == process.world)
		die("the world cannot be freed");
	if (found == default_group())
		set_default_group(process.world);
	unregister_and_destroy(found);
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
	set_default_group(group_of(group));
}

void ARMCI_Group_get_default(ARMCI_Group *group)
{
	enter(__func__);
	check_pointer(group);
	*group = default_group()->handle;
}

void ARMCI_Group_get_world(ARMCI_Group *group)
{
	enter(__func__);
	check_pointer(group);
	*group = process.world->handle;
}

int ARMCI_Absolute_id(ARMCI_Group *group, int rank)
{
	const struct armci_group *members;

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
