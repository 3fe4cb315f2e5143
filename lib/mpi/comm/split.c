// SPDX-License-Identifier: MIT
/*
 * Constructors that make several communicators at once. Nobody knows beforehand who will be a new
 * rank 0, so every member allocates an id and publishes it with its color and key.
 */
#include <stdlib.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/comm/derive.h"

/* MPICH's values from here down to MPI_COMM_TYPE_SHARED split by hardware that we do not know. */
#define LAST_SPLIT_TYPE 5

struct split_entry {
	int color, key, rank;
	uint32_t id;
};

/* One group of the parent, and then its part that has our color. */
struct part {
	struct split_entry *entries;
	struct group *group; /* NULL if there is no such part */
	uint32_t id;	     /* that its rank 0 allocated */
};

static int by_key_and_rank(const void *left, const void *right)
{
	const struct split_entry *a = left, *b = right;

	if (a->key != b->key)
		return a->key < b->key ? -1 : 1;
	return a->rank - b->rank;
}

static int choose_part(struct part *part, const struct group *whole, int color)
{
	struct split_entry *entries = part->entries;
	uint32_t *tasks;
	int size = 0;

	for (int rank = 0; rank < whole->size; rank++)
		if (entries[rank].color == color)
			entries[size++] = entries[rank];
	if (!size)
		return MPI_SUCCESS;
	tasks = malloc(size * sizeof(*tasks));
	if (!tasks)
		return fail_memory();
	qsort(entries, size, sizeof(*entries), by_key_and_rank);
	for (int rank = 0; rank < size; rank++)
		tasks[rank] = group_task(whole, entries[rank].rank);
	part->id = entries[0].id;
	return group_create(tasks, size, &part->group);
}

static int gather_entries(struct comm *parent, const struct split_entry *mine,
			  struct split_entry *entries, const char *call)
{
	int err = comm_allgather(parent, mine, entries, sizeof(*mine), call);

	if (err || !parent->is_inter)
		return err;
	return comm_swap(parent, entries, parent->size * sizeof(*mine), entries + parent->size,
			 parent->nr_peers * sizeof(*mine), call);
}

/* Leaves *@comm alone if the remote group has nobody of our color. */
static int create_part(struct comm *parent, struct split_entry *entries, int color,
		       struct comm **comm, uint32_t *id)
{
	struct part ours = { .entries = entries }, theirs = { .entries = entries + parent->size };
	int err = choose_part(&ours, parent->group, color);

	if (!err && parent->is_inter)
		err = choose_part(&theirs, parent->peers, color);
	if (!err && ours.group && (theirs.group || !parent->is_inter)) {
		*id = !theirs.group || group_leads(ours.group, theirs.group) ? ours.id : theirs.id;
		err = comm_prepare_id(*id) ?: comm_create(parent, ours.group, theirs.group, comm);
	}
	group_put(ours.group);
	group_put(theirs.group);
	return err;
}

static int split_by_entries(struct comm *parent, const struct split_entry *mine,
			    struct split_entry *entries, struct comm **comm, const char *call)
{
	struct comm *made = NULL;
	uint32_t id = 0;
	int err = gather_entries(parent, mine, entries, call);

	if (!err && mine->color != MPI_UNDEFINED)
		err = create_part(parent, entries, mine->color, &made, &id);
	err = comm_agree(parent, err, call);
	if (made && err)
		comm_release(made);
	else if (made)
		comm_set_id(made, id);
	*comm = err ? NULL : made;
	return err;
}

int comm_split(struct comm *parent, int color, int key, int err, struct comm **comm,
	       const char *call)
{
	struct split_entry mine = { .color = color, .key = key, .rank = parent->rank };
	size_t nr_entries = parent->size + (parent->is_inter ? parent->nr_peers : 0);
	struct split_entry *entries = malloc(nr_entries * sizeof(*entries));
	bool allocated = false;
	int agreed;

	*comm = NULL;
	if (!err && !entries)
		err = fail_memory();
	if (!err && color != MPI_UNDEFINED) {
		err = comm_alloc_id(&mine.id);
		allocated = !err;
	}
	agreed = comm_agree(parent, err, call);
	err = err ?: agreed ?: split_by_entries(parent, &mine, entries, comm, call);
	if (allocated && !(*comm && (*comm)->id == mine.id))
		comm_free_id(mine.id);
	free(entries);
	return err;
}

/* Of the resources that can guide a split, shared memory is the one that MPI-4 itself names. */
static bool splits_by_node(int type, struct info *info)
{
	char resource[32];

	if (type != MPI_COMM_TYPE_HW_GUIDED && type != MPI_COMM_TYPE_RESOURCE_GUIDED)
		return type == MPI_COMM_TYPE_SHARED;
	return info && info_read(info, "mpi_hw_resource_type", resource, sizeof(resource), NULL) &&
	       !strcmp(resource, "mpi_shared_memory");
}

int comm_split_by_type(struct comm *parent, int type, int key, struct info *info,
		       struct comm **comm, const char *call)
{
	int color = splits_by_node(type, info) ? (int)process.node : MPI_UNDEFINED;

	if (type != MPI_UNDEFINED && (type < MPI_COMM_TYPE_SHARED || type > LAST_SPLIT_TYPE))
		return fail(MPI_ERR_ARG, "split_type is %d", type);
	return comm_split(parent, color, key, MPI_SUCCESS, comm, call);
}

int check_subgroup(const struct comm *parent, const struct group *group)
{
	if (group_overlap(group, parent->group) != group->size)
		return fail(MPI_ERR_GROUP, "group has members that comm has not");
	return MPI_SUCCESS;
}

/* Disjoint groups differ in their first task. An intercommunicator's two need the same color. */
static int color_of(const struct comm *parent, const struct group *group)
{
	if (group->rank == MPI_UNDEFINED)
		return MPI_UNDEFINED;
	return parent->is_inter ? 0 : (int)group_task(group, 0);
}

int comm_from_group(struct comm *parent, struct group *group, struct comm **comm, const char *call)
{
	return comm_split(parent, color_of(parent, group), group->rank, MPI_SUCCESS, comm, call);
}
