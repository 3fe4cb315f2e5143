// SPDX-License-Identifier: MIT
/* Put, get and fetch-and-add. The responder spends the round polling in the closing barrier. */
#include <string.h>

#include "tools/mu-perf/tests.h"

void put_run(struct worker *worker, const struct round *round)
{
	pami_put_simple_t put = {
		.rma.dest = worker->responder,
		.rma.bytes = round->bytes,
		.rma.cookie = &worker->completed,
		.addr = { .local = worker->source, .remote = worker->responder_target },
		.put.rdone_fn = count_event,
	};

	if (worker->task != INITIATOR)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		worker_throttle(worker, i, round->window);
		must(PAMI_Put(worker->context, &put), "PAMI_Put");
	}
	worker_wait(worker, &worker->completed, round->operations);
}

void get_run(struct worker *worker, const struct round *round)
{
	pami_get_simple_t get = {
		.rma.dest = worker->responder,
		.rma.bytes = round->bytes,
		.rma.cookie = &worker->completed,
		.rma.done_fn = count_event,
		.addr = { .local = worker->target, .remote = worker->responder_source },
	};

	if (worker->task != INITIATOR)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		worker_throttle(worker, i, round->window);
		must(PAMI_Get(worker->context, &get), "PAMI_Get");
	}
	worker_wait(worker, &worker->completed, round->operations);
}

void put_strided(struct worker *worker, const struct round *round)
{
	pami_put_typed_t put = {
		.rma.dest = worker->responder,
		.rma.bytes = round->bytes,
		.rma.cookie = &worker->completed,
		.addr = { .local = worker->source, .remote = worker->responder_target },
		.type = { .local = worker->strided, .remote = worker->strided },
		.put.rdone_fn = count_event,
	};

	if (worker->task != INITIATOR)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		worker_throttle(worker, i, round->window);
		must(PAMI_Put_typed(worker->context, &put), "PAMI_Put_typed");
	}
	worker_wait(worker, &worker->completed, round->operations);
}

void get_strided(struct worker *worker, const struct round *round)
{
	pami_get_typed_t get = {
		.rma.dest = worker->responder,
		.rma.bytes = round->bytes,
		.rma.cookie = &worker->completed,
		.rma.done_fn = count_event,
		.addr = { .local = worker->target, .remote = worker->responder_source },
		.type = { .local = worker->strided, .remote = worker->strided },
	};

	if (worker->task != INITIATOR)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		worker_throttle(worker, i, round->window);
		must(PAMI_Get_typed(worker->context, &get), "PAMI_Get_typed");
	}
	worker_wait(worker, &worker->completed, round->operations);
}

/*
 * The responder's target holds the word, which starts at 1 so that no old value is 0. The
 * initiator's has a slot for each old value in flight.
 */
void rmw_prepare(struct worker *worker, const struct round *round)
{
	unsigned long *words = worker->target;

	memset(words, 0, STREAM_WINDOW * sizeof(*words));
	if (worker->task == RESPONDER)
		words[0] = 1;
}

void rmw_run(struct worker *worker, const struct round *round)
{
	unsigned long *old_values = worker->target;
	unsigned long one = 1;
	pami_rmw_t rmw = {
		.dest = worker->responder,
		.cookie = &worker->completed,
		.done_fn = count_event,
		.remote = worker->responder_target,
		.value = &one,
		.operation = PAMI_ATOMIC_FETCH_ADD,
		.type = PAMI_TYPE_UNSIGNED_LONG,
	};

	if (worker->task != INITIATOR)
		return;
	for (size_t i = 0; i < round->operations; i++) {
		worker_throttle(worker, i, round->window);
		rmw.local = &old_values[i % STREAM_WINDOW];
		must(PAMI_Rmw(worker->context, &rmw), "PAMI_Rmw");
	}
	worker_wait(worker, &worker->completed, round->operations);
}

/* Atomics in flight together are unordered, so a slot may hold any value that the word has had. */
bool rmw_check(const struct worker *worker, const struct round *round)
{
	const unsigned long *words = worker->target;

	if (worker->task != INITIATOR)
		return worker->task != RESPONDER || words[0] == 1 + round->operations;
	for (size_t i = 0; i < STREAM_WINDOW && i < round->operations; i++) {
		if (words[i] < 1 || words[i] > round->operations)
			return false;
	}
	return true;
}
