// SPDX-License-Identifier: MIT
#include "tools/mu-stat/discover.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <stdio.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/text.h"

#define JOB_MEMFD_LINK "/memfd:" MU_MEMFD_NAME " (deleted)"

struct search {
	job_visitor *visit;
	void *argument;
	uint64_t *seen_inodes;
	size_t nr_seen;
};

static bool next_numbered_entry(DIR *folder, uint64_t *number)
{
	const struct dirent *entry;

	while ((entry = readdir(folder))) {
		if (parse_number(entry->d_name, UINT64_MAX, number))
			return true;
	}
	return false;
}

static bool links_to_job(const char *path)
{
	char target[sizeof(JOB_MEMFD_LINK) + 1] = "";

	return readlink(path, target, sizeof(target) - 1) > 0 && !strcmp(target, JOB_MEMFD_LINK);
}

static bool first_sight(struct search *search, uint64_t inode)
{
	for (size_t i = 0; i < search->nr_seen; i++) {
		if (search->seen_inodes[i] == inode)
			return false;
	}
	*array_append(search->seen_inodes, search->nr_seen) = inode;
	return true;
}

static void visit_file(const struct search *search, const char *path, struct found_job job)
{
	struct stat file;

	/* O_NONBLOCK, or a lease on the file would hold us up. */
	job.fd = open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
	if (job.fd < 0)
		return;
	if (!fstat(job.fd, &file)) {
		job.inode = file.st_ino;
		search->visit(&job, search->argument);
	}
	close(job.fd);
}

/* Its owner may have put a device or a pipe under that number by now: hold it, then look again. */
static void visit_memfd(struct search *search, const char *path)
{
	int held = open(path, O_PATH | O_CLOEXEC);
	char own_path[64];
	struct stat file;

	if (held < 0)
		return;
	snprintf(own_path, sizeof(own_path), "/proc/self/fd/%d", held);
	if (links_to_job(own_path) && !fstat(held, &file) && S_ISREG(file.st_mode) &&
	    first_sight(search, file.st_ino))
		visit_file(search, own_path, (struct found_job){ .backing = MU_BACKING_EMBEDDED });
	close(held);
}

static void search_process(struct search *search, uint64_t pid)
{
	char path[64];
	DIR *files;
	uint64_t fd;

	snprintf(path, sizeof(path), "/proc/%" PRIu64 "/fd", pid);
	files = opendir(path);
	if (!files)
		return;
	while (next_numbered_entry(files, &fd)) {
		snprintf(path, sizeof(path), "/proc/%" PRIu64 "/fd/%" PRIu64, pid, fd);
		if (links_to_job(path))
			visit_memfd(search, path);
	}
	closedir(files);
}

static void search_processes(struct search *search)
{
	DIR *processes = opendir("/proc");
	uint64_t pid;

	if (!processes)
		err(EXIT_FAILURE, "cannot read /proc");
	while (next_numbered_entry(processes, &pid))
		search_process(search, pid);
	closedir(processes);
}

static bool find_driver_folder(char *path, size_t room)
{
	FILE *mounts = setmntent("/proc/self/mounts", "re");
	const struct mntent *mount;
	bool found = false;

	if (!mounts)
		return false;
	while (!found && (mount = getmntent(mounts))) {
		found = !strcmp(mount->mnt_type, "debugfs") &&
			(size_t)snprintf(path, room, "%s/softmu", mount->mnt_dir) < room;
	}
	endmntent(mounts);
	return found;
}

/* Returns NULL, or what stood in the way. */
static const char *search_debugfs(const struct search *search)
{
	struct found_job job = { .backing = MU_BACKING_DRIVER };
	char folder[PATH_MAX], path[PATH_MAX + 32];
	DIR *jobs;

	if (!find_driver_folder(folder, sizeof(folder)))
		return "debugfs is not mounted";
	jobs = opendir(folder);
	if (!jobs)
		return errno == EACCES ? "only root may read debugfs" :
					 "debugfs has no readable softmu folder";
	while (next_numbered_entry(jobs, &job.driver_id)) {
		snprintf(path, sizeof(path), "%s/%" PRIu64 "/memory", folder, job.driver_id);
		visit_file(search, path, job);
	}
	closedir(jobs);
	return NULL;
}

const char *discover_jobs(job_visitor *visit, void *argument)
{
	struct search search = { .visit = visit, .argument = argument };
	const char *obstacle = search_debugfs(&search);

	search_processes(&search);
	free(search.seen_inodes);
	return access("/sys/module/softmu", F_OK) ? NULL : obstacle;
}
