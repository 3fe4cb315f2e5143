// SPDX-License-Identifier: MIT
/*
 * Times MPI-IO on any MPI, and prints lines of "row rate GB/s".
 *
 *	mu-run -n 2 files PATH
 *
 * A round sets the view, and writes a new file or reads that back. Nothing is flushed, so the data
 * stays in the page cache, and the library's share of the time is at its largest.
 */
#include <err.h>
#include <mpi.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#include "median.h"

enum { ROUNDS = 3, KIB = 1 << 10, MIB = 1 << 20, MAX_BYTES = 32 * MIB, EDGE = 128 };

struct layout {
	const char *name;
	bool is_collective;
	int bytes, call_bytes; /* of one rank */
	int piece_bytes; /* the ranks' pieces take turns in the file; 0 for parts of a 3D array */
};

static const struct layout layouts[] = {
	{ "block_4k", false, 8 * MIB, 4 * KIB, 8 * MIB },
	{ "block_1m", false, 32 * MIB, MIB, 32 * MIB },
	{ "all_block", true, 32 * MIB, 32 * MIB, 32 * MIB },
	{ "all_subarray", true, 16 * MIB, 16 * MIB, 0 },
	{ "all_stripes_64", true, 8 * MIB, 8 * MIB, 64 },
	{ "stripes_64", false, MIB, MIB, 64 },
};

static int rank, nr_ranks;
static long *values;

/* Each rank has a cube of the array, and they lie side by side along its contiguous dimension. */
static MPI_Datatype create_filetype(const struct layout *layout)
{
	int length = layout->piece_bytes / (int)sizeof(long);
	MPI_Datatype type;

	if (length)
		MPI_Type_create_subarray(1, (int[]){ nr_ranks * length }, &length,
					 (int[]){ rank * length }, MPI_ORDER_C, MPI_LONG, &type);
	else
		MPI_Type_create_subarray(3, (int[]){ EDGE, EDGE, nr_ranks * EDGE },
					 (int[]){ EDGE, EDGE, EDGE }, (int[]){ 0, 0, rank * EDGE },
					 MPI_ORDER_C, MPI_LONG, &type);
	MPI_Type_commit(&type);
	return type;
}

static double time_access(const struct layout *layout, MPI_File file, bool writes)
{
	int count = layout->call_bytes / (int)sizeof(long);
	MPI_Datatype type = create_filetype(layout);
	double seconds;

	MPI_Barrier(MPI_COMM_WORLD);
	seconds = MPI_Wtime();
	MPI_File_set_view(file, 0, MPI_LONG, type, "native", MPI_INFO_NULL);
	for (long *at = values; at < values + layout->bytes / sizeof(long); at += count) {
		if (writes)
			(layout->is_collective ?
				 MPI_File_write_all :
				 MPI_File_write)(file, at, count, MPI_LONG, MPI_STATUS_IGNORE);
		else
			(layout->is_collective ?
				 MPI_File_read_all :
				 MPI_File_read)(file, at, count, MPI_LONG, MPI_STATUS_IGNORE);
	}
	seconds = MPI_Wtime() - seconds;
	MPI_Allreduce(MPI_IN_PLACE, &seconds, 1, MPI_DOUBLE, MPI_MAX, MPI_COMM_WORLD);
	MPI_Type_free(&type);
	return seconds;
}

static void run(const struct layout *layout, const char *path)
{
	double writing[ROUNDS], reading[ROUNDS], gigabytes = 1e-9 * nr_ranks * layout->bytes;
	long count = layout->bytes / (long)sizeof(long);
	MPI_File file;

	for (int round = 0; round < ROUNDS; round++) {
		MPI_File_open(MPI_COMM_WORLD, path,
			      MPI_MODE_CREATE | MPI_MODE_EXCL | MPI_MODE_RDWR |
				      MPI_MODE_DELETE_ON_CLOSE,
			      MPI_INFO_NULL, &file);
		for (long i = 0; i < count; i++)
			values[i] = i * nr_ranks + rank + round;
		writing[round] = time_access(layout, file, true);
		for (long i = 0; i < count; i++)
			values[i] = -1;
		reading[round] = time_access(layout, file, false);
		for (long i = 0; i < count; i++)
			if (values[i] != i * nr_ranks + rank + round)
				errx(1, "rank %d: %s: wrong result", rank, layout->name);
		MPI_File_close(&file);
		MPI_Barrier(MPI_COMM_WORLD);
	}
	if (!rank)
		printf("write_%s %.4f GB/s\nread_%s %.4f GB/s\n", layout->name,
		       gigabytes / median(writing, ROUNDS), layout->name,
		       gigabytes / median(reading, ROUNDS));
}

int main(int argc, char **argv)
{
	if (argc != 2)
		errx(2, "usage: files PATH");
	values = malloc(MAX_BYTES);
	if (!values)
		errx(1, "no memory for the buffer");
	MPI_Init(NULL, NULL);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &nr_ranks);
	MPI_File_set_errhandler(MPI_FILE_NULL, MPI_ERRORS_ARE_FATAL);
	for (size_t i = 0; i < sizeof(layouts) / sizeof(layouts[0]); i++)
		run(&layouts[i], argv[1]);
	free(values);
	MPI_Finalize();
	return 0;
}
