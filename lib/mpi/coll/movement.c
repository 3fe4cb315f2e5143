// SPDX-License-Identifier: MIT
/*
 * Gather, scatter, allgather and alltoall. They are PAMI's, but for four cases that go by messages:
 * an intercommunicator, blocks that each have a type of their own, varied blocks in a small group,
 * and large blocks on devices.
 */
#include "lib/mpi/coll/movement.h"

#include <limits.h>
#include <string.h>

#include "lib/mpi/coll/collective.h"
#include "lib/mpi/coll/device.h"
#include "lib/mpi/coll/exchange.h"
#include "lib/mpi/coll/relay.h"

/* Up to this size, a rank has a lane from each of the others, and may as well send to them all. */
#define MAX_PAIRWISE_SIZE 8

#define EVERYONE MPI_ANY_SOURCE

/* Blocks in PAMI's terms. */
struct operand {
	char *buffer;
	pami_type_t type;
	MPI_Count count;
	void *counts, *displacements;
};

static always_inline struct operand operand_of(const struct blocks *blocks)
{
	struct datatype *type = blocks->type;
	char *buffer = (char *)blocks->buffer;

	if (!type)
		return (struct operand){ .buffer = buffer };
	/* The count of bytes must fit an int, for the _INT commands. */
	if (blocks->form != BLOCKS_VARIED && type->dense && type->extent == type->size &&
	    blocks->count * type->size <= INT_MAX)
		return (struct operand){ .buffer = pointer_to(address_of(buffer) + type->true_lb),
					 .type = PAMI_TYPE_BYTE,
					 .count = blocks->count * type->size };
	return (struct operand){ buffer, datatype_layout(type), blocks->count,
				 (void *)blocks->counts.items,
				 (void *)blocks->displacements.items };
}

#define EVEN(operand)	(operand).buffer, (operand).type, (operand).count
#define VARIED(operand) (operand).buffer, (operand).type, (operand).counts, (operand).displacements

static void fill_command(pami_collective_t *command, pami_xfer_type_t kind,
			 const struct blocks *send, const struct blocks *receive,
			 pami_endpoint_t root)
{
	struct operand from = operand_of(send), to = operand_of(receive);

	if (kind == PAMI_XFER_GATHER)
		command->xfer_gather = (pami_gather_t){ root, EVEN(from), EVEN(to) };
	else if (kind == PAMI_XFER_GATHERV)
		command->xfer_gatherv = (pami_gatherv_t){ root, EVEN(from), VARIED(to) };
	else if (kind == PAMI_XFER_GATHERV_INT)
		command->xfer_gatherv_int = (pami_gatherv_int_t){ root, EVEN(from), VARIED(to) };
	else if (kind == PAMI_XFER_SCATTER)
		command->xfer_scatter = (pami_scatter_t){ root, EVEN(from), EVEN(to) };
	else if (kind == PAMI_XFER_SCATTERV)
		command->xfer_scatterv = (pami_scatterv_t){ root, VARIED(from), EVEN(to) };
	else if (kind == PAMI_XFER_SCATTERV_INT)
		command->xfer_scatterv_int = (pami_scatterv_int_t){ root, VARIED(from), EVEN(to) };
	else if (kind == PAMI_XFER_ALLGATHER)
		command->xfer_allgather = (pami_allgather_t){ EVEN(from), EVEN(to) };
	else if (kind == PAMI_XFER_ALLGATHERV)
		command->xfer_allgatherv = (pami_allgatherv_t){ EVEN(from), VARIED(to) };
	else if (kind == PAMI_XFER_ALLGATHERV_INT)
		command->xfer_allgatherv_int = (pami_allgatherv_int_t){ EVEN(from), VARIED(to) };
	else if (kind == PAMI_XFER_ALLTOALL)
		command->xfer_alltoall = (pami_alltoall_t){ EVEN(from), EVEN(to) };
	else if (kind == PAMI_XFER_ALLTOALLV)
		command->xfer_alltoallv = (pami_alltoallv_t){ VARIED(from), VARIED(to) };
	else
		command->xfer_alltoallv_int = (pami_alltoallv_int_t){ VARIED(from), VARIED(to) };
}

/* PAMI has a command for each form of @blocks, and reads either sort of array in place. */
#define KIND_FOR(blocks, name)					\
	((blocks)->form != BLOCKS_VARIED ? PAMI_XFER_##name :	\
	 (blocks)->counts.are_ints ? PAMI_XFER_##name##V_INT : PAMI_XFER_##name##V)

static void keep_array(struct schedule *sched, struct counts *array, int nr)
{
	size_t bytes = nr * (array->are_ints ? sizeof(int) : sizeof(MPI_Count));
	void *copy = schedule_alloc(sched, bytes);

	if (copy)
		array->items = memcpy(copy, array->items, bytes);
}

/* Makes @blocks last as long as @sched. */
static void keep_blocks(struct schedule *sched, struct blocks *blocks, int nr_peers)
{
	schedule_keep_type(sched, blocks->type);
	if (!blocks->type || blocks->form != BLOCKS_VARIED)
		return;
	keep_array(sched, &blocks->counts, nr_peers);
	keep_array(sched, &blocks->displacements, nr_peers);
}

/* Only with uniform blocks does a rank know that no other has data. An unused side has no type. */
static bool is_empty(const struct blocks *blocks)
{
	return blocks->form != BLOCKS_VARIED && blocks->form != BLOCKS_TYPED &&
	       (!blocks->type || !blocks->count || !blocks->type->size);
}

/* Two ranks are partners in the round that is the sum of their ranks, modulo @nr_rounds. */
static int partner_in(const struct comm *comm, int round, int nr_rounds)
{
	return round - comm->rank + (round < comm->rank ? nr_rounds : 0);
}

/*
 * Programs call MPI_Alltoallw to talk to a few of many ranks, so its empty blocks cost nothing.
 * In the other calls an empty block takes a message, since the other end may expect data.
 */
static bool takes_message(const struct blocks *blocks, int peer)
{
	return blocks->form != BLOCKS_TYPED || block_at(blocks, peer).bytes;
}

/* Sends to @to and receives from @from, each of which is a rank, EVERYONE or MPI_PROC_NULL. */
static int move_by_messages(struct comm *comm, const struct blocks *send, int to,
			    const struct blocks *receive, int from, struct request **request,
			    const char *call)
{
	int nr_rounds = comm->size > comm->nr_peers ? comm->size : comm->nr_peers;
	bool is_in_place = send->buffer == IN_PLACE || receive->buffer == IN_PLACE;
	bool has_own = !comm->is_inter && !is_in_place && (to == EVERYONE || from == EVERYONE);
	struct exchange exchange;
	struct data own[2];

	if (has_own) {
		own[0] = block_at(receive, comm->rank);
		own[1] = block_at(send, comm->rank);
	}
	/* A source at the start of the result would be overwritten unread, so it moves first. */
	if (has_own && unlikely(send->buffer == receive->buffer) && send->form == BLOCKS_ONE &&
	    own[0].bytes == own[1].bytes) {
		copy_block(&own[0], &own[1]);
		is_in_place = true;
	}
	exchange_begin(&exchange, comm, comm->nr_peers, request);
	if (from >= 0)
		exchange_receive(&exchange, from, 0, block_at(receive, 0));
	if (to >= 0)
		exchange_send(&exchange, to, 0, block_at(send, 0));
	for (int round = 0; (to == EVERYONE || from == EVERYONE) && round < nr_rounds; round++) {
		int peer = partner_in(comm, round, nr_rounds);
		bool is_other = comm->is_inter ? peer < comm->nr_peers : peer != comm->rank;

		if (is_other && from == EVERYONE && takes_message(receive, peer))
			exchange_receive(&exchange, peer, 0, block_at(receive, peer));
		if (is_other && to == EVERYONE && takes_message(send, peer))
			exchange_send(&exchange, peer, 0,
				      is_in_place && send->form == BLOCKS_ONE ?
					      block_at(receive, comm->rank) :
					      block_at(send, peer));
		if (exchange.sched)
			schedule_end_round(exchange.sched, round);
	}
	return exchange_run(&exchange, has_own && !is_in_place ? own : NULL, call);
}

/*
 * In shared memory, members whose blocks vary must first agree on the number of steps. Messages need
 * no agreement, so a gatherv's senders do not wait for its root.
 */
static bool prefers_messages(const struct comm *comm, const struct blocks *blocks, int max_size)
{
	return blocks->form == BLOCKS_VARIED && comm->size <= max_size;
}

/* @form is that of the side with a block for each rank, and @used is a side that has been checked. */
static always_inline bool moves_among_devices(struct comm *comm, enum blocks_form form,
					      const struct blocks *used, struct request **request,
					      const char *call)
{
	return unlikely(process.all_have_gpus) && form == BLOCKS_EVEN &&
	       may_use_devices(comm, used->count * used->type->size, request) &&
	       all_use_devices(comm, used->type->on_device, call);
}

static int move_in_group(struct comm *comm, pami_xfer_type_t kind, struct blocks *send,
			 struct blocks *receive, int root, struct request **request,
			 const char *call)
{
	struct schedule *sched;
	pami_xfer_t xfer;

	if (!request) {
		fill_command(&xfer.cmd, kind, send, receive, comm_endpoint(comm, root));
		return run_collective(comm, kind, &xfer, call);
	}
	sched = schedule_create(comm, request);
	keep_blocks(sched, send, comm->size);
	keep_blocks(sched, receive, comm->size);
	fill_command(&xfer.cmd, kind, send, receive, comm_endpoint(comm, root));
	schedule_collective(sched, kind, &xfer.cmd);
	return schedule_run(sched, call);
}

/* Checks a rank that both sends and receives. Within a group, @optional may be MPI_IN_PLACE. */
static int check_sides(const struct comm *comm, struct blocks *send, struct blocks *receive,
		       const struct blocks *optional)
{
	int err;

	if (!comm->is_inter && optional->buffer == IN_PLACE)
		return blocks_check(optional == send ? receive : send, comm->size);
	err = blocks_check(send, comm->nr_peers) ?: blocks_check(receive, comm->nr_peers);
	if (err || comm->is_inter)
		return err;
	return check_apart(block_at(send, comm->rank), block_at(receive, comm->rank));
}

/* A gather or a scatter. The root has @all the blocks, and each rank that it serves has @one. */
static always_inline int move_with_root(struct comm *comm, pami_xfer_type_t kind,
					struct blocks *all, struct blocks *one, bool gathers,
					int root, struct request **request, const char *call)
{
	struct blocks *send = gathers ? one : all, *receive = gathers ? all : one;
	bool is_root = root == (comm->is_inter ? MPI_ROOT : comm->rank);
	int many = is_root ? EVERYONE : MPI_PROC_NULL, single = is_root ? MPI_PROC_NULL : root;
	int err = MPI_SUCCESS;

	if (is_root)
		err = comm->is_inter ? blocks_check(all, comm->nr_peers) :
				       check_sides(comm, send, receive, one);
	else if (root != MPI_PROC_NULL)
		err = blocks_check(one, 1);
	if (err || (!request && is_empty(all) && is_empty(one)))
		return err;
	if (!comm->is_inter && !prefers_messages(comm, all, FEW_PEERS) &&
	    !moves_among_devices(comm, all->form, is_root ? all : one, request, call))
		return move_in_group(comm, kind, send, receive, root, request, call);
	return move_by_messages(comm, send, gathers ? single : many, receive,
				gathers ? many : single, request, call);
}

int gather_blocks(struct blocks *send, struct blocks *receive, int root, struct comm *comm,
		  struct request **request, const char *call)
{
	return move_with_root(comm, KIND_FOR(receive, GATHER), receive, send, true, root, request,
			      call);
}

int scatter_blocks(struct blocks *send, struct blocks *receive, int root, struct comm *comm,
		   struct request **request, const char *call)
{
	return move_with_root(comm, KIND_FOR(send, SCATTER), send, receive, false, root, request,
			      call);
}

/* Each leader gathers the other group's blocks, and broadcasts them in its own. */
static int allgather_between_groups(struct comm *comm, const struct blocks *send,
				    const struct blocks *receive, struct request **request,
				    const char *call)
{
	struct schedule *sched = schedule_create(comm, request);
	struct data *blocks = schedule_alloc(sched, comm->nr_peers * sizeof(*blocks));

	for (int peer = 0; blocks && peer < comm->nr_peers; peer++)
		blocks[peer] = block_at(receive, peer);
	schedule_relay(sched, comm,
		       &(struct relay){ true, block_at(send, 0), 0, comm->nr_peers, blocks });
	return schedule_run(sched, call);
}

/*
 * The fast path of an allgather or an alltoall of one named type, whose latency solvers depend on.
 * Fills in the command, which has the same layout for both. Returns false if the arguments need the
 * general path's checks.
 */
static always_inline bool fill_fast_command(pami_allgather_t *command, const struct blocks *send,
					    const struct blocks *receive, const struct comm *comm)
{
	const struct datatype *type = receive->given;
	size_t bytes, own;

	if (receive->form != BLOCKS_EVEN || comm->is_inter || !type || !type->simple ||
	    receive->count <= 0 || receive->count > INT_MAX || !is_address(receive->buffer))
		return false;
	bytes = receive->count * type->size;
	own = send->form == BLOCKS_ONE ? comm->rank * bytes : 0;
	if (send->buffer != IN_PLACE &&
	    (!send->buffer || send->count != receive->count || send->given != type ||
	     address_of(send->buffer) == address_of(receive->buffer) + own))
		return false;
	*command = (pami_allgather_t){ (char *)send->buffer, PAMI_TYPE_BYTE, bytes,
				       (char *)receive->buffer, PAMI_TYPE_BYTE, bytes };
	return true;
}

/* Swaps with one partner at a time, since a program that works in place is short of memory. */
static int swap_in_place(struct comm *comm, const struct blocks *blocks, struct request **request,
			 const char *call)
{
	struct schedule *sched = schedule_create(comm, request);
	size_t largest = 0;
	void *scratch;

	for (int peer = 0; peer < comm->size; peer++)
		if (peer != comm->rank && block_at(blocks, peer).bytes > largest)
			largest = block_at(blocks, peer).bytes;
	scratch = schedule_alloc(sched, largest);
	for (int round = 0; round < comm->size; round++) {
		int peer = partner_in(comm, round, comm->size);
		struct data block = block_at(blocks, peer), saved = data_of(scratch, block.bytes);

		if (peer == comm->rank || !takes_message(blocks, peer))
			continue;
		schedule_copy(sched, saved, block);
		schedule_receive(sched, SIDE_LOCAL, peer, 0, block);
		schedule_send(sched, SIDE_LOCAL, peer, 0, saved);
	}
	schedule_survive_truncation(sched);
	return schedule_run(sched, call);
}

/* An allgather or an alltoall. */
static always_inline int move_among_all(struct comm *comm, pami_xfer_type_t kind,
					struct blocks *send, struct blocks *receive, bool gathers,
					struct request **request, const char *call)
{
	pami_xfer_t xfer;
	int err;

	if (!request && fill_fast_command(&xfer.cmd.xfer_allgather, send, receive, comm))
		return run_collective(comm, kind, &xfer, call);
	err = check_sides(comm, send, receive, send);
	if (err || (!request && is_empty(send) && is_empty(receive)))
		return err;
	if (gathers && comm->is_inter)
		return allgather_between_groups(comm, send, receive, request, call);
	if (!comm->is_inter && receive->form != BLOCKS_TYPED &&
	    !prefers_messages(comm, receive, MAX_PAIRWISE_SIZE) &&
	    !moves_among_devices(comm, receive->form, receive, request, call))
		return move_in_group(comm, kind, send, receive, 0, request, call);
	if (!gathers && send->buffer == IN_PLACE)
		return swap_in_place(comm, receive, request, call);
	return move_by_messages(comm, send, EVERYONE, receive, EVERYONE, request, call);
}

int allgather_blocks(struct blocks *send, struct blocks *receive, struct comm *comm,
		     struct request **request, const char *call)
{
	return move_among_all(comm, KIND_FOR(receive, ALLGATHER), send, receive, true, request,
			      call);
}

int alltoall_blocks(struct blocks *send, struct blocks *receive, struct comm *comm,
		    struct request **request, const char *call)
{
	return move_among_all(comm, KIND_FOR(receive, ALLTOALL), send, receive, false, request,
			      call);
}
