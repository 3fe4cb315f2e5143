// SPDX-License-Identifier: MIT
#include "tools/mu-run/redirect.h"

#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <link.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "tools/mu-run/audit/name.h"
#include "tools/mu-run/report.h"
#include "tools/mu-run/strings.h"

#define CANNOT "cannot put SoftMU in MPICH's place: "

static void find_library(char path[PATH_MAX], const char *prefix, const char *name)
{
	snprintf(path, PATH_MAX, "%s/lib/%s", prefix, name);
	if (access(path, R_OK))
		give_up(CANNOT "%s: %m", path);
}

const char *redirect_module(void)
{
	static char path[PATH_MAX];
	char self[PATH_MAX];
	const char *prefix;

	if (!realpath("/proc/self/exe", self))
		give_up(CANNOT "/proc/self/exe: %m");
	prefix = dirname(dirname(self));
	find_library(path, prefix, "libmpi.so.12");
	find_library(path, prefix, AUDIT_MODULE);
	/* The loader would pass over the module, and run the program on MPICH. */
	if (strpbrk(path, ":$") || strlen(path) >= NAME_MAX)
		give_up(CANNOT "LD_AUDIT takes no path with ':', '$' or over %d bytes, such as %s",
			NAME_MAX - 1, path);
	return path;
}

static char *prepend(const char *item, char separator, const char *others)
{
	if (!others || !*others)
		return format("%s", item);
	return strstr(others, item) ? format("%s", others) :
				      format("%s%c%s", item, separator, others);
}

char *redirect_list(const char *module, const char *others)
{
	return prepend(module, ':', others);
}

char *redirect_valgrind_options(const char *module, const char *others)
{
	const char *file = format("%s/mu-audit.supp", dirname(format("%s", module)));

	/* valgrind splits its options at blanks, and stops if it cannot read the file. */
	if (strpbrk(file, " \t\n") || access(file, R_OK))
		return format("%s", others ?: "");
	return prepend(format("--suppressions=%s", file), ' ', others);
}

static bool read_header(const char *path, ElfW(Ehdr) * header)
{
	int fd = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
	bool is_elf = fd >= 0 && pread(fd, header, sizeof(*header), 0) == sizeof(*header) &&
		      !memcmp(header->e_ident, ELFMAG, SELFMAG);

	if (fd >= 0)
		close(fd);
	return is_elf;
}

bool redirect_is_foreign(const char *path)
{
	ElfW(Ehdr) theirs, ours;

	return read_header(path, &theirs) && read_header("/proc/self/exe", &ours) &&
	       (theirs.e_ident[EI_CLASS] != ours.e_ident[EI_CLASS] ||
		theirs.e_machine != ours.e_machine);
}
