// SPDX-License-Identifier: MIT
#include "lib/util/cgroup.h"

#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum cgroup_version { CGROUP_V1, CGROUP_V2 };

/* A line of mountinfo: the group .root of a hierarchy is mounted at .point. */
struct mount {
	char *root;
	char *point;
	enum cgroup_version version;
};

static FILE *open_in(const char *dir, const char *name)
{
	char path[PATH_MAX];

	if (snprintf(path, sizeof(path), "%s/%s", dir, name) >= (int)sizeof(path))
		return NULL;
	return fopen(path, "rec"); /* with "c", reading is no cancellation point */
}

/* The number in column 0 or 1 of a file; 0 if there is none, as for "max". */
static long long read_number(const char *dir, const char *name, int column)
{
	FILE *file = open_in(dir, name);
	char text[64], *next;
	long long first;

	if (!file)
		return 0;
	if (!fgets(text, sizeof(text), file))
		text[0] = '\0';
	fclose(file);
	first = strtoll(text, &next, 10);
	return column ? strtoll(next, NULL, 10) : first;
}

/* Whole CPUs, rounded down: two tasks that spin on one and a half CPUs would be throttled. */
static unsigned int group_quota(const char *dir, enum cgroup_version version)
{
	bool v2 = version == CGROUP_V2;
	long long quota = read_number(dir, v2 ? "cpu.max" : "cpu.cfs_quota_us", 0);
	long long period = read_number(dir, v2 ? "cpu.max" : "cpu.cfs_period_us", v2);

	if (quota <= 0 || period <= 0 || quota / period >= UINT_MAX)
		return UINT_MAX;
	return quota < period ? 1 : quota / period;
}

static bool lists_cpu(char *controllers)
{
	while (controllers)
		if (strcmp(strsep(&controllers, ","), "cpu") == 0)
			return true;
	return false;
}

/*
 * Returns the process's group, which the caller frees. The file's lines read ID:CONTROLLERS:GROUP,
 * with no controllers for version 2.
 */
static char *own_group(const char *proc_dir, enum cgroup_version version)
{
	FILE *file = open_in(proc_dir, "cgroup");
	char *line = NULL, *group = NULL;
	size_t size = 0;

	if (!file)
		return NULL;
	while (!group && getline(&line, &size, file) > 0) {
		char *rest = line, *controllers;

		strsep(&rest, ":");
		controllers = strsep(&rest, ":");
		if (rest && (version == CGROUP_V2 ? !*controllers : lists_cpu(controllers)))
			group = strndup(rest, strcspn(rest, "\n"));
	}
	free(line);
	fclose(file);
	return group;
}

/* mountinfo writes blanks and backslashes as \ooo. */
static void unescape(char *path)
{
	const char *from = path;

	while (*from) {
		if (*from == '\\' && strspn(from + 1, "01234567") >= 3) {
			*path++ = (char)((from[1] & 7) << 6 | (from[2] & 7) << 3 | (from[3] & 7));
			from += 4;
		} else {
			*path++ = *from++;
		}
	}
	*path = '\0';
}

/* Lines read ID PARENT DEVICE ROOT POINT ... - TYPE SOURCE OPTIONS. */
static bool parse_cpu_mount(char *line, struct mount *mount)
{
	char *tail = strstr(line, " - ");
	const char *type;

	if (!tail)
		return false;
	*tail = '\0';
	tail += strlen(" - ");
	for (int i = 0; i < 4; i++)
		mount->root = strsep(&line, " ");
	mount->point = strsep(&line, " ");
	if (!mount->root || !mount->point)
		return false;
	unescape(mount->root);
	unescape(mount->point);

	type = strsep(&tail, " ");
	strsep(&tail, " ");
	mount->version = strcmp(type, "cgroup2") == 0 ? CGROUP_V2 : CGROUP_V1;
	return mount->version == CGROUP_V2 ||
	       (strcmp(type, "cgroup") == 0 && lists_cpu(strsep(&tail, "\n")));
}

/* The tightest quota from @group up to the top of what @mount shows. */
static unsigned int quota_above(const struct mount *mount, const char *group)
{
	size_t hidden = strcmp(mount->root, "/") == 0 ? 0 : strlen(mount->root);
	unsigned int tightest = UINT_MAX;
	char dir[PATH_MAX];

	if (strncmp(group, mount->root, hidden) != 0 || (group[hidden] && group[hidden] != '/'))
		return UINT_MAX;
	if (snprintf(dir, sizeof(dir), "%s%s", mount->point, group + hidden) >= (int)sizeof(dir))
		return UINT_MAX;
	for (;;) {
		unsigned int quota = group_quota(dir, mount->version);
		char *slash = strrchr(dir + strlen(mount->point), '/');

		if (quota < tightest)
			tightest = quota;
		if (!slash)
			return tightest;
		*slash = '\0';
	}
}

unsigned int cgroup_cpu_quota(const char *proc_dir)
{
	FILE *file = open_in(proc_dir, "mountinfo");
	unsigned int tightest = UINT_MAX;
	char *line = NULL;
	size_t size = 0;

	if (!file)
		return UINT_MAX;
	while (getline(&line, &size, file) > 0) {
		struct mount mount;
		unsigned int quota;
		char *group;

		if (!parse_cpu_mount(line, &mount))
			continue;
		group = own_group(proc_dir, mount.version);
		quota = group ? quota_above(&mount, group) : UINT_MAX;
		free(group);
		if (quota < tightest)
			tightest = quota;
	}
	free(line);
	fclose(file);
	return tightest;
}
