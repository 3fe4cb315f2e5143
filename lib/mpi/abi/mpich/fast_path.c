// SPDX-License-Identifier: MIT
/*
 * The three calls that set a program's message rate. Each first asks whether its case is *plain*:
 * good arguments, a predefined type, a named peer, no lock, and all that it needs at hand. If so it
 * makes no call but its last, and so saves next to no registers. If not, p2p.c's general form starts
 * afresh, with the words for whatever is wrong.
 */
#include "lib/mpi/p2p/p2p.h"

static always_inline bool is_plain(const struct comm *comm, const void *buf, int count,
				   MPI_Datatype datatype, int rank, int tag)
{
	/* NULL and MPI_IN_PLACE, which is -1, fail the last test. */
	return likely(comm) && likely((unsigned int)rank < comm->nr_plain_peers) &&
	       likely((unsigned int)tag <= TAG_UPPER_BOUND) && likely(is_builtin_type(datatype)) &&
	       likely(count >= 0) && likely((intptr_t)buf > 0);
}

static always_inline size_t bytes_of(int count, MPI_Datatype datatype)
{
	return (size_t)(unsigned int)count * builtin_type_size(datatype);
}

/* A send with good arguments that needs more than a free slot. Without @request it waits. */
static noinline int send_unplainly(const void *buf, size_t bytes, MPI_Request *request, int dest,
				   int tag, struct comm *comm)
{
	const struct transfer send = { comm, data_of(buf, bytes), dest, tag };
	const char *call = request ? "PMPI_Isend" : "PMPI_Send";

	if (send_quickly(&send))
		return MPI_SUCCESS;
	return result_on_comm(comm->object.handle, call,
			      send_slowly(COPY_OF(send), SEND_STANDARD, request, call));
}

_Static_assert(PAMI_SUCCESS == MPI_SUCCESS, "a plain send ends in a jump");

static always_inline int send_plainly(const void *buf, size_t bytes, MPI_Request *request, int dest,
				      int tag, struct comm *comm)
{
	struct peer *peer = comm_plain_peer(comm, dest);
	pamix_route_t route = peer->route;
	struct header_words out;

	if (unlikely(!route) || unlikely(!PAMIX_Route_can_post(route, bytes)) ||
	    unlikely(!has_credit(comm->channel, peer, bytes)))
		return send_unplainly(buf, bytes, request, dest, tag, comm);
	peer->spent += credit_for(bytes);
	out = header_words(key_from(comm, tag), bytes);
	return PAMIX_Route_post(route, DISPATCH_EAGER, out.first, out.second, buf, bytes);
}

int PMPI_Send(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm)
{
	struct comm *found = comm_find(comm);

	if (!is_plain(found, buf, count, datatype, dest, tag))
		return general_send(buf, count, datatype, dest, tag, comm);
	return send_plainly(buf, bytes_of(count, datatype), NULL, dest, tag, found);
}
EXPORT_MPI(Send);

int PMPI_Isend(const void *buf, int count, MPI_Datatype datatype, int dest, int tag, MPI_Comm comm,
	       MPI_Request *request)
{
	struct comm *found = comm_find(comm);

	if (!is_plain(found, buf, count, datatype, dest, tag) || unlikely(!request))
		return general_isend(buf, count, datatype, dest, tag, comm, request);
	*request = REQUEST_SENT;
	return send_plainly(buf, bytes_of(count, datatype), request, dest, tag, found);
}
EXPORT_MPI(Isend);

/* No message is waiting, and posting one more receive needs no memory. */
static always_inline bool is_ready_to_post(const struct channel *channel)
{
	return likely(channel->spare_requests) && likely(!channel->matcher.unexpected.count) &&
	       likely(index_has_room(&channel->matcher.posted));
}

int PMPI_Irecv(void *buf, int count, MPI_Datatype datatype, int source, int tag, MPI_Comm comm,
	       MPI_Request *request)
{
	struct comm *found = comm_find(comm);
	struct request *receive;
	struct channel *channel;

	if (!is_plain(found, buf, count, datatype, source, tag) || unlikely(!request) ||
	    !is_ready_to_post(found->channel))
		return general_irecv(buf, count, datatype, source, tag, comm, request);
	channel = found->channel;
	receive = request_take_spare(found, REQUEST_RECEIVE);
	*request = receive->object.handle;
	receive->data = data_of(buf, bytes_of(count, datatype));
	receive->posted = true;
	posting_add_exact(&channel->matcher, &receive->posting,
			  (struct key){ found->id, source, tag });
	return MPI_SUCCESS;
}
EXPORT_MPI(Irecv);
