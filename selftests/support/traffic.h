/* SPDX-License-Identifier: MIT */
/*
 * Active messages that check themselves. All about a message follows from its two endpoints and
 * its place in their sequence, so the receiver knows what must come next: a message that is lost,
 * doubled, altered or out of order ends the task. So does a callback at the wrong time.
 */
#ifndef SELFTESTS_SUPPORT_TRAFFIC_H
#define SELFTESTS_SUPPORT_TRAFFIC_H

#include <sys/queue.h>

#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

/* Traffic takes the dispatch ids below this one. */
enum { NR_TRAFFIC_DISPATCHES = 3 };

struct message_sizes {
	size_t header;
	size_t data;
};

/* The sizes of a pair's message number @sequence. */
typedef struct message_sizes (*message_sizer)(struct rng *rng, size_t sequence);

/* Up to a few cache lines, and up to a few times the immediate limit. */
struct message_sizes small_messages(struct rng *rng, size_t sequence);
struct message_sizes mixed_messages(struct rng *rng, size_t sequence);

/* One context's side. */
struct traffic {
	size_t received; /* whole, and checked */
	size_t unfinished; /* sends whose callbacks are still to come */
	void (*on_message)(struct traffic *traffic, pami_endpoint_t origin); /* in the handler */

	pami_context_t context;
	pami_endpoint_t self;
	message_sizer sizer;
	pami_dispatch_hint_t hints;
	size_t send_immediate_max, recv_immediate_max;
	bool initiating;
	struct traffic_route {
		struct traffic *traffic;
	} routes[NR_TRAFFIC_DISPATCHES];
	struct traffic_peer *peers;
	LIST_HEAD(, outgoing) sends; /* shows a leak checker that they are still wanted */
};

/* Registers the handlers on task.contexts[@offset]. All tasks must give the same arguments. */
struct traffic *traffic_open(size_t offset, message_sizer sizer, pami_dispatch_hint_t hints);

/* Sends the next @count messages, by either call, and does not advance. */
void traffic_send(struct traffic *traffic, pami_endpoint_t dest, size_t count);

/* Advances all contexts until @received messages are here and all sends have finished. */
void traffic_wait(struct traffic *traffic, size_t received);

/* Waits as above, and frees @traffic. */
void traffic_close(struct traffic *traffic, size_t received);

#endif
