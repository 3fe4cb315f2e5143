// SPDX-License-Identifier: MIT
/* Routes: the shortest way to send, for libraries that have made their own checks. */
#include "lib/mu/xfer/inject.h"
#include "lib/pami/core/context.h"
#include "lib/pami/private.h"
#include "lib/pami/type/datatype.h"

_Static_assert(offsetof(struct mu_peer, free_slots.tail) == offsetof(struct pamix_route, next) &&
		       offsetof(struct mu_peer, free_slots.end.slot) ==
			       offsetof(struct pamix_route, end) &&
		       offsetof(union mu_position, slot) == 0,
	       "a route is the start of a peer");
_Static_assert(2 * sizeof(uint64_t) + PAMIX_ROUTE_SHORT_BYTES == MU_SLOT_BODY_BYTES, "one slot");

pami_result_t PAMIX_Route_find(pami_context_t handle, pami_endpoint_t dest, pamix_route_t *route)
{
	struct context *context = context_of(handle, __func__);
	struct mu_peer *peer;
	pami_result_t result;

	if (!context)
		return PAMI_INVAL;
	if (!route)
		return invalid(__func__, "route is NULL");
	result = context_peer(context, dest, &peer, __func__);
	if (result == PAMI_SUCCESS)
		*route = (pamix_route_t)peer;
	return result;
}

static struct mu_packet packet_of(unsigned int dispatch, const uint64_t header[2], const void *data,
				  size_t bytes)
{
	return (struct mu_packet){
		.label = mu_label(MU_PACKET_MESSAGE, dispatch, 2 * sizeof(*header), bytes),
		.header = header,
		.data = data,
	};
}

static noinline pami_result_t refuse_size(size_t bytes, int limit, const char *call)
{
	return invalid(call, "%zu bytes exceed the limit of %d", bytes, limit);
}

pami_result_t PAMIX_Route_queue(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
				uint64_t second_word, const void *data, size_t bytes)
{
	struct mu_flow *flow = &((struct mu_peer *)route)->flows[MU_FLOW_MESSAGES];
	const uint64_t header[] = { first_word, second_word };
	struct mu_packet packet = packet_of(dispatch, header, data, bytes);
	int result;

	if (unlikely(bytes > PAMIX_ROUTE_MAX_BYTES))
		return refuse_size(bytes, PAMIX_ROUTE_MAX_BYTES, __func__);
	result = mu_inject_packet(flow, &packet, MU_DATA_TRANSIENT, NULL);
	return result < 0 ? result_of(result, __func__) : PAMI_SUCCESS;
}

/* PAMI_EAGAIN: the FIFO is full, but soon has space. PAMI_OTHER: earlier messages are queued. */
static pami_result_t write_now(pamix_route_t route, const struct mu_packet *packet)
{
	struct mu_flow *flow = &((struct mu_peer *)route)->flows[MU_FLOW_MESSAGES];

	if (!mu_flow_is_idle(flow))
		return PAMI_OTHER;
	return mu_flow_write(flow, MU_ROLE_OWNER, packet) ? PAMI_SUCCESS : PAMI_EAGAIN;
}

pami_result_t PAMIX_Route_send_typed(pamix_route_t route, unsigned int dispatch,
				     uint64_t first_word, uint64_t second_word, const void *data,
				     pami_type_t type, size_t offset, size_t bytes)
{
	const struct pami_type *layout = datatype_of(type, __func__);
	const uint64_t header[] = { first_word, second_word };
	struct mu_packet packet = packet_of(dispatch, header, NULL, bytes);
	struct mu_iter iter;

	if (unlikely(bytes > PAMIX_ROUTE_MAX_BYTES))
		return refuse_size(bytes, PAMIX_ROUTE_MAX_BYTES, __func__);
	if (!layout || !datatype_can_hold(layout, data, bytes, "data", __func__))
		return PAMI_INVAL;
	iter = datatype_iter(layout, address_of(data), offset);
	packet.gather = &iter;
	return write_now(route, &packet);
}

static noinline pami_result_t write_packet(pamix_route_t route, unsigned int dispatch,
					   uint64_t first_word, uint64_t second_word,
					   const void *data, size_t bytes)
{
	const uint64_t header[] = { first_word, second_word };
	struct mu_packet packet = packet_of(dispatch, header, data, bytes);

	if (unlikely(bytes > PAMIX_ROUTE_MAX_BYTES))
		return refuse_size(bytes, PAMIX_ROUTE_MAX_BYTES, "PAMIX_Route_send");
	return write_now(route, &packet);
}

pami_result_t PAMIX_Route_post(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
			       uint64_t second_word, const void *data, size_t bytes)
{
	/* As a vector, the header takes one store. */
	const uint64_t header __attribute__((vector_size(16))) = { first_word, second_word };

	if (unlikely(bytes > PAMIX_ROUTE_SHORT_BYTES))
		return refuse_size(bytes, PAMIX_ROUTE_SHORT_BYTES, __func__);
	mu_send_small((struct mu_peer *)route, dispatch, &header, sizeof(header), data, bytes);
	return PAMI_SUCCESS;
}

static noinline pami_result_t ring(const struct mu_peer *peer)
{
	mu_ring_unit(peer->pages, peer->segment);
	return PAMI_SUCCESS;
}

static always_inline pami_result_t post_and_unlock(const void *data, size_t bytes,
						   struct mu_peer *peer, uint64_t second_word,
						   uint64_t first_word, const void **lock)
{
	const uint64_t header __attribute__((vector_size(16))) = { first_word, second_word };

	mu_write_small(peer, 0, &header, sizeof(header), data, bytes);
	smp_store_release(lock, NULL); /* LEAVE, pairs as in lib/mpi/runtime/biased_lock.h */
	barrier(); /* pairs as in mu_wake_unit(), which would need a stack frame here */
	return unlikely(READ_ONCE(peer->pages->control.bell)) ? ring(peer) : PAMI_SUCCESS;
}

static noinline pami_result_t post_any_size(const void *data, size_t bytes, struct mu_peer *peer,
					    uint64_t second_word, uint64_t first_word,
					    const void **lock)
{
	return post_and_unlock(data, bytes, peer, second_word, first_word, lock);
}

pami_result_t softmu_route_post(const void *data, size_t bytes, pamix_route_t route,
				uint64_t second_word, uint64_t first_word, const void **lock)
{
	struct mu_peer *peer = (struct mu_peer *)route;

	if (unlikely(bytes != sizeof(uint64_t)))
		return post_any_size(data, bytes, peer, second_word, first_word, lock);
	return post_and_unlock(data, sizeof(uint64_t), peer, second_word, first_word, lock);
}

pami_result_t PAMIX_Route_send(pamix_route_t route, unsigned int dispatch, uint64_t first_word,
			       uint64_t second_word, const void *data, size_t bytes)
{
	if (likely(PAMIX_Route_can_post(route, bytes)))
		return PAMIX_Route_post(route, dispatch, first_word, second_word, data, bytes);
	return write_packet(route, dispatch, first_word, second_word, data, bytes);
}
