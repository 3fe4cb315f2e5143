// SPDX-License-Identifier: MIT
/*
 * Moves a periodic field of N x N x N complex points by way of its 3D Fourier transform.
 *
 *	mu-run -n 4 fft [--size N] [--steps N] [--variant p2p|fence|passive|all]
 *
 * A rank owns some planes of constant z, which FFTW transforms along x and y. A transpose then
 * gives it all of z for some y, its pencils, and FFTW transforms those along z. This file says
 * which blocks go where, and exchange.h moves them.
 *
 * A step is a transform, a turn of each frequency's phase, and the inverse transform. By the shift
 * theorem that moves the field by whole points, so the answer is known without any transform.
 */
#include <complex.h>
#include <fftw3.h>
#include <stdint.h>

#include "exchange.h"

#define MAX_SIZE 1024

/* Points moved in a step. They differ, so that a mix-up of axes would show. */
enum { SHIFT_X = 1, SHIFT_Y = 2, SHIFT_Z = 3 };

static struct options options = { .size = 128, .steps = 20, .variant = ALL_VARIANTS };

/* Memory has the planes as [our z][y][x], and behind them the pencils as [z][our y][x]. */
static struct {
	struct range range; /* of z in the planes, and of y in the pencils */
	MPI_Aint pencils_offset; /* the same in all ranks */
	struct link *to_pencils, *to_planes;
	double complex *roots; /* of unity: exp(-2 pi i k / N) */
} slab;

/* What the planes of one range have in common with the pencils of another, in the planes. */
static struct part in_planes(struct range z, struct range y)
{
	int n = options.size;
	struct part part = { .offset = (MPI_Aint)y.first * n };

	MPI_Type_vector(z.count, y.count * n, n * n, MPI_C_DOUBLE_COMPLEX, &part.type);
	MPI_Type_commit(&part.type);
	return part;
}

/* The same points in the pencils, where they have no gaps. */
static struct part in_pencils(struct range z, struct range y)
{
	int n = options.size;
	struct part part = { .offset = slab.pencils_offset + (MPI_Aint)z.first * y.count * n };

	MPI_Type_contiguous(z.count * y.count * n, MPI_C_DOUBLE_COMPLEX, &part.type);
	MPI_Type_commit(&part.type);
	return part;
}

static void slab_create(void)
{
	int n = options.size;
	struct range ours = share_of(n, nr_ranks, rank);

	if (n < nr_ranks)
		refuse("--size is %d, too small for %d ranks", n, nr_ranks);
	slab.range = ours;
	slab.pencils_offset = (MPI_Aint)share_of(n, nr_ranks, 0).count * n * n;
	slab.to_pencils = allocate(nr_ranks, sizeof(struct link));
	slab.to_planes = allocate(nr_ranks, sizeof(struct link));
	for (int i = 0; i < nr_ranks; i++) {
		/* Each rank starts with another peer, so that none is everybody's first. */
		int peer = (rank + 1 + i) % nr_ranks;
		struct range theirs = share_of(n, nr_ranks, peer);

		slab.to_pencils[i] = (struct link){ peer, .out = in_planes(ours, theirs),
						    .landing = in_pencils(ours, theirs),
						    .in = in_pencils(theirs, ours) };
		slab.to_planes[i] = (struct link){ peer, .out = in_pencils(theirs, ours),
						   .landing = in_planes(theirs, ours),
						   .in = in_planes(ours, theirs) };
	}
	slab.roots = allocate(n, sizeof(*slab.roots));
	for (int k = 0; k < n; k++)
		slab.roots[k] = cexp(-2 * M_PI * I * k / n);
}

static void free_links(struct link *links)
{
	for (struct link *link = links; link < links + nr_ranks; link++) {
		MPI_Type_free(&link->out.type);
		MPI_Type_free(&link->landing.type);
		MPI_Type_free(&link->in.type);
	}
	free(links);
}

static int moved_back(int coordinate, int distance)
{
	return (coordinate + options.size - distance % options.size) % options.size;
}

/* At an index of our planes, after so many steps. The field is noise, so it has every frequency. */
static double complex exact(MPI_Aint index, int steps)
{
	int n = options.size;
	uint64_t x = moved_back((int)(index % n), steps * SHIFT_X);
	uint64_t y = moved_back((int)(index / n % n), steps * SHIFT_Y);
	uint64_t z = moved_back((int)(index / n / n) + slab.range.first, steps * SHIFT_Z);
	uint64_t noise = ((z * n + y) * n + x + 1) * UINT64_C(0x9e3779b97f4a7c15);

	noise *= noise >> 29;
	return ((double)(noise >> 48) + (double)(noise >> 32 & 0xffff) * I) / 0x10000;
}

/* This also divides by N^3, which FFTW leaves to its caller. */
static void turn_phases(double complex *pencils)
{
	int n = options.size;

	for (int z = 0; z < n; z++) {
		for (int y = slab.range.first; y < slab.range.first + slab.range.count; y++) {
			double complex turn = slab.roots[(z * SHIFT_Z + y * SHIFT_Y) % n] / n / n /
					      n;

			for (int x = 0; x < n; x++)
				*pencils++ *= turn * slab.roots[x * SHIFT_X % n];
		}
	}
}

struct plans {
	fftw_plan planes, pencils;
};

/* Measured plans would be faster, but might differ between the variants that are compared. */
static struct plans plan(double complex *planes, double complex *pencils, int sign)
{
	int n = options.size, sides[] = { n, n }, nr_pencils = slab.range.count * n;
	struct plans plans = {
		fftw_plan_many_dft(2, sides, slab.range.count, planes, NULL, 1, n * n, planes, NULL,
				   1, n * n, sign, FFTW_ESTIMATE),
		fftw_plan_many_dft(1, sides, nr_pencils, pencils, NULL, nr_pencils, 1, pencils,
				   NULL, nr_pencils, 1, sign, FFTW_ESTIMATE),
	};

	if (!plans.planes || !plans.pencils)
		die("FFTW has no plan");
	return plans;
}

static void free_plans(struct plans plans)
{
	fftw_destroy_plan(plans.planes);
	fftw_destroy_plan(plans.pencils);
}

static struct outcome run(enum variant variant)
{
	struct exchange exchange;
	double complex *planes = exchange_open(&exchange, variant, 2 * slab.pencils_offset,
					       sizeof(*planes));
	double complex *pencils = planes + slab.pencils_offset;
	struct plans forward = plan(planes, pencils, FFTW_FORWARD);
	struct plans backward = plan(planes, pencils, FFTW_BACKWARD);
	MPI_Aint nr_points = (MPI_Aint)slab.range.count * options.size * options.size;
	struct outcome outcome = { 0 };
	double start;

	for (MPI_Aint i = 0; i < nr_points; i++)
		planes[i] = exact(i, 0);
	MPI_Barrier(MPI_COMM_WORLD);
	start = MPI_Wtime();
	for (int step = 0; step < options.steps; step++) {
		fftw_execute(forward.planes);
		exchange_run(&exchange, slab.to_pencils, nr_ranks);
		fftw_execute(forward.pencils);
		turn_phases(pencils);
		fftw_execute(backward.pencils);
		exchange_run(&exchange, slab.to_planes, nr_ranks);
		fftw_execute(backward.planes);
	}
	outcome.seconds = MPI_Wtime() - start;
	outcome.exchange_seconds = exchange.seconds;
	/* Ranks may share a CPU: let none check while another is still being timed. */
	MPI_Barrier(MPI_COMM_WORLD);
	for (MPI_Aint i = 0; i < nr_points; i++)
		outcome.error = worse(outcome.error, cabs(planes[i] - exact(i, options.steps)));
	free_plans(forward);
	free_plans(backward);
	exchange_close(&exchange);
	return outcome;
}

int main(int argc, char **argv)
{
	bool correct;

	example_start(argc, argv, &options, MAX_SIZE);
	slab_create();
	if (!rank)
		printf("%d steps on %d x %d x %d points, %d rank%s\n", options.steps, options.size,
		       options.size, options.size, nr_ranks, nr_ranks == 1 ? "" : "s");
	correct = example_run(&options, run);
	free_links(slab.to_pencils);
	free_links(slab.to_planes);
	free(slab.roots);
	fftw_cleanup();
	MPI_Finalize();
	return !correct;
}
