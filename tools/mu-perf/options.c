// SPDX-License-Identifier: MIT
#include <ctype.h>
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "options.h"

#define DEFAULT_SIZES "8,64,512,4K,32K,256K,4M"
#define MAX_BYTES (1UL << 30)
enum { DEFAULT_ROUNDS = 5, DEFAULT_ROUND_MS = 10, MAX_ROUND_MS = 60000 };
enum { DEFAULT_BLOCK_BYTES = 1024, DEFAULT_THREADS = 2 };

static _Noreturn void help(void)
{
	printf("Usage: mu-run -n 2 mu-perf [OPTION]... [TEST]...\n"
	       "Measures latency, rate and bandwidth by size.\n\n"
	       "  -s, --sizes LIST      such as 8,64k,1MiB, or 1k-1M for every doubling\n"
	       "                        (default: %s)\n"
	       "  -r, --rounds N        report the median of N rounds (default: %d)\n"
	       "  -t, --time MS         milliseconds in a round (default: %d)\n"
	       "  -m, --memory KIND     buffers are 'malloc' (default) or 'shared'\n"
	       "  -b, --block SIZE      of a strided test's blocks and gaps (default: %d)\n"
	       "  -T, --threads N       compare N threads with one (default: %d)\n"
	       "  -a, --algorithm NAME  for collectives, such as 'staged' (default: the first)\n"
	       "  -j, --json            print JSON instead of a table\n"
	       "  -h, --help            print this\n\n"
	       "Tests (default: all; \"send\", \"latency\" and the like name a group):\n",
	       DEFAULT_SIZES, DEFAULT_ROUNDS, DEFAULT_ROUND_MS, DEFAULT_BLOCK_BYTES,
	       DEFAULT_THREADS);
	for (const struct test *test = tests; test->name; test++)
		printf("  %-16s  %s\n", test->name, test->summary);
	exit(0);
}

__attribute__((format(printf, 2, 3))) static bool refuse(struct options *options,
							 const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(options->error, sizeof(options->error), format, arguments);
	va_end(arguments);
	return false;
}

static const char *skip_spaces(const char *text)
{
	return text + strspn(text, " ");
}

/* Reads "64", "64B", "64k", "64 KiB" or "1.5MB". Returns what follows it, or NULL. */
static const char *read_size(const char *text, size_t *bytes)
{
	static const char prefixes[] = "kmg";
	const char *prefix;
	double value;
	char *end;

	text = skip_spaces(text);
	if (!isdigit((unsigned char)*text))
		return NULL;
	value = strtod(text, &end);
	text = skip_spaces(end);
	prefix = *text ? strchr(prefixes, tolower((unsigned char)*text)) : NULL;
	if (prefix) {
		value *= (double)(1UL << 10 * (prefix - prefixes + 1));
		text += tolower((unsigned char)text[1]) == 'i' ? 2 : 1;
	}
	if (tolower((unsigned char)*text) == 'b')
		text++;
	if (value > MAX_BYTES || value != (double)(size_t)value)
		return NULL;
	*bytes = (size_t)value;
	return skip_spaces(text);
}

static bool add_sizes(struct options *options, const char *list)
{
	for (const char *item = list, *end;; item = end + 1) {
		int length = (int)strcspn(item, ",");
		size_t low = 0, high;

		end = read_size(item, &low);
		high = low;
		if (end && *end == '-')
			end = read_size(end + 1, &high);
		if (end != item + length)
			return refuse(options, "bad size '%.*s': give 0 to 1G, such as 512 or 64k",
				      length, item);
		if (low > high)
			return refuse(options, "the range '%.*s' runs backwards", length, item);
		for (size_t bytes = low; bytes <= high; bytes = bytes ? 2 * bytes : 1) {
			if (options->nr_sizes == MAX_SIZES)
				return refuse(options, "more than %d sizes", MAX_SIZES);
			options->sizes[options->nr_sizes++] = bytes;
		}
		if (!*end)
			return true;
	}
}

/* "put-stream" also answers to "put" and to "stream". */
static bool answers_to(const struct test *test, const char *word)
{
	const char *dash = strchr(test->name, '-');
	size_t length = strlen(word);

	if (strcasecmp(test->name, word) == 0)
		return true;
	if (!dash)
		return false;
	return strcasecmp(dash + 1, word) == 0 ||
	       ((size_t)(dash - test->name) == length && !strncasecmp(test->name, word, length));
}

static void add_test(struct options *options, const struct test *test)
{
	for (size_t i = 0; i < options->nr_tests; i++) {
		if (options->tests[i] == test)
			return;
	}
	if (options->nr_tests < MAX_TESTS)
		options->tests[options->nr_tests++] = test;
}

static bool add_tests(struct options *options, char *list)
{
	for (char *word = strsep(&list, ","); word; word = strsep(&list, ",")) {
		bool known = false;

		for (const struct test *test = tests; test->name; test++) {
			if (answers_to(test, word)) {
				add_test(options, test);
				known = true;
			}
		}
		if (!known)
			return refuse(options, "no test is called '%s'", word);
	}
	return true;
}

static bool set_count(struct options *options, const char *option, const char *text, int most,
		      size_t *count)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*skip_spaces(end) || number < 1 || number > most)
		return refuse(options, "bad %s '%s': give 1 to %d", option, text, most);
	*count = number;
	return true;
}

static bool set_block(struct options *options, const char *text)
{
	const char *end = read_size(text, &options->block_bytes);

	if (!end || *end || !options->block_bytes)
		return refuse(options, "bad --block '%s': give 1 to 1G, such as 64 or 4k", text);
	return true;
}

static bool set_round_time(struct options *options, const char *text)
{
	char *unit;
	double ms = strtod(text, &unit);
	bool seconds = strcmp(unit, "s") == 0;

	if (seconds)
		ms *= 1000;
	if ((*unit && !seconds && strcmp(unit, "ms") != 0) || !(ms > 0 && ms <= MAX_ROUND_MS))
		return refuse(options, "bad --time '%s': give milliseconds, above 0 and up to %d",
			      text, MAX_ROUND_MS);
	options->round_seconds = ms / 1000;
	return true;
}

static bool set_memory(struct options *options, const char *kind)
{
	options->shared = strcasecmp(kind, "shared") == 0;
	if (!options->shared && strcasecmp(kind, "malloc") != 0)
		return refuse(options, "bad --memory '%s': give malloc or shared", kind);
	return true;
}

static bool apply_option(struct options *options, int letter, const char *word)
{
	switch (letter) {
	case 's':
		return add_sizes(options, optarg);
	case 'r':
		return set_count(options, "--rounds", optarg, MAX_ROUNDS, &options->rounds);
	case 't':
		return set_round_time(options, optarg);
	case 'm':
		return set_memory(options, optarg);
	case 'b':
		return set_block(options, optarg);
	case 'T':
		return set_count(options, "--threads", optarg, MAX_THREADS, &options->threads);
	case 'a':
		options->algorithm = optarg;
		return *optarg || refuse(options, "--algorithm needs a value");
	case 'j':
		options->json = true;
		return true;
	case 'h':
		help();
	case ':':
		return refuse(options, "%s needs a value", word);
	default:
		if (optopt && strncmp(word, "--", 2) != 0)
			return refuse(options, "unknown option '-%c'", optopt);
		return refuse(options, "unknown option '%s'", word);
	}
}

bool options_parse(struct options *options, int argc, char **argv)
{
	static const struct option long_options[] = {
		{ "sizes", required_argument, NULL, 's' },
		{ "rounds", required_argument, NULL, 'r' },
		{ "time", required_argument, NULL, 't' },
		{ "memory", required_argument, NULL, 'm' },
		{ "block", required_argument, NULL, 'b' },
		{ "threads", required_argument, NULL, 'T' },
		{ "algorithm", required_argument, NULL, 'a' },
		{ "json", no_argument, NULL, 'j' },
		{ "help", no_argument, NULL, 'h' },
		{ NULL, 0, NULL, 0 },
	};
	int letter;

	*options = (struct options){
		.block_bytes = DEFAULT_BLOCK_BYTES,
		.threads = DEFAULT_THREADS,
		.rounds = DEFAULT_ROUNDS,
		.round_seconds = DEFAULT_ROUND_MS / 1000.0,
	};
	while ((letter = getopt_long(argc, argv, ":s:r:t:m:b:T:a:jh", long_options, NULL)) != -1) {
		if (!apply_option(options, letter, argv[optind - 1]))
			return false;
	}
	for (int i = optind; i < argc; i++) {
		if (!add_tests(options, argv[i]))
			return false;
	}
	if (!options->nr_tests) {
		for (const struct test *test = tests; test->name; test++)
			add_test(options, test);
	}
	options->default_sizes = !options->nr_sizes;
	return options->nr_sizes || add_sizes(options, DEFAULT_SIZES);
}
