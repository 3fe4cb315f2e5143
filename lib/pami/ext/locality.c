// SPDX-License-Identifier: MIT
/* EXT_is_local_task: task t is on this node if base[t * stride] & bitmask. */
#include "lib/mu/shm/node.h"
#include "lib/pami/ext/extension.h"

#define LOCAL 1

/* Programs go on reading this after they have closed the extension. Few pages are ever touched. */
static uint8_t flags[JOB_MAX_TASKS];

static void mark_local_tasks(void)
{
	for (uint32_t local_rank = 0; local_rank < mu_node.job.nr_local_ranks; local_rank++)
		flags[job_task_at(&mu_node.job, local_rank)] = LOCAL;
}

int is_local_task_prepare(void)
{
	static pthread_once_t marked = PTHREAD_ONCE_INIT;

	pthread_once(&marked, mark_local_tasks);
	return 0;
}

const struct symbol is_local_task_symbols[] = {
	{ "base", flags },
	{ "stride", (void *)1 },
	{ "bitmask", (void *)LOCAL },
	{ NULL, NULL },
};
