// SPDX-License-Identifier: MIT
/* Data that shows which task wrote it, in which round, and at which offset. */
#include <string.h>

#include "tools/mu-perf/tests.h"

/* Every byte is odd, so none can be mistaken for a cleared target's. */
static uint64_t pattern_word(const struct round *round, pami_task_t task, size_t index)
{
	uint64_t bits = (round->serial << 44 ^ (uint64_t)task << 28 ^ index) * 0x9e3779b97f4a7c15;

	return (bits ^ bits >> 43) | 0x0101010101010101;
}

/* Yields the pattern from @offset up to the end of its word, but at most @most bytes of it. */
static size_t pattern_piece(uint64_t *piece, const struct round *round, pami_task_t task,
			    size_t offset, size_t most)
{
	uint64_t word = pattern_word(round, task, offset / sizeof(word));
	size_t skipped = offset % sizeof(word), bytes = sizeof(word) - skipped;

	if (skipped)
		memcpy(piece, (char *)&word + skipped, bytes);
	else
		*piece = word;
	return bytes < most ? bytes : most;
}

void pattern_write(void *buffer, const struct round *round, pami_task_t task, size_t offset,
		   size_t bytes)
{
	uint64_t piece;

	for (size_t done = 0, length; done < bytes; done += length) {
		length = pattern_piece(&piece, round, task, offset + done, bytes - done);
		memcpy((char *)buffer + done, &piece, length);
	}
}

bool pattern_matches(const void *buffer, const struct round *round, pami_task_t task, size_t offset,
		     size_t bytes)
{
	uint64_t piece;

	for (size_t done = 0, length; done < bytes; done += length) {
		length = pattern_piece(&piece, round, task, offset + done, bytes - done);
		if (memcmp((const char *)buffer + done, &piece, length) != 0)
			return false;
	}
	return true;
}

void pattern_prepare(struct worker *worker, const struct round *round)
{
	pattern_write(worker->source, round, worker->task, 0, round->bytes);
	memset(worker->target, 0, round->bytes);
}

bool pattern_arrived(const struct worker *worker, const struct round *round, pami_task_t from)
{
	return pattern_matches(worker->target, round, from, 0, round->bytes);
}

bool pattern_check_at_responder(const struct worker *worker, const struct round *round)
{
	return worker->task != RESPONDER || pattern_arrived(worker, round, INITIATOR);
}

bool pattern_check_at_initiator(const struct worker *worker, const struct round *round)
{
	return worker->task != INITIATOR || pattern_arrived(worker, round, RESPONDER);
}
