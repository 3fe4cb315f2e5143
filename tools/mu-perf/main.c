// SPDX-License-Identifier: MIT
/* mu-perf: latency, rate and bandwidth by size, through standard PAMI calls alone. */
#include <err.h>

#include "report.h"

enum { EXIT_USAGE = 2 };

static size_t buffer_bytes(const struct options *options)
{
	size_t bytes = MIN_BUFFER_BYTES;

	for (size_t i = 0; i < options->nr_sizes; i++) {
		if (options->sizes[i] > bytes)
			bytes = options->sizes[i];
	}
	return bytes;
}

static size_t bytes_for(const struct test *test, size_t wanted)
{
	return test->unit ? (wanted + test->unit - 1) / test->unit * test->unit : test->fixed_bytes;
}

/* @report is NULL in the tasks that print nothing. */
static void run_test(struct worker *worker, const struct options *options, const struct test *test,
		     struct report *report)
{
	for (size_t i = 0; i < options->nr_sizes; i++) {
		size_t bytes = bytes_for(test, options->sizes[i]);
		struct result result;

		if (i > 0 && bytes == bytes_for(test, options->sizes[i - 1]))
			continue;
		result = measure(worker, options, test, bytes);
		if (report)
			report_add(report, &result);
	}
}

static void run_tests(struct worker *worker, const struct options *options)
{
	bool prints = worker->task == INITIATOR;
	struct report report;

	send_register(worker);
	worker->shared = options->shared;
	worker_allocate(worker, buffer_bytes(options));
	if (prints)
		report_begin(&report, options, worker->nr_tasks);
	for (size_t i = 0; i < options->nr_tests; i++)
		run_test(worker, options, options->tests[i], prints ? &report : NULL);
	if (prints)
		report_end(&report);
}

int main(int argc, char **argv)
{
	struct options options;
	struct worker worker;
	bool usable = options_parse(&options, argc, argv);

	worker_open(&worker);
	if (!usable) {
		if (worker.task == INITIATOR)
			warnx("%s (see mu-perf --help)", options.error);
	} else if (worker.nr_tasks < 2) {
		warnx("needs two tasks or more; start it as: mu-run -n 2 %s", argv[0]);
		usable = false;
	} else {
		run_tests(&worker, &options);
	}
	worker_close(&worker);
	return usable ? 0 : EXIT_USAGE;
}
