// SPDX-License-Identifier: MIT
#include "tools/mu-run/descendants.h"

#include <dirent.h>
#include <signal.h>
#include <stdbool.h>
#include <stdlib.h>
#include <unistd.h>

#include "tools/mu-run/procfs.h"

struct process {
	pid_t pid;
	pid_t parent;
};

struct process_list {
	struct process *items;
	size_t length;
	size_t capacity;
};

static bool append(struct process_list *list, pid_t pid)
{
	if (list->length == list->capacity) {
		size_t capacity = list->capacity ? 2 * list->capacity : 256;
		struct process *items = reallocarray(list->items, capacity, sizeof(*items));

		if (!items)
			return false;
		list->items = items;
		list->capacity = capacity;
	}
	list->items[list->length++] = (struct process){ pid, procfs_parent(pid) };
	return true;
}

/* /proc/PID/task/TID/children would be quicker, but not every kernel has it. */
static bool list_processes(struct process_list *list)
{
	DIR *proc = opendir("/proc");
	const struct dirent *entry;
	bool complete = true;

	if (!proc)
		return false;
	while (complete && (entry = readdir(proc))) {
		pid_t pid = (pid_t)strtol(entry->d_name, NULL, 10);

		if (pid > 0 && pid != getpid())
			complete = append(list, pid);
	}
	closedir(proc);
	return complete;
}

/* Moves the children of @parent to just after the first @nr_found, and returns the new count. */
static size_t gather_children(struct process_list *list, size_t nr_found, pid_t parent)
{
	for (size_t i = nr_found; i < list->length; i++) {
		struct process process = list->items[i];

		if (process.parent == parent) {
			list->items[i] = list->items[nr_found];
			list->items[nr_found++] = process;
		}
	}
	return nr_found;
}

int descendants_signal(int signal)
{
	struct process_list list = { 0 };
	int count = -1;

	if (procfs_is_ours() && list_processes(&list)) {
		size_t nr_found = gather_children(&list, 0, getpid());

		/* Parents first: a script must not see its child die and go on to the next. */
		count = 0;
		for (size_t i = 0; i < nr_found; i++) {
			count += !kill(list.items[i].pid, signal);
			nr_found = gather_children(&list, nr_found, list.items[i].pid);
		}
	}
	free(list.items);
	return count;
}
