// SPDX-License-Identifier: MIT
#include "lib/job/placement.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/util/error.h"

struct host {
	uint32_t node;
	uint32_t nr_tasks; /* met so far */
};

static void fill_tables(struct job *job, const uint32_t *hosts, struct host *seen, uint32_t *tables)
{
	uint32_t *node_of = tables, *place_of = node_of + job->nr_tasks;
	uint32_t *task_at = place_of + job->nr_tasks;

	job->nr_nodes = 0;
	for (unsigned int task = 0; task < job->nr_tasks; task++) {
		struct host *host = &seen[hosts[task]];

		if (!host->nr_tasks)
			host->node = job->nr_nodes++;
		node_of[task] = host->node;
		place_of[task] = host->nr_tasks++;
		if (hosts[task] == hosts[job->task])
			task_at[place_of[task]] = task;
	}
	job->node = node_of[job->task];
	job->place = place_of[job->task];
	job->node_of = node_of;
	job->place_of = place_of;
	job->task_at = task_at;
}

int placement_fill(struct job *job, const uint32_t *hosts)
{
	uint32_t highest = 0, nr_places = 0, *tables;
	struct host *seen;

	for (unsigned int task = 0; task < job->nr_tasks; task++) {
		nr_places += hosts[task] == hosts[job->task];
		if (hosts[task] > highest)
			highest = hosts[task];
	}
	*job = (struct job){ job->task, job->nr_tasks, job->task, nr_places, .nr_nodes = 1 };
	if (nr_places == job->nr_tasks)
		return 0;

	seen = calloc((size_t)highest + 1, sizeof(*seen));
	tables = seen ? calloc(2 * (size_t)job->nr_tasks + nr_places, sizeof(*tables)) : NULL;
	if (tables)
		fill_tables(job, hosts, seen, tables);
	free(seen);
	return tables ? 0 : fail(-ENOMEM, "no memory for the places of %u tasks", job->nr_tasks);
}
