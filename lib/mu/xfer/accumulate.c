// SPDX-License-Identifier: MIT
#include "lib/mu/xfer/accumulate.h"

#include "lib/mu/accumulate_lock.h"
#include "lib/mu/shm/liveness.h"
#include "lib/mu/xfer/inject.h"
#include "lib/util/backoff.h"

struct shaped_request {
	struct mu_service_accumulate request;
	uint64_t offset;
	union mu_partial_shape partial;
};

_Static_assert(sizeof(struct shaped_request) + MU_ACCUMULATE_CHUNK_BYTES <= MU_PACKET_MAX_BYTES,
	       "a chunk outgrew its packet");

void (*mu_combine)(struct mu_iter to, struct mu_iter from, size_t bytes, uint8_t element,
		   uint8_t function);

/* Loads first, so that a waiter leaves the word's cache line to the holder. */
static bool take_if_free(uint64_t *lock)
{
	return !READ_ONCE(*lock) && accumulate_trylock(lock, mu_node.job.task);
}

/* Returns that holder, or -1 if the lock was not taken. */
static int take_from_dead_holder(uint64_t *lock)
{
	uint64_t word = READ_ONCE(*lock), holder = word - 1;

	if (holder >= mu_node.job.nr_tasks || !mu_liveness_has_ended(holder))
		return -1;
	/* LOCK, pairs with UNLOCK. */
	return try_cmpxchg(lock, &word, mu_node.job.task + 1) ? (int)holder : -1;
}

int softmu_accumulate_lock_slow(uint64_t *lock)
{
	struct backoff backoff = { 0 };
	int dead_holder = -1;

	while (dead_holder < 0 && !take_if_free(lock))
		if (backoff_pause(&backoff))
			dead_holder = take_from_dead_holder(lock);
	return dead_holder;
}

/* An executor has other flows to serve, so it only spins, and comes back later. */
static bool lock_briefly(uint64_t *lock)
{
	for (struct backoff backoff = { 0 }; backoff_is_spinning(&backoff); backoff_pause(&backoff))
		if (take_if_free(lock))
			return true;
	return take_from_dead_holder(lock) >= 0;
}

void mu_accumulate_and_unlock(const struct mu_accumulate *work, uint64_t *lock, void *old)
{
	uint64_t found;

	if (old)
		mu_iter_copy(mu_iter_of(old), work->target, work->bytes);
	if (work->test)
		mu_iter_copy(mu_iter_of(&found), work->target, work->bytes);
	if (work->has_source && (!work->test || !memcmp(&found, work->test, work->bytes)))
		mu_combine(work->target, work->source, work->bytes, work->request.element,
			   work->request.function);
	accumulate_unlock(lock);
}

/* Returns the header's size. May lower *@bytes to what a partial shape can cover. */
static size_t fill_header(struct shaped_request *header, const struct mu_accumulate *work,
			  uint64_t *bytes)
{
	struct mu_iter target = work->target;

	header->request = work->request;
	header->request.compare = !!work->test;
	if (target.shape)
		target = mu_iter_partial(&work->target, bytes, &header->partial);
	header->request.bytes = *bytes;
	header->request.target = target.base + (target.shape ? 0 : target.offset);
	if (!target.shape)
		return sizeof(header->request);
	header->offset = target.offset;
	return offsetof(struct shaped_request, partial) +
	       mu_store_shape(&header->partial, target.shape);
}

static int send_chunk(struct mu_flow *requests, struct mu_accumulate *work)
{
	_Alignas(64) uint8_t packed[MU_ACCUMULATE_CHUNK_BYTES];
	uint64_t bytes = min_size(work->bytes, sizeof(packed));
	struct shaped_request header;
	size_t header_bytes = fill_header(&header, work, &bytes);
	size_t source_bytes = work->has_source ? bytes : 0;
	bool packs = work->source.shape || work->test;
	struct mu_packet packet = {
		.label = mu_label(MU_SERVICE_ACCUMULATE, 0, header_bytes,
				  source_bytes + (work->test ? bytes : 0)),
		.header = &header,
		.data = packs ? packed : mu_iter_start(&work->source),
	};
	int result;

	if (packs)
		mu_iter_copy(mu_iter_of(packed), work->source, source_bytes);
	if (work->test)
		memcpy(packed + source_bytes, work->test, bytes);
	result = mu_inject_packet(requests, &packet, packs ? MU_DATA_TRANSIENT : MU_DATA_STABLE,
				  NULL);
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

/* An accumulate cannot be undone, so the memory to queue its reply is reserved first. */
static int reserve_reply(struct mu_unit *unit, const struct mu_service_accumulate *request)
{
	if (!request->result)
		return 0; /* serve_fifo() has reserved a line */
	return mu_request_prealloc(&unit->prealloc[MU_ROLE_EXECUTOR],
				   mu_padded(sizeof(struct mu_service_put)) + request->bytes);
}

static void send_reply(struct mu_flow *replies, const struct mu_service_accumulate *request,
		       const void *old)
{
	struct mu_service_put put = { request->result, request->counter, 0 };
	struct mu_service_count count = { request->counter, request->bytes };
	struct mu_packet packet = { mu_label(MU_SERVICE_PUT, 0, sizeof(put), request->bytes), &put,
				    old, NULL, MU_COPY_CACHED };

	if (!request->result)
		packet = mu_header_packet(MU_SERVICE_COUNT, &count, sizeof(count));
	mu_inject_packet(replies, &packet, MU_DATA_TRANSIENT, NULL);
}

bool mu_serve_accumulate(struct mu_flow *replies, const struct mu_packet *packet)
{
	_Alignas(64) uint8_t old[MU_ACCUMULATE_CHUNK_BYTES];
	const struct shaped_request *header = packet->header;
	const struct mu_service_accumulate *request = packet->header;
	const struct mu_shape *shape = mu_shape_in(header, packet->label.header_bytes,
						   offsetof(struct shaped_request, partial));
	struct mu_accumulate work = {
		.request = *request,
		.source = mu_iter_of(packet->data),
		.target = { request->target, shape ? header->offset : 0, shape, 0 },
		.bytes = request->bytes,
		.test = request->compare ? (const char *)packet->data + request->bytes : NULL,
		.has_source = packet->label.data_bytes,
	};

	if (reserve_reply(replies->peer->unit, request))
		return false;
	mu_gpu_mark(&work.target);
	mu_prefetch_service_slot(replies->peer);
	if (!lock_briefly(pointer_to(request->lock)))
		return false;
	mu_accumulate_and_unlock(&work, pointer_to(request->lock), request->result ? old : NULL);
	send_reply(replies, request, old);
	return true;
}
