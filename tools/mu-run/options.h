/* SPDX-License-Identifier: MIT */
/* The job that the command line asks for. */
#ifndef MU_RUN_OPTIONS_H
#define MU_RUN_OPTIONS_H

#include <stdbool.h>
#include <stdint.h>

#include "tools/mu-run/binding.h"
#include "tools/mu-run/hosts.h"
#include "tools/mu-run/nodes.h"
#include "tools/mu-run/strings.h"

enum { TASKS_MAX = 65536 };

/* How the tasks' environment differs from mu-run's. */
struct variables {
	struct strings settings; /* NAME=VALUE */
	bool only_kept; /* nothing else is inherited */
	struct strings kept; /* names */
};

/* One of the parts that colons separate. Its place among them is MPI_APPNUM. */
struct program {
	unsigned int nr_tasks;
	struct strings command;
	const char *folder;
	const char *path;
	struct variables variables;
	struct hosts hosts;
};

enum labels { LABELS_NONE, LABELS_HYDRA, LABELS_OPEN_MPI };

struct options {
	bool is_mpiexec; /* we were called by that name, or as mpirun */
	struct program *programs;
	unsigned int nr_programs;
	unsigned int nr_tasks;

	/* These are for every program. */
	struct variables variables;
	const char *folder;
	struct hosts hosts;

	unsigned int tasks_per_node; /* or 0 */
	struct nodes nodes;
	bool fake_nodes;
	struct binding_policy binding;
	bool report_bindings;

	enum labels labels;
	bool merge_stderr;
	bool keep_going;
	int64_t timeout_ms; /* or 0 */
	int64_t grace_ms;
	bool mpi;
	const char *audit_module; /* if mpi */

	const char *remote_host; /* if there is one, Hydra must run the job */
	struct strings for_hydra; /* options on how to reach other nodes */
	const char *not_for_hydra; /* an option that Hydra has nothing for */
};

/* Exits after --help, --version or a mistake. With a remote host, counts may be left at 0. */
void options_parse(struct options *options, int argc, char **argv);

const struct program *options_program_of(const struct options *options, unsigned int task);

#endif
