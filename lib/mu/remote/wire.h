/* SPDX-License-Identifier: MIT */
/* What the MU sends between nodes, and what its files for that share. All want the net's lock. */
#ifndef LIB_MU_REMOTE_WIRE_H
#define LIB_MU_REMOTE_WIRE_H

#include "lib/mu/remote/remote.h"

enum wire_kind {
	WIRE_PACKET,   /* for a FIFO: the header, padded, and the data follow */
	WIRE_WINDOW,   /* .value bytes of the flow have found room */
	WIRE_ASK,      /* tell me when you are done with the flow's packets so far */
	WIRE_PASSED,   /* with the first .value of them */
	WIRE_WATCH,    /* tell me when you leave the domain */
	WIRE_PRESENCE, /* .value is an enum mu_presence */
	WIRE_SIGNAL,   /* see mu_signal() */
	WIRE_QUESTION, /* see notice.h; both have a label, and a struct mu_question follows */
	WIRE_NOTICE,
};

struct wire {
	uint64_t domain; /* its key */
	uint8_t kind;
	uint8_t flow;
	uint8_t from, to; /* units */
	uint32_t value;
	union {
		union mu_label label;
		uint64_t tag;
	};
};

/* A flow stops when this much of it has yet to find room in its receiver's FIFO. */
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
	return wire->kind == WIRE_PACKET || wire->kind >= WIRE_QUESTION;
}

struct wire wire_to(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow);

/* A frame of no payload about one of the peer's flows, or one of ours to it. */
bool wire_post(const struct mu_peer *peer, enum wire_kind kind, enum mu_flow_kind flow,
	       uint32_t value);

/* The open domain of that key, or NULL. *@closed says whether there has been one. */
struct mu_domain *wire_domain(uint64_t key, bool *closed);

/* Something that was blocked may go on. */
void wire_wake_executor(void);

/* notice.c */
bool wire_take_question(struct mu_domain *domain, uint32_t task, const struct wire *wire);

/* arrival.c */
void *wire_allocate(size_t bytes); /* waits for memory */
bool wire_received(uint32_t task, const void *frame, size_t bytes);
bool wire_retry(void);
void wire_replay_early(void);
void wire_close_unit(struct mu_unit *unit);

#endif
