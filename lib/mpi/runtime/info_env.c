// SPDX-License-Identifier: MIT
/* What MPI_INFO_ENV says of how the process was started. */
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/utsname.h>
#include <unistd.h>

#include "lib/mpi/runtime/info.h"
#include "lib/mpi/runtime/process.h"
#include "lib/mu/device.h"
#include "lib/util/cancel.h"

/* A value that is too long is left out: a part of a path would mislead. */
static int set_if_fits(struct info *info, const char *key, const char *value)
{
	return strlen(value) <= MPI_MAX_INFO_VAL ? info_set(info, key, value) : MPI_SUCCESS;
}

/* Writes the command and its arguments, each with a terminator, as far as they fit. */
static size_t read_words(int argc, char *argv[], char *words, size_t capacity)
{
	size_t bytes = 0;
	FILE *file;
	int state;

	if (argv && argc) {
		for (int i = 0; i < argc && argv[i]; i++) {
			size_t part = min_size(strlen(argv[i]) + 1, capacity - bytes);

			memcpy(words + bytes, argv[i], part);
			bytes += part;
		}
		return bytes;
	}
	state = cancel_disable(); /* the caller may hold a lock */
	file = fopen("/proc/self/cmdline", "re");
	if (file) {
		bytes = fread(words, 1, capacity, file);
		fclose(file);
	}
	cancel_restore(state);
	return bytes;
}

static int describe_command(struct info *info, int argc, char *argv[])
{
	char words[2 * (MPI_MAX_INFO_VAL + 2)] = ""; /* what fills it is too long */
	size_t bytes = read_words(argc, argv, words, sizeof(words) - 1);
	size_t arguments = strlen(words) + 1;
	int err;

	if (!bytes || arguments > MPI_MAX_INFO_VAL + 1)
		return MPI_SUCCESS;
	for (size_t i = arguments; i + 1 < bytes; i++)
		if (!words[i])
			words[i] = ' ';
	err = info_set(info, "command", words);
	return err || arguments >= bytes ? err : set_if_fits(info, "argv", words + arguments);
}

static int describe_host(struct info *info)
{
	char folder[PATH_MAX];
	struct utsname names;
	int err = MPI_SUCCESS;

	if (!uname(&names))
		err = info_set(info, "host", names.nodename) ?:
		      info_set(info, "arch", names.machine);
	if (!err && getcwd(folder, sizeof(folder)))
		err = set_if_fits(info, "wdir", folder);
	return err;
}

/* Before MPI_Init(), the size is known only if the launcher has put it in the environment. */
static int describe_job(struct info *info)
{
	const char *announced = getenv("PMI_SIZE");
	char count[16];

	if (process.state == STATE_UNINITIALIZED)
		return announced ? set_if_fits(info, "maxprocs", announced) : MPI_SUCCESS;
	snprintf(count, sizeof(count), "%u", process.nr_tasks);
	return info_set(info, "maxprocs", count);
}

static int describe_memory_kinds(struct info *info)
{
	return info_set(info, "mpi_memory_alloc_kinds",
			softmu_gpu_is_supported() ? "mpi,system,cuda" : "mpi,system");
}

int info_create_with_memory_kinds(struct info **info)
{
	return info_create(info) ?: info_keep_unless(describe_memory_kinds(*info), *info);
}

int info_describe_process(struct info *info, int argc, char *argv[])
{
	return describe_command(info, argc, argv) ?: describe_host(info) ?: describe_job(info) ?:
	       describe_memory_kinds(info);
}
