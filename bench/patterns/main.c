// SPDX-License-Identifier: MIT
/*
 * Times patterns that applications use, on any MPI, and prints lines of "row nanoseconds ns".
 *
 *	mu-run -n 2 patterns MICROSECONDS [PREFIX]...
 *
 * A figure is the median of some rounds, each of about MICROSECONDS, by the slowest rank's clock.
 */
#include <err.h>
#include <stdio.h>
#include <string.h>

#include "../median.h"
#include "patterns.h"

enum { ROUNDS = 3, PAGE = 4096 };

int rank, nr_ranks, partner;
bool leads;
double *out, *in, own_seconds;
MPI_Comm ring;

static char row[64];
static unsigned int turn_number;

double mark_of(int sender)
{
	return (double)(turn_number % 1000 * MAX_RANKS + sender);
}

double sum_of_marks(int nr_senders)
{
	return nr_senders * (mark_of(0) + mark_of(nr_senders - 1)) / 2;
}

void fill(double *values, int count, double value)
{
	for (int i = 0; i < count; i++)
		values[i] = value;
}

void expect(bool is_right)
{
	if (is_right)
		return;
	warnx("rank %d: %s: wrong result", rank, row);
	MPI_Abort(WORLD, 1);
}

/* Comparing bits lets the compiler use vectors, as an application's own loops would. */
void check(const double *values, int count, double value)
{
	unsigned long long wanted, found, differences = 0;

	memcpy(&wanted, &value, sizeof(wanted));
	for (int i = 0; i < count; i++) {
		memcpy(&found, &values[i], sizeof(found));
		differences |= found ^ wanted;
	}
	expect(!differences);
}

void create_ring(int count)
{
	MPI_Cart_create(WORLD, 1, &nr_ranks, (int[]){ true }, false, &ring);
}

void free_ring(void)
{
	MPI_Comm_free(&ring);
}

struct times {
	double whole, own;
};

/* Returns the same in every rank, so that all choose the same next round. */
static struct times time_turns(const struct pattern *pattern, int count, long nr_turns)
{
	double seconds[2];

	own_seconds = 0;
	MPI_Barrier(WORLD);
	seconds[0] = MPI_Wtime();
	for (long i = 0; i < nr_turns; i++) {
		turn_number++;
		pattern->turn(count);
	}
	seconds[0] = MPI_Wtime() - seconds[0];
	seconds[1] = own_seconds;
	MPI_Allreduce(MPI_IN_PLACE, seconds, 2, MPI_DOUBLE, MPI_MAX, WORLD);
	return (struct times){ seconds[0], seconds[1] };
}

static double nanoseconds_of(const struct pattern *pattern, int count, double round_seconds)
{
	double rounds[ROUNDS];
	long nr_turns = 1;

	if (pattern->setup)
		pattern->setup(count);
	time_turns(pattern, count, 1);
	/* A round that is too short does not count. Those warm the caches, and find the pace. */
	for (int round = 0; round < ROUNDS;) {
		struct times times = time_turns(pattern, count, nr_turns);

		if (times.whole < round_seconds / 8) {
			nr_turns *= 4;
			continue;
		}
		if (times.whole >= round_seconds / 2)
			rounds[round++] = (times.own ?: times.whole) * 1e9 / (double)nr_turns;
		nr_turns = (long)((double)nr_turns * round_seconds / times.whole) + 1;
	}
	if (pattern->teardown)
		pattern->teardown();
	return median(rounds, ROUNDS);
}

static void name_row(const char *name, int bytes)
{
	if (bytes >= MIB)
		snprintf(row, sizeof(row), "%s_%dm", name, bytes / MIB);
	else if (bytes >= KIB)
		snprintf(row, sizeof(row), "%s_%dk", name, bytes / KIB);
	else
		snprintf(row, sizeof(row), bytes ? "%s_%d" : "%s", name, bytes);
}

static bool is_wanted(char **prefixes)
{
	for (char **prefix = prefixes; *prefix; prefix++)
		if (!strncmp(row, *prefix, strlen(*prefix)))
			return true;
	return !*prefixes;
}

static void run(const struct pattern *pattern, double round_seconds, char **prefixes)
{
	for (int i = 0; !i || pattern->bytes[i]; i++) {
		double nanoseconds;

		name_row(pattern->name, pattern->bytes[i]);
		if (!is_wanted(prefixes))
			continue;
		nanoseconds = nanoseconds_of(pattern, pattern->bytes[i] / (int)sizeof(double),
					     round_seconds);
		if (!rank)
			printf("%s %.2f ns\n", row, nanoseconds);
		fflush(stdout);
	}
}

static double *touched_buffer(void)
{
	void *buffer = aligned_alloc(PAGE, BUFFER_BYTES);

	if (!buffer)
		errx(1, "no memory for the buffers");
	return memset(buffer, 0, BUFFER_BYTES);
}

int main(int argc, char **argv)
{
	const struct pattern *const lists[] = {
		message_patterns, collective_patterns, type_patterns,
		window_patterns,  object_patterns,     overlap_patterns,
	};
	double round_seconds = argc > 1 ? strtod(argv[1], NULL) * 1e-6 : 0;

	if (!(round_seconds > 0))
		errx(2, "usage: patterns MICROSECONDS [PREFIX]...");
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &nr_ranks);
	if (nr_ranks % 2 || nr_ranks > MAX_RANKS)
		errx(2, "this needs an even number of ranks, up to %d", MAX_RANKS);
	partner = rank ^ 1;
	leads = rank < partner;
	out = touched_buffer();
	in = touched_buffer();
	for (size_t i = 0; i < sizeof(lists) / sizeof(lists[0]); i++)
		for (const struct pattern *pattern = lists[i]; pattern->name; pattern++)
			run(pattern, round_seconds, argv + 2);
	free(out);
	free(in);
	MPI_Finalize();
	return 0;
}
