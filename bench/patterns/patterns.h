/* SPDX-License-Identifier: MIT */
/* What the patterns share. Every buffer is written before it is sent, and read when it has come. */
#ifndef BENCH_PATTERNS_PATTERNS_H
#define BENCH_PATTERNS_PATTERNS_H

#include <mpi.h>
#include <stdbool.h>
#include <stddef.h>

#define WORLD MPI_COMM_WORLD
#define KIB   1024
#define MIB   (KIB * KIB)

#define BUFFER_BYTES (32 * MIB)
#define MAX_RANKS    16

/* A pattern is timed at each of its sizes. Its functions get the size as a count of doubles. */
struct pattern {
	const char *name;
	void (*turn)(int count);
	int bytes[6]; /* up to the first 0, or just that */
	void (*setup)(int count);
	void (*teardown)(void);
};

/* Each list ends with a pattern that has no name. */
extern const struct pattern message_patterns[], collective_patterns[], type_patterns[],
	window_patterns[], object_patterns[], overlap_patterns[];

/* Ranks form pairs, in which the even one leads. */
extern int rank, nr_ranks, partner;
extern bool leads;
extern double *out, *in;

/* A turn that adds to this is timed by it, and not from its start to its end. */
extern double own_seconds;

/* What @sender writes in this turn, so that old data is wrong data. */
double mark_of(int sender);
double sum_of_marks(int nr_senders);

void fill(double *values, int count, double value);
void check(const double *values, int count, double value);
void expect(bool is_right);

/* A periodic grid of one dimension, as a pattern's setup and teardown. */
extern MPI_Comm ring;
void create_ring(int count);
void free_ring(void);

#endif
