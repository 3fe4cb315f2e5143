/* SPDX-License-Identifier: MIT */
/* The frames sent between nodes, and this folder's internal calls. All need the net's lock. */
#ifndef LIB_MU_REMOTE_WIRE_H
#define LIB_MU_REMOTE_WIRE_H

#include "lib/mu/remote/remote.h"

enum wire_kind {
	WIRE_PACKET, /* for a FIFO: the header, padded, and the data follow */
	WIRE_WINDOW, /* returns credit: .value bytes of the flow have entered the FIFO */
	WIRE_ACK_REQUEST, /* asks for an ack once the flow's packets so far are handled */
	WIRE_ACK, /* the flow's first .value packets have been handled */
	WIRE_WATCH, /* asks to be told when the receiver leaves the domain */
	WIRE_PRESENCE, /* .value is an enum mu_presence */
	WIRE_SIGNAL, /* see mu_send_signal() */
	WIRE_QUERY, /* see sender_query.h; this and its reply carry a label and a struct mu_query */
	WIRE_QUERY_REPLY,
};

struct wire {
	uint64_t domain; /* the domain's key */
	uint8_t kind;
	uint8_t flow;
	uint8_t from, to; /* unit indices */
	uint32_t value;
	union {
		union mu_label label;
		uint64_t tag;
	};
};

/* The flow-control window: a flow stops when this many bytes have yet to enter the peer's FIFO. */
static inline uint32_t wire_window(enum mu_flow_kind flow)
{
	return flow == MU_FLOW_MESSAGES ? 128 << 10 : 1 << 20;
}

static inline size_t wire_payload(union mu_label label)
{
	return mu_padded(label.header_bytes) + label.data_bytes;
}

static inline uint32_t wire_cost(union mu_label label)
{
	return MU_LINE_BYTES + wire_payload(label);
}

static inline bool wire_has_label(const struct wire *wire)
{
	return wire->kind == WIRE_PACKET || wire->kind >= WIRE_QUERY;
}

struct wire wire_to(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow);

/* Sends a frame with no payload, about a flow to or from @peer. */
bool wire_post(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow,
	       uint32_t value);

/* Returns the open domain with that key, or NULL. *@closed says whether it has been closed. */
struct mu_domain *wire_domain(uint64_t key, bool *closed);

/* Call when blocked work may be able to continue. */
void wire_wake_executor(void);

/* sender_query.c */
bool wire_handle_query(struct mu_domain *domain, uint32_t task, const struct wire *wire);

/* receive_frame.c */
void *wire_allocate(size_t bytes); /* waits for memory */
bool wire_received(uint32_t task, const void *frame, size_t bytes);
bool wire_retry(void);
void wire_replay_early(void);
void wire_close_unit(struct mu_unit *unit);

#endif
