// SPDX-License-Identifier: MIT
/* EXT_is_local_task: task t is on this node if base[t * stride] & bitmask. */
#include "lib/mu/shm/node.h"
#include "lib/pami/ext/extension.h"

#define LOCAL 1

/* Programs go on reading this after they have closed the extension. Few pages are ever touched. */
static uint8_t flags[JOB_MAX_TASKS];

static void mark_neighbours(void)
{
	for (uint32_t place = 0; place < mu_node.job.nr_places; place++)
		flags[job_task_at(&mu_node.job, place)] = LOCAL;
}

int is_local_task_prepare(void)
{
	static pthread_once_t marked = PTHREAD_ONCE_INIT;

	pthread_once(&marked, mark_neighbours);
	return 0;
}

const struct symbol is_local_task_symbols[] = {
	{ "base", flags },
	{ "stride", (void *)1 },
	{ "bitmask", (void *)LOCAL },
	{ NULL, NULL },
};
