// SPDX-License-Identifier: MIT
/* Creating, comparing and searching groups. */
#include "lib/mpi/object/group.h"

#include <stdlib.h>

#include "lib/mpi/runtime/process.h"

struct object_table group_table;

struct group empty_group = {
	.object = { .refs = 1 },
	.rank = MPI_UNDEFINED,
	.stride = 1,
};

static int rank_in_range(const struct group *group, uint32_t task)
{
	int32_t offset = (int32_t)(task - group->first), stride = (int32_t)group->stride;
	int rank = offset / stride;

	return offset % stride || rank < 0 || rank >= group->size ? MPI_UNDEFINED : rank;
}

int group_rank_of(const struct group *group, uint32_t task)
{
	int low = 0, high = group->size;

	if (!group->tasks)
		return rank_in_range(group, task);
	while (low < high) {
		int middle = low + (high - low) / 2, rank = group->by_task[middle];

		if (group->tasks[rank] == task)
			return rank;
		if (group->tasks[rank] < task)
			low = middle + 1;
		else
			high = middle;
	}
	return MPI_UNDEFINED;
}

int group_overlap(const struct group *a, const struct group *b)
{
	int count = 0;

	for (int rank = 0; rank < a->size; rank++)
		count += group_rank_of(b, group_task(a, rank)) != MPI_UNDEFINED;
	return count;
}

int group_compare(const struct group *a, const struct group *b)
{
	if (a->size != b->size)
		return MPI_UNEQUAL;
	for (int rank = 0; a != b && rank < a->size; rank++)
		if (group_task(a, rank) != group_task(b, rank))
			return group_overlap(a, b) == a->size ? MPI_SIMILAR : MPI_UNEQUAL;
	return MPI_IDENT;
}

/* Adds a copy of @shape to the table, and takes over its arrays. */
static int add_group(struct group shape, struct group **group)
{
	struct group *added = table_add(&group_table, sizeof(*added), KIND_GROUP);

	if (!added) {
		free(shape.tasks);
		free(shape.by_task);
		return fail_memory();
	}
	added->object.user_refs = 0;
	added->size = shape.size;
	added->tasks = shape.tasks;
	added->by_task = shape.by_task;
	added->first = shape.first;
	added->stride = shape.stride;
	added->rank = group_rank_of(added, process.task);
	*group = added;
	return MPI_SUCCESS;
}

static int create_regular(uint32_t first, uint32_t stride, int size, struct group **group)
{
	if (size)
		return add_group((struct group){ .size = size, .first = first, .stride = stride },
				 group);
	*group = group_get(&empty_group);
	return MPI_SUCCESS;
}

int group_create_range(uint32_t first, int size, struct group **group)
{
	return create_regular(first, 1, size, group);
}

static int compare_by_task(const void *a, const void *b, void *argument)
{
	const uint32_t *tasks = argument;

	return (int)(tasks[*(const int *)a] - tasks[*(const int *)b]);
}

static int create_irregular(uint32_t *tasks, int size, struct group **group)
{
	int *by_task = malloc(size * sizeof(*by_task));

	if (!by_task) {
		free(tasks);
		return fail_memory();
	}
	for (int rank = 0; rank < size; rank++)
		by_task[rank] = rank;
	qsort_r(by_task, size, sizeof(*by_task), compare_by_task, tasks);
	return add_group((struct group){ .size = size, .tasks = tasks, .by_task = by_task }, group);
}

int group_create(uint32_t *tasks, int size, struct group **group)
{
	uint32_t first = size ? tasks[0] : 0;
	uint32_t stride = size > 1 ? tasks[1] - first : 1; /* wraps if they descend */

	for (int rank = 2; rank < size; rank++)
		if (tasks[rank] - tasks[rank - 1] != stride)
			return create_irregular(tasks, size, group);
	free(tasks);
	return create_regular(first, stride, size, group);
}

int group_unite(const struct group *a, const struct group *b, struct group **group)
{
	uint32_t *tasks = malloc(((size_t)a->size + b->size + 1) * sizeof(*tasks));
	int size = 0;

	if (!tasks)
		return fail_memory();
	for (int rank = 0; rank < a->size; rank++)
		tasks[size++] = group_task(a, rank);
	for (int rank = 0; rank < b->size; rank++)
		if (group_rank_of(a, group_task(b, rank)) == MPI_UNDEFINED)
			tasks[size++] = group_task(b, rank);
	return group_create(tasks, size, group);
}

void group_put(struct group *group)
{
	if (!group || group == &empty_group || !object_put(&group->object))
		return;
	free(group->tasks);
	free(group->by_task);
	table_remove(&group_table, &group->object);
}
