// SPDX-License-Identifier: MIT
#include "tools/mu-run/descendants.h"

#include <dirent.h>
#include <fcntl.h>
#include <signal.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct process {
	pid_t pid;
	pid_t parent;
};

struct process_list {
	struct process *items;
	size_t length;
	size_t capacity;
};

/* The /proc of another PID namespace has numbers that mean other processes here. */
static bool proc_is_ours(void)
{
	char link[32] = "";

	return readlink("/proc/self", link, sizeof(link) - 1) > 0 &&
	       strtol(link, NULL, 10) == getpid();
}

/* The file reads "PID (NAME) S PARENT ...", and NAME may hold anything. Returns 0 if it is gone. */
static pid_t parent_of(pid_t pid)
{
	char path[32], text[256] = "";
	const char *name_end;
	ssize_t length;
	int fd;

	snprintf(path, sizeof(path), "/proc/%d/stat", pid);
	fd = open(path, O_RDONLY | O_CLOEXEC);
	if (fd < 0)
		return 0;
	length = read(fd, text, sizeof(text) - 1);
	close(fd);
	name_end = length > 0 ? strrchr(text, ')') : NULL;
	if (!name_end || strlen(name_end) < strlen(") S "))
		return 0;
	return (pid_t)strtol(name_end + strlen(") S "), NULL, 10);
}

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
	list->items[list->length++] = (struct process){ pid, parent_of(pid) };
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
	int nr_signalled = -1;

	if (proc_is_ours() && list_processes(&list)) {
		size_t nr_found = gather_children(&list, 0, getpid());

		/* Parents first: a script must not see its child die and go on to the next. */
		nr_signalled = 0;
		for (size_t i = 0; i < nr_found; i++) {
			nr_signalled += !kill(list.items[i].pid, signal);
			nr_found = gather_children(&list, nr_found, list.items[i].pid);
		}
	}
	free(list.items);
	return nr_signalled;
}
