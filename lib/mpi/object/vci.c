// SPDX-License-Identifier: MIT
/* Opening, closing and locking channels. */
#include "lib/mpi/object/vci.h"

#include <pthread.h>
#include <sched.h>
#include <stdlib.h>

#include "lib/pami/private.h"
#include "lib/util/cancel.h"

/* The credit of all peers together, if each can have its least. */
#define ALL_CREDIT   (256 << 20)
#define MOST_CREDIT  (8 << 20)

#define LOCK_SPINS  256
#define LOCK_YIELDS 64
#define LOCK_NAP_NS (50 * NSEC_PER_USEC)

struct channel channels[MAX_CHANNELS];

/* It may be taken inside a channel, and its holder takes none. */
static pthread_mutex_t opening_lock = PTHREAD_MUTEX_INITIALIZER;
static uint32_t nr_started;

static int start_one(struct channel *channel, uint32_t index)
{
	uint32_t credit = min_size(ALL_CREDIT / process.nr_tasks, MOST_CREDIT);

	*channel = (struct channel){
		.index = index,
		.credit = credit > LEAST_CREDIT ? credit : LEAST_CREDIT,
		.review_ns = NEVER_NS,
		.fd = -1,
	};
	list_init(&channel->cancelling);
	list_init(&channel->borrowers);
	if (matcher_init(&channel->matcher) || !index_init(&channel->offers))
		return fail_memory();
	return MPI_SUCCESS;
}

int channels_start(uint32_t count)
{
	int err = MPI_SUCCESS;

	for (; !err && nr_started < count; nr_started++)
		err = start_one(&channels[nr_started], nr_started);
	return err ?: channel_open(&channels[0]);
}

/* A later try keeps what one that failed has made. */
static int open_context(struct channel *channel)
{
	int err = MPI_SUCCESS;

	if (!channel->peers)
		channel->peers = calloc(process.nr_tasks, sizeof(*channel->peers));
	if (!channel->peers)
		return fail_memory();
	if (!channel->context)
		err = pami_code(
			softmu_context_add(process.client, channel->index, &channel->context));
	if (!err && process.threaded)
		err = pami_code(PAMIX_Context_fd(channel->context, &channel->fd));
	return err ?: arrivals_start(channel);
}

int channel_open(struct channel *channel)
{
	int err = MPI_SUCCESS, cancel_state;

	if (channel_is_open(channel))
		return MPI_SUCCESS;
	cancel_state = cancel_disable();
	pthread_mutex_lock(&opening_lock);
	if (!channel->is_open) {
		err = open_context(channel);
		smp_store_release(&channel->is_open, !err); /* OPEN, pairs with channel_is_open() */
	}
	pthread_mutex_unlock(&opening_lock);
	cancel_restore(cancel_state);
	watcher_kick();
	return err;
}

void channels_stop(void)
{
	for (struct channel *channel = channels; channel < channels + nr_started; channel++) {
		arrivals_stop(channel);
		credit_stop(channel);
		matcher_free(&channel->matcher);
		free(channel->offers.buckets);
		free(channel->peers);
		if (channel->context)
			PAMI_Context_destroyv(&channel->context, 1);
	}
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
