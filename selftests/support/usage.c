// SPDX-License-Identifier: MIT
#include "selftests/support/usage.h"

#include <dirent.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/stat.h>
#include <unistd.h>

#include "selftests/support/check.h"

size_t status_bytes(const char *field)
{
	FILE *status = fopen("/proc/self/status", "re");
	bool found = false;
	char line[256];

	CHECK(status);
	while (!found && fgets(line, sizeof(line), status))
		found = !strncmp(line, field, strlen(field)) && line[strlen(field)] == ':';
	fclose(status);
	CHECK(found);
	return strtoull(line + strlen(field) + 1, NULL, 10) << 10;
}

size_t memfd_bytes(const char *name)
{
	DIR *folder = opendir("/proc/self/fd");
	struct stat status = { 0 };
	struct dirent *entry;

	CHECK(folder);
	while ((entry = readdir(folder))) {
		char target[64] = "";

		if (readlinkat(dirfd(folder), entry->d_name, target, sizeof(target) - 1) > 0 &&
		    !strncmp(target, "/memfd:", 7) && strstr(target, name))
			CHECK_EQ(fstatat(dirfd(folder), entry->d_name, &status, 0), 0);
	}
	closedir(folder);
	CHECK(status.st_ino);
	return (size_t)status.st_blocks * 512;
}

void set_limit(int resource, size_t value)
{
	CHECK_EQ(setrlimit(resource, &(struct rlimit){ value, value }), 0);
}
