// SPDX-License-Identifier: MIT
/* Which receive gets which message: against a naive list, and with very many waiting. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { NR_RANKS = 3, NR_TAGS = 3, NR_EVENTS = 300, NO_MESSAGE = -1 };

/* An event is a message to rank 0, or a receive there. Rank 0 keeps them in the order they came. */
static struct event {
	bool is_receive, is_open;
	int source, tag;
	int expected, got; /* the number of the message's event */
	MPI_Request request;
} events[NR_EVENTS];

static bool takes(const struct event *receive, const struct event *message)
{
	return (receive->source == MPI_ANY_SOURCE || receive->source == message->source) &&
	       (receive->tag == MPI_ANY_TAG || receive->tag == message->tag);
}

static void match_naively(int latest)
{
	for (int i = 0; events[latest].is_open && i < latest; i++) {
		int receive = events[i].is_receive ? i : latest, message = i + latest - receive;

		if (!events[i].is_open || events[i].is_receive == events[latest].is_receive ||
		    !takes(&events[receive], &events[message]))
			continue;
		events[receive].expected = message;
		events[i].is_open = false;
		events[latest].is_open = false;
	}
}

/* A synchronous message on another communicator follows each, so that the order is known. */
static void send_event(int number, MPI_Comm pacing)
{
	const struct event *event = &events[number];

	if (rank == event->source)
		MPI_Send(&number, 1, MPI_INT, 0, event->tag, MPI_COMM_WORLD);
	if (rank == event->source && rank)
		MPI_Send(NULL, 0, MPI_BYTE, 0, 0, pacing);
	if (!rank && event->source)
		MPI_Recv(NULL, 0, MPI_BYTE, event->source, 0, pacing, MPI_STATUS_IGNORE);
}

static void play_event(int number, struct rng *rng, MPI_Comm pacing)
{
	struct event *event = &events[number];

	/* Long runs of one kind let either queue grow. */
	*event = (struct event){ rng_below(rng, 10) < (number / 50 % 2 ? 2 : 8),
				 true,
				 (int)rng_below(rng, NR_RANKS),
				 (int)rng_below(rng, NR_TAGS),
				 NO_MESSAGE,
				 NO_MESSAGE,
				 MPI_REQUEST_NULL };
	if (event->is_receive) {
		event->source = rng_below(rng, 3) ? event->source : MPI_ANY_SOURCE;
		event->tag = rng_below(rng, 3) ? event->tag : MPI_ANY_TAG;
		if (!rank)
			MPI_Irecv(&event->got, 1, MPI_INT, event->source, event->tag,
				  MPI_COMM_WORLD, &event->request);
	} else {
		MPI_Barrier(pacing);
		send_event(number, pacing);
	}
	match_naively(number);
}

static void check_events(void)
{
	for (struct event *event = events; event < events + NR_EVENTS; event++) {
		MPI_Status status;
		int cancelled;

		if (!event->is_receive)
			continue;
		MPI_Cancel(&event->request);
		MPI_Wait(&event->request, &status);
		MPI_Test_cancelled(&status, &cancelled);
		CHECK_EQ(cancelled, event->is_open);
		CHECK_EQ(event->got, event->expected);
	}
	for (int number = 0, got; number < NR_EVENTS; number++) {
		if (!events[number].is_open || events[number].is_receive)
			continue;
		MPI_Recv(&got, 1, MPI_INT, MPI_ANY_SOURCE, MPI_ANY_TAG, MPI_COMM_WORLD,
			 MPI_STATUS_IGNORE);
		CHECK_EQ(got, number);
	}
}

MPI_TEST(as_a_naive_list_would, NR_RANKS)
{
	MPI_Comm pacing;

	MPI_Comm_dup(MPI_COMM_WORLD, &pacing);
	for (size_t round = 0; round < 1 + scaled(10); round++) {
		struct rng rng = rng_for(round);

		for (int number = 0; number < NR_EVENTS; number++)
			play_event(number, &rng, pacing);
		if (!rank)
			check_events();
	}
}

/* The messages come last first, after the receives or before them. */
static void match_in_reverse(int count, int source, bool posts_first)
{
	MPI_Request *requests = allocate(count * sizeof(*requests));
	int *values = allocate(count * sizeof(*values));

	for (int turn = 0; turn < 2; turn++) {
		for (int i = 0; rank == 1 && turn == !posts_first && i < count; i++)
			MPI_Irecv(&values[i], 1, MPI_INT, source, i, MPI_COMM_WORLD, &requests[i]);
		for (int i = count; rank == 0 && turn == posts_first && i--;) {
			values[i] = ~i;
			MPI_Isend(&values[i], 1, MPI_INT, 1, i, MPI_COMM_WORLD, &requests[i]);
		}
		if (!turn)
			MPI_Sendrecv(NULL, 0, MPI_BYTE, !rank, count, NULL, 0, MPI_BYTE, !rank,
				     count, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Waitall(count, requests, MPI_STATUSES_IGNORE);
	for (int i = 0; i < count; i++)
		CHECK_EQ(values[i], ~i);
	free(requests);
	free(values);
}

/* cost/matching checks that this takes no search. */
MPI_TEST(a_hundred_thousand_in_reverse, 2)
{
	for (int variant = 0; variant < 4; variant++)
		match_in_reverse((int)scaled(100000), variant % 2 ? MPI_ANY_SOURCE : 0,
				 variant / 2);
}

JOB_TEST_MAIN
