/* SPDX-License-Identifier: MIT */
/* Results on standard output, each as soon as it is known. */
#ifndef MU_PERF_REPORT_H
#define MU_PERF_REPORT_H

#include "tools/mu-perf/measure.h"

struct report {
	bool json;
	const struct test *last_test;
};

void report_begin(struct report *report, const struct options *options, size_t nr_tasks);
void report_add(struct report *report, const struct result *result);
void report_end(const struct report *report);

#endif
