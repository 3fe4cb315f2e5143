// SPDX-License-Identifier: MIT
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "tools/mu-perf/algorithm.h"

enum { MAX_ALGORITHMS = 16 };

/* Of those that take any arguments. The names belong to the library. */
static size_t list_names(const struct worker *worker, const struct test *test,
			 const char *names[MAX_ALGORITHMS])
{
	pami_metadata_t *metadata = calloc(MAX_ALGORITHMS, sizeof(*metadata));
	pami_algorithm_t algorithms[MAX_ALGORITHMS];
	size_t counts[2], count;

	if (!metadata)
		err(1, "cannot list the algorithms");
	must(PAMI_Geometry_algorithms_num(worker->world, test->kind, counts),
	     "PAMI_Geometry_algorithms_num");
	count = counts[0] < MAX_ALGORITHMS ? counts[0] : MAX_ALGORITHMS;
	must(PAMI_Geometry_algorithms_query(worker->world, test->kind, algorithms, metadata, count,
					    NULL, NULL, 0),
	     "PAMI_Geometry_algorithms_query");
	for (size_t i = 0; i < count; i++)
		names[i] = metadata[i].name;
	free(metadata);
	return count;
}

/* "I0:Staged:SHMEM:-" also answers to "i0:staged" and to "staged". */
static bool answers_to(const char *name, const char *typed)
{
	const char *colon = strchr(name, ':');

	return !strncasecmp(name, typed, strlen(typed)) ||
	       (colon && !strncasecmp(colon + 1, typed, strlen(typed)));
}

const char *algorithm_find(const struct worker *worker, const struct test *test, const char *typed,
			   pami_algorithm_t *algorithm)
{
	const char *names[MAX_ALGORITHMS];
	size_t count = list_names(worker, test, names);

	for (size_t i = 0; i < count; i++) {
		if (typed && !answers_to(names[i], typed))
			continue;
		must(PAMIX_Geometry_algorithm(worker->world, test->kind, names[i], algorithm),
		     "PAMIX_Geometry_algorithm");
		return names[i];
	}
	return NULL;
}

static bool lacks(const struct worker *worker, const struct test *test, const char *typed)
{
	pami_algorithm_t algorithm;

	return test->collective && !algorithm_find(worker, test, typed, &algorithm);
}

static bool refuse(const struct worker *worker, struct options *options, const struct test *test)
{
	const char *names[MAX_ALGORITHMS];
	size_t count = list_names(worker, test, names), room = sizeof(options->error);
	size_t used = snprintf(options->error, room, "%s has no algorithm '%.64s': give",
			       test->name, options->algorithm);

	for (size_t i = 0; i < count && used < room; i++)
		used += snprintf(options->error + used, room - used, "%s %s", i ? " or" : "",
				 names[i]);
	return false;
}

bool algorithm_vet(const struct worker *worker, struct options *options)
{
	const struct test *lacking = NULL;
	size_t kept = 0;
	bool offered = false;

	if (!options->algorithm)
		return true;
	for (size_t i = 0; i < options->nr_tests; i++) {
		if (lacks(worker, options->tests[i], options->algorithm))
			lacking = options->tests[i];
		else
			offered |= options->tests[i]->collective;
	}
	if (lacking && !offered)
		return refuse(worker, options, lacking);
	for (size_t i = 0; i < options->nr_tests; i++) {
		const struct test *test = options->tests[i];

		if (!lacks(worker, test, options->algorithm))
			options->tests[kept++] = test;
		else if (worker->task == INITIATOR)
			warnx("leaving out %s, which has no algorithm '%s'", test->name,
			      options->algorithm);
	}
	options->nr_tests = kept;
	return true;
}
