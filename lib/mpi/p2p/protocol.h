/* SPDX-License-Identifier: MIT */
/*
 * How MPI's messages travel. Each begins with a struct header, in the channel's one ordered flow.
 *
 *   one packet   The data comes with it.
 *   eager        Up to EAGER_MAX bytes follow at once, in fragments, so that both ends copy together.
 *   rendezvous   The data stays with the sender until a receive has matched; PAMI then fetches it.
 *
 * The first two spend *credit*, which comes back as the messages are matched. So what a sender can
 * leave with a receiver is bounded: without credit even a small message goes by rendezvous, until
 * the receiver lends more (credit.h).
 */
#ifndef LIB_MPI_P2P_PROTOCOL_H
#define LIB_MPI_P2P_PROTOCOL_H

#include "lib/mpi/object/request.h"

#define FRAGMENT_BYTES 4096

/* Below a lane's 64 KiB, where a rendezvous has caught up. */
#define EAGER_MAX (56 << 10)

_Static_assert(LEAST_CREDIT > 2 * EAGER_MAX, "credit must come back before it has run out");

enum dispatch_id {
	DISPATCH_EAGER,	   /* .detail is the message's size; the first fragment comes with it */
	DISPATCH_FRAGMENT, /* the next of the sender's latest eager message */
	DISPATCH_ENVELOPE, /* .detail is the send's ticket; it ends when it is matched */
	DISPATCH_NO_CREDIT, /* the same, for a send that would have been eager */
	DISPATCH_CREDIT,   /* .detail is how much comes back */
	DISPATCH_CANCEL,   /* .detail is a ticket, and .key.source the send's id */
	DISPATCH_VERDICT,  /* the answer to that; .key.tag says whether the send is cancelled */
	NR_DISPATCHES,
};

/* A message that no receive has taken yet. */
struct unexpected {
	struct arrival arrival;
	uint32_t task;
	bool is_offer; /* a struct offer follows, and not the data */
	size_t bytes;
	_Alignas(16) char data[];
};

/* What an eager message takes of its sender's credit. */
static always_inline uint32_t credit_for(size_t bytes)
{
	return sizeof(struct unexpected) + bytes;
}

/* The library's tags: those of plans fall from below MPI_ANY_TAG, and the others rise to meet them. */
static inline int plan_tag(int tag, bool remote)
{
	return MPI_ANY_TAG - 1 - 2 * tag - remote;
}

static inline int aside_tag(int tag)
{
	return INT32_MIN + tag;
}

/* The task that is a posted key's source, or a send's destination. */
static inline uint32_t key_task(const struct comm *comm, struct key key)
{
	bool is_local = key.tag < MPI_ANY_TAG && key.tag > aside_tag(TAG_UPPER_BOUND) &&
			(plan_tag(0, false) - key.tag) % 2 == 0;

	return group_task(is_local ? comm->group : comm->peers, key.source);
}

enum send_mode { SEND_STANDARD, SEND_SYNCHRONOUS, SEND_BUFFERED };

/* All of these are for inside the channel. */

/* send.c */

/* A header travels as two words, in the byte order that all tasks share. */
struct header_words {
	uint64_t first, second;
};

/* By arithmetic: a load of two stores would wait for them, and so for the last message's slot. */
static always_inline uint64_t word_of(uint32_t first, uint32_t second)
{
	if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
		return (uint64_t)second << 32 | first;
	return (uint64_t)first << 32 | second;
}

static always_inline struct header_words header_words(struct key key, uint32_t detail)
{
	return (struct header_words){ word_of(key.comm_id, key.source), word_of(key.tag, detail) };
}

static always_inline struct key key_from(const struct comm *comm, int tag)
{
	return (struct key){ comm->id, comm->rank, tag };
}

static always_inline bool has_credit(const struct channel *channel, const struct peer *peer,
				     size_t bytes)
{
	return peer->spent + credit_for(bytes) <= channel->credit;
}

/* One packet, with credit and room. Returns false, with nothing sent, otherwise. */
static always_inline bool send_packet(struct comm *comm, uint32_t task, int tag, struct data data)
{
	struct peer *peer = &comm->channel->peers[task];
	struct header_words out = header_words(key_from(comm, tag), data.bytes);

	if (unlikely(data.type || data.bytes > FRAGMENT_BYTES || !peer->route ||
		     !has_credit(comm->channel, peer, data.bytes)))
		return false;
	if (unlikely(PAMIX_Route_send(peer->route, DISPATCH_EAGER, out.first, out.second,
				      data.address, data.bytes)))
		return false;
	peer->spent += credit_for(data.bytes);
	return true;
}

/* Returns whether all of it has gone, or has failed with *@err. Otherwise it needs a request. */
bool send_at_once(struct comm *comm, uint32_t task, int tag, const struct data *data, int *err);

/* For a request whose .data and .synchronous are set. @rank is only for show. */
void send_start(struct request *request, uint32_t task, int rank, int tag);
void send_cancel(struct request *request);

/* One of the things that a send waits for has happened. */
static inline void send_release(struct request *request)
{
	if (!--request->holds)
		request_complete(request);
}

/* A message of the protocol's own, which is all header. */
int send_control(struct channel *channel, uint32_t task, enum dispatch_id id, struct header header);

/* The receiver's answer to a cancellation. */
void send_take_verdict(struct request *request, bool cancelled);

/* arrive.c */

/* A message from this task, without a request. Returns false, with nothing done, if it needs one. */
bool arrive_at_once(struct channel *channel, struct key key, const struct data *data);

/* One with a request, which ends when it is matched. */
void arrive_from_self(struct channel *channel, struct request *sender);

/* Completes a receive as cancelled, unless it has matched. */
void receive_cancel(struct request *request);

/* Copies a part of a message, which starts at @offset, as far as the receive's buffer goes. */
void request_pour(struct request *request, size_t offset, const struct data *part);

/* Completes a receive and the send of this task's that it has matched. */
void receive_from_self(struct request *request, struct request *sender);

/* Gives a message that has left the matcher to a receive, and frees it. */
void receive_unexpected(struct request *request, struct unexpected *message);

static always_inline struct unexpected *unexpected_of(struct arrival *arrival)
{
	return (struct unexpected *)arrival;
}

static inline struct status message_status(struct key key, size_t bytes)
{
	return (struct status){ .bytes = bytes, .source = key.source, .tag = key.tag };
}

static inline struct status unexpected_status(const struct unexpected *message)
{
	return message_status(message->arrival.entries[EXACT].key, message->bytes);
}

static always_inline void request_post(struct channel *channel, struct request *request,
				       struct key key)
{
	request->posted = true;
	posting_add(&channel->matcher, &request->posting, key);
}

static always_inline void request_unpost(struct channel *channel, struct request *request)
{
	request->posted = false;
	posting_remove(&channel->matcher, &request->posting);
}

/* For a request whose .data is set. */
static always_inline void receive_start(struct request *request, int source, int tag)
{
	struct channel *channel = request->comm->channel;
	struct key key = { request->comm->id, source, tag };
	struct arrival *arrival = arrival_find(&channel->matcher, key);

	if (likely(!arrival)) {
		request_post(channel, request, key);
		return;
	}
	arrival_remove(&channel->matcher, arrival);
	receive_unexpected(request, unexpected_of(arrival));
}

#endif
