// SPDX-License-Identifier: MIT
/* Put and get, and the checking and counting that accumulates share with them. */
#include "lib/mpi/rma/put_get.h"

#include <stdlib.h>
#include <string.h>

/* A program that never flushes would otherwise keep a record of every operation. */
#define MAX_PENDING 16384

/* Finds the data's bounds, relative to the buffer's address. Returns false on overflow. */
static bool bounds_of(const struct datatype *type, MPI_Count count, int64_t *low, int64_t *high)
{
	int64_t last;

	return !__builtin_mul_overflow(count - 1, type->extent, &last) &&
	       !__builtin_add_overflow(type->true_lb, last < 0 ? last : 0, low) &&
	       !__builtin_add_overflow(type->true_lb + type->true_extent, last > 0 ? last : 0,
				       high);
}

static int check_range(const struct target_buffer *remote, MPI_Aint disp, MPI_Count count,
		       const char *call)
{
	struct target *target = remote->target;
	int64_t offset, low, high;

	if (__builtin_mul_overflow(disp, target->disp_unit, &offset) ||
	    !bounds_of(remote->type, count, &low, &high) ||
	    __builtin_add_overflow(low, offset, &low) ||
	    __builtin_add_overflow(high, offset, &high))
		return fail(MPI_ERR_RMA_RANGE, "target_disp is %ld, and the access has no address",
			    disp);
	if (target->window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		return check_attached(target, &(struct target_range){ remote->data, low, high },
				      call);
	if (low < 0 || (uint64_t)high > target->size)
		return fail(MPI_ERR_RMA_RANGE,
			    "target_disp %ld gives bytes %ld to %ld, and rank %d's window has %lu",
			    disp, (long)low, (long)high, target_rank(target),
			    (unsigned long)target->size);
	return MPI_SUCCESS;
}

int read_remote(struct target_buffer *remote, const struct target_arguments *given, bool needs_lock,
		const char *call)
{
	struct window *window = given->window;
	MPI_Count target_count = given->count, bytes;
	MPI_Aint target_disp = given->disp;
	struct datatype *type = given->type;
	struct target *target;
	uint32_t access;
	int rank = given->rank;
	int err = check_count(target_count) ?: check_committed(given->type, "target_datatype");

	remote->type = given->type;
	remote->target = NULL;
	if (err || rank == MPI_PROC_NULL)
		return err;
	err = target_lookup(window, rank, &target);
	if (err)
		return err;
	access = READ_ONCE(window->access) | READ_ONCE(target->access);
	if (!access || (needs_lock && !(access & ACCESS_PASSIVE)))
		return fail(MPI_ERR_RMA_SYNC, "no epoch %son rank %d is open",
			    needs_lock ? "of a lock " : "", rank);
	if (target_disp < 0 && window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return fail(MPI_ERR_DISP, "target_disp is %ld", target_disp);
	if (__builtin_mul_overflow(target_count, remote->type->size, &bytes))
		return fail(MPI_ERR_COUNT, "target_count is %lld, too many to fit in memory",
			    target_count);
	if (unlikely(target->is_on_device) && target->mapped && bytes)
		err = use_twin(&type);
	if (err)
		return err;
	remote->target = target;
	remote->data = data_in(pointer_to(target->base + (uint64_t)target_disp * target->disp_unit),
			       target_count, type);
	return bytes ? check_range(remote, target_disp, target_count, call) : MPI_SUCCESS;
}

static void simple_done(pami_context_t context, void *target, pami_result_t result)
{
	target_end(target, pami_code(result));
}

static void operation_free(struct rma_operation *operation)
{
	datatype_put(operation->result.type);
	free(operation);
}

static void operation_done(pami_context_t context, void *cookie, pami_result_t result)
{
	struct rma_operation *operation = cookie;
	struct data packed = data_of(operation->packed, operation->result.bytes);
	int err = pami_code(result);

	if (!err)
		data_copy(&operation->result, 0, &packed, 0, packed.bytes);
	if (operation->request) {
		request_set_error(operation->request, err);
		request_complete(operation->request);
	}
	target_end(operation->target, err);
	operation_free(operation);
}

/* NOLINTBEGIN(clang-analyzer-unix.Malloc): the callback frees the operation. */
static int start_with_record(struct target *target, start_function *start, const void *argument,
			     struct data result, struct request **user_request)
{
	struct rma_operation *operation = malloc(sizeof(*operation) + result.bytes);
	struct comm *comm = target->window->comm;
	struct request *request;
	int err;

	if (!operation)
		return fail_memory();
	request = user_request ? request_create(comm, REQUEST_ONE_SIDED) : NULL;
	*operation = (struct rma_operation){ target, request, result };
	datatype_get(result.type);
	err = user_request && !request ? fail_memory() : start(argument, operation_done, operation);
	if (err) {
		operation_free(operation);
		if (request)
			request_free(request);
	} else if (request) {
		request->status = EMPTY_STATUS;
		request->match.entry.envelope = (struct envelope){ comm->id, target_rank(target),
								   0 };
		*user_request = request;
	}
	return err;
}
/* NOLINTEND(clang-analyzer-unix.Malloc) */

int operation_start(struct target *target, start_function *start, const void *argument,
		    const struct data *result, struct request **user_request, const char *call)
{
	struct vci *vci = target->window->comm->vci;
	bool unpacks = result && result->type;
	int err;

	vci_enter(vci);
	/* Another thread's flush would never end if we kept the target busy. */
	if (target->pending >= MAX_PENDING || !list_is_empty(&target->flushers))
		target_drain(target, call);
	if (user_request || unpacks)
		err = start_with_record(target, start, argument,
					unpacks ? *result : data_of(NULL, 0), user_request);
	else
		err = start(argument, simple_done, target);
	if (!err)
		target_begin(target);
	vci_leave(vci);
	return err ?: keep_up_progress();
}

struct rma_move {
	enum direction direction;
	struct data local;
	struct target_buffer remote;
};

static int start_move(const void *argument, pami_event_function done_fn, void *cookie)
{
	const struct rma_move *move = argument;

	return target_start_move(move->remote.target, move->direction, &move->local,
				 &move->remote.data, done_fn, cookie);
}

static int execute(const struct rma_move *move, struct request **user_request, const char *call)
{
	bool puts = move->direction == PUT;
	size_t bytes = puts ? move->local.bytes : move->remote.data.bytes;
	struct data mapped;

	if (bytes > (puts ? move->remote.data.bytes : move->local.bytes))
		return fail(MPI_ERR_TRUNCATE, "the origin has %zu bytes, and the target %zu",
			    move->local.bytes, move->remote.data.bytes);
	if (!bytes)
		return operation_complete_now(user_request);
	if (!move->remote.target->mapped)
		return operation_start(move->remote.target, start_move, move, NULL, user_request,
				       call);
	mapped = mapped_data(&move->remote);
	data_copy(puts ? &mapped : &move->local, 0, puts ? &move->local : &mapped, 0, bytes);
	if (!puts)
		smp_rmb(); /* GOT, as in move_mapped() */
	return operation_complete_now(user_request);
}

int rma_move(enum direction direction, struct data local, const struct target_arguments *target,
	     struct request **user_request, const char *call)
{
	struct rma_move move = { .direction = direction, .local = local };
	int err = read_remote(&move.remote, target, user_request, call);

	if (err)
		return err;
	return move.remote.target ? execute(&move, user_request, call) :
				    operation_complete_now(user_request);
}
