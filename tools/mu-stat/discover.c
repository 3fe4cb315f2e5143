// SPDX-License-Identifier: MIT
#include "tools/mu-stat/discover.h"

#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <mntent.h>
#include <softmu/ioctl.h>
#include <stdio.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/job_file.h"
#include "tools/mu-stat/text.h"

#define JOB_MEMFD_LINK "/memfd:" MU_MEMFD_NAME " (deleted)"

struct numbers {
	uint64_t *items;
	size_t count;
};

struct search {
	job_visitor *visit;
	void *argument;
	struct numbers inodes, driver_ids; /* that have been seen */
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

static bool first_sight(struct numbers *seen, uint64_t number)
{
	for (size_t i = 0; i < seen->count; i++) {
		if (seen->items[i] == number)
			return false;
	}
	*array_append(seen->items, seen->count) = number;
	return true;
}

/* O_NONBLOCK, or a lease on the file would hold us up. */
static int open_for_reading(const char *path)
{
	return open(path, O_RDONLY | O_NONBLOCK | O_CLOEXEC);
}

static void visit_driver_job(struct search *search, uint64_t id, int fd, int overflow_fd)
{
	struct found_job job = { fd, overflow_fd, MU_BACKING_DRIVER, .driver_id = id };

	if (fd < 0)
		return;
	if (first_sight(&search->driver_ids, id))
		search->visit(&job, search->argument);
	close(fd);
}

/* Whoever may open a job's memfd finds the key there, and so may read the driver's part too. */
static int inspect(const struct mu_status *status)
{
	struct mu_job_inspect request = { .size = sizeof(request), .job_id = status->job_id };
	int device = open(MU_DEVICE_PATH, O_RDONLY | O_CLOEXEC), fd;

	if (device < 0)
		return -1;
	memcpy(request.key, status->key, sizeof(request.key));
	fd = ioctl(device, MU_IOCTL_JOB_INSPECT, &request);
	close(device);
	return fd;
}

static void visit_open_memfd(struct search *search, int fd, uint64_t inode)
{
	struct found_job job = { fd, -1, MU_BACKING_EMBEDDED, .inode = inode };
	struct mu_status status;
	struct job_file file;

	if (fd < 0)
		return;
	job_file_open(&file, fd);
	job_file_read(&file, 0, &status, sizeof(status));
	job_file_close(&file);
	if (status.backing == MU_BACKING_DRIVER && !status.nr_tasks)
		visit_driver_job(search, status.job_id, inspect(&status), fd);
	else
		search->visit(&job, search->argument);
	close(fd);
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
	    first_sight(&search->inodes, file.st_ino))
		visit_open_memfd(search, open_for_reading(own_path), file.st_ino);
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

/* Root finds here the jobs that use the driver without the library, and so have no memfd. */
static void search_debugfs(struct search *search)
{
	char folder[PATH_MAX], path[PATH_MAX + 32];
	DIR *jobs = find_driver_folder(folder, sizeof(folder)) ? opendir(folder) : NULL;
	uint64_t id;

	if (!jobs)
		return;
	while (next_numbered_entry(jobs, &id)) {
		snprintf(path, sizeof(path), "%s/%" PRIu64 "/memory", folder, id);
		visit_driver_job(search, id, open_for_reading(path), -1);
	}
	closedir(jobs);
}

void discover_jobs(job_visitor *visit, void *argument)
{
	struct search search = { .visit = visit, .argument = argument };

	search_processes(&search);
	search_debugfs(&search);
	free(search.inodes.items);
	free(search.driver_ids.items);
}
