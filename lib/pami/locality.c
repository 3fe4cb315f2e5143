// SPDX-License-Identifier: MIT
/* EXT_is_local_task: task t is on this node if base[t * stride] & bitmask. */
#include <softmu/layout.h>
#include <stddef.h>
#include <stdint.h>

#include "lib/pami/extension.h"

#define LOCAL 1

/* Every task is on this node. Programs go on reading this after they have closed the extension. */
static const uint8_t flags[MU_MAX_TASKS] = { [0 ... MU_MAX_TASKS - 1] = LOCAL };

const struct symbol is_local_task_symbols[] = {
	{ "base", (void *)flags },
	{ "stride", (void *)1 },
	{ "bitmask", (void *)LOCAL },
	{ NULL, NULL },
};
