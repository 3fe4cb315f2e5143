// SPDX-License-Identifier: MIT
#include "tools/mu-stat/options.h"
#include "lib/util/parse.h"
#include "tools/common/mistake.h"

#include <getopt.h>
#include <stdio.h>

#include "tools/mu-stat/array.h"
#include "tools/mu-stat/commands.h"

#define MAX_SHOWN_BYTES (64 << 10)

/* Options are known by their letters; these have no short form. */
enum { OPTION_JOB = 'J', OPTION_VERSION = 'V' };

static const struct option long_options[] = {
	{ "job", required_argument, NULL, OPTION_JOB },
	{ "client", required_argument, NULL, 'c' },
	{ "task", required_argument, NULL, 't' },
	{ "all", no_argument, NULL, 'a' },
	{ "received", required_argument, NULL, 'r' },
	{ "bytes", required_argument, NULL, 'b' },
	{ "interval", required_argument, NULL, 'i' },
	{ "count", required_argument, NULL, 'n' },
	{ "json", no_argument, NULL, 'j' },
	{ "help", no_argument, NULL, 'h' },
	{ "version", no_argument, NULL, OPTION_VERSION },
	{}
};

static const struct command {
	const char *name;
	int (*run)(const struct options *options);
	const char *option_letters;
} commands[] = {
	{ "list", list_command, "jJcta" },    { "dump", dump_command, "jJcrb" },
	{ "watch", watch_command, "jJctin" }, { "events", events_command, "jJtn" },
	{ "info", info_command, "j" },	      { "waits", waits_command, "jJ" },
};

static const char help[] =
	"Usage: mu-stat [COMMAND] [OPTION]...\n"
	"Look into running SoftMU jobs.\n"
	"\n"
	"  list                      jobs, tasks, FIFOs and atomic pages; the default\n"
	"  dump TASK[.CONTEXT] FIFO  what waits in reception, service, injection or laneN\n"
	"  dump atomic ID|NAME       the words of an atomic page that are not zero\n"
	"  watch                     rates, FIFO fill and bytes by path\n"
	"  waits                     what MPI ranks are blocked in; unmatched messages; deadlocks\n"
	"  events                    the driver's tasks as they join, exit and die\n"
	"  info                      which backing a job would use, and why\n"
	"\n"
	"      --job ID            only this job\n"
	"  -c, --client NAME|N     only this PAMI client\n"
	"  -t, --task N            list, watch, events: only this task\n"
	"  -a, --all               list: unused lanes too\n"
	"  -r, --received N        dump: also the last N packets that were received\n"
	"  -b, --bytes N           dump: how much of each header and data to show (16)\n"
	"  -i, --interval SECONDS  watch: the time between reports (1)\n"
	"  -n, --count N           watch, events: stop after N reports\n"
	"  -j, --json              JSON instead of tables\n"
	"  -h, --help              show this text\n"
	"      --version           show the version\n"
	"\n"
	"You see your own jobs, and root sees all. Only root sees the driver's FIFOs.\n";

static _Noreturn void print_and_exit(const char *text)
{
	fputs(text, stdout);
	flush_output();
	exit(EXIT_SUCCESS);
}

static _Noreturn void exit_with_hint(void)
{
	fputs("Try 'mu-stat --help'.\n", stderr);
	exit(STATUS_USAGE);
}

#define refuse(...) (warnx(__VA_ARGS__), exit_with_hint())

static uint64_t number_for(const char *what, const char *text, uint64_t least, uint64_t most)
{
	uint64_t number;

	if (!parse_number(text, most, &number) || number < least)
		refuse("%s must be a number from %" PRIu64 " to %" PRIu64 ", not '%s'", what, least,
		       most, text);
	return number;
}

static uint32_t parse_bytes(const char *text)
{
	uint64_t bytes;

	if (!word_to_bytes(word_of(text), &bytes) || bytes > MAX_SHOWN_BYTES)
		refuse("--bytes must be a size from 0 to 64k, not '%s'", text);
	return bytes;
}

static double parse_interval(const char *text)
{
	uint64_t ns;

	if (!word_to_ns(word_of(text), NSEC_PER_SEC, &ns) || ns < 10 * NSEC_PER_MSEC ||
	    ns > 86400 * NSEC_PER_SEC)
		refuse("--interval must be from 0.01 to 86400 seconds, as in 2, 0.5s or 100ms, not '%s'",
		       text);
	return (double)ns / NSEC_PER_SEC;
}

static void apply_filter(struct filter *filter, int letter)
{
	if (letter == OPTION_JOB) {
		filter->by_job = true;
		filter->job = number_for("--job", optarg, 0, UINT64_MAX);
	} else if (letter == 't') {
		filter->by_task = true;
		filter->task = number_for("--task", optarg, 0, MU_MAX_TASKS - 1);
	} else {
		filter->client = optarg;
	}
}

static void apply_option(struct options *options, int letter, const char *typed)
{
	switch (letter) {
	case OPTION_JOB:
	case 't':
	case 'c':
		apply_filter(&options->filter, letter);
		break;
	case 'a':
		options->all = true;
		break;
	case 'r':
		options->nr_received = number_for("--received", optarg, 0, MU_FIFO_SLOTS);
		break;
	case 'b':
		options->payload_bytes = parse_bytes(optarg);
		break;
	case 'i':
		options->interval_seconds = parse_interval(optarg);
		break;
	case 'n':
		options->nr_reports = number_for("--count", optarg, 1, UINT32_MAX);
		break;
	case 'j':
		options->json = true;
		break;
	case 'h':
		print_and_exit(help);
	case OPTION_VERSION:
		print_and_exit("mu-stat (SoftMU) " SOFTMU_VERSION "\n");
	default:
		refuse("%s", option_mistake(letter, typed, long_options));
	}
}

static const struct command *find_command(const char *name)
{
	struct guess guess = { .typed = word_of(name) };

	if (word_is(guess.typed, "help"))
		print_and_exit(help);
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (word_is(guess.typed, commands[i].name))
			return &commands[i];
		guess_consider(&guess, commands[i].name);
	}
	if (guess.name)
		refuse("unknown command '%s'; did you mean %s?", name, guess.name);
	refuse("unknown command '%s'", name);
}

static uint32_t parse_fifo(const char *name)
{
	for (uint32_t fifo = 0; fifo <= FIFO_INJECTION; fifo++) {
		if (word_is(word_of(name), fifo_name(fifo).chars))
			return fifo;
	}
	refuse("a FIFO is reception, service, injection or lane0 to lane%d, not '%s'",
	       MU_NR_LANES - 1, name);
}

static uint32_t parse_endpoint(char *text)
{
	const char *task = strsep(&text, ".");

	return mu_endpoint(number_for("TASK", task, 0, MU_MAX_TASKS - 1),
			   text ? number_for("CONTEXT", text, 0, MU_MAX_UNITS - 1) : 0);
}

static struct dump_target parse_target(char **words, int nr_words)
{
	if (nr_words != 2)
		refuse("say what to dump, as in 'mu-stat dump 1 reception' or 'dump atomic 0'");
	if (word_is(word_of(words[0]), "atomic"))
		return (struct dump_target){ .atomic = words[1] };
	return (struct dump_target){
		.fifo = parse_fifo(words[1]),
		.endpoint = parse_endpoint(words[0]),
	};
}

void options_parse(struct options *options, int argc, char **argv)
{
	const struct command *command = &commands[0];
	bool given[UINT8_MAX + 1] = { false };

	*options = (struct options){ .payload_bytes = 16, .interval_seconds = 1 };
	for (;;) {
		const char *typed = next_option(argc, argv);
		int letter = getopt_long(argc, argv, ":c:t:ar:b:i:n:jh", long_options, NULL);

		if (letter < 0)
			break;
		apply_option(options, letter, typed);
		given[letter] = true;
	}
	if (optind < argc)
		command = find_command(argv[optind++]);
	for (const struct option *option = long_options; option->name; option++) {
		if (given[option->val] && !strchr(command->option_letters, option->val))
			refuse("--%s does not go with '%s'", option->name, command->name);
	}
	options->run = command->run;
	if (command->run == dump_command)
		options->target = parse_target(argv + optind, argc - optind);
	else if (optind < argc)
		refuse("'%s' takes no argument such as '%s'", command->name, argv[optind]);
	/* Executors reuse and move descriptors, so what lies behind the head is no history. */
	if (options->nr_received &&
	    (options->target.atomic || options->target.fifo == FIFO_INJECTION))
		refuse("--received is for FIFOs of packets");
}
