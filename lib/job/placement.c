// SPDX-License-Identifier: MIT
#include "lib/job/placement.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/util/error.h"

struct host {
	uint32_t node;
	uint32_t nr_tasks; /* seen so far */
};

static void fill_tables(struct job *job, const uint32_t *hosts, struct host *seen, uint32_t *tables)
{
	uint32_t *node_of = tables, *local_rank_of = node_of + job->nr_tasks;
	uint32_t *task_at = local_rank_of + job->nr_tasks;

	job->nr_nodes = 0;
	for (unsigned int task = 0; task < job->nr_tasks; task++) {
		struct host *host = &seen[hosts[task]];

		if (!host->nr_tasks)
			host->node = job->nr_nodes++;
		node_of[task] = host->node;
		local_rank_of[task] = host->nr_tasks++;
		if (hosts[task] == hosts[job->task])
			task_at[local_rank_of[task]] = task;
	}
	job->node = node_of[job->task];
	job->local_rank = local_rank_of[job->task];
	job->node_of = node_of;
	job->local_rank_of = local_rank_of;
	job->task_at = task_at;
}

int placement_fill(struct job *job, const uint32_t *hosts)
{
	uint32_t highest = 0, nr_local_ranks = 0, *tables;
	struct host *seen;

	for (unsigned int task = 0; task < job->nr_tasks; task++) {
		nr_local_ranks += hosts[task] == hosts[job->task];
		if (hosts[task] > highest)
			highest = hosts[task];
	}
	*job = (struct job){ job->task, job->nr_tasks, job->task, nr_local_ranks, .nr_nodes = 1 };
	if (nr_local_ranks == job->nr_tasks)
		return 0;

	seen = calloc((size_t)highest + 1, sizeof(*seen));
	tables = seen ? calloc(2 * (size_t)job->nr_tasks + nr_local_ranks, sizeof(*tables)) : NULL;
	if (tables)
		fill_tables(job, hosts, seen, tables);
	free(seen);
	return tables ? 0 : fail(-ENOMEM, "no memory for the places of %u tasks", job->nr_tasks);
}
