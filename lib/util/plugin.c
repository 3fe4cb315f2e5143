// SPDX-License-Identifier: MIT
#include "lib/util/plugin.h"

#include <dlfcn.h>
#include <fcntl.h>
#include <limits.h>
#include <link.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/cancel.h"
#include "lib/util/error.h"

static char library_dir[PATH_MAX]; /* the folder of the file that holds this code, or empty */
static bool in_program;	    /* as in a test that is linked with the library's objects */

/* Runs at load time: the loader's path may be relative, and the program may call chdir(). */
__attribute__((constructor)) static void find_library_dir(void)
{
	struct link_map *map;
	Dl_info info;

	if (!dladdr1(library_dir, &info, (void **)&map, RTLD_DL_LINKMAP))
		return;
	in_program = !map->l_name[0];
	if (realpath(in_program ? "/proc/self/exe" : map->l_name, library_dir))
		*strrchr(library_dir, '/') = '\0';
	else
		library_dir[0] = '\0';
}

/*
 * The libraries behind a plug-in open sockets at any time, and one that took the number of a closed
 * standard stream would receive the program's printf(). A descriptor with O_PATH holds the number,
 * and still fails every read and write.
 */
static void occupy_closed_streams(void)
{
	int fd;

	do
		fd = open("/dev/null", O_PATH | O_CLOEXEC);
	while (fd >= 0 && fd <= STDERR_FILENO);
	if (fd >= 0)
		close(fd);
}

const void *plugin_open(const char *name, const char *symbol)
{
	char path[PATH_MAX];
	const void *address;
	int cancel_state;
	void *handle;

	/* A program's own constructor may run before ours. */
	if (!library_dir[0])
		find_library_dir();
	if (!library_dir[0] || snprintf(path, sizeof(path), "%s/%ssoftmu/%s.so", library_dir,
					in_program ? "../../lib/" : "", name) >= (int)sizeof(path))
		return fail(NULL, "cannot find libpami's folder, which has the %s plug-in", name);
	if (access(path, F_OK))
		return fail(NULL, "the %s plug-in is not installed: %s: %m", name, path);
	/* The constructors of other libraries read files. */
	cancel_state = cancel_disable();
	occupy_closed_streams();
	handle = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	cancel_restore(cancel_state);
	if (!handle)
		return fail(NULL, "cannot load the %s plug-in: %s", name, dlerror());
	address = dlsym(handle, symbol);
	if (!address) {
		dlclose(handle);
		return fail(NULL, "%s lacks %s; is it from another version of SoftMU?", path,
			    symbol);
	}
	return address;
}
