// SPDX-License-Identifier: MIT
/* Times GPU buffers between two ranks on the first device, beside the driver's own copies. */
#include <dlfcn.h>
#include <mpi.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "selftests/support/cuda/calls.h"

#define LARGE (64 << 20)
#define LAPS 9

enum place { DEVICE, PINNED, PAGEABLE, MANAGED, NR_PLACES };

static struct {
	CUDA_CALLS(CUDA_POINTER)
	CUDA_TEST_CALLS(CUDA_POINTER)
} cuda;

static const char *const names[NR_PLACES] = { "device", "pinned", "pageable", "managed" };
static char *sources[NR_PLACES], *targets[NR_PLACES];
static int rank;

struct row {
	enum place from, to;
	int count;
	MPI_Datatype type;
};

static void need(int is_so, const char *what)
{
	if (is_so)
		return;
	fprintf(stderr, "gpu: %s\n", what);
	MPI_Abort(MPI_COMM_WORLD, 2);
}

static void start_cuda(void)
{
	void *library = dlopen(CUDA_LIBRARY, RTLD_NOW), *context = NULL;

	need(library && MPIX_Query_cuda_support(), "this needs CUDA's driver");
#define LOOK_UP(name, ...) cuda.name = dlsym(library, #name);
	CUDA_CALLS(LOOK_UP)
	CUDA_TEST_CALLS(LOOK_UP)
	need(!cuda.cuInit(0) && !cuda.cuDevicePrimaryCtxRetain(&context, 0) &&
		     !cuda.cuCtxSetCurrent(context),
	     "there is no device");
}

static void allocate(char *buffers[NR_PLACES])
{
	uint64_t device = 0, managed = 0;

	buffers[PAGEABLE] = malloc(LARGE);
	need(buffers[PAGEABLE] && !cuda.cuMemAlloc_v2(&device, LARGE) &&
		     !cuda.cuMemAllocManaged(&managed, LARGE, CUDA_ATTACH_GLOBAL) &&
		     !cuda.cuMemHostAlloc((void **)&buffers[PINNED], LARGE, 0),
	     "out of memory");
	buffers[DEVICE] = (char *)(uintptr_t)device;
	buffers[MANAGED] = (char *)(uintptr_t)managed;
	for (int i = 0; i < LARGE; i++)
		buffers[PAGEABLE][i] = (char)(i % 61);
	for (enum place place = 0; place < NR_PLACES; place++)
		if (place != PAGEABLE)
			cuda.cuMemcpy((uintptr_t)buffers[place], (uintptr_t)buffers[PAGEABLE],
				      LARGE);
	cuda.cuStreamSynchronize(CUDA_STREAM_LEGACY);
}

static void copy(const struct row *row)
{
	if (rank) {
		cuda.cuMemcpy((uintptr_t)targets[row->to], (uintptr_t)sources[row->from],
			      row->count);
		cuda.cuStreamSynchronize(CUDA_STREAM_LEGACY);
	}
}

/* The reply ends the turn only when the data has arrived. */
static void send(const struct row *row)
{
	if (rank) {
		MPI_Recv(targets[row->to], row->count, row->type, 0, 0, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		MPI_Send(&rank, 0, MPI_INT, 0, 0, MPI_COMM_WORLD);
	} else {
		MPI_Send(sources[row->from], row->count, row->type, 1, 0, MPI_COMM_WORLD);
		MPI_Recv(&rank, 0, MPI_INT, 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
}

static void allreduce(const struct row *row)
{
	MPI_Allreduce(sources[row->from], targets[row->to], row->count, row->type, MPI_SUM,
		      MPI_COMM_WORLD);
}

static int compare(const void *a, const void *b)
{
	return (*(const double *)a > *(const double *)b) -
	       (*(const double *)a < *(const double *)b);
}

/* Returns the median lap's microseconds for one turn. */
static double time_of(void (*turn)(const struct row *), struct row row)
{
	double laps[LAPS];

	turn(&row);
	for (int lap = 0; lap < LAPS; lap++) {
		MPI_Barrier(MPI_COMM_WORLD);
		laps[lap] = MPI_Wtime();
		for (int i = 0; i < 10; i++)
			turn(&row);
		laps[lap] = (MPI_Wtime() - laps[lap]) * 1e5;
	}
	qsort(laps, LAPS, sizeof(*laps), compare);
	return laps[LAPS / 2];
}

static void time_message(enum place from, enum place to, int bytes)
{
	struct row row = { from, to, bytes, MPI_BYTE };
	double ours = time_of(send, row), theirs = time_of(copy, row);

	if (rank)
		printf("| %-8s | %-8s | %8d | %8.1f | %7.2f | %8.1f | %3.0f%% |\n", names[from],
		       names[to], bytes, ours, bytes / ours / 1e3, theirs, 100 * theirs / ours);
}

static void time_other(const char *what, void (*turn)(const struct row *), struct row row)
{
	double time = time_of(turn, row);

	if (rank)
		printf("%s: %.1f us\n", what, time);
}

int main(int argc, char **argv)
{
	MPI_Datatype column;
	int size;

	MPI_Init(&argc, &argv);
	MPI_Comm_rank(MPI_COMM_WORLD, &rank);
	MPI_Comm_size(MPI_COMM_WORLD, &size);
	need(size == 2, "this takes 2 ranks");
	start_cuda();
	allocate(sources);
	allocate(targets);
	if (rank)
		puts("| from     | to       |    bytes |       us |    GB/s | cuMemcpy | rate |");
	for (int bytes = 8; bytes < LARGE; bytes *= 32)
		time_message(DEVICE, DEVICE, bytes);
	for (enum place to = 0; to < MANAGED; to++)
		time_message(DEVICE, to, LARGE);
	for (enum place from = PINNED; from < NR_PLACES; from++)
		time_message(from, DEVICE, LARGE);
	MPI_Type_vector(LARGE / 64, 1, 8, MPI_DOUBLE, &column);
	MPI_Type_commit(&column);
	time_other("every eighth double of 64 MiB, between devices", send,
		   (struct row){ DEVICE, DEVICE, 1, column });
	time_other("allreduce of a float", allreduce, (struct row){ DEVICE, DEVICE, 1, MPI_FLOAT });
	time_other("allreduce of 64 MiB of floats", allreduce,
		   (struct row){ DEVICE, DEVICE, LARGE / 4, MPI_FLOAT });
	time_other("the same in pageable memory", allreduce,
		   (struct row){ PAGEABLE, PAGEABLE, LARGE / 4, MPI_FLOAT });
	MPI_Type_free(&column);
	return MPI_Finalize();
}
