// SPDX-License-Identifier: MIT
/*
 * How long even ranks wait for an operation that the odd ones have started. In the `busy` rows those
 * then compute; in the others they wait too.
 */
#include "patterns.h"

#define COMPUTE_SECONDS 5e-3

static void time_wait(MPI_Request *request, bool computes)
{
	double start = MPI_Wtime();

	while (!leads && computes && MPI_Wtime() - start < COMPUTE_SECONDS)
		;
	MPI_Wait(request, MPI_STATUS_IGNORE);
	if (leads)
		own_seconds += MPI_Wtime() - start;
}

static void send(int count, bool computes)
{
	MPI_Request request;

	if (leads)
		fill(out, count, mark_of(rank));
	MPI_Barrier(WORLD);
	if (leads)
		MPI_Isend(out, count, MPI_DOUBLE, partner, 0, WORLD, &request);
	else
		MPI_Irecv(in, count, MPI_DOUBLE, partner, 0, WORLD, &request);
	time_wait(&request, computes);
	if (!leads)
		check(in, count, mark_of(partner));
}

static void allreduce(int count, bool computes)
{
	MPI_Request request;

	fill(out, count, mark_of(rank));
	MPI_Barrier(WORLD);
	MPI_Iallreduce(out, in, count, MPI_DOUBLE, MPI_SUM, WORLD, &request);
	time_wait(&request, computes);
	check(in, count, sum_of_marks(nr_ranks));
}

static void send_to_idle(int count)
{
	send(count, false);
}

static void send_to_busy(int count)
{
	send(count, true);
}

static void allreduce_with_idle(int count)
{
	allreduce(count, false);
}

static void allreduce_with_busy(int count)
{
	allreduce(count, true);
}

const struct pattern overlap_patterns[] = {
	{ "wait_send_idle", .turn = send_to_idle, { 256 * KIB, 4 * MIB } },
	{ "wait_send_busy", .turn = send_to_busy, { 256 * KIB, 4 * MIB } },
	{ "wait_allreduce_idle", .turn = allreduce_with_idle, { 256 * KIB, 4 * MIB } },
	{ "wait_allreduce_busy", .turn = allreduce_with_busy, { 256 * KIB, 4 * MIB } },
	{ .name = NULL },
};
