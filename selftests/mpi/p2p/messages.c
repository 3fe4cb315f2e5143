// SPDX-License-Identifier: MIT
/* Seeded traffic between all ranks, in every mode and protocol, taken by every kind of receive. */
#include <pthread.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { BATCH = 6, MAX_RANKS = 8, NR_THREADS = 3, GUARD = 0x5a };
#define MAX_BYTES (80 * KIB)

enum mode { STANDARD, SYNCHRONOUS, BUFFERED, PERSISTENT, NR_MODES };
enum way { EXACT, WILD_TAG, PROBED, TAKEN, POLLED, NR_WAYS };

struct traffic {
	MPI_Comm comm;
	uint64_t round;
	char *out[MAX_RANKS * BATCH], *in[MAX_RANKS * BATCH];
	MPI_Request sends[MAX_RANKS * BATCH], receives[MAX_RANKS * BATCH];
};

static uint64_t seed_of(const struct traffic *traffic, int from, int to, int index)
{
	return ((traffic->round * MAX_RANKS + from) * MAX_RANKS + to) * BATCH + index;
}

static int length_of(uint64_t seed)
{
	struct rng rng = rng_for(seed);

	return (int)random_size(&rng, MAX_BYTES);
}

static void start_send(struct traffic *traffic, int to, int index, enum mode mode)
{
	uint64_t seed = seed_of(traffic, rank, to, index);
	MPI_Request *request = &traffic->sends[to * BATCH + index];
	char *data = traffic->out[to * BATCH + index];
	int bytes = length_of(seed), tag = index % 2;

	pattern_fill(data, bytes, seed);
	if (mode == STANDARD) {
		MPI_Isend(data, bytes, MPI_BYTE, to, tag, traffic->comm, request);
	} else if (mode == SYNCHRONOUS) {
		MPI_Issend(data, bytes, MPI_BYTE, to, tag, traffic->comm, request);
	} else if (mode == BUFFERED) {
		MPI_Ibsend(data, bytes, MPI_BYTE, to, tag, traffic->comm, request);
		MPI_Wait(request, MPI_STATUS_IGNORE);
		memset(data, 0, bytes);
	} else {
		MPI_Send_init(data, bytes, MPI_BYTE, to, tag, traffic->comm, request);
		MPI_Start(request);
	}
}

static void start_receive(struct traffic *traffic, int from, int index, enum way way)
{
	MPI_Request *request = &traffic->receives[from * BATCH + index];
	int bytes = length_of(seed_of(traffic, from, rank, index)), tag = index % 2, found = 0;
	char *data = traffic->in[from * BATCH + index];
	MPI_Message message;
	MPI_Status status;

	data[bytes] = GUARD;
	if (way == PROBED)
		MPI_Probe(from, tag, traffic->comm, &status);
	else if (way == TAKEN)
		MPI_Mprobe(from, MPI_ANY_TAG, traffic->comm, &message, &status);
	while (way == POLLED && !found)
		MPI_Improbe(from, tag, traffic->comm, &found, &message, &status);
	if (way >= PROBED)
		CHECK_EQ(bytes_in(&status), bytes);
	if (way >= TAKEN)
		MPI_Imrecv(data, MAX_BYTES, MPI_BYTE, &message, request);
	else
		MPI_Irecv(data, MAX_BYTES, MPI_BYTE, from, way == WILD_TAG ? MPI_ANY_TAG : tag,
			  traffic->comm, request);
}

static void check_arrival(const struct traffic *traffic, int slot, const MPI_Status *status)
{
	uint64_t seed = seed_of(traffic, slot / BATCH, rank, slot % BATCH);

	CHECK_EQ(status->MPI_SOURCE, slot / BATCH);
	CHECK_EQ(status->MPI_TAG, slot % BATCH % 2);
	CHECK_EQ(bytes_in(status), length_of(seed));
	CHECK(pattern_matches(traffic->in[slot], length_of(seed), seed));
	CHECK_EQ(traffic->in[slot][length_of(seed)], GUARD);
}

/* By one of the six calls for several requests. Returns how many have ended. */
static int complete_some(struct traffic *traffic, int count, unsigned int call)
{
	MPI_Request *requests = traffic->receives;
	MPI_Status statuses[MAX_RANKS * BATCH];
	int slots[MAX_RANKS * BATCH] = { 0 }, done = 1;

	for (int slot = 0; slot < count; slot++)
		slots[slot] = slot;
	if (call == 0)
		MPI_Waitany(count, requests, slots, statuses);
	else if (call == 1)
		MPI_Testany(count, requests, slots, &done, statuses);
	else if (call == 2)
		MPI_Waitsome(count, requests, &done, slots, statuses);
	else if (call == 3)
		MPI_Testsome(count, requests, &done, slots, statuses);
	else if (call == 4)
		MPI_Waitall(count, requests, statuses);
	else
		MPI_Testall(count, requests, &done, statuses);
	done *= call >= 4 ? count : 1;
	for (int i = 0; i < done; i++)
		check_arrival(traffic, slots[i], &statuses[i]);
	return done;
}

static void run_round(struct traffic *traffic)
{
	struct rng rng = rng_for(traffic->round * MAX_RANKS + rank);
	bool posts_first = rng_below(&rng, 2);
	unsigned int call = rng_below(&rng, 6);
	int count = size * BATCH;

	for (int slot = 0; posts_first && slot < count; slot++)
		start_receive(traffic, slot / BATCH, slot % BATCH, rng_below(&rng, PROBED));
	for (int slot = 0; slot < count; slot++)
		start_send(traffic, slot / BATCH, slot % BATCH, rng_below(&rng, NR_MODES));
	for (int slot = 0; !posts_first && slot < count; slot++)
		start_receive(traffic, slot / BATCH, slot % BATCH, rng_below(&rng, NR_WAYS));
	for (int done = 0; done < count;)
		done += complete_some(traffic, count, call);
	MPI_Waitall(count, traffic->sends, MPI_STATUSES_IGNORE);
	for (int slot = 0; slot < count; slot++)
		if (traffic->sends[slot] != MPI_REQUEST_NULL)
			MPI_Request_free(&traffic->sends[slot]);
}

static void *run_traffic(void *argument)
{
	struct traffic *traffic = argument;

	for (int slot = 0; slot < size * BATCH; slot++) {
		traffic->out[slot] = allocate(MAX_BYTES);
		traffic->in[slot] = allocate(MAX_BYTES + 1);
	}
	for (size_t left = 2 + scaled(200) / size / size; left; left--, traffic->round++)
		run_round(traffic);
	for (int slot = 0; slot < size * BATCH; slot++) {
		free(traffic->out[slot]);
		free(traffic->in[slot]);
	}
	return NULL;
}

static void run_threads(int count)
{
	/* A rank is at most one round ahead of another. */
	int room = 3 * count * size * BATCH * (int)(MAX_BYTES + MPI_BSEND_OVERHEAD), given;
	struct traffic traffics[NR_THREADS];
	void *buffer = allocate(room), *detached;
	pthread_t threads[NR_THREADS];

	MPI_Buffer_attach(buffer, room);
	for (int i = 0; i < count; i++) {
		traffics[i].round = i * 1000000UL;
		MPI_Comm_dup(MPI_COMM_WORLD, &traffics[i].comm);
	}
	for (int i = 1; i < count; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, run_traffic, &traffics[i]), 0);
	run_traffic(&traffics[0]);
	for (int i = 1; i < count; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	MPI_Buffer_detach(&detached, &given);
	CHECK(detached == buffer && given == room);
	free(buffer);
}

MPI_TEST(alone, 1)
{
	run_threads(1);
}

MPI_TEST(in_a_pair, 2)
{
	run_threads(1);
}

MPI_TEST(among_five, 5)
{
	run_threads(1);
}

MPI_THREADS_TEST(from_three_threads_each, 3)
{
	run_threads(NR_THREADS);
}

JOB_TEST_MAIN
