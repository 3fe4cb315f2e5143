/* SPDX-License-Identifier: MIT */
/*
 * How active messages travel. Up to IMMEDIATE_MAX bytes, a message is one packet. A longer one
 * sends an envelope; once the handler has named a buffer, the receiver fetches the data.
 */
#ifndef LIB_PAMI_P2P_MESSAGE_H
#define LIB_PAMI_P2P_MESSAGE_H

#include "lib/pami/type/unpack.h"
#include "lib/pami/xfer/operation.h"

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
	/* An envelope for flat data ends here. After these, the shape follows if it is small. */
	uint64_t source_offset;
	uint64_t source_shape;
};

#define FLAT_ENVELOPE_BYTES offsetof(struct envelope, source_offset)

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
	const struct mu_shape *source_shape; /* our copy of the envelope's, or NULL */
	struct receipt *receipt; /* NULL if the sender waits for nothing: see receipt.h */
};

struct held_message {
	struct link link; /* first: the context frees these by their links */
	struct message message;
	_Alignas(16) uint8_t payload[];
};

/* Where a message's data goes, and whom to tell. */
struct landing {
	struct sink sink;
	pami_event_function done_fn;
	void *cookie;
};

/* A message to send. Its header and data stay until .events.local_fn. */
struct outgoing {
	uint32_t dispatch;
	struct iovec header;
	struct mu_view data;
	size_t bytes;
	const struct datatype *type; /* behind .data, or NULL */
	void *scratch;		     /* freed when the send ends, unless it fails to start */
	pami_send_event_t events;
	bool stays; /* it sends an envelope, however short it is */
	bool copies; /* a packet that has to queue takes a copy of the data */
};

/* Handlers skip fields that they ought to set. */
#define RECV_PRESET ((pami_recv_t){ .type = PAMI_TYPE_BYTE, .data_fn = PAMI_DATA_COPY })

/* Returns 0 or -ENOMEM. */
int send_message(struct context *context, struct mu_peer *peer, const struct outgoing *message,
		 const char *call);

/* Any packet but a plain message for a waiting handler. Returns false for lack of memory. */
bool dispatch_packet(struct context *context, const struct mu_packet *packet, uint32_t origin);

/* The dispatch ids that the collectives use, and their handlers: false is a lack of memory. */
enum { DISPATCH_INVITATION = NR_PROGRAM_IDS, DISPATCH_CONTRIBUTION, DISPATCH_MAIL };

bool am_member_receive(struct context *context, const struct message *message);
bool am_root_receive(const struct message *message);
bool mail_receive(struct context *context, const struct message *message);

/* A copy that outlives the packet, for free(). NULL for lack of memory. */
struct held_message *message_hold(const struct message *message);

/* Tries the held messages again. Returns whether any was delivered. */
bool dispatch_replay(struct context *context);

/* Runs the handler with a pami_recv_t, and sees the data to where that says. */
void receive_deferred(struct context *context, const struct message *message);

/* The same, after the handler; and for the library's own purposes. They may call back at once. */
void receive_as_told(struct context *context, const struct message *message,
		     const pami_recv_t *recv);
void receive_into(struct context *context, const struct message *message,
		  const struct landing *landing);

/* The memory that a handler has named, and its type; or NULL with the reason worded. */
const struct datatype *receive_view(const pami_recv_t *recv, size_t bytes, struct mu_view *view,
				    const char *call);

/* Tells the sender that its message is done with. It cannot fail, and is called at most once. */
void message_acknowledge(const struct message *message);

#endif
