// SPDX-License-Identifier: MIT
#include "tools/mu-run/environment.h"

#include <fnmatch.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "tools/mu-run/redirect.h"

/* These runtimes keep finished lines in buffers of their own, which a task's death would lose. */
static const char *const unbuffered[] = { "GFORTRAN_UNBUFFERED_PRECONNECTED=y",
					  "PYTHONUNBUFFERED=1" };

static char *name_of(const char *setting)
{
	return format("%.*s", (int)strcspn(setting, "="), setting);
}

static bool is_kept(const struct variables *variables, const char *name)
{
	for (size_t i = 0; i < variables->kept.length; i++)
		if (!fnmatch(variables->kept.items[i], name, 0))
			return true;
	return false;
}

static bool is_restricted(const struct options *options, const struct program *program)
{
	return options->variables.only_kept || program->variables.only_kept;
}

static bool is_inherited(const struct options *options, const struct program *program,
			 const char *name)
{
	return !is_restricted(options, program) || is_kept(&program->variables, name) ||
	       (!program->variables.only_kept && is_kept(&options->variables, name));
}

/* What a task would find in the variable @name, or NULL. */
static const char *value_of(const struct options *options, const struct program *program,
			    const struct strings *settings, const char *name)
{
	size_t length = strlen(name);

	for (size_t i = settings->length; i--;)
		if (!strncmp(settings->items[i], name, length) && settings->items[i][length] == '=')
			return settings->items[i] + length + 1;
	return is_inherited(options, program, name) ? getenv(name) : NULL;
}

static void add_all(struct strings *to, const struct strings *from)
{
	for (size_t i = 0; i < from->length; i++)
		strings_add(to, from->items[i]);
}

void environment_list(const struct options *options, const struct program *program,
		      struct strings *settings)
{
	const char *module = options->audit_module, *others;

	add_all(settings, &options->variables.settings);
	add_all(settings, &program->variables.settings);
	for (size_t i = 0; i < ARRAY_SIZE(unbuffered); i++)
		if (!value_of(options, program, settings, name_of(unbuffered[i])))
			strings_add(settings, unbuffered[i]);
	if (!options->mpi || redirect_is_foreign(environment_find_command(program, getenv("PATH"))))
		return;
	others = value_of(options, program, settings, "LD_AUDIT");
	strings_add(settings, format("LD_AUDIT=%s", redirect_list(module, others)));
	others = value_of(options, program, settings, "VALGRIND_OPTS");
	strings_add(settings,
		    format("VALGRIND_OPTS=%s", redirect_valgrind_options(module, others)));
}

bool environment_adopt(const struct options *options, const struct program *program)
{
	static struct strings settings;

	if (is_restricted(options, program))
		for (char **setting = environ; *setting; setting++)
			if (is_inherited(options, program, name_of(*setting)))
				strings_add(&settings, *setting);
	environment_list(options, program, &settings);
	if (is_restricted(options, program))
		clearenv();
	for (size_t i = 0; i < settings.length; i++)
		if (putenv(settings.items[i]))
			return false;
	return true;
}

const char *find_executable(const char *name, const char *folders)
{
	while (folders) {
		int length = (int)strcspn(folders, ":");
		const char *path = length ? format("%.*s/%s", length, folders, name) :
					    format("./%s", name);
		struct stat status;

		if (!access(path, X_OK) && !stat(path, &status) && S_ISREG(status.st_mode))
			return path;
		folders = folders[length] ? folders + length + 1 : NULL;
	}
	return NULL;
}

const char *environment_find_command(const struct program *program, const char *folders)
{
	const char *name = program->command.items[0];

	if (strchr(name, '/'))
		return name;
	return find_executable(name, program->path) ?: find_executable(name, folders) ?: name;
}
