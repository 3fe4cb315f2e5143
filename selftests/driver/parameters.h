/* SPDX-License-Identifier: MIT */
/* The module's parameters, and users who are admitted or not. */
#ifndef SELFTESTS_DRIVER_PARAMETERS_H
#define SELFTESTS_DRIVER_PARAMETERS_H

#include <grp.h>
#include <sys/resource.h>

#include "selftests/driver/process.h"

#define PARAMETERS     "/sys/module/softmu/parameters/"
#define ADMITTED_GROUP 1000 /* as mu-vm loads the module */

static inline void become_user_of(gid_t group, rlim_t locked_bytes)
{
	CHECK_EQ(setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ locked_bytes, locked_bytes }), 0);
	CHECK_EQ(setgroups(1, &group), 0);
	CHECK_EQ(setresgid(OTHER_USER, OTHER_USER, OTHER_USER), 0);
	become(OTHER_USER);
	CHECK_EQ(prctl(PR_SET_DUMPABLE, 1), 0);
}

/* Runs @body in a child, so that the parameter is put back whatever happens to that. */
static inline void with_parameter(const char *path, const char *value, void (*body)(void))
{
	char usual[32];
	pid_t child;
	int status;

	snprintf(usual, sizeof(usual), "%.31s", read_text(path));
	write_text(path, value);
	child = spawn();
	if (!child) {
		body();
		_exit(0);
	}
	status = reap(child);
	write_text(path, usual);
	CHECK_EQ(status, 0);
}

#endif
