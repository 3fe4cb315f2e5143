// SPDX-License-Identifier: MIT
#include "lib/mu/accumulate.h"

#include "lib/mu/inject.h"

#define LOCK_SPINS 256

struct shaped_request {
	struct mu_service_accumulate request;
	union mu_excerpt excerpt;
};

_Static_assert(sizeof(struct shaped_request) + MU_ACCUMULATE_CHUNK_BYTES <= MU_PACKET_MAX_BYTES,
	       "a chunk outgrew its packet");

void (*mu_combine)(struct mu_view to, struct mu_view from, size_t bytes, uint8_t element,
		   uint8_t function);

bool mu_accumulate_trylock(uint64_t *lock)
{
	uint64_t holder = 0, self = mu_node.job.task + 1;

	for (int spin = 0; spin < LOCK_SPINS; spin++) {
		holder = READ_ONCE(*lock);
		if (!holder && try_cmpxchg(lock, &holder, self)) /* LOCK, pairs with UNLOCK */
			return true;
		cpu_relax();
	}
	return holder - 1 < mu_node.job.nr_tasks && mu_task_has_ended(holder - 1) &&
	       try_cmpxchg(lock, &holder, self);
}

void mu_accumulate_and_unlock(const struct mu_accumulate *work, uint64_t *lock, void *old)
{
	const struct mu_service_accumulate *request = &work->request;
	uint64_t found;

	if (old)
		mu_view_copy(mu_view_of(old), work->target, work->bytes);
	if (request->compare)
		mu_view_copy(mu_view_of(&found), work->target, work->bytes);
	if (work->has_source && (!request->compare || !memcmp(&found, &request->test, work->bytes)))
		mu_combine(work->target, work->source, work->bytes, request->element,
			   request->function);
	smp_store_release(lock, 0); /* UNLOCK, pairs with LOCK */
}

static int send_chunk(struct mu_flow *requests, struct mu_accumulate *work)
{
	_Alignas(64) uint8_t packed[MU_ACCUMULATE_CHUNK_BYTES];
	uint64_t bytes = min_size(work->bytes, sizeof(packed));
	struct shaped_request header;
	struct mu_view target = mu_view_excerpt(&work->target, &bytes, &header.excerpt);
	size_t header_bytes = sizeof(header.request) +
			      mu_place_shape(&header.excerpt, target.shape);
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_ACCUMULATE, 0, header_bytes,
				  work->has_source ? bytes : 0),
		.header = &header,
		.data = work->source.shape ? packed : mu_view_start(&work->source),
	};
	int result;

	header.request = work->request;
	header.request.target = target.base;
	header.request.offset = target.offset;
	header.request.bytes = bytes;
	if (work->source.shape)
		mu_view_copy(mu_view_of(packed), work->source, packet.label.data_bytes);
	result = mu_inject_packet(requests, &packet,
				  work->source.shape ? MU_DATA_GOES : MU_DATA_STAYS, NULL);
	if (result < 0)
		return result;
	mu_count_copied(requests->peer->unit, MU_ROLE_OWNER, MU_PATH_STREAMED, bytes);
	work->request.result += work->request.result ? bytes : 0;
	work->source.offset += bytes;
	work->target.offset += bytes;
	work->bytes -= bytes;
	return 0;
}

int mu_send_accumulate(struct mu_flow *requests, struct mu_accumulate *work)
{
	int err = 0;

	while (!err && work->bytes)
		err = send_chunk(requests, work);
	return err;
}

/* It cannot be undone, and its origin waits: so the answer waits for memory if it must. */
static void answer(struct mu_flow *replies, const struct mu_service_accumulate *request,
		   const void *old)
{
	struct mu_service_put put = { request->result, request->counter, 0 };
	struct mu_service_count count = { request->counter, request->bytes };
	struct mu_packet packet = { mu_label(MU_SERVICE_PUT, 0, sizeof(put), request->bytes), &put,
				    old, NULL, false };

	if (!request->result)
		packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));
	while (mu_inject_packet(replies, &packet, MU_DATA_GOES, NULL) < 0)
		nap_ns(NSEC_PER_MSEC);
}

bool mu_serve_accumulate(struct mu_flow *replies, const struct mu_packet *packet)
{
	_Alignas(64) uint8_t old[MU_ACCUMULATE_CHUNK_BYTES];
	const struct mu_service_accumulate *request = packet->header;
	struct mu_accumulate work = {
		.request = *request,
		.source = mu_view_of(packet->data),
		.target = { request->target, request->offset,
			    mu_shape_in(request, packet->label.header_bytes, sizeof(*request)), 0 },
		.bytes = request->bytes,
		.has_source = packet->label.data_bytes,
	};

	if (!mu_accumulate_trylock(pointer_to(request->lock)))
		return false;
	mu_accumulate_and_unlock(&work, pointer_to(request->lock), request->result ? old : NULL);
	answer(replies, request, old);
	return true;
}
