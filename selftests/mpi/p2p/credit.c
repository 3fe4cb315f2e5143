// SPDX-License-Identifier: MIT
/* Ranks that send more than their credit before they receive go on, and what that takes is bounded. */
#include <sys/resource.h>

#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/random.h"
#include "selftests/support/task.h"

#define WORLD MPI_COMM_WORLD

#define CREDIT	   (8 * MIB)
#define EAGER_MAX  (56 * KIB)
#define FLOOD_SIZE 40000 /* of a message, where their number is to be known */

enum { TAG_DATA, TAG_SIGNAL };

static char out[EAGER_MAX], in[EAGER_MAX];

/* Both ends draw the same sizes, of every eager kind. Returns 0 once the credit is well spent. */
struct stream {
	struct rng rng;
	size_t total;
	int count;
};

static int next_size(struct stream *stream)
{
	static const size_t limits[] = { 32, 256, 4 * KIB, EAGER_MAX, EAGER_MAX };
	size_t limit = limits[rng_below(&stream->rng, ARRAY_LENGTH(limits))];
	int bytes = 1 + (int)rng_below(&stream->rng, limit);

	stream->total += bytes;
	stream->count++;
	return stream->total > CREDIT + CREDIT / 4 ? 0 : bytes;
}

static struct stream stream_from(int sender)
{
	return (struct stream){ .rng = rng_for(sender) };
}

typedef void send_function(const void *data, int bytes, int to, MPI_Comm comm);

static void send_blocking(const void *data, int bytes, int to, MPI_Comm comm)
{
	MPI_Send(data, bytes, MPI_BYTE, to, TAG_DATA, comm);
}

static void send_and_test(const void *data, int bytes, int to, MPI_Comm comm)
{
	MPI_Request request;

	MPI_Isend(data, bytes, MPI_BYTE, to, TAG_DATA, comm, &request);
	for (int done = false; !done;)
		MPI_Test(&request, &done, MPI_STATUS_IGNORE);
}

static void send_stream(send_function *send, int to, MPI_Comm comm)
{
	struct stream stream = stream_from(rank);

	for (int bytes; (bytes = next_size(&stream));) {
		pattern_fill(out, bytes, stream.count);
		send(out, bytes, to, comm);
	}
}

static void receive_stream(int from, MPI_Comm comm)
{
	struct stream stream = stream_from(from);
	MPI_Status status;

	for (int bytes; (bytes = next_size(&stream));) {
		MPI_Recv(in, sizeof(in), MPI_BYTE, from, TAG_DATA, comm, &status);
		CHECK_EQ(bytes_in(&status), bytes);
		CHECK(pattern_matches(in, bytes, stream.count));
	}
}

static void go_round(send_function *send, int step, MPI_Comm comm)
{
	send_stream(send, (rank + step) % size, comm);
	receive_stream((rank + size - step) % size, comm);
}

MPI_TEST(a_ring_of_ranks_may_send_before_it_receives, 4)
{
	go_round(send_blocking, 1, WORLD);
	go_round(send_and_test, 1, WORLD);
}

MPI_TEST(so_may_a_rank_to_itself, 1)
{
	go_round(send_blocking, 0, WORLD);
	go_round(send_and_test, 0, WORLD);
}

MPI_THREADS_TEST(and_ranks_with_threads, 2)
{
	MPI_Comm comm;

	MPI_Comm_dup(WORLD, &comm);
	go_round(send_blocking, 1, comm);
	MPI_Comm_free(&comm);
}

/* In each of these, rank 1 is held up until rank 0 has sent its stream and made the call too. */

static void meet_in_a_barrier(MPI_Win win)
{
	MPI_Barrier(WORLD);
}

static void meet_by_probing(MPI_Win win)
{
	for (int found = !rank; !found;)
		MPI_Iprobe(0, TAG_SIGNAL, WORLD, &found, MPI_STATUS_IGNORE);
	MPI_Sendrecv(NULL, 0, MPI_INT, !rank, TAG_SIGNAL, NULL, 0, MPI_INT, !rank, TAG_SIGNAL,
		     WORLD, MPI_STATUS_IGNORE);
}

static void meet_at_a_counter(MPI_Win win)
{
	int added = !rank, seen = 0;

	MPI_Win_lock_all(0, win);
	do {
		MPI_Fetch_and_op(&added, &seen, MPI_INT, 1, 0, MPI_SUM, win);
		MPI_Win_flush(1, win);
	} while (rank && !seen);
	MPI_Win_unlock_all(win);
}

static void meet_at_a_lock(MPI_Win win)
{
	if (rank)
		MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
	MPI_Win_unlock(1, win);
}

MPI_TEST(a_receiver_lends_wherever_it_is_held_up, 2)
{
	void (*const ways[])(MPI_Win) = { meet_in_a_barrier, meet_by_probing, meet_at_a_counter,
					  meet_at_a_lock };
	int *counter;
	MPI_Win win;

	MPI_Win_allocate(sizeof(int), 1, MPI_INFO_NULL, WORLD, &counter, &win);
	*counter = 0;
	for (size_t i = 0; i < ARRAY_LENGTH(ways); i++) {
		if (!rank && ways[i] == meet_at_a_lock)
			MPI_Win_lock(MPI_LOCK_EXCLUSIVE, 1, 0, win);
		MPI_Barrier(WORLD);
		if (!rank)
			send_stream(send_blocking, 1, WORLD);
		ways[i](win);
		if (rank)
			receive_stream(0, WORLD);
	}
	MPI_Win_free(&win);
}

/* Their data is taken while a matched probe holds one, and is received backwards, into a type. */
MPI_TEST(sends_that_were_started_without_credit_end_too, 2)
{
	enum { COUNT = CREDIT / FLOOD_SIZE + 50 };
	MPI_Request requests[COUNT];
	MPI_Message message;
	MPI_Datatype spaced;

	MPI_Type_vector(2, FLOOD_SIZE / 2, FLOOD_SIZE / 2 + 8, MPI_BYTE, &spaced);
	MPI_Type_commit(&spaced);
	pattern_fill(out, sizeof(out), 0);
	for (int i = 0; i < COUNT; i++)
		MPI_Isend(out + i, FLOOD_SIZE, MPI_BYTE, !rank, i, WORLD, &requests[i]);
	MPI_Mprobe(!rank, COUNT - 1, WORLD, &message, MPI_STATUS_IGNORE);
	MPI_Waitall(COUNT, requests, MPI_STATUSES_IGNORE);
	MPI_Barrier(WORLD);
	for (int i = COUNT; i--;) {
		if (message != MPI_MESSAGE_NULL)
			MPI_Mrecv(in, 1, spaced, &message, MPI_STATUS_IGNORE);
		else
			MPI_Recv(in, 1, spaced, !rank, i, WORLD, MPI_STATUS_IGNORE);
		CHECK(!memcmp(in, out + i, FLOOD_SIZE / 2));
		CHECK(!memcmp(in + FLOOD_SIZE / 2 + 8, out + i + FLOOD_SIZE / 2, FLOOD_SIZE / 2));
	}
	MPI_Type_free(&spaced);
}

static void probe_for_a_while(double seconds)
{
	int found;

	for (double end = MPI_Wtime() + seconds; MPI_Wtime() < end;)
		MPI_Iprobe(0, TAG_SIGNAL, WORLD, &found, MPI_STATUS_IGNORE);
}

MPI_TEST(a_synchronous_send_still_waits_for_its_receive, 2)
{
	MPI_Request request;
	int done;

	MPI_Issend(out, 8, MPI_BYTE, !rank, TAG_DATA, WORLD, &request);
	probe_for_a_while(0.1);
	MPI_Barrier(WORLD);
	MPI_Test(&request, &done, MPI_STATUS_IGNORE);
	CHECK(!done);
	MPI_Barrier(WORLD);
	MPI_Recv(in, 8, MPI_BYTE, !rank, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
}

/* Rank 0 counts its sends in a word that needs no call of MPI's. */
static void flood(uint64_t *sent, int count)
{
	for (int i = 0; i < count; i++) {
		MPI_Send(out, FLOOD_SIZE, MPI_BYTE, 1, TAG_DATA, WORLD);
		mu_l2_store_add(sent, 1);
	}
}

static void receive_flood(int count)
{
	for (int i = 0; i < count; i++)
		MPI_Recv(in, FLOOD_SIZE, MPI_BYTE, 0, TAG_DATA, WORLD, MPI_STATUS_IGNORE);
}

/* The second round shows that a loan comes back. */
MPI_TEST(a_rank_lends_a_quarter_of_its_memory, 2)
{
	enum { MEMORY = 32 * MIB, MOST = (CREDIT + MEMORY / 4) / FLOOD_SIZE, COUNT = MOST + 50 };
	uint64_t *sent;

	CHECK_EQ(setrlimit(RLIMIT_RSS, &(struct rlimit){ MEMORY, MEMORY }), 0);
	task_start(1);
	sent = task_shared_words(2);
	for (int round = 0; round < 2; round++) {
		if (!rank) {
			flood(&sent[round], COUNT);
		} else {
			/* Up to a quarter of the credit may be on its way back. */
			while (mu_l2_load(&sent[round]) < MOST - CREDIT / 4 / FLOOD_SIZE - 10)
				probe_for_a_while(0.01);
			probe_for_a_while(0.3);
			CHECK(mu_l2_load(&sent[round]) <= MOST);
			receive_flood(COUNT);
		}
		MPI_Barrier(WORLD);
	}
	task_finish();
}

/* The receiver polls between its receives, as many programs do, but it does keep receiving. */
MPI_TEST(a_slow_receiver_lends_nothing, 2)
{
	enum { MOST = CREDIT / FLOOD_SIZE + 1, COUNT = 4 * MOST };
	uint64_t *sent;
	int found;

	task_start(1);
	sent = task_shared_words(1);
	if (!rank)
		flood(sent, COUNT);
	for (uint64_t received = 0; rank && received < COUNT; received++) {
		usleep(500);
		MPI_Iprobe(0, TAG_SIGNAL, WORLD, &found, MPI_STATUS_IGNORE);
		/* A receiver that loses its CPU between two looks may lend once. */
		CHECK(mu_l2_load(sent) <= received + 2UL * MOST);
		receive_flood(1);
	}
	MPI_Barrier(WORLD);
	task_finish();
}

JOB_TEST_MAIN
