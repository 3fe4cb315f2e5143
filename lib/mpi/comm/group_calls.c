// SPDX-License-Identifier: MIT
/* The MPI_Group_ calls. */
#include <stdlib.h>

#include "lib/mpi/object/group.h"

int PMPI_Group_size(MPI_Group group, int *size)
{
	struct group *found;
	int err = group_lookup(group, "group", &found) ?: check_pointer(size);

	if (!err)
		*size = found->size;
	return on_world(err);
}
EXPORT_MPI(Group_size);

int PMPI_Group_rank(MPI_Group group, int *rank)
{
	struct group *found;
	int err = group_lookup(group, "group", &found) ?: check_pointer(rank);

	if (!err)
		*rank = found->rank;
	return on_world(err);
}
EXPORT_MPI(Group_rank);

int PMPI_Group_free(MPI_Group *group)
{
	struct group *found;
	int err = check_pointer(group) ?: group_lookup(*group, "group", &found);

	if (err)
		return on_world(err);
	if (object_unname(&found->object))
		group_drop(found);
	*group = MPI_GROUP_NULL;
	return MPI_SUCCESS;
}
EXPORT_MPI(Group_free);

static int lookup_pair(MPI_Group group1, MPI_Group group2, struct group **a, struct group **b)
{
	return group_lookup(group1, "group1", a) ?: group_lookup(group2, "group2", b);
}

int PMPI_Group_compare(MPI_Group group1, MPI_Group group2, int *result)
{
	struct group *a, *b;
	int err = lookup_pair(group1, group2, &a, &b) ?: check_pointer(result);

	if (!err)
		*result = group_compare(a, b);
	return on_world(err);
}
EXPORT_MPI(Group_compare);

static int check_member(const struct group *group, int64_t rank, const char *array, int i)
{
	if (rank >= 0 && rank < group->size)
		return MPI_SUCCESS;
	return fail(MPI_ERR_RANK, "%s[%d] names rank %lld of a group of %d", array, i,
		    (long long)rank, group->size);
}

int PMPI_Group_translate_ranks(MPI_Group group1, int n, const int ranks1[], MPI_Group group2,
			       int ranks2[])
{
	struct group *from, *to;
	int err = lookup_pair(group1, group2, &from, &to) ?: check_length(n);

	err = err ?: check_array(ranks1, n) ?: check_array(ranks2, n);
	for (int i = 0; !err && i < n; i++)
		if (ranks1[i] != MPI_PROC_NULL)
			err = check_member(from, ranks1[i], "ranks1", i);
	for (int i = 0; !err && i < n; i++) {
		if (ranks1[i] == MPI_PROC_NULL)
			ranks2[i] = MPI_PROC_NULL;
		else
			ranks2[i] = group_rank_of(to, group_task(from, ranks1[i]));
	}
	return on_world(err);
}
EXPORT_MPI(Group_translate_ranks);

/* Turns the hold that a new group comes with into the program's handle. */
static int hand_over(struct group *group, MPI_Group *newgroup)
{
	*newgroup = object_name(&group->object);
	group_drop(group);
	return MPI_SUCCESS;
}

int PMPI_Group_union(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
	struct group *a, *b, *made;
	int err = lookup_pair(group1, group2, &a, &b) ?: check_pointer(newgroup);

	return on_world(err ?: group_unite(a, b, &made) ?: hand_over(made, newgroup));
}
EXPORT_MPI(Group_union);

/* The members of @group1 that are @shared with @group2, or else those that are not. */
static int filter(MPI_Group group1, MPI_Group group2, bool shared, MPI_Group *newgroup)
{
	struct group *a, *b, *made;
	uint32_t *tasks;
	int size = 0;
	int err = lookup_pair(group1, group2, &a, &b) ?: check_pointer(newgroup);

	if (err)
		return err;
	tasks = malloc((a->size + 1) * sizeof(*tasks));
	if (!tasks)
		return fail_memory();
	for (int rank = 0; rank < a->size; rank++)
		if ((group_rank_of(b, group_task(a, rank)) != MPI_UNDEFINED) == shared)
			tasks[size++] = group_task(a, rank);
	return group_create(tasks, size, &made) ?: hand_over(made, newgroup);
}

int PMPI_Group_intersection(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
	return on_world(filter(group1, group2, true, newgroup));
}
EXPORT_MPI(Group_intersection);

int PMPI_Group_difference(MPI_Group group1, MPI_Group group2, MPI_Group *newgroup)
{
	return on_world(filter(group1, group2, false, newgroup));
}
EXPORT_MPI(Group_difference);

/* The members of a group that a call has named so far. */
struct selection {
	struct group *group;
	uint64_t *named; /* a bit for each rank */
	uint32_t *tasks;
	int count;
};

enum keep { KEEP_NAMED, KEEP_OTHERS };

static int selection_begin(struct selection *selection, MPI_Group group)
{
	int err = group_lookup(group, "group", &selection->group);

	if (err)
		return err;
	selection->named = calloc(selection->group->size / 64 + 1, sizeof(uint64_t));
	selection->tasks = malloc((selection->group->size + 1) * sizeof(uint32_t));
	return selection->named && selection->tasks ? MPI_SUCCESS : fail_memory();
}

static bool is_named(const struct selection *selection, int64_t rank)
{
	return selection->named[rank / 64] >> rank % 64 & 1;
}

static int select_rank(struct selection *selection, int64_t rank, const char *array, int i)
{
	int err = check_member(selection->group, rank, array, i);

	if (err)
		return err;
	if (is_named(selection, rank))
		return fail(MPI_ERR_RANK, "%s[%d] names rank %d again", array, i, (int)rank);
	selection->named[rank / 64] |= 1ULL << rank % 64;
	selection->tasks[selection->count++] = group_task(selection->group, (int)rank);
	return MPI_SUCCESS;
}

static int select_range(struct selection *selection, const int range[3], int i)
{
	int64_t first = range[0], last = range[1], stride = range[2];
	int err = MPI_SUCCESS;

	if (!stride || (last - first) * stride < 0)
		return fail(MPI_ERR_ARG, "ranges[%d] does not get from %d to %d in steps of %d", i,
			    range[0], range[1], range[2]);
	for (int64_t step = 0; !err && step <= (last - first) / stride; step++)
		err = select_rank(selection, first + step * stride, "ranges", i);
	return err;
}

static void selection_invert(struct selection *selection)
{
	selection->count = 0;
	for (int rank = 0; rank < selection->group->size; rank++)
		if (!is_named(selection, rank))
			selection->tasks[selection->count++] = group_task(selection->group, rank);
}

static int selection_end(struct selection *selection, int err, enum keep keep, MPI_Group *newgroup)
{
	struct group *made;

	if (!err && keep == KEEP_OTHERS)
		selection_invert(selection);
	free(selection->named);
	if (err)
		free(selection->tasks);
	err = err ?: group_create(selection->tasks, selection->count, &made);
	return err ?: hand_over(made, newgroup);
}

static int subgroup_by_ranks(MPI_Group group, int n, const int ranks[], enum keep keep,
			     MPI_Group *newgroup)
{
	struct selection selection = { 0 };
	int err = selection_begin(&selection, group) ?: check_length(n);

	err = err ?: check_array(ranks, n) ?: check_pointer(newgroup);
	for (int i = 0; !err && i < n; i++)
		err = select_rank(&selection, ranks[i], "ranks", i);
	return selection_end(&selection, err, keep, newgroup);
}

static int subgroup_by_ranges(MPI_Group group, int n, int ranges[][3], enum keep keep,
			      MPI_Group *newgroup)
{
	struct selection selection = { 0 };
	int err = selection_begin(&selection, group) ?: check_length(n);

	err = err ?: check_array(ranges, n) ?: check_pointer(newgroup);
	for (int i = 0; !err && i < n; i++)
		err = select_range(&selection, ranges[i], i);
	return selection_end(&selection, err, keep, newgroup);
}

int PMPI_Group_incl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
	return on_world(subgroup_by_ranks(group, n, ranks, KEEP_NAMED, newgroup));
}
EXPORT_MPI(Group_incl);

int PMPI_Group_excl(MPI_Group group, int n, const int ranks[], MPI_Group *newgroup)
{
	return on_world(subgroup_by_ranks(group, n, ranks, KEEP_OTHERS, newgroup));
}
EXPORT_MPI(Group_excl);

int PMPI_Group_range_incl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
	return on_world(subgroup_by_ranges(group, n, ranges, KEEP_NAMED, newgroup));
}
EXPORT_MPI(Group_range_incl);

int PMPI_Group_range_excl(MPI_Group group, int n, int ranges[][3], MPI_Group *newgroup)
{
	return on_world(subgroup_by_ranges(group, n, ranges, KEEP_OTHERS, newgroup));
}
EXPORT_MPI(Group_range_excl);
