/* SPDX-License-Identifier: MIT */
/* Requests: all that a call can wait for. A blocking call keeps its request on the stack. */
#ifndef LIB_MPI_OBJECT_REQUEST_H
#define LIB_MPI_OBJECT_REQUEST_H

#include <semaphore.h>

#include "lib/mpi/object/comm.h"
#include "lib/mpi/type/datatype.h"

enum request_kind {
	REQUEST_RECEIVE,
	REQUEST_PROBE,	       /* posted like a receive, but leaves the message in the matcher */
	REQUEST_MATCHED_PROBE, /* a probe that removes the message, unread */
	REQUEST_SEND,
	REQUEST_COLLECTIVE,
	REQUEST_ONE_SIDED,
	REQUEST_FILE,
	REQUEST_GENERALISED,
	REQUEST_PERSISTENT, /* never waited for directly, nor is the next kind */
	REQUEST_MESSAGE,    /* what an MPI_Message names */
};

struct status {
	size_t bytes;
	int source, tag;
	int error;
	bool cancelled;
};

#define EMPTY_STATUS  ((struct status){ .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG })
#define PROC_NULL_STATUS ((struct status){ .source = MPI_PROC_NULL, .tag = MPI_ANY_TAG })

/* Every packet begins with this: see p2p/message.h. */
struct packet_header {
	struct envelope envelope;
	uint32_t detail;
};

struct request {
	struct object object;
	struct comm *comm;	  /* a request with a handle has a reference to it */
	struct posted_recv match; /* a send keeps its destination in .entry.envelope.source */
	struct data data;	  /* with a reference to .type */
	struct status status;

	/* request_init() clears these with one store. */
	union {
		uint64_t state;
		struct {
			uint8_t kind;
			bool done;
			bool posted; /* in the matcher; or a send that has asked to be cancelled */
			bool watched; /* a thread may be asleep until it is done */
			bool adopted; /* .on_done frees it, and nobody waits */
			bool pinned; /* see request_pin() */
			uint8_t nr_events; /* callbacks and acks that a send still awaits */
			bool synchronous; /* a send that may end only once it is matched */
		};
	};
	struct packet_header header; /* of a send */
	union {
		void (*on_done)(struct request *request); /* if .adopted */
		sem_t *sleeper; /* if .watched */
	};
	void *owner; /* for .on_done, or by kind */
};

extern struct object_table request_table __attribute__((visibility("hidden")));

/* This request stands for every send or one-sided operation that completes within its call. */
extern struct request request_sent __attribute__((visibility("hidden")));

/* This request stands for MPI_MESSAGE_NO_PROC. */
extern struct request message_no_proc __attribute__((visibility("hidden")));

static always_inline struct request *request_with_id(int id)
{
	return table_find(&request_table, sizeof(struct request), id);
}

/* Enough for a request on the stack, which has no handle and takes no references. */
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

/* The rest is called inside the VCI, except request_unpin(). */

bool requests_refill(struct vci *vci);

static always_inline struct request *request_take_free(struct comm *comm, enum request_kind kind)
{
	struct vci *vci = comm->vci;
	struct request *request = container_of(vci->free_requests, struct request,
					       object.free_node);

	vci->free_requests = vci->free_requests->next;
	WRITE_ONCE(request->object.id, (int)request->object.refs);
	request_init(request, comm_get(comm), kind);
	return request;
}

/* Returns NULL for lack of memory. */
static always_inline struct request *request_create(struct comm *comm, enum request_kind kind)
{
	if (unlikely(!comm->vci->free_requests) && !requests_refill(comm->vci))
		return NULL;
	return request_take_free(comm, kind);
}

static always_inline void request_set_data(struct request *request, struct data data)
{
	request->data = data;
	if (unlikely(data.type))
		datatype_get(data.type);
}

/* Takes references for a request on the stack, since another thread may free what it uses. */
static always_inline void request_pin(struct request *request)
{
	if (likely(!process.threaded))
		return;
	comm_get(request->comm);
	datatype_get(request->data.type);
	request->pinned = true;
}

void request_unpin(struct request *request);

static always_inline void request_free(struct request *request)
{
	struct comm *comm = request->comm;
	struct vci *vci = comm->vci;

	if (unlikely(request->data.type))
		datatype_put(request->data.type);
	WRITE_ONCE(request->object.id, 0);
	request->object.free_node.next = vci->free_requests;
	vci->free_requests = &request->object.free_node;
	comm_put(comm);
}

/* Makes @on_done run on completion, in place of a wait; at once if the request is done. */
void request_adopt(struct request *request, void (*on_done)(struct request *), void *owner);

/* Arranges for the request to be freed when it is done. */
void request_abandon(struct request *request);

void request_complete_slow(struct request *request);

/* A blocking caller may return at once: do not touch the request again. */
static always_inline void request_complete(struct request *request)
{
	debug_assert(!READ_ONCE(request->done));
	if (unlikely(request->watched | request->adopted))
		request_complete_slow(request);
	else
		smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
}

/* Keeps the first error. */
static inline void request_set_error(struct request *request, int code)
{
	request->status.error = request->status.error ?: code;
}

/* A PAMI callback whose cookie is a request. */
static inline void request_pami_done(pami_context_t context, void *request, pami_result_t result)
{
	request_set_error(request, pami_code(result));
	request_complete(request);
}

#endif
