// SPDX-License-Identifier: MIT
/*
 * Threads of the initiator that each send to their own context. They share nothing here, so what
 * keeps their rates from adding up is in the library or in the machine.
 */
#include <err.h>
#include <pthread.h>
#include <stdatomic.h>
#include <string.h>

#include "tools/mu-perf/options.h"
#include "tools/mu-perf/places.h"

/* Two cache lines, since CPUs fetch them in pairs. */
#define APART 128

struct member {
	_Alignas(APART) pami_context_t context;
	pami_endpoint_t self;
	uint64_t next; /* the number that the next message must carry */
	bool wrong;
	struct team *team;
	pthread_t thread;
};

/* Member 0 is the main thread, which would otherwise compete with the rest for a CPU. */
struct team {
	struct member members[MAX_THREADS];
	pami_client_t client;
	pami_context_t contexts[MAX_THREADS];
	struct places places;
	const struct round *round;
	atomic_size_t ready, finished; /* members other than 0 */
	atomic_size_t started;
};

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_size,
		    const void *data, size_t data_size, pami_endpoint_t origin, pami_recv_t *recv)
{
	struct member *member = cookie;

	if (origin != member->self || data_size != sizeof(member->next) ||
	    memcmp(data, &member->next, sizeof(member->next)) != 0)
		member->wrong = true;
	member->next++;
}

static void enlist(struct team *team, size_t index)
{
	struct member *member = &team->members[index];
	pami_dispatch_callback_function handler = { .p2p = receive };
	pami_dispatch_hint_t hints = {
		.consistency = PAMI_HINT_ENABLE,
		.recv_immediate = PAMI_HINT_ENABLE,
	};

	member->team = team;
	member->context = team->contexts[index];
	must(PAMI_Endpoint_create(team->client, INITIATOR, index, &member->self),
	     "PAMI_Endpoint_create");
	must(PAMI_Dispatch_set(member->context, 0, handler, member, hints), "PAMI_Dispatch_set");
}

/* A client of its own, so that the other tests run without these contexts. */
void threads_begin(struct worker *worker)
{
	struct team *team = aligned_alloc(_Alignof(struct team), sizeof(*team));

	if (!team)
		err(1, "cannot allocate %zu bytes", sizeof(*team));
	memset(team, 0, sizeof(*team));
	worker->team = team;
	must(PAMI_Client_create("mu-perf threads", &team->client, NULL, 0), "PAMI_Client_create");
	if (worker->task != INITIATOR)
		return;
	must(PAMI_Context_createv(team->client, NULL, 0, team->contexts, worker->nr_threads),
	     "PAMI_Context_createv");
	for (size_t i = 0; i < worker->nr_threads; i++)
		enlist(team, i);
	places_find(&team->places);
	places_bind(&team->places, 0);
}

void threads_end(struct worker *worker)
{
	struct team *team = worker->team;

	if (worker->task == INITIATOR) {
		places_unbind(&team->places);
		must(PAMI_Context_destroyv(team->contexts, worker->nr_threads),
		     "PAMI_Context_destroyv");
	}
	must(PAMI_Client_destroy(&team->client), "PAMI_Client_destroy");
	free(team);
	worker->team = NULL;
}

size_t threads_cores(const struct worker *worker, size_t threads)
{
	size_t cores = worker->team->places.nr_cores;

	return cores < threads ? cores : threads;
}

static void receive_up_to(struct member *member, uint64_t number)
{
	while (member->next < number) {
		pami_result_t result = PAMI_Context_advance(member->context, 1);

		if (result != PAMI_EAGAIN)
			must(result, "PAMI_Context_advance");
	}
}

static void exchange(struct member *member, const struct round *round)
{
	uint64_t number = member->next, end = number + round->operations;
	pami_send_immediate_t message = { .data = { &number, sizeof(number) },
					  .dest = member->self };

	while (number < end) {
		for (size_t i = 0; i < round->window && number < end; i++, number++)
			must(PAMI_Send_immediate(member->context, &message), "PAMI_Send_immediate");
		receive_up_to(member, number);
	}
}

/* Waking a sleeper would take part of the round. The yield is for threads that share a CPU. */
static void await(atomic_size_t *counter, size_t goal)
{
	while (*counter < goal)
		sched_yield();
}

static void *run_member(void *argument)
{
	struct member *member = argument;
	struct team *team = member->team;

	places_bind(&team->places, member - team->members);
	team->ready++;
	await(&team->started, 1);
	exchange(member, team->round);
	team->finished++;
	return NULL;
}

void threads_prepare(struct worker *worker, const struct round *round)
{
	struct team *team = worker->team;

	if (worker->task != INITIATOR)
		return;
	team->round = round;
	team->ready = team->started = team->finished = 0;
	for (size_t i = 1; i < round->threads; i++) {
		struct member *member = &team->members[i];
		int error = pthread_create(&member->thread, NULL, run_member, member);

		if (error)
			errx(1, "cannot start thread %zu: %s", i, strerror(error));
	}
	await(&team->ready, round->threads - 1);
}

void threads_run(struct worker *worker, const struct round *round)
{
	struct team *team = worker->team;

	if (worker->task != INITIATOR)
		return;
	team->started = 1;
	exchange(&team->members[0], round);
	await(&team->finished, round->threads - 1);
}

bool threads_check(const struct worker *worker, const struct round *round)
{
	const struct member *members = worker->team->members;
	bool wrong = members[0].wrong;

	if (worker->task != INITIATOR)
		return true;
	for (size_t i = 1; i < round->threads; i++) {
		pthread_join(members[i].thread, NULL);
		wrong |= members[i].wrong;
	}
	return !wrong;
}
