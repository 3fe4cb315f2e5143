// SPDX-License-Identifier: MIT
/* Chooses a file's aggregators. All ranks do that alike, from what each knows of the nodes. */
#include <limits.h>
#include <stdlib.h>

#include "lib/mpi/io/access.h"
#include "lib/mpi/runtime/memory.h"

struct candidate {
	int rank;
	size_t node;
	int turn; /* how many of its node come before it */
};

static int by_node(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->node != b->node ? (a->node > b->node) - (a->node < b->node) : a->rank - b->rank;
}

static int by_turn(const void *left, const void *right)
{
	const struct candidate *a = left, *b = right;

	return a->turn - b->turn ?: a->rank - b->rank;
}

/* Returns the ranks, with the first of each node before any node's second; or NULL. */
static struct candidate *list_candidates(const struct comm *comm)
{
	struct candidate *list = calloc(comm->size, sizeof(*list));

	if (!list)
		return NULL;
	for (int rank = 0; rank < comm->size; rank++) {
		list[rank].rank = rank;
		PAMIX_Task_node(process.client, group_task(comm->group, rank), &list[rank].node);
	}
	qsort(list, comm->size, sizeof(*list), by_node);
	for (int i = 1; i < comm->size; i++)
		list[i].turn = list[i].node == list[i - 1].node ? list[i - 1].turn + 1 : 0;
	qsort(list, comm->size, sizeof(*list), by_turn);
	return list;
}

/* A chunk is whole stripes, so that two aggregators never need the same one's lock. */
static uint64_t chunk_bytes_for(const int64_t hints[NR_HINTS])
{
	uint64_t bytes = hints[HINT_CB_BUFFER_SIZE], stripe = hints[HINT_STRIPING_UNIT];

	return stripe && stripe <= bytes ? bytes / stripe * stripe : bytes;
}

/* Call aggregators_free() even after an error. */
int aggregators_choose(struct aggregators *chosen, const struct file *file,
		       const int64_t hints[NR_HINTS])
{
	int64_t most = hints[HINT_CB_NODES] ?: hints[HINT_STRIPING_FACTOR] ?: INT_MAX;
	struct candidate *list = list_candidates(file->comm);
	size_t count = 1;

	*chosen = (struct aggregators){ .own = -1, .chunk_bytes = chunk_bytes_for(hints) };
	if (!list)
		return fail_memory();
	while (count < min_size(most, file->comm->size) &&
	       list[count].turn < hints[HINT_CB_CONFIG_LIST])
		count++;
	chosen->count = (int)count;
	chosen->ranks = calloc(count, sizeof(*chosen->ranks));
	chosen->parts = calloc(count, sizeof(*chosen->parts));
	chosen->maxima = calloc(NR_MAXIMA * count + 2, sizeof(*chosen->maxima));
	chosen->sums = calloc(NR_SUMS * count, sizeof(*chosen->sums));
	for (int i = 0; chosen->ranks && i < chosen->count; i++) {
		chosen->ranks[i] = list[i].rank;
		if (list[i].rank == file->comm->rank)
			chosen->own = i;
	}
	free(list);
	return chosen->ranks && chosen->parts && chosen->maxima && chosen->sums ? MPI_SUCCESS :
										  fail_memory();
}

/* After a failure others may still be writing to the buffer, so that is left. */
void aggregators_free(struct aggregators *aggregators, const struct comm *comm)
{
	if (!READ_ONCE(comm->broken))
		memory_free(aggregators->buffer);
	free(aggregators->ranks);
	free(aggregators->parts);
	free(aggregators->maxima);
	free(aggregators->sums);
}
