/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef MU_RUN_OPTIONS_H
#define MU_RUN_OPTIONS_H

#include <stdbool.h>

#include "tools/mu-run/nodes.h"

struct options {
	unsigned int nr_tasks;
	struct nodes nodes;
	bool fake_nodes;
	bool bind;
	bool report_bindings;
	bool keep_going;
	bool mpi;
	char **command;
};

/* Exits after --help, --version or a mistake. */
void options_parse(struct options *options, int argc, char **argv);

#endif
