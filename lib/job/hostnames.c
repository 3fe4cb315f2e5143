// SPDX-License-Identifier: MIT
#include "lib/job/hostnames.h"

#include <errno.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/error.h"

#define NAME_KEY  "softmu-hostname-%u"
#define TABLE_KEY "softmu-hosts-%u"

/* The table travels in parts that each fit one value. */
enum { TASKS_PER_PART = LAUNCHER_VALUE_MAX / sizeof(uint32_t) };

struct task_host {
	char host[HOST_NAME_MAX + 1]; /* padded with zeros */
	uint32_t task;
};

int hostnames_publish(const struct launcher_ops *launcher, unsigned int task)
{
	struct task_host own = { 0 };
	char key[LAUNCHER_KEY_MAX];

	if (gethostname(own.host, sizeof(own.host)))
		return fail(-EIO, "cannot learn this host's name: %m");
	snprintf(key, sizeof(key), NAME_KEY, task);
	return launcher->put(key, own.host, sizeof(own.host));
}

static int read_names(const struct launcher_ops *launcher, struct task_host *all,
		      unsigned int nr_tasks)
{
	char key[LAUNCHER_KEY_MAX];
	int err = 0;

	for (unsigned int task = 0; task < nr_tasks && !err; task++) {
		snprintf(key, sizeof(key), NAME_KEY, task);
		all[task].task = task;
		err = launcher_fetch(launcher, task, key, all[task].host, sizeof(all->host));
	}
	return err;
}

static int compare_hosts(const void *one, const void *other)
{
	const struct task_host *a = one, *b = other;

	return memcmp(a->host, b->host, sizeof(a->host));
}

static void number_hosts(struct task_host *all, uint32_t *hosts, unsigned int nr_tasks)
{
	uint32_t number = 0;

	qsort(all, nr_tasks, sizeof(*all), compare_hosts);
	for (unsigned int i = 0; i < nr_tasks; i++) {
		number += i && compare_hosts(&all[i - 1], &all[i]);
		hosts[all[i].task] = number;
	}
}

/* Names the part of the table that starts at task @first, and returns its size in bytes. */
static size_t name_part(char key[LAUNCHER_KEY_MAX], unsigned int first, unsigned int nr_tasks)
{
	snprintf(key, LAUNCHER_KEY_MAX, TABLE_KEY, first);
	return min_size(nr_tasks - first, TASKS_PER_PART) * sizeof(uint32_t);
}

int hostnames_number(const struct launcher_ops *launcher, uint32_t *hosts, unsigned int nr_tasks)
{
	struct task_host *all = calloc(nr_tasks, sizeof(*all));
	char key[LAUNCHER_KEY_MAX];
	int err;

	if (!all)
		return fail(-ENOMEM, "no memory for the host names of %u tasks", nr_tasks);
	err = read_names(launcher, all, nr_tasks);
	if (!err)
		number_hosts(all, hosts, nr_tasks);
	free(all);
	for (unsigned int first = 0; first < nr_tasks && !err; first += TASKS_PER_PART)
		err = launcher->put(key, hosts + first, name_part(key, first, nr_tasks));
	return err;
}

int hostnames_fetch(const struct launcher_ops *launcher, uint32_t *hosts, unsigned int nr_tasks)
{
	char key[LAUNCHER_KEY_MAX];
	int err = 0;

	for (unsigned int first = 0; first < nr_tasks && !err; first += TASKS_PER_PART)
		err = launcher_fetch(launcher, 0, key, hosts + first,
				     name_part(key, first, nr_tasks));
	for (unsigned int task = 0; task < nr_tasks && !err; task++)
		if (hosts[task] >= nr_tasks)
			err = fail(-EPROTO, "the launcher has garbled the table of hosts");
	return err;
}
