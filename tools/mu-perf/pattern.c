// SPDX-License-Identifier: MIT
/* Data that shows which task wrote it, in which round, and at which offset. */
#include <string.h>

#include "tests.h"

/* Every byte is odd, so none can be mistaken for a cleared target's. */
static uint64_t pattern_word(const struct round *round, pami_task_t task, size_t index)
{
	uint64_t bits = (round->serial << 44 ^ (uint64_t)task << 28 ^ index) * 0x9e3779b97f4a7c15;

	return (bits ^ bits >> 43) | 0x0101010101010101;
}

/* Buffers are whole pages, so there is room to round up to a word. */
void pattern_prepare(struct worker *worker, const struct round *round)
{
	uint64_t *words = worker->source;

	for (size_t i = 0; i * sizeof(*words) < round->bytes; i++)
		words[i] = pattern_word(round, worker->task, i);
	memset(worker->target, 0, round->bytes);
}

bool pattern_arrived(const struct worker *worker, const struct round *round, pami_task_t from)
{
	const uint64_t *words = worker->target;
	size_t whole = round->bytes / sizeof(*words);
	uint64_t last = pattern_word(round, from, whole);

	for (size_t i = 0; i < whole; i++) {
		if (words[i] != pattern_word(round, from, i))
			return false;
	}
	return memcmp(&words[whole], &last, round->bytes % sizeof(*words)) == 0;
}

bool pattern_check_at_responder(const struct worker *worker, const struct round *round)
{
	return worker->task != RESPONDER || pattern_arrived(worker, round, INITIATOR);
}

bool pattern_check_at_initiator(const struct worker *worker, const struct round *round)
{
	return worker->task != INITIATOR || pattern_arrived(worker, round, RESPONDER);
}
