/* SPDX-License-Identifier: MIT */
/* The variables that a program's tasks get beyond their own identity. */
#ifndef MU_RUN_ENVIRONMENT_H
#define MU_RUN_ENVIRONMENT_H

#include "tools/mu-run/options.h"

/* Adds NAME=VALUE for all that the job sets for @program. Of two for one name, the later counts. */
void environment_list(const struct options *options, const struct program *program,
		      struct strings *settings);

/* Makes it our own environment, for a task about to run. Sets errno if it cannot. */
bool environment_adopt(const struct options *options, const struct program *program);

/* The file of @program's command, in its -path or else in @folders; or just its name. */
const char *environment_find_command(const struct program *program, const char *folders);

/* The first executable file called @name in the colon-separated @folders, or NULL. */
const char *find_executable(const char *name, const char *folders);

#endif
