// SPDX-License-Identifier: MIT
#include <getopt.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "tools/mu-perf/options.h"
#include "lib/util/base.h"
#include "lib/util/parse.h"
#include "tools/common/mistake.h"

#define DEFAULT_SIZES "8,64,512,4K,32K,256K,4M"
#define MAX_BYTES (1UL << 30)
enum { DEFAULT_ROUNDS = 5, DEFAULT_ROUND_MS = 10, MAX_ROUND_MS = 60000 };
enum { DEFAULT_BLOCK_BYTES = 1024, DEFAULT_THREADS = 2 };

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
	{ "version", no_argument, NULL, 'V' },
	{ NULL, 0, NULL, 0 },
};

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
	       "  -h, --help            print this\n"
	       "      --version         print the version\n\n"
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

static bool read_size(struct word word, uint64_t *bytes)
{
	return word_to_bytes(word, bytes) && *bytes <= MAX_BYTES;
}

/* "64k", or "1k-1M" for every doubling. */
static bool add_range(struct options *options, struct word range)
{
	char text[64];
	const char *rest = text;
	uint64_t low = 0, high;
	bool is_sound;

	snprintf(text, sizeof(text), "%.*s", (int)range.length, range.start);
	is_sound = range.length < sizeof(text) && read_size(word_split(&rest, "-"), &low);
	high = low;
	if (!is_sound || (rest && !read_size(word_of(rest), &high)))
		return refuse(options, "bad size '%s': give 0 to 1G, such as 512 or 64k", text);
	if (low > high)
		return refuse(options, "the range '%s' runs backwards", text);
	for (size_t bytes = low; bytes <= high; bytes = bytes ? 2 * bytes : 1) {
		if (options->nr_sizes == MAX_SIZES)
			return refuse(options, "more than %d sizes", MAX_SIZES);
		options->sizes[options->nr_sizes++] = bytes;
	}
	return true;
}

static bool add_sizes(struct options *options, const char *list)
{
	while (list)
		if (!add_range(options, word_split(&list, ",")))
			return false;
	return true;
}

/* "put-stream" also answers to "put" and to "stream". */
static bool answers_to(const struct test *test, struct word word)
{
	const char *dash = strchr(test->name, '-');

	if (word_is(word, test->name))
		return true;
	if (!dash)
		return false;
	return word_is(word, dash + 1) || ((size_t)(dash - test->name) == word.length &&
					   !strncasecmp(test->name, word.start, word.length));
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

static bool add_tests(struct options *options, const char *list)
{
	while (list) {
		struct word word = word_split(&list, ",");
		struct guess guess = { .typed = word };
		bool known = false;

		for (const struct test *test = tests; test->name; test++) {
			guess_consider(&guess, test->name);
			if (answers_to(test, word)) {
				add_test(options, test);
				known = true;
			}
		}
		if (!known && guess.name)
			return refuse(options, "no test is called '%.*s'; did you mean %s?",
				      (int)word.length, word.start, guess.name);
		if (!known)
			return refuse(options, "no test is called '%.*s'", (int)word.length,
				      word.start);
	}
	return true;
}

static bool set_count(struct options *options, const char *option, const char *text,
		      unsigned int most, size_t *count)
{
	uint64_t number;

	if (!word_to_count(word_of(text), &number) || number < 1 || number > most)
		return refuse(options, "bad %s '%s': give 1 to %u", option, text, most);
	*count = number;
	return true;
}

static bool set_block(struct options *options, const char *text)
{
	uint64_t bytes;

	if (!read_size(word_of(text), &bytes) || !bytes)
		return refuse(options, "bad --block '%s': give 1 to 1G, such as 64 or 4k", text);
	options->block_bytes = bytes;
	return true;
}

static bool set_round_time(struct options *options, const char *text)
{
	uint64_t ns;

	if (!word_to_ns(word_of(text), NSEC_PER_MSEC, &ns) || !ns ||
	    ns > MAX_ROUND_MS * NSEC_PER_MSEC)
		return refuse(options, "bad --time '%s': give up to %d s, such as 20ms or 0.5s",
			      text, MAX_ROUND_MS / 1000);
	options->round_seconds = (double)ns / NSEC_PER_SEC;
	return true;
}

static bool set_memory(struct options *options, const char *kind)
{
	options->shared = word_is(word_of(kind), "shared");
	if (!options->shared && !word_is(word_of(kind), "malloc"))
		return refuse(options, "bad --memory '%s': give malloc or shared", kind);
	return true;
}

static bool apply_option(struct options *options, int letter, const char *typed)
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
	case 'V':
		puts("mu-perf (SoftMU) " SOFTMU_VERSION);
		exit(0);
	default:
		return refuse(options, "%s", option_mistake(letter, typed, long_options));
	}
}

bool options_parse(struct options *options, int argc, char **argv)
{
	*options = (struct options){
		.block_bytes = DEFAULT_BLOCK_BYTES,
		.threads = DEFAULT_THREADS,
		.rounds = DEFAULT_ROUNDS,
		.round_seconds = DEFAULT_ROUND_MS / 1000.0,
	};
	for (;;) {
		const char *typed = next_option(argc, argv);
		int letter = getopt_long(argc, argv, ":s:r:t:m:b:T:a:jh", long_options, NULL);

		if (letter < 0)
			break;
		if (!apply_option(options, letter, typed))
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
