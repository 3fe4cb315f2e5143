// SPDX-License-Identifier: MIT
/* The MPI_Group_ calls. */
#include <stdlib.h>

#include "lib/mpi/comm/calls.h"

void group_free(struct group *group)
{
	if (object_put_user(&group->object))
		group_put(group);
}

static int check_member(const struct group *group, int64_t rank, const char *array, int i)
{
	if (rank >= 0 && rank < group->size)
		return MPI_SUCCESS;
	return fail(MPI_ERR_RANK, "%s[%d] names rank %lld of a group of %d", array, i,
		    (long long)rank, group->size);
}

int group_translate(const struct group *from, int n, const int ranks1[], const struct group *to,
		    int ranks2[])
{
	int err = MPI_SUCCESS;

	for (int i = 0; !err && i < n; i++)
		if (ranks1[i] != MPI_PROC_NULL)
			err = check_member(from, abi_rank(ranks1[i]), "ranks1", i);
	for (int i = 0; !err && i < n; i++) {
		if (ranks1[i] == MPI_PROC_NULL)
			ranks2[i] = MPI_PROC_NULL;
		else
			ranks2[i] = group_rank_of(to, group_task(from, ranks1[i]));
	}
	return err;
}

/* Turns a new group's reference into a user reference. */
static int hand_over(struct group *group)
{
	group_put(group_get_user(group));
	return MPI_SUCCESS;
}

int group_union(const struct group *a, const struct group *b, struct group **group)
{
	return group_unite(a, b, group) ?: hand_over(*group);
}

int group_filter(const struct group *a, const struct group *named, enum keep keep,
		 struct group **group)
{
	uint32_t *tasks = malloc((a->size + 1) * sizeof(*tasks));
	int size = 0;

	if (!tasks)
		return fail_memory();
	for (int rank = 0; rank < a->size; rank++)
		if ((group_rank_of(named, group_task(a, rank)) != MPI_UNDEFINED) ==
		    (keep == KEEP_NAMED))
			tasks[size++] = group_task(a, rank);
	return group_create(tasks, size, group) ?: hand_over(*group);
}

/* The members of a group that a call has named so far. */
struct selection {
	struct group *group;
	uint64_t *named; /* a bit for each rank */
	uint32_t *tasks;
	int count;
};

static int selection_begin(struct selection *selection)
{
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

static int selection_end(struct selection *selection, int err, enum keep keep, struct group **group)
{
	if (!err && keep == KEEP_OTHERS)
		selection_invert(selection);
	free(selection->named);
	if (err)
		free(selection->tasks);
	err = err ?: group_create(selection->tasks, selection->count, group);
	return err ?: hand_over(*group);
}

int group_of_ranks(struct group *whole, int n, const int ranks[], enum keep keep,
		   struct group **group)
{
	struct selection selection = { .group = whole };
	int err = selection_begin(&selection);

	for (int i = 0; !err && i < n; i++)
		err = select_rank(&selection, ranks[i], "ranks", i);
	return selection_end(&selection, err, keep, group);
}

int group_of_ranges(struct group *whole, int n, int ranges[][3], enum keep keep,
		    struct group **group)
{
	struct selection selection = { .group = whole };
	int err = selection_begin(&selection);

	for (int i = 0; !err && i < n; i++)
		err = select_range(&selection, ranges[i], i);
	return selection_end(&selection, err, keep, group);
}
