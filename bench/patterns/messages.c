// SPDX-License-Identifier: MIT
/* Point-to-point patterns, within pairs of ranks. */
#include "patterns.h"

/* A cell of a 3D grid has so many neighbours. */
enum { NEIGHBOURS = 26 };

typedef int send_function(const void *, int, MPI_Datatype, int, int, MPI_Comm);

static MPI_Request requests[2 * NEIGHBOURS];

static void receive(int count)
{
	MPI_Recv(in, count, MPI_DOUBLE, partner, 0, WORLD, MPI_STATUS_IGNORE);
	check(in, count, mark_of(partner));
}

static void there_and_back(int count, send_function *send, void (*take)(int count))
{
	if (!leads)
		take(count);
	fill(out, count, mark_of(rank));
	send(out, count, MPI_DOUBLE, partner, 0, WORLD);
	if (leads)
		take(count);
}

static void round_trip(int count)
{
	there_and_back(count, MPI_Send, receive);
}

static void synchronous(int count)
{
	there_and_back(count, MPI_Ssend, receive);
}

static void buffered(int count)
{
	there_and_back(count, MPI_Bsend, receive);
}

static void attach_buffer(int count)
{
	MPI_Buffer_attach((char *)out + BUFFER_BYTES / 2, BUFFER_BYTES / 2);
}

static void detach_buffer(void)
{
	void *buffer;
	int bytes;

	MPI_Buffer_detach(&buffer, &bytes);
}

static void probe_and_receive(int count)
{
	MPI_Status status;

	MPI_Probe(MPI_ANY_SOURCE, MPI_ANY_TAG, WORLD, &status);
	MPI_Get_count(&status, MPI_DOUBLE, &count);
	receive(count);
}

static void probe(int count)
{
	there_and_back(count, MPI_Send, probe_and_receive);
}

/* One way only, as in a wavefront: the sender runs ahead of the blocking receives. */
static void pipeline(int count)
{
	if (!leads) {
		receive(count);
		return;
	}
	fill(out, count, mark_of(rank));
	MPI_Send(out, count, MPI_DOUBLE, partner, 0, WORLD);
}

static void send_and_receive(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Sendrecv(out, count, MPI_DOUBLE, partner, 0, in, count, MPI_DOUBLE, partner, 0, WORLD,
		     MPI_STATUS_IGNORE);
	check(in, count, mark_of(partner));
}

static void start_exchange(int count, int nr_messages)
{
	for (int i = 0, at = 0; i < nr_messages; i++, at += count)
		MPI_Irecv(in + at, count, MPI_DOUBLE, partner, i, WORLD, &requests[i]);
	for (int i = 0, at = 0; i < nr_messages; i++, at += count) {
		fill(out + at, count, mark_of(rank));
		MPI_Isend(out + at, count, MPI_DOUBLE, partner, i, WORLD,
			  &requests[nr_messages + i]);
	}
}

static void exchange(int count)
{
	start_exchange(count, 1);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	check(in, count, mark_of(partner));
}

static void exchange_by_tests(int count)
{
	start_exchange(count, 1);
	for (int done = false; !done;)
		MPI_Testall(2, requests, &done, MPI_STATUSES_IGNORE);
	check(in, count, mark_of(partner));
}

/* One rank works between posting its receive and sending, so its partner waits for it. */
static void exchange_after_work(int count, int nr_steps)
{
	volatile double work = 1;

	MPI_Irecv(in, count, MPI_DOUBLE, partner, 0, WORLD, &requests[0]);
	for (int i = 0; !leads && i < nr_steps; i++)
		work = work * 0.5 + 1;
	fill(out, count, mark_of(rank));
	MPI_Isend(out, count, MPI_DOUBLE, partner, 0, WORLD, &requests[1]);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	check(in, count, mark_of(partner));
}

static void skewed(int count)
{
	exchange_after_work(count, 4000);
}

static void late(int count)
{
	exchange_after_work(count, 40000);
}

static void halo(int count)
{
	start_exchange(count, NEIGHBOURS);
	MPI_Waitall(2 * NEIGHBOURS, requests, MPI_STATUSES_IGNORE);
	check(in, NEIGHBOURS * count, mark_of(partner));
}

static void halo_as_it_comes(int count)
{
	start_exchange(count, NEIGHBOURS);
	for (int i = 0, which; i < NEIGHBOURS; i++) {
		MPI_Waitany(NEIGHBOURS, requests, &which, MPI_STATUS_IGNORE);
		check(in + (size_t)which * count, count, mark_of(partner));
	}
	MPI_Waitall(NEIGHBOURS, requests + NEIGHBOURS, MPI_STATUSES_IGNORE);
}

static void create_persistent(int count)
{
	MPI_Recv_init(in, count, MPI_DOUBLE, partner, 0, WORLD, &requests[0]);
	MPI_Send_init(out, count, MPI_DOUBLE, partner, 0, WORLD, &requests[1]);
}

static void persistent(int count)
{
	fill(out, count, mark_of(rank));
	MPI_Startall(2, requests);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	check(in, count, mark_of(partner));
}

static void free_persistent(void)
{
	MPI_Request_free(&requests[0]);
	MPI_Request_free(&requests[1]);
}

const struct pattern message_patterns[] = {
	{ "round_trip", .turn = round_trip, { 256, 6 * KIB, 16 * KIB, 64 * KIB, MIB } },
	{ "ssend", .turn = synchronous, { 8, 16 * KIB } },
	{ "bsend", .turn = buffered, { KIB }, attach_buffer, detach_buffer },
	{ "probe", .turn = probe, { 8, KIB, 128 * KIB } },
	{ "pipeline", .turn = pipeline, { 8, 512, 8 * KIB } },
	{ "sendrecv", .turn = send_and_receive, { 8, 4 * KIB } },
	{ "exchange", .turn = exchange, { KIB, 32 * KIB, 128 * KIB, MIB, 32 * MIB } },
	{ "skewed", .turn = skewed, { 64 * KIB, 512 * KIB } },
	{ "late", .turn = late, { KIB, 64 * KIB, 512 * KIB } },
	{ "testall", .turn = exchange_by_tests, { KIB } },
	{ "halo", .turn = halo, { 64, 2 * KIB } },
	{ "waitany", .turn = halo_as_it_comes, { 512 } },
	{ "persistent", .turn = persistent, { 64, 8 * KIB }, create_persistent, free_persistent },
	{ .name = NULL },
};
