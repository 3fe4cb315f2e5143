// SPDX-License-Identifier: MIT
/* A request's life inside the library. */
#include "lib/mpi/object/request.h"

/* Channels take requests in batches, so that two threads' are not neighbours in a cache line. */
#define REQUESTS_PER_BATCH 32

struct table request_table;
struct request request_sent = {
	.status = { .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG },
	.kind = REQUEST_SEND,
	.done = true,
};
struct request message_from_nobody = { .kind = REQUEST_MESSAGE };

/* They never go back to the table. A spare keeps its id where lookups do not see it. */
bool requests_refill(struct channel *channel)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct queue batch = { 0 };

	pthread_mutex_lock(&lock);
	for (int i = 0; i < REQUESTS_PER_BATCH; i++) {
		struct object *object = table_add(&request_table, sizeof(struct request),
						  KIND_REQUEST);

		if (!object)
			break;
		object->holds = object->id;
		WRITE_ONCE(object->id, 0);
		queue_add(&batch, &object->vacancy);
	}
	pthread_mutex_unlock(&lock);
	channel->spare_requests = batch.first;
	return batch.first;
}

void request_unpin(struct request *request)
{
	struct channel *channel = request->comm->channel;

	datatype_drop(request->data.type);
	channel_enter(channel);
	comm_drop(request->comm);
	channel_leave(channel);
}

void request_adopt(struct request *request, void (*on_done)(struct request *), void *owner)
{
	request->on_done = on_done;
	request->owner = owner;
	request->adopted = true;
	if (request->done)
		on_done(request);
}

static void free_orphan(struct request *request)
{
	request_free(request);
}

void request_abandon(struct request *request)
{
	request_adopt(request, free_orphan, request->owner);
}

void request_complete_slowly(struct request *request)
{
	bool adopted = request->adopted;

	smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
	if (adopted)
		request->on_done(request);
	else
		sleepers_wake();
}

void request_called_back(pami_context_t context, void *request, pami_result_t result)
{
	request_note(request, pami_code(result));
	request_complete(request);
}
