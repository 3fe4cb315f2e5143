/* SPDX-License-Identifier: MIT */
/*
 * A channel is a PAMI context with its own matching. A communicator uses the same channel in all
 * its tasks, which keeps its messages in order; threads on different channels share nothing.
 *
 * Everything that belongs to a channel, its communicators' and requests' state too, is touched
 * between channel_enter() and channel_leave(). Callbacks run there, and none of the program's code
 * but its reduction functions.
 */
#ifndef LIB_MPI_OBJECT_VCI_H
#define LIB_MPI_OBJECT_VCI_H

#include "lib/mpi/object/match.h"
#include "lib/mpi/runtime/process.h"

#define LEAST_CREDIT (128 << 10) /* that a channel gives each peer */
#define MAX_CHANNELS 8

#define NEVER_NS INT64_MAX

struct borrower;
struct request;
struct unexpected;

/* What a channel keeps for a task. Zeroed, it is ready. */
struct peer {
	pamix_route_t route;
	uint32_t spent; /* of our credit there */
	uint32_t owed;	/* credit for its messages that have been matched */
	uint32_t held;	/* credit for those that have not, unless it has been lent */
	struct borrower *borrower; /* or NULL: see credit.c */

	/* Its message whose later fragments are still to come: one of the two, or neither. */
	struct request *filling;
	struct unexpected *buffering;
	uint32_t filled, due; /* bytes */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each has its own cache lines. */
struct channel {
	_Alignas(128) pami_context_t context;
	struct peer *peers; /* by task */
	uint32_t index;
	uint32_t credit; /* that each peer has */
	struct slist_node *spare_requests;
	struct queue due; /* struct continuation */
	struct matcher matcher;
	uint32_t polls;
	uint32_t tickets; /* the latest given to a send that can be cancelled */
	struct list cancelling; /* sends whose receivers have yet to answer */
	struct index offers;	/* unexpected messages that can be cancelled, by task and ticket */
	struct list borrowers;	/* peers with a send that waits for lack of credit */
	int64_t review_ns;	/* when to consider lending to them */
	int64_t audited_ns;
	int64_t probed_ns; /* what that was when a probe last checked on its source */

	/* Between threads: see sleep.c. */
	uint32_t lock, wanted;
	uint32_t visits;
	bool armed;
	bool is_open; /* it has a context and peers, since a communicator has needed it */
	int fd;
};

extern struct channel channels[MAX_CHANNELS] __attribute__((visibility("hidden")));

/* Work that a callback leaves for the end of the advance, where it may send and start collectives. */
struct continuation {
	struct slist_node link;
	void (*run)(struct continuation *continuation);
};

static inline void channel_continue(struct channel *channel, struct continuation *continuation)
{
	queue_add(&channel->due, &continuation->link);
}

#define ENDPOINT_TASK_BITS 23 /* as pami.h has it */

static always_inline pami_endpoint_t channel_endpoint(const struct channel *channel, uint32_t task)
{
	return channel->index << ENDPOINT_TASK_BITS | task;
}

static always_inline uint32_t endpoint_task(pami_endpoint_t endpoint)
{
	return endpoint & ((1U << ENDPOINT_TASK_BITS) - 1);
}

/* For MPI_Init() and MPI_Finalize(). */
int channels_start(uint32_t count);
void channels_stop(void);

/* A context takes 2 MiB, so a channel gets one on first need. What has come early waits for it. */
int channel_open(struct channel *channel);

static inline bool channel_is_open(const struct channel *channel)
{
	return smp_load_acquire(&channel->is_open); /* pairs with OPEN */
}

static always_inline bool channel_trylock(struct channel *channel)
{
	return !__atomic_exchange_n(&channel->lock, 1,
				    __ATOMIC_ACQUIRE); /* LOCK, pairs with UNLOCK */
}

static always_inline void channel_unlock(struct channel *channel)
{
	smp_store_release(&channel->lock, 0); /* UNLOCK, pairs with LOCK */
}

void channel_lock_slowly(struct channel *channel);
void channel_run_due(struct channel *channel);

/* Tells a thread that sleeps on the channel's descriptor that it must be armed anew. */
void channel_disarm(struct channel *channel);

/* Has that thread look at all channels again. */
void watcher_kick(void);

static always_inline void channel_enter(struct channel *channel)
{
	if (unlikely(process.threaded) && unlikely(!channel_trylock(channel)))
		channel_lock_slowly(channel);
}

static always_inline void channel_leave(struct channel *channel)
{
	if (unlikely(channel->due.first))
		channel_run_due(channel);
	if (likely(!process.threaded))
		return;
	stat_add(channel->visits, 1);
	if (unlikely(READ_ONCE(channel->armed)))
		channel_disarm(channel);
	channel_unlock(channel);
}

/* The protocols in p2p/ provide these, since they keep state in a channel. */
int arrivals_start(struct channel *channel);
void arrivals_stop(struct channel *channel);
void credit_stop(struct channel *channel);

/* For a rank that waits or polls, once @now has reached the channel's .review_ns. */
void credit_review(struct channel *channel, int64_t now);

#endif
