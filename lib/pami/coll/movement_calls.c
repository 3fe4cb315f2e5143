// SPDX-License-Identifier: MIT
/* Checks the arguments of the data-movement collectives, and brings them to one form. */
#include "lib/pami/coll/lengths.h"

enum family { GATHER, ALLGATHER, SCATTER, ALLTOALL };

/* One side of a call, unchecked. No pointer is dereferenced unless this member uses the side. */
struct call_side {
	int kind; /* as in struct coll_buffer */
	const void *base;
	pami_type_t type;
	size_t count;
	const void *counts, *displacements;
};

struct movement_args {
	enum family family;
	pami_endpoint_t root;
	struct call_side send, receive;
};

#define VARIED(counts) _Generic((counts), int * : BLOCKS_VARIED_INT, size_t * : BLOCKS_VARIED)

#define SENDS(kind, call)    { kind, (call).sndbuf, (call).stype, (call).stypecount, NULL, NULL }
#define RECEIVES(kind, call) { kind, (call).rcvbuf, (call).rtype, (call).rtypecount, NULL, NULL }
#define SENDS_VARIED(call) \
	{ VARIED((call).stypecounts), (call).sndbuf, (call).stype, 0, (call).stypecounts, (call).sdispls }
#define RECEIVES_VARIED(call) \
	{ VARIED((call).rtypecounts), (call).rcvbuf, (call).rtype, 0, (call).rtypecounts, (call).rdispls }

#define GATHERS(family, root, call) \
	((struct movement_args){ family, root, SENDS(BLOCKS_ONE, call), \
				 RECEIVES(BLOCKS_EVEN, call) })
#define GATHERS_VARIED(family, root, call) \
	((struct movement_args){ family, root, SENDS(BLOCKS_ONE, call), RECEIVES_VARIED(call) })
#define SCATTERS_VARIED(call) \
	((struct movement_args){ SCATTER, (call).root, SENDS_VARIED(call), \
				 RECEIVES(BLOCKS_ONE, call) })
#define ALLTOALL_VARIED(call) \
	((struct movement_args){ ALLTOALL, 0, SENDS_VARIED(call), RECEIVES_VARIED(call) })

static struct movement_args arguments_of(pami_xfer_type_t kind, const pami_collective_t *call)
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
		return (struct movement_args){ SCATTER, call->xfer_scatter.root,
					       SENDS(BLOCKS_EVEN, call->xfer_scatter),
					       RECEIVES(BLOCKS_ONE, call->xfer_scatter) };
	case PAMI_XFER_SCATTERV:
		return SCATTERS_VARIED(call->xfer_scatterv);
	case PAMI_XFER_SCATTERV_INT:
		return SCATTERS_VARIED(call->xfer_scatterv_int);
	case PAMI_XFER_ALLTOALL:
		return (struct movement_args){ ALLTOALL, 0, SENDS(BLOCKS_EVEN, call->xfer_alltoall),
					       RECEIVES(BLOCKS_EVEN, call->xfer_alltoall) };
	case PAMI_XFER_ALLTOALLV:
		return ALLTOALL_VARIED(call->xfer_alltoallv);
	default:
		return ALLTOALL_VARIED(call->xfer_alltoallv_int);
	}
}

static bool read_side(const struct member *member, struct coll_buffer *blocks,
		      const struct call_side *side, const char *what)
{
	size_t largest = side->count;

	if (side->kind >= BLOCKS_VARIED) {
		if (!side->counts || !side->displacements)
			return refuse(false, COLLECTIVE_CALL, "the %s of %s are NULL",
				      side->counts ? "displacements" : "counts", what);
		blocks->kind = side->kind;
		for (uint32_t rank = 0; rank < member->size; rank++)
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

/* With PAMI_IN_PLACE, the side that is one block is our own block of the other side. */
static void use_own_block(const struct member *member, struct coll_buffer *one,
			  const struct coll_buffer *all)
{
	struct member_block own = block_at(all, member->rank);

	*one = (struct coll_buffer){
		.kind = BLOCKS_ONE,
		.type = all->type,
		.base = own.iter.base - all->type->origin,
		.bytes = own.bytes,
	};
}

static bool read_both_sides(const struct member *member, struct collective *collective,
			    const struct movement_args *arguments)
{
	struct coll_buffer *send = &collective->send, *receive = &collective->receive;
	bool scatter = arguments->family == SCATTER;
	bool in_place = (scatter ? arguments->receive.base : arguments->send.base) == PAMI_IN_PLACE;
	size_t sent, received;

	if ((!in_place || scatter) && !read_side(member, send, &arguments->send, "sndbuf"))
		return false;
	if ((!in_place || !scatter) && !read_side(member, receive, &arguments->receive, "rcvbuf"))
		return false;
	if (in_place && arguments->family == ALLTOALL)
		*send = *receive;
	else if (in_place)
		use_own_block(member, scatter ? receive : send, scatter ? send : receive);
	sent = block_at(send, member->rank).bytes;
	received = block_at(receive, member->rank).bytes;
	collective->movement.cuts_own_block = sent > received;
	return sent == received || lengths_may_differ(member) ||
	       refuse(false, COLLECTIVE_CALL, "this member sends itself %zu bytes and receives %zu",
		      sent, received);
}

static bool read_broadcast(const struct member *member, struct collective *collective,
			   const pami_broadcast_t *call, uint32_t *root)
{
	bool is_root;

	*root = root_rank(member, call->root);
	is_root = *root == member->rank;
	collective->movement = (struct coll_movement){
		.to = is_root ? everyone(member) : NOBODY,
		.from = is_root ? NOBODY : only(*root),
		.broadcast = true,
	};
	return *root != NO_RANK && blocks_set(is_root ? &collective->send : &collective->receive,
					      call->buf, call->type, call->typecount, "buf");
}

bool movement_read_call(const struct member *member, struct collective *collective,
			pami_xfer_type_t kind, const pami_collective_t *call, uint32_t *root)
{
	struct coll_movement *movement = &collective->movement;
	struct movement_args arguments;

	if (kind == PAMI_XFER_BROADCAST)
		return read_broadcast(member, collective, &call->xfer_broadcast, root);
	arguments = arguments_of(kind, call);
	*movement = (struct coll_movement){
		.to = everyone(member),
		.from = everyone(member),
		.personalised = arguments.send.kind != BLOCKS_ONE,
		.varied = arguments.send.kind >= BLOCKS_VARIED ||
			  arguments.receive.kind >= BLOCKS_VARIED,
		.gather = arguments.family == GATHER,
	};
	if (arguments.family == ALLGATHER || arguments.family == ALLTOALL)
		return read_both_sides(member, collective, &arguments);
	*root = root_rank(member, arguments.root);
	if (*root == NO_RANK)
		return false;
	*(movement->gather ? &movement->to : &movement->from) = only(*root);
	if (*root == member->rank)
		return read_both_sides(member, collective, &arguments);
	*(movement->gather ? &movement->from : &movement->to) = NOBODY;
	return movement->gather ?
		       read_side(member, &collective->send, &arguments.send, "sndbuf") :
		       read_side(member, &collective->receive, &arguments.receive, "rcvbuf");
}
