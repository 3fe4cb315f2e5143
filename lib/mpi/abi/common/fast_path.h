/* SPDX-License-Identifier: MIT */
/*
 * The fast paths of the calls that set a program's message rate. They take the ABI's own
 * arguments, since a builtin type's handle gives its size, and real ranks and tags are the same in
 * every ABI. Each first tests that the arguments are valid, the type is builtin, the peer is a real
 * rank, the VCI is biased to us and nothing must be allocated. If so, it sets *@result to the ABI's
 * code and makes only a tail call, so it saves almost no registers. If not, it returns false and
 * the general entry point starts afresh.
 */
#ifndef LIB_MPI_ABI_COMMON_FAST_PATH_H
#define LIB_MPI_ABI_COMMON_FAST_PATH_H

#include "lib/mpi/abi/common/convert.h"
#include "lib/mpi/p2p/p2p.h"
#include "lib/mpi/rma/accumulate.h"
#include "lib/pami/private.h"

static always_inline bool is_builtin_buffer(const void *buf, MPI_Count count, MPI_Datatype datatype)
{
	return likely(is_builtin_type(datatype)) && likely(count >= 0) &&
	       likely(count <= INT32_MAX) && likely(is_address(buffer_from(buf)));
}

static always_inline size_t bytes_of(MPI_Count count, MPI_Datatype datatype)
{
	return (size_t)(uint32_t)count * builtin_type_size(datatype);
}

static always_inline bool is_fast_peer(const struct comm *comm, int rank, int tag)
{
	return likely(comm) && likely((unsigned int)rank < comm->nr_fast_peers) &&
	       likely((unsigned int)tag <= TAG_UPPER_BOUND);
}

/* Two ints travel in one register, so that send_fast_fallback() takes no argument on the stack. */
struct destination {
	int rank, tag;
};

/* Sends a message whose arguments are valid, but which lacks the bias, credit or a free slot. */
static noinline __attribute__((unused)) int send_fast_fallback(const void *buf, size_t bytes,
							       MPI_Request *handle,
							       struct destination to,
							       struct comm *comm, const char *call)
{
	struct request *request = NULL;
	int err = send_message((struct p2p_args){ comm, data_of(buf, bytes), to.rank, to.tag },
			       SEND_STANDARD, handle ? &request : NULL, call);

	if (handle)
		*handle = request_handle(request);
	return likely(!err) ? MPI_SUCCESS :
			      code_to(raise_on_comm(comm_is_usable(comm) ? comm : NULL, call, err));
}

_Static_assert(PAMI_SUCCESS == MPI_SUCCESS, "a fast send ends in a jump");

/* Subtracting first, and undoing that if need be, takes the fewest registers. */
static always_inline bool spend_credit(struct peer *peer, size_t bytes)
{
	peer->credit -= credit_for(bytes);
	if (likely((int32_t)peer->credit >= 0))
		return true;
	barrier();
	peer->credit += credit_for(bytes);
	return false;
}

/* Without a @request, the send is a blocking one. */
static always_inline bool send_fast(const void *buf, MPI_Count count, MPI_Datatype datatype,
				    int dest, int tag, MPI_Comm handle, MPI_Request *request,
				    const char *call, int *result)
{
	struct comm *comm = comm_at(handle);
	struct header_words out;
	const void **held;
	struct peer *peer;
	size_t bytes;

	if (!is_fast_peer(comm, dest, tag) || !is_builtin_buffer(buf, count, datatype))
		return false;
	if (request)
		*request = REQUEST_SENT;
	bytes = bytes_of(count, datatype);
	peer = comm_fast_peer(comm, dest);
	held = this_thread();
	if (likely(bias_enter_as(&comm->vci->lock, held))) {
		if (likely(peer->route && PAMIX_Route_can_post(peer->route, bytes) &&
			   spend_credit(peer, bytes))) {
			out = header_words(envelope_from(comm, tag), bytes);
			*result = softmu_route_post(buf, bytes, peer->route, out.second, out.first,
						    held);
			return true;
		}
		bias_leave();
	}
	*result = send_fast_fallback(buf, bytes, request, (struct destination){ dest, tag }, comm,
				     call);
	return true;
}

/* True if no message is unexpected or awaited, and posting a receive needs no allocation. */
static always_inline bool is_ready_to_post(const struct vci *vci)
{
	return likely(vci->free_requests) && likely(!vci->matcher.unexpected.count) &&
	       likely(match_table_has_space(&vci->matcher.posted)) &&
	       likely(!READ_ONCE(vci->pending->awaited));
}

static always_inline bool irecv_fast(void *buf, MPI_Count count, MPI_Datatype datatype, int source,
				     int tag, MPI_Comm handle, MPI_Request *request, int *result)
{
	struct comm *comm = comm_at(handle);
	struct request *receive;
	struct vci *vci;

	if (!is_fast_peer(comm, source, tag) || !is_builtin_buffer(buf, count, datatype))
		return false;
	vci = comm->vci;
	if (unlikely(!bias_enter(&vci->lock)))
		return false;
	if (!is_ready_to_post(vci)) {
		bias_leave();
		return false;
	}
	receive = request_take_free(comm, REQUEST_RECEIVE);
	*request = HANDLE(MPI_Request, receive->object.id);
	receive->data = data_of(buf, bytes_of(count, datatype));
	receive->posted = true;
	posted_add_exact(&vci->matcher, &receive->match,
			 (struct envelope){ comm->id, source, tag });
	WRITE_ONCE(vci->pending->receives, vci->matcher.posted.count);
	bias_leave();
	*result = MPI_SUCCESS;
	return true;
}

static always_inline bool move_fast(enum direction direction, const void *origin_addr,
				    MPI_Count origin_count, MPI_Datatype origin_datatype, int rank,
				    MPI_Aint disp, MPI_Count count, MPI_Datatype datatype,
				    MPI_Win win, int *result)
{
	size_t bytes = bytes_of(count, datatype);
	struct target *target;
	char *mapped = NULL;

	if (likely(origin_datatype == datatype && origin_count == count && count &&
		   is_builtin_buffer(origin_addr, count, datatype)))
		mapped = find_mapped_fast(window_find(win), rank, disp, bytes, &target);
	if (unlikely(!mapped))
		return false;
	*result = move_mapped(direction, (void *)origin_addr, mapped, bytes);
	return true;
}

static always_inline bool is_counter_type(MPI_Datatype datatype)
{
	switch (id_in(datatype)) {
	case id_in(MPI_INT):
	case id_in(MPI_UNSIGNED):
	case id_in(MPI_LONG):
	case id_in(MPI_UNSIGNED_LONG):
	case id_in(MPI_LONG_LONG):
	case id_in(MPI_UNSIGNED_LONG_LONG):
	case id_in(MPI_INT32_T):
	case id_in(MPI_UINT32_T):
	case id_in(MPI_INT64_T):
	case id_in(MPI_UINT64_T):
		return true;
	default:
		return false;
	}
}

/* Most programs use MPI_Fetch_and_op() for shared counters. */
static always_inline bool fetch_and_op_fast(const void *origin_addr, void *result_addr,
					    MPI_Datatype datatype, int rank, MPI_Aint disp,
					    MPI_Op op, MPI_Win win, const char *call, int *result)
{
	size_t bytes = builtin_type_size(datatype);
	struct target *target = NULL;
	uint64_t offset = 0;

	if (likely(op == MPI_SUM && is_counter_type(datatype) &&
		   is_address(buffer_from(origin_addr)) && is_address(buffer_from(result_addr))))
		target = find_target_fast(window_find(win), rank, disp, bytes, &offset);
	if (unlikely(!target))
		return false;
	if (likely(target->mapped)) {
		if (!fetch_and_add_mapped(target, offset, origin_addr, result_addr, bytes))
			return false;
		*result = keep_up_progress();
		return true;
	}
	if (target->window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		return false;
	*result = fetch_and_add_remotely(target, offset, origin_addr, result_addr, bytes, call);
	if (unlikely(*result))
		*result = code_to(raise_on_window(target->window, call, *result));
	return true;
}

/* A flush of a mapped target waits for nothing. Unless it is @local, it is still a barrier. */
static always_inline bool flush_fast(int rank, MPI_Win win, bool local, int *result)
{
	struct window *window = window_find(win);
	struct target *target;

	if (unlikely(!window || (unsigned int)rank >= (unsigned int)window->nr_targets))
		return false;
	target = &window->targets[rank];
	if (unlikely(process.state != STATE_RUNNING || !is_locked(window, target) ||
		     !is_complete(window, target)))
		return false;
	if (!local)
		smp_mb(); /* pairs as the one in window_flush_rank() does */
	*result = keep_up_progress();
	return true;
}

#endif
