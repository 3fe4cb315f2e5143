/* SPDX-License-Identifier: MIT */
/*
 * How active messages travel. Up to IMMEDIATE_MAX bytes, a message is one packet. A longer one
 * sends an envelope; once the handler has named a buffer, the receiver fetches the data.
 */
#ifndef LIB_PAMI_MESSAGE_H
#define LIB_PAMI_MESSAGE_H

#include "lib/pami/operation.h"

enum packet_kind {
	/* As MU_PACKET_MESSAGE, with an ack counter's address before the header. */
	PACKET_ACKED = MU_PACKET_USER,
	/* The header is a struct envelope; the data is the message's header, unless that is long. */
	PACKET_ENVELOPE,
	/* The header is a struct header_part; the data is that part of the next envelope's header. */
	PACKET_HEADER_PART,
};

struct envelope {
	uint64_t source;
	uint64_t bytes;
	uint64_t sent_counter; /* both are the sender's, or 0 */
	uint64_t ack_counter;
	uint64_t long_header_bytes;
};

struct header_part {
	uint64_t total_bytes;
	uint64_t offset;
};

/* A message that has arrived. */
struct message {
	struct remote *from;
	uint32_t dispatch;
	const void *header;
	size_t header_bytes;
	const void *data; /* NULL if it is still at .envelope.source */
	struct envelope envelope;
};

/* Any packet but a plain message for a waiting handler. Returns false for lack of memory. */
bool dispatch_packet(struct context *context, const struct mu_packet *packet, uint32_t origin);

/* Tries the held messages again. Returns whether any was delivered. */
bool dispatch_replay(struct context *context);

/* Runs the handler with a pami_recv_t, and sees the data to where that says. */
void receive_deferred(struct context *context, const struct message *message);

/* Tells the sender that its message is done with. */
void message_acknowledge(const struct message *message);

#endif
