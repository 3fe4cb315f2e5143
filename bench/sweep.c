// SPDX-License-Identifier: MIT
/*
 * Times operations at many sizes, on any MPI, and prints lines of "operation bytes nanoseconds".
 *
 *	mu-run -n 2 sweep MICROSECONDS OPERATION[,OPERATION]... BYTES...
 *
 * A figure is the median of some rounds, each of about MICROSECONDS. Timed turns write and check
 * the two ends of each block. An untimed turn before the rounds writes and checks all of it.
 */
#include <err.h>
#include <limits.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <string.h>

#include "median.h"

#define WORLD MPI_COMM_WORLD
#define USAGE "usage: sweep MICROSECONDS OPERATION[,OPERATION]... BYTES..."

enum { ROUNDS = 3, MAX_WINDOW = 64, WINDOW_BYTES = 4 << 20, PAGE = 4096 };

struct operation {
	const char *name;
	int (*turn)(size_t bytes); /* returns how many operations that was */
	size_t element_bytes;
};

static int rank, nr_ranks;
static void *out, *in;
static const struct operation *current;
static bool thorough;
/* Differs from turn to turn, so that old data is wrong data. */
static unsigned int key;

static void wrong(size_t bytes, size_t offset)
{
	warnx("rank %d: %s of %zu bytes: wrong data at %zu", rank, current->name, bytes, offset);
	MPI_Abort(WORLD, 1);
}

static uint64_t word_at(size_t offset, uint8_t mark)
{
	return offset * 0x9e3779b97f4a7c15 ^ mark * 0x0101010101010101UL;
}

/* The first byte and the last hold the mark, with whole words and then odd bytes between. */
static void write_block(uint8_t *block, size_t bytes, uint8_t mark)
{
	size_t at = 1;

	if (!bytes)
		return;
	block[0] = block[bytes - 1] = mark;
	if (!thorough)
		return;
	for (; at + sizeof(uint64_t) < bytes; at += sizeof(uint64_t))
		memcpy(block + at, &(uint64_t){ word_at(at, mark) }, sizeof(uint64_t));
	for (; at + 1 < bytes; at++)
		block[at] = word_at(at, mark);
}

static void check_block(const uint8_t *block, size_t bytes, uint8_t mark)
{
	size_t at = 1;

	if (bytes && (block[0] != mark || block[bytes - 1] != mark))
		wrong(bytes, block[0] != mark ? 0 : bytes - 1);
	if (!thorough)
		return;
	for (; at + sizeof(uint64_t) < bytes; at += sizeof(uint64_t))
		if (memcmp(block + at, &(uint64_t){ word_at(at, mark) }, sizeof(uint64_t)))
			wrong(bytes, at);
	for (; at + 1 < bytes; at++)
		if (block[at] != (uint8_t)word_at(at, mark))
			wrong(bytes, at);
}

static size_t term_stride(size_t count)
{
	return thorough || count < 2 ? 1 : count - 1;
}

static void write_terms(double *terms, size_t count)
{
	for (size_t i = 0; i < count; i += term_stride(count))
		terms[i] = (double)(i + key + rank);
}

static void check_sums(const double *sums, size_t count)
{
	size_t sum_of_ranks = (size_t)nr_ranks * (nr_ranks - 1) / 2;

	for (size_t i = 0; i < count; i += term_stride(count))
		if (sums[i] != (double)((i + key) * nr_ranks + sum_of_ranks))
			wrong(count * sizeof(*sums), i * sizeof(*sums));
}

static uint8_t *block_of(void *buffer, size_t bytes, int index)
{
	return (uint8_t *)buffer + bytes * index;
}

/* Each side sends the buffer that it has just received in, so no cache holds the answer. */
static int latency(size_t bytes)
{
	for (int sender = 0; sender < 2; sender++) {
		if (rank == sender) {
			write_block(in, bytes, 2 * key + sender);
			MPI_Send(in, bytes, MPI_BYTE, !rank, 0, WORLD);
		} else if (rank == !sender) {
			MPI_Recv(in, bytes, MPI_BYTE, sender, 0, WORLD, MPI_STATUS_IGNORE);
			check_block(in, bytes, 2 * key + sender);
		}
	}
	return 2;
}

static int window_width(size_t bytes)
{
	return bytes <= WINDOW_BYTES / MAX_WINDOW ? MAX_WINDOW : (WINDOW_BYTES / bytes ?: 1);
}

static int bandwidth(size_t bytes)
{
	static MPI_Request requests[MAX_WINDOW];
	int width = window_width(bytes);

	if (rank == 0) {
		for (int i = 0; i < width; i++) {
			write_block(block_of(out, bytes, i), bytes, key + i);
			MPI_Isend(block_of(out, bytes, i), bytes, MPI_BYTE, 1, 0, WORLD,
				  &requests[i]);
		}
		MPI_Waitall(width, requests, MPI_STATUSES_IGNORE);
		MPI_Recv(NULL, 0, MPI_BYTE, 1, 0, WORLD, MPI_STATUS_IGNORE);
	} else if (rank == 1) {
		for (int i = 0; i < width; i++)
			MPI_Irecv(block_of(in, bytes, i), bytes, MPI_BYTE, 0, 0, WORLD,
				  &requests[i]);
		MPI_Waitall(width, requests, MPI_STATUSES_IGNORE);
		for (int i = 0; i < width; i++)
			check_block(block_of(in, bytes, i), bytes, key + i);
		MPI_Send(NULL, 0, MPI_BYTE, 0, 0, WORLD);
	}
	return width;
}

static int allreduce(size_t bytes)
{
	size_t count = bytes / sizeof(double);

	write_terms(out, count);
	MPI_Allreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD);
	check_sums(in, count);
	return 1;
}

static int reduce(size_t bytes)
{
	size_t count = bytes / sizeof(double);

	write_terms(out, count);
	MPI_Reduce(out, in, count, MPI_DOUBLE, MPI_SUM, 0, WORLD);
	if (!rank)
		check_sums(in, count);
	return 1;
}

static int bcast(size_t bytes)
{
	if (!rank)
		write_block(in, bytes, key);
	MPI_Bcast(in, bytes, MPI_BYTE, 0, WORLD);
	check_block(in, bytes, key);
	return 1;
}

static int allgather(size_t bytes)
{
	write_block(out, bytes, key + rank);
	MPI_Allgather(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
	for (int from = 0; from < nr_ranks; from++)
		check_block(block_of(in, bytes, from), bytes, key + from);
	return 1;
}

static int alltoall(size_t bytes)
{
	for (int to = 0; to < nr_ranks; to++)
		write_block(block_of(out, bytes, to), bytes, key + rank * nr_ranks + to);
	MPI_Alltoall(out, bytes, MPI_BYTE, in, bytes, MPI_BYTE, WORLD);
	for (int from = 0; from < nr_ranks; from++)
		check_block(block_of(in, bytes, from), bytes, key + from * nr_ranks + rank);
	return 1;
}

static const struct operation operations[] = {
	{ "latency",   latency,   1 },
	{ "bandwidth", bandwidth, 1 },
	{ "allreduce", allreduce, sizeof(double) },
	{ "bcast",     bcast,     1 },
	{ "allgather", allgather, 1 },
	{ "alltoall",  alltoall,  1 },
	{ "reduce",    reduce,    sizeof(double) },
};

/* Returns the slowest rank's seconds in every rank, so that all choose the same next round. */
static double time_turns(size_t bytes, long nr_turns, long *nr_operations)
{
	double seconds;

	*nr_operations = 0;
	MPI_Barrier(WORLD);
	seconds = MPI_Wtime();
	for (long i = 0; i < nr_turns; i++) {
		key++;
		*nr_operations += current->turn(bytes);
	}
	seconds = MPI_Wtime() - seconds;
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, WORLD);
	return seconds;
}

static double nanoseconds_of(size_t bytes, double round_seconds)
{
	long nr_turns = 1, nr_operations;
	double rounds[ROUNDS];

	thorough = true;
	time_turns(bytes, 1, &nr_operations);
	thorough = false;
	/* A round that is too short does not count. Those warm the caches, and find the pace. */
	for (int round = 0; round < ROUNDS;) {
		double seconds = time_turns(bytes, nr_turns, &nr_operations);

		if (seconds < round_seconds / 8) {
			nr_turns *= 4;
			continue;
		}
		if (seconds >= round_seconds / 2)
			rounds[round++] = seconds * 1e9 / nr_operations;
		nr_turns = nr_turns * round_seconds / seconds + 1;
	}
	return median(rounds, ROUNDS);
}

static size_t parse_number(const char *text)
{
	char *end;
	unsigned long number = strtoul(text, &end, 10);

	if (!*text || *end || number > INT_MAX)
		errx(2, "'%s' is not a number from 0 to %d", text, INT_MAX);
	return number;
}

static const struct operation *find_operation(const char *name)
{
	for (size_t i = 0; i < sizeof(operations) / sizeof(*operations); i++)
		if (!strcmp(name, operations[i].name))
			return &operations[i];
	errx(2, "there is no operation '%s'", name);
}

static void *touched_buffer(char **sizes)
{
	size_t bytes = WINDOW_BYTES;
	void *buffer;

	for (; *sizes; sizes++)
		if (bytes < parse_number(*sizes) * nr_ranks)
			bytes = parse_number(*sizes) * nr_ranks;
	if (posix_memalign(&buffer, PAGE, bytes))
		errx(1, "no memory for %zu bytes", bytes);
	return memset(buffer, 0xff, bytes);
}

static void sweep(char **sizes, double round_seconds)
{
	for (; *sizes; sizes++) {
		size_t bytes = parse_number(*sizes);
		double nanoseconds;

		if (bytes % current->element_bytes)
			continue;
		nanoseconds = nanoseconds_of(bytes, round_seconds);
		if (!rank)
			printf("%s %zu %.2f\n", current->name, bytes, nanoseconds);
	}
	fflush(stdout);
}

int main(int argc, char **argv)
{
	double round_seconds;

	if (argc < 4)
		errx(2, USAGE);
	round_seconds = (parse_number(argv[1]) ?: 1) * 1e-6;
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(WORLD, &rank);
	MPI_Comm_size(WORLD, &nr_ranks);
	if (nr_ranks < 2)
		errx(2, "this needs at least 2 ranks");
	out = touched_buffer(argv + 3);
	in = touched_buffer(argv + 3);
	for (char *names = argv[2]; names;) {
		current = find_operation(strsep(&names, ","));
		sweep(argv + 3, round_seconds);
	}
	free(out);
	free(in);
	MPI_Finalize();
	return 0;
}
