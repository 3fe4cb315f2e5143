// SPDX-License-Identifier: MIT
/* Opening, closing and locking channels. */
#include "lib/mpi/channel.h"

#include <sched.h>
#include <stdlib.h>

#include "lib/mpi/credit.h"

/* The credit of all peers together, if each can have its least. */
#define ALL_CREDIT   (256 << 20)
#define MOST_CREDIT  (8 << 20)
#define LEAST_CREDIT (128 << 10)

_Static_assert(LEAST_CREDIT > 2 * EAGER_MAX, "credit must come back before it has run out");

#define LOCK_SPINS  256
#define LOCK_YIELDS 64
#define LOCK_NAP_NS (50 * NSEC_PER_USEC)

struct channel channels[MAX_CHANNELS];

static pami_context_t contexts[MAX_CHANNELS];
static uint32_t nr_open;

static int open_one(struct channel *channel, uint32_t index)
{
	uint32_t credit = min_size(ALL_CREDIT / process.nr_tasks, MOST_CREDIT);

	*channel = (struct channel){
		.context = contexts[index],
		.peers = calloc(process.nr_tasks, sizeof(*channel->peers)),
		.index = index,
		.credit = credit > LEAST_CREDIT ? credit : LEAST_CREDIT,
		.review_ns = NEVER_NS,
		.fd = -1,
	};
	list_init(&channel->cancelling);
	list_init(&channel->borrowers);
	if (!channel->peers || matcher_init(&channel->matcher) || !index_init(&channel->offers))
		return fail_memory();
	return arrivals_start(channel);
}

int channels_open(uint32_t count)
{
	int err = pami_code(PAMI_Context_createv(process.client, NULL, 0, contexts, count));

	for (; !err && nr_open < count; nr_open++)
		err = open_one(&channels[nr_open], nr_open);
	return err;
}

void channels_close(void)
{
	for (uint32_t i = 0; i < nr_open; i++) {
		arrivals_stop(&channels[i]);
		credit_stop(&channels[i]);
		matcher_free(&channels[i].matcher);
		free(channels[i].offers.buckets);
		free(channels[i].peers);
	}
	PAMI_Context_destroyv(contexts, nr_open);
}

/* Unlocking is a plain store, so nobody is woken: holders are brief, and pollers make way. */
void channel_lock_slowly(struct channel *channel)
{
	atomic_add(&channel->wanted, 1);
	for (uint64_t tries = 0; READ_ONCE(channel->lock) || !channel_trylock(channel); tries++) {
		if (tries < LOCK_SPINS)
			cpu_relax();
		else if (tries < LOCK_SPINS + LOCK_YIELDS)
			sched_yield();
		else
			nap_ns(LOCK_NAP_NS);
	}
	atomic_sub(&channel->wanted, 1);
}

void channel_run_due(struct channel *channel)
{
	while (channel->due.first) {
		struct continuation *next = container_of(queue_pop(&channel->due),
							 struct continuation, link);

		next->run(next);
	}
}
