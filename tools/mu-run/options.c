// SPDX-License-Identifier: MIT
#include "tools/mu-run/options.h"

#include <string.h>
#include <sys/stat.h>

#include "lib/util/parse.h"
#include "tools/mu-run/option_table.h"
#include "tools/mu-run/redirect.h"
#include "tools/mu-run/report.h"
#include "tools/mu-run/text_file.h"

enum { NODE_TASKS_MAX = 4096, GRACE_DEFAULT_MS = 30000 };

/* The program that the next options describe. */
static struct program *open_program(struct options *options)
{
	unsigned int count = options->nr_programs;

	if (!count || options->programs[count - 1].command.length) {
		options->programs = grow_array(options->programs, count, sizeof(struct program));
		options->programs[options->nr_programs++] = (struct program){ 0 };
	}
	return &options->programs[options->nr_programs - 1];
}

/*
 * A colon may be an argument, as in "cut -d : -f 1". It always ends the arguments for mpiexec
 * without "--", and never for mu-run with it. Otherwise an option of another program must follow.
 */
static bool colon_ends_command(bool is_mpiexec, bool is_marked, const char *next)
{
	if (is_mpiexec != is_marked)
		return is_mpiexec;
	return next && option_is_for_program(next);
}

static char **take_command(struct program *program, char **words, bool is_mpiexec, bool is_marked)
{
	for (; *words; words++) {
		if (!strcmp(*words, ":") && (!program->command.length ||
					     colon_ends_command(is_mpiexec, is_marked, words[1])))
			break;
		strings_add(&program->command, *words);
	}
	return words;
}

/* Returns the file that -configfile names, if any. */
static const char *parse_words(struct options *options, char **words)
{
	const char *config_file = NULL;
	struct option_use use = { .options = options, .config_file = &config_file };

	while (*words) {
		bool is_marked;

		use.program = open_program(options);
		while (*words && **words == '-' && strcmp(*words, "--") != 0)
			words = option_apply(&use, words);
		is_marked = *words && !strcmp(*words, "--");
		words = take_command(use.program, words + is_marked, options->is_mpiexec,
				     is_marked);
		if (!*words)
			break;
		if (!use.program->command.length || !*++words)
			refuse("a colon needs a program on each side");
	}
	return config_file;
}

static void read_config_line(void *options, char **words, const char *place)
{
	char **last = words;

	/* The line's end counts as a colon, and Hydra lets one be written there as well. */
	while (last[1])
		last++;
	if (!strcmp(*last, ":"))
		*last = NULL;
	if (parse_words(options, words))
		refuse("%s: a file of options cannot name another", place);
}

static void parse_command_line(struct options *options, char **words)
{
	const char *config_file = parse_words(options, words);

	if (config_file && options->programs[0].command.length)
		refuse("name the programs either in %s or on the command line", config_file);
	if (config_file)
		text_file_read(config_file, read_config_line, options);
	if (!options->nr_programs || !options->programs[options->nr_programs - 1].command.length)
		refuse("no program to run");
}

static uint64_t count_in(const char *variable)
{
	uint64_t count;

	return word_to_count(word_of(getenv(variable) ?: ""), &count) ? count : 0;
}

/* In a batch job, mpiexec is expected to use all the nodes that the job was given. */
static const char *find_allocated_host(struct options *options)
{
	static struct hosts allocated;
	const char *file = getenv("PBS_NODEFILE");

	if (count_in("SLURM_JOB_NUM_NODES") > 1)
		return "a node of Slurm's allocation";
	if (!file || !*file)
		return NULL;
	hosts_add_file(&allocated, file);
	if (!hosts_find_remote(&allocated))
		options->hosts = allocated;
	return hosts_find_remote(&allocated);
}

static void find_hosts(struct options *options)
{
	const char *file = getenv("HYDRA_HOST_FILE"), *remote = NULL;
	bool are_named = options->hosts.length;

	for (unsigned int i = 0; i < options->nr_programs; i++) {
		are_named |= options->programs[i].hosts.length != 0;
		remote = remote ?: hosts_find_remote(&options->programs[i].hosts);
	}
	/* A task of another job that calls mpiexec means its own node. */
	if (!are_named && options->is_mpiexec && !options->fake_nodes && !getenv("PMI_RANK")) {
		if (file && *file)
			hosts_add_file(&options->hosts, file);
		else
			remote = find_allocated_host(options);
	}
	options->remote_host = remote ?: hosts_find_remote(&options->hosts);
}

static size_t default_nr_tasks(const struct options *options, const struct program *program)
{
	const struct binding_policy *binding = &options->binding;

	if (options->nr_programs == 1 && binding->tasks_per_object)
		return (size_t)binding->tasks_per_object * binding_nr_objects(binding->map_by);
	if (options->nr_programs == 1 && options->tasks_per_node)
		return (size_t)options->tasks_per_node * options->nodes.nr_nodes;
	if (program->hosts.length)
		return hosts_nr_slots(&program->hosts);
	if (options->nr_programs == 1 && options->hosts.length)
		return hosts_nr_slots(&options->hosts);
	if (!options->is_mpiexec)
		refuse("say how many tasks to run, as in 'mu-run -n 2 %s'",
		       program->command.items[0]);
	return options->nr_programs == 1 ? count_in("SLURM_NTASKS") ?: 1 : 1;
}

static void count_tasks(struct options *options)
{
	struct nodes *nodes = &options->nodes;

	for (unsigned int i = 0; i < options->nr_programs; i++) {
		struct program *program = &options->programs[i];
		size_t nr_tasks = program->nr_tasks ?: default_nr_tasks(options, program);

		if (nr_tasks > TASKS_MAX - options->nr_tasks)
			refuse("a job has at most %d tasks", TASKS_MAX);
		program->nr_tasks = nr_tasks;
		options->nr_tasks += nr_tasks;
	}
	nodes->nr_tasks = options->nr_tasks;
	if (nodes->nr_nodes > nodes->nr_tasks)
		nodes->nr_nodes = nodes->nr_tasks;
	if (nodes_nr_places(nodes, 0) > NODE_TASKS_MAX)
		refuse("a node holds at most %d tasks, not %u", NODE_TASKS_MAX,
		       nodes_nr_places(nodes, 0));
}

static void check_folder(const char *folder)
{
	struct stat status;

	/* The dot has the kernel check that it is a folder, and that we may enter it. */
	if (folder && stat(format("%s%s", folder, *folder ? "/." : ""), &status))
		refuse("cannot run in '%s': %m", folder);
}

void options_parse(struct options *options, int argc, char **argv)
{
	const char *name = argc ? basename(argv[0]) : "", *timeout = getenv("MPIEXEC_TIMEOUT");

	*options = (struct options){ .nodes.nr_nodes = 1, .grace_ms = GRACE_DEFAULT_MS };
	options->is_mpiexec = strstr(name, "mpiexec") || strstr(name, "mpirun");
	options->mpi = options->is_mpiexec;
	options->timeout_ms = -1;
	parse_command_line(options, argv + !!argc);
	if (options->timeout_ms < 0)
		option_set_timeout(options, "MPIEXEC_TIMEOUT", timeout && *timeout ? timeout : "0");
	if (options->mpi)
		options->audit_module = redirect_module();
	find_hosts(options);
	for (unsigned int i = 0; i < options->nr_programs; i++) {
		struct program *program = &options->programs[i];

		program->folder = program->folder ?: options->folder;
		if (!options->remote_host)
			check_folder(program->folder);
	}
	if (!options->remote_host)
		count_tasks(options);
}

const struct program *options_program_of(const struct options *options, unsigned int task)
{
	const struct program *program = options->programs;

	for (; task >= program->nr_tasks; program++)
		task -= program->nr_tasks;
	return program;
}
