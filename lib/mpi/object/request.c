// SPDX-License-Identifier: MIT
/* Allocating and completing requests. */
#include "lib/mpi/object/request.h"

/* VCIs take requests in batches, so that two threads' requests do not share a cache line. */
#define REQUESTS_PER_BATCH 32

struct object_table request_table;
struct request request_sent = {
	.status = { .source = MPI_ANY_SOURCE, .tag = MPI_ANY_TAG },
	.kind = REQUEST_SEND,
	.done = true,
};
struct request message_no_proc = { .kind = REQUEST_MESSAGE };

/* Requests never return to the table. A free one keeps its id in .refs, hidden from lookups. */
bool requests_refill(struct vci *vci)
{
	static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
	struct queue batch = { 0 };

	pthread_mutex_lock(&lock);
	for (int i = 0; i < REQUESTS_PER_BATCH; i++) {
		struct object *object = table_add(&request_table, sizeof(struct request),
						  KIND_REQUEST);

		if (!object)
			break;
		object->refs = object->id;
		WRITE_ONCE(object->id, 0);
		queue_add(&batch, &object->free_node);
	}
	pthread_mutex_unlock(&lock);
	vci->free_requests = batch.first;
	return batch.first;
}

void request_unpin(struct request *request)
{
	struct vci *vci = request->comm->vci;

	datatype_put(request->data.type);
	vci_enter(vci);
	comm_put(request->comm);
	vci_leave_unchanged(vci);
}

void request_adopt(struct request *request, void (*on_done)(struct request *), void *owner)
{
	request->on_done = on_done;
	request->owner = owner;
	request->adopted = true;
	if (request->done)
		on_done(request);
}

/* Nobody is left to learn that a write has failed, so the standard makes that fatal. */
static void free_abandoned(struct request *request)
{
	if (request->kind == REQUEST_FILE && request->status.error)
		error_die(request->status.error, "an access whose request was freed");
	request_free(request);
}

void request_abandon(struct request *request)
{
	request_adopt(request, free_abandoned, request->owner);
}

/* A sleeper enters the VCI before it returns, so its request and its semaphore still exist. */
void request_complete_slow(struct request *request)
{
	smp_store_release(&request->done, true); /* DONE, pairs with request_is_done() */
	if (request->adopted)
		request->on_done(request);
	else
		sem_post(request->sleeper);
}
