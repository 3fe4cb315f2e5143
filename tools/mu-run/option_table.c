// SPDX-License-Identifier: MIT
/*
 * getopt cannot read these command lines: names have one dash or two, some options take two values,
 * and it would read -host as -h. No name may be cut short, since many begin alike.
 */
#include "tools/mu-run/option_table.h"

#include <ctype.h>
#include <stdio.h>
#include <string.h>

#include "lib/util/base.h"
#include "lib/util/parse.h"
#include "tools/mu-run/binding_options.h"
#include "tools/mu-run/help.h"
#include "tools/mu-run/report.h"

static _Noreturn void print_and_exit(const char *text)
{
	if (fputs(text, stdout) == EOF || fflush(stdout))
		give_up("cannot write to standard output: %m");
	exit(EXIT_SUCCESS);
}

static void show_help(const struct option_use *use)
{
	print_and_exit(help);
}

static void show_version(const struct option_use *use)
{
	print_and_exit("mu-run (SoftMU) " SOFTMU_VERSION "\n");
}

static unsigned int count_of(const struct option_use *use, const char *things)
{
	uint64_t number;

	if (!word_to_count(word_of(use->values[0]), &number) || number < 1 || number > TASKS_MAX)
		refuse("%s takes a number of %s from 1 to %d, not '%s'", use->typed, things,
		       TASKS_MAX, use->values[0]);
	return number;
}

static void set_nr_tasks(const struct option_use *use)
{
	use->program->nr_tasks = count_of(use, "tasks");
}

static void set_tasks_per_node(const struct option_use *use)
{
	use->options->tasks_per_node = count_of(use, "tasks");
}

static void set_one_per_node(const struct option_use *use)
{
	use->options->tasks_per_node = 1;
}

static void set_folder(const struct option_use *use)
{
	use->program->folder = use->values[0];
}

static void set_common_folder(const struct option_use *use)
{
	use->options->folder = use->values[0];
}

static void set_path(const struct option_use *use)
{
	use->program->path = use->values[0];
}

static void set_config_file(const struct option_use *use)
{
	if (*use->config_file)
		refuse("%s may be given only once", use->typed);
	*use->config_file = use->values[0];
}

static void add_setting(struct variables *variables, const struct option_use *use)
{
	const char *name = use->values[0], *value = use->values[1];

	if (!*name || *name == '=' || *name == '-')
		refuse("%s takes the name of a variable, not '%s'", use->typed, name);
	if (value || strchr(name, '='))
		strings_add(&variables->settings, value ? format("%s=%s", name, value) : name);
	else
		strings_add(&variables->kept, name);
}

static void set_variable(const struct option_use *use)
{
	add_setting(&use->program->variables, use);
}

static void set_common_variable(const struct option_use *use)
{
	add_setting(&use->options->variables, use);
}

static void export_variable(const struct option_use *use)
{
	if (use->program == use->options->programs)
		set_common_variable(use);
	else
		set_variable(use);
}

static void keep_only(struct variables *variables, const char *names)
{
	variables->only_kept = true;
	while (names) {
		struct word name = word_split(&names, ",");

		strings_add(&variables->kept, format("%.*s", (int)name.length, name.start));
	}
}

static void keep_variables(const struct option_use *use)
{
	keep_only(&use->program->variables, use->values[0]);
}

static void keep_common_variables(const struct option_use *use)
{
	keep_only(&use->options->variables, use->values[0]);
}

static void add_program_hosts(const struct option_use *use)
{
	hosts_add_list(&use->program->hosts, use->values[0], use->typed);
}

static void add_hosts(const struct option_use *use)
{
	hosts_add_list(&use->options->hosts, use->values[0], use->typed);
}

static void add_host_file(const struct option_use *use)
{
	hosts_add_file(&use->options->hosts, use->values[0]);
}

static void keep_for_hydra(const struct option_use *use)
{
	strings_add(&use->options->for_hydra, format("-%s", use->typed + strspn(use->typed, "-")));
	if (use->values[0])
		strings_add(&use->options->for_hydra, use->values[0]);
}

static void set_fake_nodes(const struct option_use *use)
{
	const char *order = use->values[0];
	uint64_t number;

	if (!word_to_count(word_split(&order, ":"), &number) || number < 1 || number > TASKS_MAX ||
	    (order && !word_is(word_of(order), "cyclic")))
		refuse("--fake-nodes takes K or K:cyclic, with K from 1 to %d, not '%s'", TASKS_MAX,
		       use->values[0]);
	use->options->nodes = (struct nodes){ .nr_nodes = number, .cyclic = order };
	use->options->fake_nodes = true;
	use->options->not_for_hydra = use->typed;
}

static void set_bind(const struct option_use *use)
{
	struct word word = word_of(use->values[0]);
	bool on = word_is(word, "auto");

	if (!on && !word_is(word, "none") && !word_to_switch(word, &on))
		refuse("--bind takes auto or none, not '%s'", use->values[0]);
	use->options->binding.bind_to = on ? LEVEL_UNSET : LEVEL_NONE;
}

static void set_bind_to(const struct option_use *use)
{
	binding_parse_bind_to(&use->options->binding, use->values[0]);
}

static void set_map_by(const struct option_use *use)
{
	binding_parse_map_by(&use->options->binding, use->values[0]);
}

static void set_cpus_per_task(const struct option_use *use)
{
	use->options->binding.width = count_of(use, "cores");
}

static void use_hardware_threads(const struct option_use *use)
{
	use->options->binding.hardware_threads = true;
}

static void report_bindings(const struct option_use *use)
{
	use->options->report_bindings = true;
}

static void label_as_hydra(const struct option_use *use)
{
	use->options->labels = LABELS_HYDRA;
}

static void label_as_open_mpi(const struct option_use *use)
{
	use->options->labels = LABELS_OPEN_MPI;
}

static void merge_stderr(const struct option_use *use)
{
	use->options->merge_stderr = true;
}

static void keep_going(const struct option_use *use)
{
	use->options->keep_going = true;
}

static int64_t parse_ms(const char *name, const char *text)
{
	uint64_t ns;

	if (!word_to_ns(word_of(text), NSEC_PER_SEC, &ns))
		refuse("%s takes a time, such as 30 (seconds) or 5min, not '%s'", name, text);
	return (int64_t)(ns / NSEC_PER_MSEC + !!(ns % NSEC_PER_MSEC));
}

void option_set_timeout(struct options *options, const char *name, const char *text)
{
	options->timeout_ms = word_is(word_of(text), "-1") ? 0 : parse_ms(name, text);
}

static void set_timeout(const struct option_use *use)
{
	option_set_timeout(use->options, use->typed, use->values[0]);
}

static void set_grace(const struct option_use *use)
{
	use->options->grace_ms = parse_ms(use->typed, use->values[0]);
	use->options->not_for_hydra = use->typed;
}

static void use_our_mpi(const struct option_use *use)
{
	use->options->mpi = true;
}

static void use_their_mpi(const struct option_use *use)
{
	use->options->mpi = false;
}

/* Whether @name, which is @length letters long, is among the blank-separated @names. */
static bool is_among(const char *name, size_t length, const char *names)
{
	while (names) {
		struct word word = word_split(&names, " ");

		if (word.length == length && !strncmp(word.start, name, length))
			return true;
	}
	return false;
}

/* Most of Open MPI's parameters choose or tune parts of it that no job of ours has. */
static void set_mca_parameter(const struct option_use *use)
{
	static const char frameworks[] = "btl coll fbtl fcoll fs gds io mpool mtl oob osc pml "
					 "psec rcache routed sharedfp shmem smsc";
	static const char harmless[] =
		"mpi_leave_pinned mpi_warn_on_fork opal_warn_on_missing_libcuda "
		"opal_cuda_support mpi_cuda_support orte_base_help_aggregate "
		"rmaps_base_oversubscribe plm plm_rsh_no_tree_spawn";
	const char *name = use->values[0], *value = use->values[1];

	if (!strcmp(name, "mpi_yield_when_idle"))
		strings_add(&use->options->variables.settings, format("SOFTMU_YIELD=%s", value));
	else if (!strcmp(name, "hwloc_base_binding_policy"))
		binding_parse_bind_to(&use->options->binding, value);
	else if (!is_among(name, strcspn(name, "_"), frameworks) &&
		 !is_among(name, strlen(name), harmless))
		refuse("%s %s is a parameter of Open MPI that SoftMU has nothing for", use->typed,
		       name);
}

static void is_so_anyway(const struct option_use *use)
{
}

static void is_not_supported(const struct option_use *use)
{
	refuse("%s is an option of another launcher that this one does not support", use->typed);
}

enum values {
	NO_VALUE,
	ONE_VALUE,
	TWO_VALUES,
	NAME_AND_VALUE, /* two words, or one with an equals sign */
};

static const struct option_kind {
	const char *names;
	void (*apply)(const struct option_use *use);
	enum values values;
	bool is_for_program;
} kinds[] = {
	{ "n np c", set_nr_tasks, ONE_VALUE, true },
	{ "wdir wd", set_folder, ONE_VALUE, true },
	{ "path", set_path, ONE_VALUE, true },
	{ "env", set_variable, NAME_AND_VALUE, true },
	{ "x", export_variable, ONE_VALUE, true },
	{ "envlist", keep_variables, ONE_VALUE, true },
	{ "envnone", keep_variables, NO_VALUE, true },
	{ "envall", is_so_anyway, NO_VALUE, true },
	{ "host H", add_program_hosts, ONE_VALUE, true },
	{ "soft arch file", is_not_supported, NO_VALUE, true },

	{ "configfile app", set_config_file, ONE_VALUE, false },
	{ "gwdir", set_common_folder, ONE_VALUE, false },
	{ "genv", set_common_variable, NAME_AND_VALUE, false },
	{ "genvlist", keep_common_variables, ONE_VALUE, false },
	{ "genvnone", keep_common_variables, NO_VALUE, false },
	{ "hosts hostlist", add_hosts, ONE_VALUE, false },
	{ "f hostfile machinefile default-hostfile", add_host_file, ONE_VALUE, false },
	{ "ppn perhost N npernode", set_tasks_per_node, ONE_VALUE, false },
	{ "pernode", set_one_per_node, NO_VALUE, false },
	{ "fake-nodes", set_fake_nodes, ONE_VALUE, false },
	{ "bind", set_bind, ONE_VALUE, false },
	{ "bind-to", set_bind_to, ONE_VALUE, false },
	{ "map-by", set_map_by, ONE_VALUE, false },
	{ "cpus-per-proc cpus-per-rank", set_cpus_per_task, ONE_VALUE, false },
	{ "use-hwthread-cpus", use_hardware_threads, NO_VALUE, false },
	{ "report-bindings", report_bindings, NO_VALUE, false },
	{ "l prepend-rank", label_as_hydra, NO_VALUE, false },
	{ "tag-output", label_as_open_mpi, NO_VALUE, false },
	{ "merge-stderr-to-stdout", merge_stderr, NO_VALUE, false },
	{ "keep-going disable-auto-cleanup", keep_going, NO_VALUE, false },
	{ "timeout", set_timeout, ONE_VALUE, false },
	{ "grace", set_grace, ONE_VALUE, false },
	{ "mpi", use_our_mpi, NO_VALUE, false },
	{ "no-mpi", use_their_mpi, NO_VALUE, false },
	{ "mca gmca omca prtemca pmixmca", set_mca_parameter, TWO_VALUES, false },
	{ "launcher launcher-exec bootstrap bootstrap-exec rmk iface localhost", keep_for_hydra,
	  ONE_VALUE, false },
	{ "enable-x disable-x", keep_for_hydra, NO_VALUE, false },
	{ "oversubscribe allow-run-as-root genvall q quiet", is_so_anyway, NO_VALUE, false },
	{ "rank-by rankfile rf cpu-set cpu-list npersocket nooversubscribe nolocal membind "
	  "output output-filename outfile outfile-pattern errfile errfile-pattern prepend-pattern "
	  "timestamp-output stdin xterm prefix display display-map print-all-exitcodes "
	  "nameserver usize pmi-port gpus-per-proc v verbose",
	  is_not_supported, NO_VALUE, false },
	{ "h help", show_help, NO_VALUE, false },
	{ "version V", show_version, NO_VALUE, false },
};

static const char *name_in(const char *word)
{
	return word + 1 + (word[1] == '-');
}

/* Sets *@value to one that is in @word itself, as in --np=4 and -np4, or to NULL. */
static const struct option_kind *find_kind(const char *word, const char **value)
{
	const char *name = name_in(word);
	size_t length = strcspn(name, "=");

	*value = name[length] ? name + length + 1 : NULL;
	if (*name == 'n' && isdigit((unsigned char)name[1 + (name[1] == 'p')])) {
		length = 1 + (name[1] == 'p');
		*value = name + length;
	}
	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++)
		if (is_among(name, length, kinds[i].names))
			return &kinds[i];
	return NULL;
}

bool option_is_for_program(const char *word)
{
	const char *value;
	const struct option_kind *kind = *word == '-' ? find_kind(word, &value) : NULL;

	return kind && kind->is_for_program;
}

static _Noreturn void refuse_unknown(const char *word)
{
	struct guess guess = { .typed = { name_in(word), strcspn(name_in(word), "=") } };

	for (size_t i = 0; i < ARRAY_SIZE(kinds); i++) {
		for (const char *names = kinds[i].names; names;) {
			struct word name = word_split(&names, " ");

			if (name.length > 2 && kinds[i].apply != is_not_supported)
				guess_consider(&guess,
					       format("%.*s", (int)name.length, name.start));
		}
	}
	if (guess.name)
		refuse("unknown option '%.64s'; did you mean --%s?", word, guess.name);
	refuse("unknown option '%.64s'", word);
}

char **option_apply(struct option_use *use, char **words)
{
	const char *word = *words++, *value;
	const struct option_kind *kind = find_kind(word, &value);

	if (!kind)
		refuse_unknown(word);
	use->typed = value ? format("%.*s", (int)(value - word - (value[-1] == '=')), word) : word;
	if (kind->values == NO_VALUE && value && kind->apply != is_not_supported)
		refuse("%s takes no value", use->typed);
	if (kind->values != NO_VALUE && !value) {
		value = *words++;
		if (!value)
			refuse("%s needs a value", use->typed);
	}
	use->values[0] = value;
	use->values[1] = NULL;
	if (kind->values == TWO_VALUES || (kind->values == NAME_AND_VALUE && !strchr(value, '='))) {
		use->values[1] = *words++;
		if (!use->values[1])
			refuse("%s needs a name and a value", use->typed);
	}
	kind->apply(use);
	return words;
}
