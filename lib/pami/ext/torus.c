// SPDX-License-Identifier: MIT
/* EXT_torus_network: see torus.h. */
#include "lib/pami/ext/torus.h"

#include <errno.h>

#include "lib/mu/shm/node.h"
#include "lib/pami/core/result.h"
#include "lib/pami/ext/extension.h"

/* As on Blue Gene/Q, for which programs have sized their arrays. */
#define NODE_AXES 5

static struct torus_shape shape;
static size_t own_coordinates[MAX_AXES], wraps[MAX_AXES];

/* Programs declare this type themselves. */
static struct torus_information {
	size_t dims;
	size_t *coord, *size, *torus;
} description = { 0, own_coordinates, shape.sizes, wraps };

static size_t largest_prime_factor(size_t number)
{
	for (size_t factor = 2; factor * factor <= number; factor++)
		while (number > factor && number % factor == 0)
			number /= factor;
	return number;
}

struct torus_shape torus_default_shape(size_t nr_nodes, size_t tasks_per_node)
{
	struct torus_shape result = { .nr_axes = NODE_AXES + 1,
				      .sizes[NODE_AXES] = tasks_per_node };
	size_t *sizes = result.sizes;

	for (size_t axis = 0; axis < NODE_AXES; axis++)
		sizes[axis] = 1;
	/* Each factor, largest first, goes to the shortest axis, which is then sorted in. */
	while (nr_nodes > 1) {
		size_t factor = largest_prime_factor(nr_nodes), axis = NODE_AXES - 1;
		size_t grown = sizes[axis] * factor;

		for (; axis && sizes[axis - 1] < grown; axis--)
			sizes[axis] = sizes[axis - 1];
		sizes[axis] = grown;
		nr_nodes /= factor;
	}
	return result;
}

static void locate(size_t task, size_t coordinates[])
{
	for (size_t axis = shape.nr_axes; axis--; task /= shape.sizes[axis])
		coordinates[axis] = task % shape.sizes[axis];
}

/* Only nodes of equal size, filled one after the other, make a torus. Others count as one. */
static size_t nodes_in_blocks(void)
{
	const struct job *job = &mu_node.job;

	if (job->nr_tasks % job->nr_nodes)
		return 1;
	for (uint32_t task = 0; job->node_of && task < job->nr_tasks; task++)
		if (job->node_of[task] != task / (job->nr_tasks / job->nr_nodes))
			return 1;
	return job->nr_nodes;
}

static void describe(void)
{
	shape = mu_node.settings.torus;
	if (!shape.nr_axes)
		shape = torus_default_shape(nodes_in_blocks(),
					    mu_node.job.nr_tasks / nodes_in_blocks());
	description.dims = shape.nr_axes;
	locate(mu_node.job.task, own_coordinates);
	for (size_t axis = 0; axis < shape.nr_axes; axis++)
		wraps[axis] = 1;
}

int torus_prepare(void)
{
	static pthread_once_t described = PTHREAD_ONCE_INIT;
	size_t capacity = 1;

	pthread_once(&described, describe);
	for (size_t axis = 0; axis < shape.nr_axes; axis++)
		capacity *= shape.sizes[axis];
	if (capacity != mu_node.job.nr_tasks)
		return fail(-EINVAL, "SOFTMU_TORUS has room for %zu task%s, but the job has %u",
			    capacity, capacity == 1 ? "" : "s", mu_node.job.nr_tasks);
	return 0;
}

static const struct torus_information *information(void)
{
	return &description;
}

static pami_result_t task2torus(pami_task_t task, size_t coordinates[])
{
	if (!coordinates)
		return invalid(__func__, "the array of coordinates is NULL");
	if (task >= mu_node.job.nr_tasks)
		return invalid(__func__, "no task %u in a job of %u", task, mu_node.job.nr_tasks);
	locate(task, coordinates);
	return PAMI_SUCCESS;
}

static pami_result_t torus2task(size_t coordinates[], pami_task_t *task)
{
	size_t position = 0;

	if (!coordinates || !task)
		return invalid(__func__, "%s is NULL", task ? "the array of coordinates" : "task");
	for (size_t axis = 0; axis < shape.nr_axes; axis++) {
		if (coordinates[axis] >= shape.sizes[axis])
			return invalid(__func__, "no coordinate %zu on axis %zu, of size %zu",
				       coordinates[axis], axis, shape.sizes[axis]);
		position = position * shape.sizes[axis] + coordinates[axis];
	}
	*task = position;
	return PAMI_SUCCESS;
}

const struct symbol torus_network_symbols[] = {
	{ "information", information },
	{ "task2torus", task2torus },
	{ "torus2task", torus2task },
	{ NULL, NULL },
};
