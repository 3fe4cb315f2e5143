// SPDX-License-Identifier: MIT
/* Brings the arguments of the collectives that move data to one form, and checks them. */
#include "lib/pami/coll/lengths.h"

enum family { GATHER, ALLGATHER, SCATTER, ALLTOALL };

/* One side of a call, unchecked. Nothing in it is followed unless this member uses the side. */
struct side {
	int kind; /* as in struct blocks */
	const void *base;
	pami_type_t type;
	size_t count;
	const void *counts, *displacements;
};

struct arguments {
	enum family family;
	pami_endpoint_t root;
	struct side send, receive;
};

#define VARIED(counts) _Generic((counts), int * : BLOCKS_VARIED_INT, size_t * : BLOCKS_VARIED)

#define SENDS(kind, call)    { kind, (call).sndbuf, (call).stype, (call).stypecount, NULL, NULL }
#define RECEIVES(kind, call) { kind, (call).rcvbuf, (call).rtype, (call).rtypecount, NULL, NULL }
#define SENDS_VARIED(call) \
	{ VARIED((call).stypecounts), (call).sndbuf, (call).stype, 0, (call).stypecounts, (call).sdispls }
#define RECEIVES_VARIED(call) \
	{ VARIED((call).rtypecounts), (call).rcvbuf, (call).rtype, 0, (call).rtypecounts, (call).rdispls }

#define GATHERS(family, root, call) \
	((struct arguments){ family, root, SENDS(BLOCKS_ONE, call), RECEIVES(BLOCKS_EVEN, call) })
#define GATHERS_VARIED(family, root, call) \
	((struct arguments){ family, root, SENDS(BLOCKS_ONE, call), RECEIVES_VARIED(call) })
#define SCATTERS_VARIED(call) \
	((struct arguments){ SCATTER, (call).root, SENDS_VARIED(call), RECEIVES(BLOCKS_ONE, call) })
#define EXCHANGES_VARIED(call) \
	((struct arguments){ ALLTOALL, 0, SENDS_VARIED(call), RECEIVES_VARIED(call) })

static struct arguments arguments_of(pami_xfer_type_t kind, const pami_collective_t *call)
{
	switch (kind) {
	case PAMI_XFER_GATHER:
		return GATHERS(GATHER, call->xfer_gather.root, call->xfer_gather);
	case PAMI_XFER_GATHERV:
		return GATHERS_VARIED(GATHER, call->xfer_gatherv.root, call->xfer_gatherv);
	case PAMI_XFER_GATHERV_INT:
		return GATHERS_VARIED(GATHER, call->xfer_gatherv_int.root, call->xfer_gatherv_int);
	case PAMI_XFER_ALLGATHER:
		return GATHERS(ALLGATHER, 0, call->xfer_allgather);
	case PAMI_XFER_ALLGATHERV:
		return GATHERS_VARIED(ALLGATHER, 0, call->xfer_allgatherv);
	case PAMI_XFER_ALLGATHERV_INT:
		return GATHERS_VARIED(ALLGATHER, 0, call->xfer_allgatherv_int);
	case PAMI_XFER_SCATTER:
		return (struct arguments){ SCATTER, call->xfer_scatter.root,
					   SENDS(BLOCKS_EVEN, call->xfer_scatter),
					   RECEIVES(BLOCKS_ONE, call->xfer_scatter) };
	case PAMI_XFER_SCATTERV:
		return SCATTERS_VARIED(call->xfer_scatterv);
	case PAMI_XFER_SCATTERV_INT:
		return SCATTERS_VARIED(call->xfer_scatterv_int);
	case PAMI_XFER_ALLTOALL:
		return (struct arguments){ ALLTOALL, 0, SENDS(BLOCKS_EVEN, call->xfer_alltoall),
					   RECEIVES(BLOCKS_EVEN, call->xfer_alltoall) };
	case PAMI_XFER_ALLTOALLV:
		return EXCHANGES_VARIED(call->xfer_alltoallv);
	default:
		return EXCHANGES_VARIED(call->xfer_alltoallv_int);
	}
}

static bool read_side(const struct seat *seat, struct blocks *blocks, const struct side *side,
		      const char *what)
{
	size_t largest = side->count;

	if (side->kind >= BLOCKS_VARIED) {
		if (!side->counts || !side->displacements)
			return refuse(false, COLLECTIVE_CALL, "the %s of %s are NULL",
				      side->counts ? "displacements" : "counts", what);
		blocks->kind = side->kind;
		for (uint32_t rank = 0; rank < seat->size; rank++)
			if (number_at(blocks, side->counts, rank) > largest)
				largest = number_at(blocks, side->counts, rank);
	}
	if ((ptrdiff_t)largest < 0)
		return refuse(false, COLLECTIVE_CALL, "a count of %s is negative", what);
	if (!blocks_set(blocks, side->base, side->type, largest, what))
		return false;
	blocks->kind = side->kind;
	blocks->counts = side->counts;
	blocks->displacements = side->displacements;
	return true;
}

/* In place, the side that is one block is our own block of the other side. */
static void take_place_in(const struct seat *seat, struct blocks *one, const struct blocks *all)
{
	struct block own = block_at(all, seat->rank);

	*one = (struct blocks){
		.kind = BLOCKS_ONE,
		.type = all->type,
		.base = own.view.base - all->type->origin,
		.bytes = own.bytes,
	};
}

static bool read_both_sides(const struct seat *seat, struct collective *collective,
			    const struct arguments *arguments)
{
	struct blocks *send = &collective->send, *receive = &collective->receive;
	bool scatter = arguments->family == SCATTER;
	bool in_place = (scatter ? arguments->receive.base : arguments->send.base) == PAMI_IN_PLACE;
	size_t sent, received;

	if ((!in_place || scatter) && !read_side(seat, send, &arguments->send, "sndbuf"))
		return false;
	if ((!in_place || !scatter) && !read_side(seat, receive, &arguments->receive, "rcvbuf"))
		return false;
	if (in_place && arguments->family == ALLTOALL)
		*send = *receive;
	else if (in_place)
		take_place_in(seat, scatter ? receive : send, scatter ? send : receive);
	sent = block_at(send, seat->rank).bytes;
	received = block_at(receive, seat->rank).bytes;
	collective->exchange.cuts_own_block = sent > received;
	return sent == received || lengths_may_differ(seat) ||
	       refuse(false, COLLECTIVE_CALL, "this member sends itself %zu bytes and receives %zu",
		      sent, received);
}

static bool read_broadcast(const struct seat *seat, struct collective *collective,
			   const pami_broadcast_t *call, uint32_t *root)
{
	bool is_root;

	*root = root_rank(seat, call->root);
	is_root = *root == seat->rank;
	collective->exchange = (struct exchange){
		.to = is_root ? everyone(seat) : NOBODY,
		.from = is_root ? NOBODY : only(*root),
		.broadcast = true,
	};
	return *root != NO_RANK && blocks_set(is_root ? &collective->send : &collective->receive,
					      call->buf, call->type, call->typecount, "buf");
}

bool exchange_read_call(const struct seat *seat, struct collective *collective,
			pami_xfer_type_t kind, const pami_collective_t *call, uint32_t *root)
{
	struct exchange *exchange = &collective->exchange;
	struct arguments arguments;

	if (kind == PAMI_XFER_BROADCAST)
		return read_broadcast(seat, collective, &call->xfer_broadcast, root);
	arguments = arguments_of(kind, call);
	*exchange = (struct exchange){
		.to = everyone(seat),
		.from = everyone(seat),
		.dealt = arguments.send.kind != BLOCKS_ONE,
		.varied = arguments.send.kind >= BLOCKS_VARIED ||
			  arguments.receive.kind >= BLOCKS_VARIED,
		.gather = arguments.family == GATHER,
	};
	if (arguments.family == ALLGATHER || arguments.family == ALLTOALL)
		return read_both_sides(seat, collective, &arguments);
	*root = root_rank(seat, arguments.root);
	if (*root == NO_RANK)
		return false;
	*(exchange->gather ? &exchange->to : &exchange->from) = only(*root);
	if (*root == seat->rank)
		return read_both_sides(seat, collective, &arguments);
	*(exchange->gather ? &exchange->from : &exchange->to) = NOBODY;
	return exchange->gather ?
		       read_side(seat, &collective->send, &arguments.send, "sndbuf") :
		       read_side(seat, &collective->receive, &arguments.receive, "rcvbuf");
}
