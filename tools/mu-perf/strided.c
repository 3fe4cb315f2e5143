// SPDX-License-Identifier: MIT
/* Buffers in which each block is followed by a gap as long. A size counts only the blocks. */
#include <string.h>

#include "tools/mu-perf/tests.h"

/* Even, unlike the pattern's bytes, and not 0 like a target's gaps. */
#define SOURCE_GAP 0xaa

size_t strided_span(const struct worker *worker, size_t bytes)
{
	return 2 * bytes;
}

/* A longer transfer repeats the layout, so one block and its gap serve for every size. */
void strided_begin(struct worker *worker)
{
	size_t block = worker->block_bytes;

	must(PAMI_Type_create(&worker->strided), "PAMI_Type_create");
	must(PAMI_Type_add_simple(worker->strided, block, 0, 1, 2 * block), "PAMI_Type_add_simple");
	must(PAMI_Type_complete(worker->strided, 1), "PAMI_Type_complete");
}

void strided_end(struct worker *worker)
{
	must(PAMI_Type_destroy(&worker->strided), "PAMI_Type_destroy");
	worker->strided = NULL;
}

/* The last block may be short. */
static size_t block_at(const struct worker *worker, const struct round *round, size_t offset)
{
	size_t left = round->bytes - offset;

	return left < worker->block_bytes ? left : worker->block_bytes;
}

void strided_prepare(struct worker *worker, const struct round *round)
{
	memset(worker->source, SOURCE_GAP, strided_span(worker, round->bytes));
	memset(worker->target, 0, strided_span(worker, round->bytes));
	for (size_t offset = 0; offset < round->bytes; offset += worker->block_bytes)
		pattern_write((char *)worker->source + 2 * offset, round, worker->task, offset,
			      block_at(worker, round, offset));
}

static bool is_zero(const char *start, size_t bytes)
{
	return !start[0] && memcmp(start, start + 1, bytes - 1) == 0;
}

static bool strided_arrived(const struct worker *worker, const struct round *round,
			    pami_task_t from)
{
	for (size_t offset = 0; offset < round->bytes; offset += worker->block_bytes) {
		const char *block = (const char *)worker->target + 2 * offset;
		size_t bytes = block_at(worker, round, offset);

		if (!pattern_matches(block, round, from, offset, bytes) ||
		    !is_zero(block + bytes, bytes))
			return false;
	}
	return true;
}

bool strided_check_at_responder(const struct worker *worker, const struct round *round)
{
	return worker->task != RESPONDER || strided_arrived(worker, round, INITIATOR);
}

bool strided_check_at_initiator(const struct worker *worker, const struct round *round)
{
	return worker->task != INITIATOR || strided_arrived(worker, round, RESPONDER);
}
