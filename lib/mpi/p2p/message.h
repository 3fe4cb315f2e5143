/* SPDX-License-Identifier: MIT */
/*
 * How MPI's messages travel. Each begins with a struct packet_header, in the VCI's ordered flow.
 * The table in lib/mu/protocol.h chooses among these:
 *
 *   inline       The data comes with the header, in one packet.
 *   eager        The data follows at once, in fragments, so both ends copy together.
 *   rendezvous   A request to send (RTS) goes first. The data stays with the sender until a
 *                receive has matched, and PAMI then fetches it.
 *
 * Inline and eager sends spend *credit*, which comes back as the messages are matched. This flow
 * control bounds what a sender can leave with a receiver: without credit even a small message goes
 * by rendezvous, until the receiver lends more (credit.h).
 */
#ifndef LIB_MPI_P2P_MESSAGE_H
#define LIB_MPI_P2P_MESSAGE_H

#include "lib/mpi/object/request.h"
#include "lib/mu/protocol.h"

#define FRAGMENT_BYTES 4096

_Static_assert(MIN_CREDIT > 2 * MU_EAGER_MAX_BYTES, "credit must come back before it has run out");

enum dispatch_id {
	DISPATCH_EAGER = 0, /* .detail is the message's size; the first fragment comes with it */
	DISPATCH_FRAGMENT, /* the next of the sender's latest eager message */
	DISPATCH_RTS, /* .detail is the send id; the send ends once it is matched */
	DISPATCH_RTS_NO_CREDIT, /* an RTS for a send that would have been eager */
	DISPATCH_CREDIT, /* .detail is how much comes back */
	DISPATCH_CANCEL, /* .detail is the send id, and .envelope.source the request's id */
	DISPATCH_CANCEL_ACK, /* .envelope.tag says whether the send was cancelled */
	DISPATCH_FAILURE, /* in place of a cancelled schedule's message; it takes no credit */
	NR_DISPATCHES,
};

/* A message that no receive has taken yet. */
struct unexpected {
	struct unexpected_entry match;
	uint32_t task;
	bool is_rendezvous; /* .data holds a struct rendezvous, and not the payload */
	bool is_failure;
	size_t bytes;
	_Alignas(16) char data[];
};

/* What an eager message takes of its sender's credit. */
static always_inline uint32_t credit_for(size_t bytes)
{
	return sizeof(struct unexpected) + bytes;
}

/* Schedules' tags fall from below MPI_ANY_TAG, and other internal tags rise from INT32_MIN. */
static inline int schedule_tag(int tag, bool remote)
{
	return MPI_ANY_TAG - 1 - 2 * tag - remote;
}

static inline int internal_tag(int tag)
{
	return INT32_MIN + tag;
}

static inline bool is_schedule_tag(int tag)
{
	return tag < MPI_ANY_TAG && tag > internal_tag(TAG_UPPER_BOUND);
}

/* Returns the task that is a posted receive's source, or a send's destination. */
static inline uint32_t envelope_task(const struct comm *comm, struct envelope envelope)
{
	bool is_local = is_schedule_tag(envelope.tag) &&
			(schedule_tag(0, false) - envelope.tag) % 2 == 0;

	return group_task(is_local ? comm->group : comm->peers, envelope.source);
}

enum send_mode { SEND_STANDARD, SEND_SYNCHRONOUS, SEND_BUFFERED };

/* All of these are called inside the VCI. */

/* send.c */

/* A header travels as two words, in the byte order that all tasks share. */
struct header_words {
	uint64_t first, second;
};

/* Shifts avoid a store-forwarding stall, which would also wait for the last message's slot. */
static always_inline uint64_t word_of(uint32_t first, uint32_t second)
{
	if (__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__)
		return (uint64_t)second << 32 | first;
	return (uint64_t)first << 32 | second;
}

static always_inline struct header_words header_words(struct envelope envelope, uint32_t detail)
{
	return (struct header_words){ word_of(envelope.comm_id, envelope.source),
				      word_of(envelope.tag, detail) };
}

static always_inline struct envelope envelope_from(const struct comm *comm, int tag)
{
	return (struct envelope){ comm->id, comm->rank, tag };
}

static always_inline bool has_credit(const struct peer *peer, size_t bytes)
{
	return credit_for(bytes) <= peer->credit;
}

/* Sends one packet. Returns false, with nothing sent, if it lacks credit or FIFO space. */
static always_inline bool send_inline(struct comm *comm, uint32_t task, int tag, struct data data)
{
	struct peer *peer = &comm->vci->peers[task];
	struct header_words out = header_words(envelope_from(comm, tag), data.bytes);

	if (unlikely(data.type || data.bytes > FRAGMENT_BYTES || !has_credit(peer, data.bytes)))
		return false;
	if (unlikely(PAMIX_Route_send(peer->route, DISPATCH_EAGER, out.first, out.second,
				      data.address, data.bytes)))
		return false;
	peer->credit -= credit_for(data.bytes);
	return true;
}

/* Returns true if the message has gone or has failed with *@err, false if it needs a rendezvous. */
bool send_eager(struct comm *comm, uint32_t task, int tag, const struct data *data, int *err);

/* The request's .data and .synchronous must be set. @rank is kept for cancellation and reports. */
void send_rendezvous(struct request *request, uint32_t task, int rank, int tag);
void send_cancel(struct request *request);

/* Counts one of the events that a send awaits, and completes the send after the last. */
static inline void send_event_done(struct request *request)
{
	debug_assert(request->nr_events);
	if (!--request->nr_events)
		request_complete(request);
}

/* Sends a control message, which is only a header. */
int send_control(struct vci *vci, uint32_t task, enum dispatch_id id, struct packet_header header);

/* Has the receive fail that would match our message to @task. */
void send_failure(struct comm *comm, uint32_t task, int tag);

/* Ends a cancellation with the receiver's answer. */
void send_finish_cancel(struct request *request, bool cancelled);

/* receive.c */

/* Sends to this task by copying. Returns false, with nothing done, if that needs a rendezvous. */
bool send_self_eager(struct vci *vci, struct envelope envelope, const struct data *data);

/* Sends to this task with a request, which completes when the message is matched. */
void send_self_rendezvous(struct vci *vci, struct request *sender);

void receive_failure(struct vci *vci, uint32_t task, struct envelope envelope);

/* Completes a receive as cancelled, unless it has matched. */
void receive_cancel(struct request *request);

/* Copies a part of a message, which starts at @offset, as far as the receive's buffer goes. */
void request_unpack(struct request *request, size_t offset, const struct data *part);

/* Completes a receive and the send of this task's that it has matched. */
void receive_from_self(struct request *request, struct request *sender);

/* Gives a message that has left the matcher to a receive, and frees it. */
void receive_unexpected(struct request *request, struct unexpected *message);

static always_inline struct unexpected *unexpected_of(struct unexpected_entry *match)
{
	return (struct unexpected *)match;
}

static inline struct status message_status(struct envelope envelope, size_t bytes)
{
	return (struct status){ .bytes = bytes, .source = envelope.source, .tag = envelope.tag };
}

static inline struct status unexpected_status(const struct unexpected *message)
{
	return message_status(message->match.entries[EXACT].envelope, message->bytes);
}

static always_inline void request_post(struct vci *vci, struct request *request,
				       struct envelope envelope)
{
	request->posted = true;
	posted_add(&vci->matcher, &request->match, envelope);
}

static always_inline void request_unpost(struct vci *vci, struct request *request)
{
	request->posted = false;
	posted_remove(&vci->matcher, &request->match);
}

/* Matches or posts a receive whose .data is set. */
static always_inline void receive_start(struct request *request, int source, int tag)
{
	struct vci *vci = request->comm->vci;
	struct envelope envelope = { request->comm->id, source, tag };
	struct unexpected_entry *match = unexpected_find(&vci->matcher, envelope);

	if (likely(!match)) {
		request_post(vci, request, envelope);
		return;
	}
	unexpected_remove(&vci->matcher, match);
	receive_unexpected(request, unexpected_of(match));
}

#endif
