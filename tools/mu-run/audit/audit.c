// SPDX-License-Identifier: MIT
/*
 * An audit module for the loader, as in rtld-audit(7). Wherever a process asks for MPICH's library
 * or for the standard ABI's, it names ours. Unlike LD_LIBRARY_PATH it beats an RPATH, and unlike
 * LD_PRELOAD it leaves the order of the libraries alone, on which profilers and sanitizers depend.
 * It watches no symbol, so calls go straight to their functions.
 */
#include <link.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "tools/mu-run/audit/bare.h"
#include "tools/mu-run/audit/name.h"
#include "tools/mu-run/audit/static_tls.h"
#include "tools/mu-run/report.h"

#define exported __attribute__((visibility("default")))

static char **arguments, **first_environment;
static struct text our_library, our_standard_library;
static bool has_started; /* the libraries that the program links with are loaded */
static bool would_run_alone; /* if it were a program for Open MPI, although the job has others */
static bool has_open_mpi;

static void find_our_libraries(const char *modules)
{
	const char *name = find_part(modules, AUDIT_MODULE), *folder = name;

	if (!name)
		return;
	while (folder > modules && folder[-1] != ':')
		folder--;
	text_add_bytes(&our_library, folder, name - folder);
	text_add(&our_library, "libmpi.so.12");
	text_add_bytes(&our_standard_library, folder, name - folder);
	text_add(&our_standard_library, "libmpi_abi.so.1");
}

/* glibc gives constructors the arguments of main(). */
__attribute__((constructor)) static void start(int argc, char **argv, char **environment)
{
	const char *size = find_value(environment, "PMI_SIZE=");

	arguments = argv;
	first_environment = environment;
	find_our_libraries(find_value(environment, "LD_AUDIT="));
	would_run_alone = size[0] && (size[0] != '1' || size[1]) &&
			  !*find_value(environment, "OMPI_COMM_WORLD_SIZE=");
}

/* Whether the file in @path is @name, or @name with more numbers of a version. */
static bool is_library(const char *path, const char *name)
{
	const char *rest;

	while ((rest = find_part(path, "/")))
		path = rest + 1;
	rest = after_prefix(path, name);
	return rest && (!*rest || *rest == '.');
}

static bool is_mpich(const char *path)
{
	if (is_library(path, "libmpi.so.12") || is_library(path, "libmpich.so.12"))
		return true;
	/* Bindings for Python and Julia open a name without a version, and ask which MPI it is. */
	return !has_open_mpi && !find_part(path, ".so.") &&
	       (is_library(path, "libmpi.so") || is_library(path, "libmpich.so"));
}

/* libmpi_abi.so.0 is a draft of the ABI, with other numbers. */
static bool is_standard(const char *path)
{
	return is_library(path, "libmpi_abi.so.1") ||
	       (!find_part(path, ".so.") && is_library(path, "libmpi_abi.so"));
}

/* Open MPI speaks no PMI-1, so each task would take itself for a whole job, and say nothing. */
static void refuse_open_mpi(const char *library)
{
	static struct text line;

	text_add(&line, "mu-run: ");
	text_add(&line, arguments[0] ?: "the program");
	text_add(&line, " was built for Open MPI (");
	text_add(&line, library);
	text_add(&line, "), and each task would run alone; build it with SoftMU's mpicc or "
			"MPICH's, or give --no-mpi if it makes no MPI calls\n");
	bare_syscall(SYS_write, STDERR_FILENO, (long)line.bytes, (long)line.length, 0);
	bare_syscall(SYS_exit_group, STATUS_CANNOT_EXECUTE, 0, 0, 0);
}

exported unsigned int la_version(unsigned int version)
{
	return version < LAV_CURRENT ? version : LAV_CURRENT;
}

exported char *la_objsearch(const char *name, uintptr_t *cookie, unsigned int flag)
{
	if (flag != LA_SER_ORIG)
		return (char *)name;
	if (is_library(name, "libmpi.so.40") || is_library(name, "libmpi.so.20")) {
		has_open_mpi = true;
		if (would_run_alone)
			refuse_open_mpi(name);
	}
	if (our_standard_library.length && is_standard(name))
		return our_standard_library.bytes;
	return our_library.length && is_mpich(name) ? our_library.bytes : (char *)name;
}

exported unsigned int la_objopen(struct link_map *map, Lmid_t space, uintptr_t *cookie)
{
	/* The program itself has no name, and the loader has already made room for it. */
	if (!has_started && map->l_name[0])
		static_tls_make_room(map, arguments, first_environment);
	return 0;
}

exported void la_activity(uintptr_t *cookie, unsigned int flag)
{
	if (flag == LA_ACT_CONSISTENT)
		has_started = true;
}
