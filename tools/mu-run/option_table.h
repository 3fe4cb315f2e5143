/* SPDX-License-Identifier: MIT */
/* What each option means. */
#ifndef MU_RUN_OPTION_TABLE_H
#define MU_RUN_OPTION_TABLE_H

#include "tools/mu-run/options.h"

/* An option as it was typed, and where it goes. */
struct option_use {
	struct options *options;
	struct program *program; /* the one that it comes before */
	const char *typed;
	const char *values[2];
	const char **config_file; /* receives a file of further options and programs */
};

/* Applies the option that @words begin with, and returns the words after it. Exits on a mistake. */
char **option_apply(struct option_use *use, char **words);

/* Whether @word is an option that describes one program, as -n does. */
bool option_is_for_program(const char *word);

/* Sets the time limit from @text, which @name gave. */
void option_set_timeout(struct options *options, const char *name, const char *text);

#endif
