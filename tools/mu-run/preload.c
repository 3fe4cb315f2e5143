// SPDX-License-Identifier: MIT
/* LD_LIBRARY_PATH loses to an RPATH, but the loader never searches for a soname that it has. */
#include "tools/mu-run/preload.h"

#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/mu-run/report.h"

/* The user's libraries stay in front, where a profiler has to be. */
static bool append_preload(const char *path)
{
	const char *before = getenv("LD_PRELOAD") ?: "";
	char *list;
	bool done;

	if (asprintf(&list, "%s%s%s", before, *before ? ":" : "", path) < 0)
		return false;
	done = !setenv("LD_PRELOAD", list, 1);
	free(list);
	return done;
}

static bool preload(const char *prefix, const char *name)
{
	char path[PATH_MAX + NAME_MAX];

	snprintf(path, sizeof(path), "%s/lib/%s", prefix, name);
	/* The loader would only warn, and run the program on MPICH. */
	if (strpbrk(path, " :")) {
		report("--mpi cannot preload %s: its path has a space or a colon", path);
		return false;
	}
	if (access(path, R_OK) || !append_preload(path)) {
		report("--mpi cannot preload %s: %m", path);
		return false;
	}
	return true;
}

bool preload_mpi(void)
{
	char self[PATH_MAX];
	const char *prefix;

	if (!realpath("/proc/self/exe", self)) {
		report("--mpi cannot find mu-run's own file: %m");
		return false;
	}
	prefix = dirname(dirname(self));
	return preload(prefix, "libmpi.so.12") && preload(prefix, "libmpich.so.12");
}
