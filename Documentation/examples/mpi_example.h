/* SPDX-License-Identifier: MIT */
/* The command line and the report of the MPI examples. MPI's errors are fatal, so go unchecked. */
#ifndef EXAMPLES_MPI_EXAMPLE_H
#define EXAMPLES_MPI_EXAMPLE_H

#include <err.h>
#include <math.h>
#include <mpi.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#define USAGE "the options are --size N, --steps N and --variant p2p|fence|passive|all"
#define MAX_STEPS     1000000
#define ALLOWED_ERROR 1e-7

enum variant { POINT_TO_POINT, FENCE, PASSIVE, ALL_VARIANTS };

static const char *const variant_names[] = { "p2p", "fence", "passive", "all" };

struct options {
	int size, steps;
	enum variant variant;
};

/* Of one run, in one rank. */
struct outcome {
	double seconds, exchange_seconds, error;
};

/* Some of the indices along one axis. */
struct range {
	int first, count;
};

static int rank, nr_ranks;

/* For a failure that may be this rank's alone. */
static _Noreturn void die(const char *reason)
{
	warnx("rank %d: %s", rank, reason);
	MPI_Abort(MPI_COMM_WORLD, 1);
	exit(1);
}

/* For a mistake that every rank finds. */
static _Noreturn __attribute__((format(printf, 1, 2))) void refuse(const char *format, ...)
{
	va_list arguments;

	va_start(arguments, format);
	if (!rank)
		vwarnx(format, arguments);
	va_end(arguments);
	MPI_Barrier(MPI_COMM_WORLD); /* the first to exit ends the job */
	MPI_Finalize();
	exit(2);
}

static void *allocate(size_t count, size_t bytes)
{
	void *memory = calloc(count, bytes);

	if (!memory)
		die("out of memory");
	return memory;
}

/* The first shares are the larger ones. */
static struct range share_of(int total, int nr_shares, int share)
{
	int least = total / nr_shares, extra = total % nr_shares;

	return (struct range){ share * least + (share < extra ? share : extra),
			       least + (share < extra) };
}

static int parse_number(const char *option, const char *text, int max)
{
	char *end;
	long number = strtol(text, &end, 10);

	if (*end || number < 1 || number > max)
		refuse("%s is '%s', not a number from 1 to %d", option, text, max);
	return (int)number;
}

static enum variant parse_variant(const char *text)
{
	for (enum variant variant = 0; variant <= ALL_VARIANTS; variant++)
		if (!strcmp(text, variant_names[variant]))
			return variant;
	refuse("--variant is '%s', not p2p, fence, passive or all", text);
}

/* Starts MPI, and replaces the defaults in @options. */
static void example_start(int argc, char **argv, struct options *options, int max_size)
{
	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &nr_ranks);
	for (int i = 1; i < argc; i += 2) {
		const char *option = argv[i], *value = i + 1 < argc ? argv[i + 1] : "";

		if (!strcmp(option, "--size"))
			options->size = parse_number(option, value, max_size);
		else if (!strcmp(option, "--steps"))
			options->steps = parse_number(option, value, MAX_STEPS);
		else if (!strcmp(option, "--variant"))
			options->variant = parse_variant(value);
		else
			refuse("'%s' is unknown: " USAGE, option);
	}
}

/* Unlike fmax(), this does not overlook a NaN. */
static double worse(double error, double difference)
{
	return isnan(difference) ? INFINITY : fmax(error, fabs(difference));
}

/* Runs each chosen variant, and prints the worst rank's figures. Returns whether all were right. */
static bool example_run(const struct options *options, struct outcome (*run)(enum variant))
{
	bool all_correct = true;

	for (enum variant variant = 0; variant < ALL_VARIANTS; variant++) {
		struct outcome worst;
		bool correct;

		if (options->variant != variant && options->variant != ALL_VARIANTS)
			continue;
		worst = run(variant);
		MPI_Allreduce(MPI_IN_PLACE, &worst, sizeof(worst) / sizeof(double), MPI_DOUBLE,
			      MPI_MAX, MPI_COMM_WORLD);
		correct = worst.error < ALLOWED_ERROR;
		all_correct &= correct;
		if (!rank)
			printf("%-8s %10.3f ms, %10.3f ms exchanging, error %.1e: %s\n",
			       variant_names[variant], worst.seconds * 1e3,
			       worst.exchange_seconds * 1e3, worst.error,
			       correct ? "correct" : "WRONG");
	}
	fflush(stdout);
	MPI_Barrier(MPI_COMM_WORLD); /* the first to fail ends the job */
	return all_correct;
}

#endif
