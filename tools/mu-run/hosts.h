/* SPDX-License-Identifier: MIT */
/* Lists of hosts, as Hydra and Open MPI spell them. No name is ever looked up. */
#ifndef MU_RUN_HOSTS_H
#define MU_RUN_HOSTS_H

#include <stdbool.h>
#include <stddef.h>

struct host {
	const char *name; /* perhaps with "USER@" in front */
	unsigned int nr_slots;
};

struct hosts {
	struct host *items;
	size_t length;
	const char *hydra_file; /* a host file that says more to Hydra than names and slots */
};

void hosts_add(struct hosts *hosts, const char *name, unsigned int nr_slots);

/* These exit after a mistake. @list is like "a,b:4", and came with @option. */
void hosts_add_list(struct hosts *hosts, const char *list, const char *option);
void hosts_add_file(struct hosts *hosts, const char *path);

size_t hosts_nr_slots(const struct hosts *hosts);

/* The first that is not this machine, or NULL. */
const char *hosts_find_remote(const struct hosts *hosts);

#endif
