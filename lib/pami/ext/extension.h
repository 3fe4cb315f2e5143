/* SPDX-License-Identifier: MIT */
/* Extensions by name. Each has a file of its own, and a row in the table in extension.c. */
#ifndef LIB_PAMI_EXT_EXTENSION_H
#define LIB_PAMI_EXT_EXTENSION_H

struct symbol {
	const char *name;
	void *value;
};

/* Each list ends with a NULL name. */
extern const struct symbol async_progress_symbols[];
extern const struct symbol is_local_task_symbols[];
extern const struct symbol l2atomic_symbols[];
extern const struct symbol torus_network_symbols[];

int is_local_task_prepare(void);

#endif
