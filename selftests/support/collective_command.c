// SPDX-License-Identifier: MIT
/* Words a call of the model as PAMI's command for its kind. */
#include "selftests/support/collective_model.h"

static void user_function(void *target, void *source, size_t bytes, void *cookie)
{
	struct call *call = cookie;

	CHECK(!call->done && !call->team->initiating);
	CHECK_EQ(bytes % call->element->size, 0);
	call->element->fold(target, source, bytes);
}

/* Returns whether the side's counts matter. */
static bool describe_side(struct call *call, const struct call_side *side, char **buffer,
			  pami_type_t *type)
{
	if (!side->nr_slots)
		return false;
	if (call->aliasing == IN_PLACE && !side->memory) {
		*buffer = PAMI_IN_PLACE;
		return false;
	}
	*buffer = side->base;
	*type = side->shape.type;
	return true;
}

/* The commands differ in layout but agree in names. What the library may not read stays garbage. */
#define SEND_ONE(to)								\
	do {									\
		if (describe_side(call, send, &(to).sndbuf, &(to).stype))	\
			(to).stypecount = send->counts[0];			\
	} while (0)

#define RECEIVE_ONE(to)								\
	do {									\
		if (describe_side(call, receive, &(to).rcvbuf, &(to).rtype))	\
			(to).rtypecount = receive->counts[0];			\
	} while (0)

#define SEND_MANY(to, counts, displs)						\
	do {									\
		if (describe_side(call, send, &(to).sndbuf, &(to).stype)) {	\
			(to).stypecounts = send->counts;			\
			(to).sdispls = send->displs;				\
		}								\
	} while (0)

#define RECEIVE_MANY(to, counts, displs)					\
	do {									\
		if (describe_side(call, receive, &(to).rcvbuf, &(to).rtype)) {	\
			(to).rtypecounts = receive->counts;			\
			(to).rdispls = receive->displs;				\
		}								\
	} while (0)

#define OPERATION(to)								\
	do {									\
		(to).op = call->element->op ? *call->element->op : user_function;	\
		if (!call->element->op)						\
			(to).data_cookie = call;				\
	} while (0)

/* In place, the whole vector is in rcvbuf, and the member's share ends up at its start. */
static void describe_shares(struct call *call, pami_reduce_scatter_t *to)
{
	size_t total = 0;

	for (size_t rank = 0; rank < call->team->size; rank++) {
		total += call->send.counts[rank];
		call->shares[rank] = slot_bytes(&call->send, rank) / call->receive.shape.size;
	}
	to->rcvbuf = call->receive.base;
	to->rtype = call->receive.shape.type;
	to->rcounts = call->shares;
	to->sndbuf = PAMI_IN_PLACE;
	if (call->aliasing == IN_PLACE)
		return;
	to->sndbuf = call->send.base;
	to->stype = call->send.shape.type;
	to->stypecount = total;
}

void call_describe(struct call *call, pami_collective_t *cmd)
{
	struct call_side *send = &call->send, *receive = &call->receive;
	struct call_side *only = send->nr_slots ? send : receive;
	pami_endpoint_t root = call->team->members[call->plan.root];

	switch (call->plan.kind) {
	case PAMI_XFER_BROADCAST:
		cmd->xfer_broadcast = (pami_broadcast_t){ root, only->base, only->shape.type,
							  only->counts[0] };
		break;
	case PAMI_XFER_ALLREDUCE:
		SEND_ONE(cmd->xfer_allreduce);
		RECEIVE_ONE(cmd->xfer_allreduce);
		OPERATION(cmd->xfer_allreduce);
		break;
	case PAMI_XFER_REDUCE:
		cmd->xfer_reduce.root = root;
		SEND_ONE(cmd->xfer_reduce);
		RECEIVE_ONE(cmd->xfer_reduce);
		OPERATION(cmd->xfer_reduce);
		break;
	case PAMI_XFER_SCAN:
		SEND_ONE(cmd->xfer_scan);
		RECEIVE_ONE(cmd->xfer_scan);
		OPERATION(cmd->xfer_scan);
		cmd->xfer_scan.exclusive = call->exclusive ? 2 : 0;
		break;
	case PAMI_XFER_REDUCE_SCATTER:
		describe_shares(call, &cmd->xfer_reduce_scatter);
		OPERATION(cmd->xfer_reduce_scatter);
		break;
	case PAMI_XFER_ALLGATHER:
		SEND_ONE(cmd->xfer_allgather);
		RECEIVE_ONE(cmd->xfer_allgather);
		break;
	case PAMI_XFER_ALLGATHERV:
		SEND_ONE(cmd->xfer_allgatherv);
		RECEIVE_MANY(cmd->xfer_allgatherv, counts, displs);
		break;
	case PAMI_XFER_ALLGATHERV_INT:
		SEND_ONE(cmd->xfer_allgatherv_int);
		RECEIVE_MANY(cmd->xfer_allgatherv_int, int_counts, int_displs);
		break;
	case PAMI_XFER_GATHER:
		cmd->xfer_gather.root = root;
		SEND_ONE(cmd->xfer_gather);
		RECEIVE_ONE(cmd->xfer_gather);
		break;
	case PAMI_XFER_GATHERV:
		cmd->xfer_gatherv.root = root;
		SEND_ONE(cmd->xfer_gatherv);
		RECEIVE_MANY(cmd->xfer_gatherv, counts, displs);
		break;
	case PAMI_XFER_GATHERV_INT:
		cmd->xfer_gatherv_int.root = root;
		SEND_ONE(cmd->xfer_gatherv_int);
		RECEIVE_MANY(cmd->xfer_gatherv_int, int_counts, int_displs);
		break;
	case PAMI_XFER_SCATTER:
		cmd->xfer_scatter.root = root;
		SEND_ONE(cmd->xfer_scatter);
		RECEIVE_ONE(cmd->xfer_scatter);
		break;
	case PAMI_XFER_SCATTERV:
		cmd->xfer_scatterv.root = root;
		SEND_MANY(cmd->xfer_scatterv, counts, displs);
		RECEIVE_ONE(cmd->xfer_scatterv);
		break;
	case PAMI_XFER_SCATTERV_INT:
		cmd->xfer_scatterv_int.root = root;
		SEND_MANY(cmd->xfer_scatterv_int, int_counts, int_displs);
		RECEIVE_ONE(cmd->xfer_scatterv_int);
		break;
	case PAMI_XFER_ALLTOALL:
		SEND_ONE(cmd->xfer_alltoall);
		RECEIVE_ONE(cmd->xfer_alltoall);
		break;
	case PAMI_XFER_ALLTOALLV:
		SEND_MANY(cmd->xfer_alltoallv, counts, displs);
		RECEIVE_MANY(cmd->xfer_alltoallv, counts, displs);
		break;
	case PAMI_XFER_ALLTOALLV_INT:
		SEND_MANY(cmd->xfer_alltoallv_int, int_counts, int_displs);
		RECEIVE_MANY(cmd->xfer_alltoallv_int, int_counts, int_displs);
		break;
	default:
		break;
	}
}
