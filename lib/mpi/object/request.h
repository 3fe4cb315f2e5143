/* SPDX-License-Identifier: MIT */
/* Requests: all that a call can wait for. A blocking call keeps its own on the stack. */
#ifndef LIB_MPI_OBJECT_REQUEST_H
#define LIB_MPI_OBJECT_REQUEST_H

#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/datatype.h"

enum request_kind {
	REQUEST_RECEIVE,
	REQUEST_PROBE,	       /* posted as a receive is; it leaves its message where it is */
	REQUEST_MATCHED_PROBE, /* the same, but it takes the message, unread */
	REQUEST_SEND,
	REQUEST_COLLECTIVE,
	REQUEST_ONE_SIDED,
	REQUEST_GENERALISED,
	REQUEST_PERSISTENT, /* nobody waits for this kind itself, or for the next */
	REQUEST_MESSAGE, /* what an MPI_Message names */
};

struct status {
	size_t bytes;
	int source, tag;
	int error;
	bool cancelled;
};

#define EMPTY_STATUS  ((struct status){ .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG })
#define NOBODY_STATUS ((struct status){ .source = MPI_PROC_NULL, .tag = MPI_ANY_TAG })

/* What every packet begins with: see message.h. */
struct header {
	struct key key;
	uint32_t detail;
};

struct request {
	struct object object;
	struct comm *comm; /* held by one that has a handle */
	struct posting posting; /* .entry.key is also a send's, with its destination for a source */
	struct data data;	/* .type is held */
	struct status status;

	/* Cleared together. */
	union {
		uint64_t state;
		struct {
			uint8_t kind;
			bool done;
			bool posted; /* in the matcher; or a send that has asked to be cancelled */
			bool watched;  /* a thread may be asleep until it is done */
			bool adopted;  /* .on_done frees it, and nobody waits */
			bool pinned;   /* see request_pin() */
			uint8_t holds; /* of a send: callbacks and answers to come */
			bool synchronous; /* a send that may end only once it is matched */
		};
	};
	struct header header; /* of a send */
	void (*on_done)(struct request *request);
	void *owner; /* for .on_done, or by kind */
};

extern struct table request_table __attribute__((visibility("hidden")));

/* It stands for every send or one-sided operation that is complete within its call. */
extern struct request request_sent __attribute__((visibility("hidden")));

/* It stands for MPI_MESSAGE_NO_PROC. */
extern struct request message_from_nobody __attribute__((visibility("hidden")));

static always_inline struct request *request_with_id(int id)
{
	return table_find(&request_table, sizeof(struct request), id);
}

/* For one on the stack, which has no handle and holds nothing. */
static always_inline void request_init(struct request *request, struct comm *comm,
				       enum request_kind kind)
{
	request->comm = comm;
	request->data.type = NULL;
	request->state = 0;
	request->kind = kind;
	request->status.error = MPI_SUCCESS;
}

static always_inline bool request_is_done(const struct request *request)
{
	return smp_load_acquire(&request->done); /* pairs with DONE */
}

/* The rest is for inside the channel. */

bool requests_refill(struct channel *channel);

static always_inline struct request *request_take_spare(struct comm *comm, enum request_kind kind)
{
	struct channel *channel = comm->channel;
	struct request *request = container_of(channel->spare_requests, struct request,
					       object.vacancy);

	channel->spare_requests = channel->spare_requests->next;
	WRITE_ONCE(request->object.id, (int)request->object.holds);
	request_init(request, comm_hold(comm), kind);
	return request;
}

/* NULL for lack of memory. */
static always_inline struct request *request_create(struct comm *comm, enum request_kind kind)
{
	if (unlikely(!comm->channel->spare_requests) && !requests_refill(comm->channel))
		return NULL;
	return request_take_spare(comm, kind);
}

static always_inline void request_set_data(struct request *request, struct data data)
{
	request->data = data;
	if (unlikely(data.type))
		datatype_hold(data.type);
}

/* For one on the stack, until its wait is over: another thread may free what it uses. */
static always_inline void request_pin(struct request *request)
{
	if (likely(!process.threaded))
		return;
	comm_hold(request->comm);
	datatype_hold(request->data.type);
	request->pinned = true;
}

void request_unpin(struct request *request);

static always_inline void request_free(struct request *request)
{
	struct comm *comm = request->comm;
	struct channel *channel = comm->channel;

	if (unlikely(request->data.type))
		datatype_drop(request->data.type);
	WRITE_ONCE(request->object.id, 0);
	request->object.vacancy.next = channel->spare_requests;
	channel->spare_requests = &request->object.vacancy;
	comm_drop(comm);
}

/* Has @on_done called instead of anybody waiting: at once, if the request is done. */
void request_adopt(struct request *request, void (*on_done)(struct request *), void *owner);

/* Has it freed when it is done. */
void request_abandon(struct request *request);

/* Wakes the threads that sleep in progress/sleep.c, since a watched request is done. */
void sleepers_wake(void);

void request_complete_slowly(struct request *request);

/* After this, one on the stack may be gone. */
static always_inline void request_complete(struct request *request)
{
	if (unlikely(request->watched | request->adopted))
		request_complete_slowly(request);
	else
		smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
}

/* Keeps the first error. */
static inline void request_note(struct request *request, int code)
{
	request->status.error = request->status.error ?: code;
}

/* A PAMI callback whose cookie is a request. */
void request_called_back(pami_context_t context, void *request, pami_result_t result);

#endif
