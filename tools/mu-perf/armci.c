// SPDX-License-Identifier: MIT
/* ARMCI's strided put and get, whose errors are fatal. */
#include <armci.h>

#include "tools/mu-perf/tests.h"

typedef int strided_call(void *src, int src_stride[], void *dst, int dst_stride[], int count[],
			 int levels, int proc);

void armci_begin(struct worker *worker)
{
	strided_begin(worker);
	ARMCI_Init();
}

void armci_end(struct worker *worker)
{
	ARMCI_Finalize();
	strided_end(worker);
}

/* A short last block takes a second call. The responder serves ARMCI's context from the barrier. */
static void repeat(const struct worker *worker, const struct round *round, strided_call *move,
		   char *source, char *target)
{
	size_t block = worker->block_bytes, blocks = round->bytes / block;
	int count[] = { (int)block, (int)blocks }, rest = (int)(round->bytes % block);
	int stride = blocks > 1 ? (int)(2 * block) : 0;
	size_t end = 2 * block * blocks;

	for (size_t i = 0; worker->task == INITIATOR && i < round->operations; i++) {
		move(source, &stride, target, &stride, count, 1, RESPONDER);
		if (rest)
			move(source + end, NULL, target + end, NULL, &rest, 0, RESPONDER);
	}
	armci_msg_barrier();
}

void armci_puts(struct worker *worker, const struct round *round)
{
	repeat(worker, round, ARMCI_PutS, worker->source, worker->responder_target);
}

void armci_gets(struct worker *worker, const struct round *round)
{
	repeat(worker, round, ARMCI_GetS, worker->responder_source, worker->target);
}
