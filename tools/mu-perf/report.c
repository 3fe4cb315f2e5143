// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>

#include "tools/mu-perf/report.h"

static void flush(void)
{
	if (fflush(stdout) != 0)
		err(1, "cannot write the results");
}

void report_begin(struct report *report, const struct options *options, size_t nr_tasks)
{
	*report = (struct report){ .json = options->json };
	if (report->json)
		printf("{\n  \"tasks\": %zu,\n  \"rounds\": %zu,\n  \"results\": [", nr_tasks,
		       options->rounds);
	else
		printf("%-14s %10s %12s %12s %10s %8s\n", "TEST", "SIZE", "TIME us", "RATE M/s",
		       "GB/s", "SPREAD");
}

/* In the largest unit that is exact. */
static void format_size(char *text, size_t length, size_t bytes)
{
	static const char *const units[] = { "B", "KiB", "MiB", "GiB" };
	size_t unit = 0;

	for (; bytes && bytes % 1024 == 0 && unit < 3; unit++)
		bytes /= 1024;
	snprintf(text, length, "%zu %s", bytes, units[unit]);
}

static void add_table_row(const struct report *report, const struct result *result)
{
	double rate = 1 / result->median;
	char name[32], size[32];

	if (report->last_test && report->last_test != result->test)
		putchar('\n');
	format_size(size, sizeof(size), result->bytes);
	snprintf(name, sizeof(name), result->threads ? "%s-%zu" : "%s", result->test->name,
		 result->threads);
	printf("%-14s %10s %12.3f %12.4f %10.3f %7.0f%%", name, size, result->median * 1e6,
	       rate / 1e6, rate * (double)result->bytes / 1e9,
	       100 * (result->slowest - result->fastest) / result->median);
	if (result->threads > 1)
		printf("  %.2f times one thread, on %zu core%s", result->speedup, result->cores,
		       result->cores == 1 ? "" : "s");
	putchar('\n');
}

static void add_json_object(const struct report *report, const struct result *result)
{
	printf("%s\n    {\"test\": \"%s\", \"bytes\": %zu, \"operations\": %zu, ",
	       report->last_test ? "," : "", result->test->name, result->bytes, result->operations);
	if (result->algorithm)
		printf("\"algorithm\": \"%s\", ", result->algorithm);
	if (result->block_bytes)
		printf("\"block_bytes\": %zu, ", result->block_bytes);
	if (result->threads)
		printf("\"threads\": %zu, \"cores\": %zu, \"speedup\": %.4g, ", result->threads,
		       result->cores, result->speedup);
	printf("\"seconds\": %.6g, \"min_seconds\": %.6g, \"max_seconds\": %.6g, ", result->median,
	       result->fastest, result->slowest);
	printf("\"operations_per_second\": %.6g, \"bytes_per_second\": %.6g}", 1 / result->median,
	       (double)result->bytes / result->median);
}

void report_add(struct report *report, const struct result *result)
{
	if (report->json)
		add_json_object(report, result);
	else
		add_table_row(report, result);
	report->last_test = result->test;
	flush();
}

void report_end(const struct report *report)
{
	if (report->json)
		printf("\n  ]\n}\n");
	flush();
}
