// SPDX-License-Identifier: MIT
#include "tools/mu-run/options.h"

#include <getopt.h>
#include <stdio.h>
#include <stdlib.h>

#include "lib/job/word.h"
#include "tools/common/mistake.h"
#include "tools/mu-run/report.h"

enum { TASKS_MAX = 65536, NODE_TASKS_MAX = 4096 };

enum {
	OPTION_BIND = 256,
	OPTION_FAKE_NODES,
	OPTION_REPORT_BINDINGS,
	OPTION_KEEP_GOING,
	OPTION_MPI,
	OPTION_VERSION
};

static const struct option long_options[] = {
	{ "np", required_argument, NULL, 'n' },
	{ "bind", required_argument, NULL, OPTION_BIND },
	{ "fake-nodes", required_argument, NULL, OPTION_FAKE_NODES },
	{ "report-bindings", no_argument, NULL, OPTION_REPORT_BINDINGS },
	{ "keep-going", no_argument, NULL, OPTION_KEEP_GOING },
	{ "mpi", no_argument, NULL, OPTION_MPI },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{}
};

static const char help[] =
	"Usage: mu-run -n N [OPTION]... [--] PROGRAM [ARGUMENT]...\n"
	"Run N tasks of PROGRAM on this machine, as one job.\n"
	"\n"
	"  -n, -np N          the number of tasks\n"
	"  --bind auto|none   auto, the default, gives each task its own cores if they fit\n"
	"  --report-bindings  say which CPUs each task gets\n"
	"  --fake-nodes K     deal the tasks in blocks to K nodes, which talk over loopback;\n"
	"                     K:cyclic deals them round-robin\n"
	"  --keep-going       when a task fails, let the others run on\n"
	"  --mpi              run a program that was linked with MPICH on SoftMU's MPI\n"
	"  -h, --help         show this text\n"
	"  --version          show the version\n"
	"\n"
	"Task 0 gets standard input. The exit status is that of the first task to fail.\n";

static _Noreturn void print_and_exit(const char *text)
{
	if (fputs(text, stdout) != EOF && !fflush(stdout))
		exit(EXIT_SUCCESS);
	report("cannot write to standard output: %m");
	exit(STATUS_LAUNCHER_FAILED);
}

static _Noreturn void exit_with_hint(void)
{
	fputs("Try 'mu-run --help'.\n", stderr);
	exit(STATUS_USAGE);
}

#define refuse(...) (report(__VA_ARGS__), exit_with_hint())

static unsigned int parse_nr_tasks(const char *text)
{
	uint64_t number;

	if (!word_to_count(word_of(text), &number) || number < 1 || number > TASKS_MAX)
		refuse("-n takes a number of tasks from 1 to %d, not '%s'", TASKS_MAX, text);
	return number;
}

static bool parse_bind(const char *text)
{
	struct word word = word_of(text);
	bool on;

	if (word_is(word, "auto") || word_is(word, "none"))
		return word_is(word, "auto");
	if (!word_to_switch(word, &on))
		refuse("--bind takes auto or none, not '%s'", text);
	return on;
}

static void parse_fake_nodes(struct nodes *nodes, const char *text)
{
	const char *order = text;
	uint64_t number;

	if (!word_to_count(word_split(&order, ":"), &number) || number < 1 || number > TASKS_MAX ||
	    (order && !word_is(word_of(order), "cyclic")))
		refuse("--fake-nodes takes K or K:cyclic, with K from 1 to %d, not '%s'", TASKS_MAX,
		       text);
	nodes->nr_nodes = number;
	nodes->cyclic = order;
}

static void deal_tasks(struct nodes *nodes, unsigned int nr_tasks)
{
	nodes->nr_tasks = nr_tasks;
	if (nodes->nr_nodes > nr_tasks)
		nodes->nr_nodes = nr_tasks;
	if (nodes_nr_places(nodes, 0) > NODE_TASKS_MAX)
		refuse("a node holds at most %d tasks, not %u", NODE_TASKS_MAX,
		       nodes_nr_places(nodes, 0));
}

static void apply_option(struct options *options, int option, const char *typed)
{
	switch (option) {
	case 'n':
		/* To getopt, -np4 is -n with the value p4. */
		options->nr_tasks =
			parse_nr_tasks(optarg + (optarg == typed + 2 && *optarg == 'p'));
		break;
	case OPTION_BIND:
		options->bind = parse_bind(optarg);
		break;
	case OPTION_FAKE_NODES:
		parse_fake_nodes(&options->nodes, optarg);
		options->fake_nodes = true;
		break;
	case OPTION_REPORT_BINDINGS:
		options->report_bindings = true;
		break;
	case OPTION_KEEP_GOING:
		options->keep_going = true;
		break;
	case OPTION_MPI:
		options->mpi = true;
		break;
	case 'h':
		print_and_exit(help);
	case OPTION_VERSION:
		print_and_exit("mu-run (SoftMU) " SOFTMU_VERSION "\n");
	default:
		refuse("%s", option_mistake(option, typed, long_options));
	}
}

void options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){ .nodes.nr_nodes = 1, .bind = true };
	for (;;) {
		const char *typed = next_option(argc, argv);
		/* "long_only" for -np; "+" leaves the program's own options alone. */
		int option = getopt_long_only(argc, argv, "+:n:h", long_options, NULL);

		if (option < 0)
			break;
		apply_option(options, option, typed);
	}
	if (optind >= argc)
		refuse("no program to run");
	if (!options->nr_tasks)
		refuse("say how many tasks to run, as in 'mu-run -n 2 %s'", argv[optind]);
	deal_tasks(&options->nodes, options->nr_tasks);
	options->command = argv + optind;
}
