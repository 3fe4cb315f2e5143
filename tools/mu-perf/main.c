// SPDX-License-Identifier: MIT
/* mu-perf: latency, rate and bandwidth by size, through public calls alone. */
#include <err.h>

#include "tools/mu-perf/algorithm.h"
#include "tools/mu-perf/report.h"

enum { EXIT_USAGE = 2 };

/* A block for each of many tasks adds up, and a run without options must not exhaust the memory. */
#define MAX_DEFAULT_SPAN (32UL << 20)

static size_t bytes_for(const struct test *test, size_t wanted)
{
	return test->unit ? (wanted + test->unit - 1) / test->unit * test->unit : test->fixed_bytes;
}

static size_t span_of(const struct worker *worker, const struct test *test, size_t bytes)
{
	return test->span ? test->span(worker, bytes) : bytes;
}

/* Whether the test has a row for size number @i. */
static bool has_row(const struct worker *worker, const struct options *options,
		    const struct test *test, size_t i)
{
	size_t bytes = bytes_for(test, options->sizes[i]);

	if (i > 0 && bytes == bytes_for(test, options->sizes[i - 1]))
		return false;
	return !options->default_sizes || span_of(worker, test, bytes) <= MAX_DEFAULT_SPAN;
}

static size_t buffer_bytes(const struct worker *worker, const struct options *options)
{
	size_t bytes = MIN_BUFFER_BYTES;

	for (size_t t = 0; t < options->nr_tests; t++) {
		const struct test *test = options->tests[t];

		for (size_t i = 0; i < options->nr_sizes; i++) {
			size_t span = span_of(worker, test, bytes_for(test, options->sizes[i]));

			if (span > bytes && has_row(worker, options, test, i))
				bytes = span;
		}
	}
	return bytes;
}

/* Here and below, @report is NULL in the tasks that print nothing. */
static void run_threads(struct worker *worker, const struct options *options,
			const struct test *test, struct report *report)
{
	size_t counts[] = { 1, options->threads };
	double alone = 0;

	for (size_t i = 0; i < (options->threads > 1 ? 2 : 1); i++) {
		struct result result = measure(worker, options, test, test->fixed_bytes, counts[i]);

		if (!report)
			continue;
		if (i == 0)
			alone = result.median;
		result.threads = counts[i];
		result.cores = threads_cores(worker, counts[i]);
		result.speedup = alone / result.median;
		report_add(report, &result);
	}
}

static void run_sizes(struct worker *worker, const struct options *options, const struct test *test,
		      struct report *report)
{
	const char *algorithm = NULL;

	if (test->collective)
		algorithm = algorithm_find(worker, test, options->algorithm, &worker->algorithm);
	for (size_t i = 0; i < options->nr_sizes; i++) {
		struct result result;

		if (!has_row(worker, options, test, i))
			continue;
		result = measure(worker, options, test, bytes_for(test, options->sizes[i]), 1);
		result.algorithm = algorithm;
		result.block_bytes = worker->strided ? worker->block_bytes : 0;
		if (report)
			report_add(report, &result);
	}
}

static void run_test(struct worker *worker, const struct options *options, const struct test *test,
		     struct report *report)
{
	if (test->begin)
		test->begin(worker);
	if (test->threaded)
		run_threads(worker, options, test, report);
	else
		run_sizes(worker, options, test, report);
	if (test->end)
		test->end(worker);
}

static void run_tests(struct worker *worker, const struct options *options)
{
	bool prints = worker->task == INITIATOR;
	struct report report;

	send_register(worker);
	worker->shared = options->shared;
	worker->block_bytes = options->block_bytes;
	worker->nr_threads = options->threads;
	worker_allocate(worker, buffer_bytes(worker, options));
	if (prints)
		report_begin(&report, options, worker->nr_tasks);
	for (size_t i = 0; i < options->nr_tests; i++)
		run_test(worker, options, options->tests[i], prints ? &report : NULL);
	if (prints)
		report_end(&report);
}

static bool needs_peers(const struct options *options)
{
	for (size_t i = 0; i < options->nr_tests; i++) {
		if (!options->tests[i]->threaded)
			return true;
	}
	return false;
}

int main(int argc, char **argv)
{
	struct options options;
	struct worker worker;
	bool usable = options_parse(&options, argc, argv);

	worker_open(&worker);
	usable = usable && algorithm_vet(&worker, &options);
	if (!usable) {
		if (worker.task == INITIATOR)
			warnx("%s (see mu-perf --help)", options.error);
	} else if (worker.nr_tasks < 2 && needs_peers(&options)) {
		warnx("only 'threads' runs in one task; start the rest as: mu-run -n 2 %s",
		      argv[0]);
		usable = false;
	} else {
		run_tests(&worker, &options);
	}
	worker_close(&worker);
	return usable ? 0 : EXIT_USAGE;
}
