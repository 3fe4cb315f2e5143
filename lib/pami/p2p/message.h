/* SPDX-License-Identifier: MIT */
/*
 * How active messages travel. Up to IMMEDIATE_MAX bytes, a message is *eager*: one packet. A longer
 * one goes by *rendezvous*: the sender sends a request to send (RTS), and once the handler has
 * named a buffer, the receiver fetches the data.
 */
#ifndef LIB_PAMI_P2P_MESSAGE_H
#define LIB_PAMI_P2P_MESSAGE_H

#include "lib/mu/gpu/gpu.h"
#include "lib/pami/type/unpack.h"
#include "lib/pami/xfer/operation.h"

enum packet_kind {
	/* As MU_PACKET_MESSAGE, with an ack counter's address before the header. */
	PACKET_ACKED = MU_PACKET_USER,
	/* The header is a struct am_rts; the data is the message's header, unless that is long. */
	PACKET_RTS,
	/* The header is a struct header_part; the data is a part of the next RTS's long header. */
	PACKET_HEADER_PART,
};

struct am_rts {
	uint64_t source;
	uint64_t bytes;
	uint64_t sent_counter; /* addresses of two counters at the sender, or 0 */
	uint64_t ack_counter;
	uint64_t long_header_bytes;
	/* An RTS for contiguous data ends here. After the rest may come a small shape, and a key. */
	uint64_t source_offset;
	uint64_t source_shape;
	uint64_t key_bytes;
};

#define CONTIG_RTS_BYTES offsetof(struct am_rts, source_offset)

struct header_part {
	uint64_t total_bytes;
	uint64_t offset;
};

/* A message that has arrived. */
struct message {
	struct peer_state *from;
	uint32_t dispatch;
	const void *header;
	size_t header_bytes;
	const void *data; /* NULL if the data is still at .rts.source */
	struct am_rts rts;
	const struct mu_shape *source_shape; /* our copy of the sender's shape, or NULL */
	const struct gpu_key *source_key; /* only with .source_shape: the data is on a device */
	struct receipt *receipt; /* NULL if the sender waits for nothing: see receipt.h */
};

struct saved_message {
	struct slist_node node; /* first, so that free() can take the node */
	struct message message;
	_Alignas(16) uint8_t payload[];
};

/* A receive descriptor: where a message's data goes, and the callback for its arrival. */
struct recv_desc {
	struct unpacker unpacker;
	pami_event_function done_fn;
	void *cookie;
};

/* A message to send. Its header and data must stay valid until .events.local_fn. */
struct outgoing {
	uint32_t dispatch;
	struct iovec header;
	struct mu_iter data;
	size_t bytes;
	const struct pami_type *type; /* behind .data, or NULL */
	void *scratch; /* freed when the send ends, unless it fails to start */
	pami_send_event_t events;
	bool rendezvous; /* send an RTS however short the message is */
	bool copies; /* a packet that has to queue takes a copy of the data */
};

/* Defaults for the fields of a pami_recv_t, which handlers often fail to set. */
#define RECV_PRESET ((pami_recv_t){ .type = PAMI_TYPE_BYTE, .data_fn = PAMI_DATA_COPY })

/* Returns 0 or -ENOMEM. */
int outgoing_send(struct context *context, struct mu_peer *peer, const struct outgoing *message,
		  const char *call);

/* The general path for a packet that advance.c cannot deliver inline. False for lack of memory. */
bool dispatch_packet(struct context *context, const struct mu_packet *packet, uint32_t origin);

/* The collectives' dispatch ids, and their handlers, which return false for lack of memory. */
enum { DISPATCH_INVITATION = NR_PROGRAM_IDS, DISPATCH_CONTRIBUTION, DISPATCH_COLL_MSG };

bool am_member_receive(struct context *context, const struct message *message);
bool am_root_receive(const struct message *message);
bool coll_msg_receive(struct context *context, const struct message *message);

/* Returns a copy that outlives the packet, for free(); or NULL for lack of memory. */
struct saved_message *message_save(const struct message *message);

/* Tries the unexpected messages again. Returns whether any was delivered. */
bool dispatch_replay(struct context *context);

/* Runs the handler with a pami_recv_t, and moves the data to where the handler says. */
void receive_via_handler(struct context *context, const struct message *message);

/* These move the data without running a handler. They may call back at once. */
void receive_as_told(struct context *context, const struct message *message,
		     const pami_recv_t *recv);
void receive_into(struct context *context, const struct message *message,
		  const struct recv_desc *recv_desc);

/* Sets *@iter to the memory that a handler named. Returns its type, or NULL with the text set. */
const struct pami_type *receive_iter(const pami_recv_t *recv, size_t bytes, struct mu_iter *iter,
				     const char *call);

/* Tells the sender that its message is consumed. This cannot fail; call it at most once. */
void message_acknowledge(const struct message *message);

#endif
