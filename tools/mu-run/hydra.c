// SPDX-License-Identifier: MIT
#include "tools/mu-run/hydra.h"

#include <stdio.h>
#include <string.h>
#include <unistd.h>

#include "tools/mu-run/binding_options.h"
#include "tools/mu-run/environment.h"
#include "tools/mu-run/report.h"

#define HYDRA "mpiexec.hydra"

/* This is 1 for Hydra and 0 for its tasks, in case what has Hydra's name leads back to us. */
#define HANDED_OVER "MU_RUN_HANDED_OVER"

#define PLAIN_LETTERS "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+=.,:/@%"

static struct strings words;

static void add(const char *word)
{
	strings_add(&words, word);
}

static void add_option(const char *name, const char *value)
{
	add(name);
	add(value);
}

static char *join(const struct strings *strings, const char *separator)
{
	char *text = NULL, *kept;
	size_t length;
	FILE *stream = open_memstream(&text, &length);

	for (size_t i = 0; stream && i < strings->length; i++)
		fprintf(stream, "%s%s", i ? separator : "", strings->items[i]);
	if (!stream || fclose(stream))
		give_up("out of memory");
	kept = format("%s", text);
	free(text);
	return kept;
}

static void add_host_list(const struct hosts *hosts)
{
	static struct strings names;

	for (size_t i = 0; i < hosts->length; i++)
		strings_add(&names,
			    format("%s:%u", hosts->items[i].name, hosts->items[i].nr_slots));
	add_option("-hosts", join(&names, ","));
}

/* Hydra has one list for the job, so each program's tasks are dealt to its own hosts here. */
static void add_hosts_by_program(const struct options *options)
{
	static struct hosts dealt;

	for (unsigned int i = 0; i < options->nr_programs; i++) {
		const struct program *program = &options->programs[i];
		const struct hosts *hosts = program->hosts.length ? &program->hosts :
								    &options->hosts;
		size_t left = program->nr_tasks ?: hosts_nr_slots(&program->hosts) ?: 1;

		if (!hosts->length)
			refuse("-host is given for several programs, but not for %s",
			       program->command.items[0]);
		for (size_t next = 0; left; next = (next + 1) % hosts->length) {
			size_t count = options->tasks_per_node ?: hosts->items[next].nr_slots;

			count = count < left ? count : left;
			hosts_add(&dealt, hosts->items[next].name, count);
			left -= count;
		}
	}
	add_host_list(&dealt);
}

/* A -host before the first program alone is the job's, as it is for Hydra. */
static bool programs_have_own_hosts(const struct options *options)
{
	for (unsigned int i = 1; i < options->nr_programs; i++)
		if (options->programs[i].hosts.length)
			return true;
	return false;
}

static void add_hosts(const struct options *options)
{
	const struct binding_policy *binding = &options->binding;
	const struct hosts *hosts = &options->programs[0].hosts;
	unsigned int per_node = options->tasks_per_node;

	if (programs_have_own_hosts(options)) {
		add_hosts_by_program(options);
		return;
	}
	if (!hosts->length)
		hosts = &options->hosts;
	if (hosts->hydra_file)
		add_option("-f", hosts->hydra_file);
	else if (hosts->length)
		add_host_list(hosts);
	if (!per_node && binding->map_by == LEVEL_NODE)
		per_node = binding->tasks_per_object ?: 1;
	if (per_node)
		add_option("-ppn", format("%u", per_node));
}

static const char *counted_level(enum level level, unsigned int count)
{
	const char *name = binding_level_name(level);

	return count > 1 ? format("%s:%u", name, count) : name;
}

static void add_binding(const struct binding_policy *policy)
{
	enum level map_by = policy->map_by == LEVEL_NODE ? LEVEL_UNSET : policy->map_by;
	enum level cpu = policy->hardware_threads ? LEVEL_THREAD : LEVEL_CORE;
	enum level bind_to = policy->bind_to ?: policy->width ? cpu : map_by;

	if (map_by && policy->tasks_per_object)
		refuse("Hydra, which runs jobs on other hosts, takes --map-by ppr only for nodes");
	if (bind_to)
		add_option("-bind-to", counted_level(bind_to, policy->width));
	if (map_by && bind_to != LEVEL_NONE && (map_by != bind_to || policy->stride))
		add_option("-map-by", counted_level(map_by, policy->stride));
}

static void add_job_options(const struct options *options)
{
	for (size_t i = 0; i < options->for_hydra.length; i++)
		add(options->for_hydra.items[i]);
	add_hosts(options);
	add_binding(&options->binding);
	if (options->labels == LABELS_HYDRA)
		add("-l");
	if (options->labels == LABELS_OPEN_MPI)
		add_option("-prepend-pattern", "[1,%r]<stdout>:");
	if (options->keep_going)
		add("-disable-auto-cleanup");
}

static void add_inherited(const struct options *options, const struct program *program)
{
	const struct variables *variables = program->variables.only_kept ? &program->variables :
									   &options->variables;

	if (variables->only_kept && variables->kept.length)
		add_option("-envlist", join(&variables->kept, ","));
	else if (variables->only_kept)
		add("-envnone");
}

static void add_settings(const struct options *options, const struct program *program)
{
	struct strings settings = { 0 };

	environment_list(options, program, &settings);
	for (size_t i = 0; i < settings.length; i++) {
		const char *setting = settings.items[i];
		int length = (int)strcspn(setting, "=");

		add_option("-env", format("%.*s", length, setting));
		add(setting + length + 1);
	}
	free(settings.items);
}

static void add_program(const struct options *options, const struct program *program)
{
	const char *name = program->command.items[0];
	size_t nr_tasks = program->nr_tasks;

	if (!nr_tasks && options->nr_programs > 1)
		nr_tasks = hosts_nr_slots(&program->hosts) ?: 1;
	if (nr_tasks)
		add_option("-n", format("%zu", nr_tasks));
	if (program->folder)
		add_option("-wdir", program->folder);
	add_inherited(options, program);
	add_settings(options, program);
	add(environment_find_command(program, NULL));
	for (size_t i = 1; i < program->command.length; i++) {
		if (!strcmp(program->command.items[i], ":"))
			refuse("Hydra, which runs jobs on other hosts, cannot pass ':' to %s",
			       name);
		add(program->command.items[i]);
	}
}

static void print_quoted(const char *word)
{
	if (*word && !word[strspn(word, PLAIN_LETTERS)]) {
		fprintf(stderr, " %s", word);
		return;
	}
	fputs(" '", stderr);
	for (; *word; word++)
		if (*word == '\'')
			fputs("'\\''", stderr);
		else
			fputc(*word, stderr);
	fputc('\'', stderr);
}

static _Noreturn void refuse_with_command(const struct options *options, const char *timeout)
{
	report("%s is not this machine, and a job on other hosts needs Hydra, MPICH's launcher",
	       options->remote_host);
	report("with Hydra on every host (Debian's package is mpich), this runs the job:");
	if (timeout)
		fprintf(stderr, " MPIEXEC_TIMEOUT=%s", timeout);
	print_quoted(HYDRA);
	for (size_t i = 0; i < words.length; i++)
		print_quoted(words.items[i]);
	fputc('\n', stderr);
	exit(STATUS_LAUNCHER_FAILED);
}

static void exec_hydra(const struct options *options, const char *path, const char *timeout)
{
	static struct strings command;

	strings_add(&command, path);
	strings_add(&command, "-genv");
	strings_add(&command, HANDED_OVER);
	strings_add(&command, "0");
	for (size_t i = 0; i < words.length; i++)
		strings_add(&command, words.items[i]);
	if (setenv(HANDED_OVER, "1", 1) ||
	    (timeout ? setenv("MPIEXEC_TIMEOUT", timeout, 1) : unsetenv("MPIEXEC_TIMEOUT")) ||
	    (options->report_bindings && setenv("HYDRA_TOPO_DEBUG", "1", 1)) ||
	    (options->merge_stderr && dup2(STDOUT_FILENO, STDERR_FILENO) < 0))
		give_up("cannot prepare for Hydra: %m");
	execv(path, command.items);
	give_up("cannot run %s: %m", path);
}

void hydra_take_over(const struct options *options)
{
	const char *path = find_executable(HYDRA, getenv("PATH")), *timeout = NULL;

	if (!strcmp(getenv(HANDED_OVER) ?: "", "1"))
		give_up("%s is not this machine, and " HYDRA
			" is not Hydra: it leads back to mu-run",
			options->remote_host);
	if (options->not_for_hydra)
		refuse("%s works only on this machine, which %s is not", options->not_for_hydra,
		       options->remote_host);
	if (options->timeout_ms)
		timeout = format("%lld", (long long)(options->timeout_ms + 999) / 1000);
	add_job_options(options);
	for (unsigned int i = 0; i < options->nr_programs; i++) {
		if (i)
			add(":");
		add_program(options, &options->programs[i]);
	}
	if (path)
		exec_hydra(options, path, timeout);
	refuse_with_command(options, timeout);
}
