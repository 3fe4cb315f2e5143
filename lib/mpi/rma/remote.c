// SPDX-License-Identifier: MIT
/*
 * Operations that PAMI does on a target, and waiting for them. Each is answered: a PAMI fence would
 * also wait for the channel's messages, and so for the target to call MPI.
 */
#include "lib/mpi/progress/progress.h"
#include "lib/mpi/rma/window.h"

void target_begin(struct target *target)
{
	if (!target->pending)
		list_append(&target->window->touched, &target->touched);
	WRITE_ONCE(target->pending, target->pending + 1);
}

void target_end(struct target *target, int err)
{
	struct window *window = target->window;

	if (unlikely(err) && !window->err)
		WRITE_ONCE(window->err, err);
	/* ANSWERED, pairs with the flush that finds nothing to wait for. */
	smp_store_release(&target->pending, target->pending - 1);
	if (target->pending)
		return;
	list_remove(&target->touched);
	list_for_each(item, &target->flushers) {
		list_remove(item);
		request_complete(container_of(item, struct request, posting.entry.list));
	}
}

static void request_init_for(struct request *request, const struct target *target)
{
	struct comm *comm = target->window->comm;

	request_init(request, comm, REQUEST_ONE_SIDED);
	request->posting.entry.key = (struct key){ comm->id, target_rank(target), 0 };
}

void target_drain(struct target *target, const char *call)
{
	struct channel *channel = target->window->comm->channel;
	struct request request;

	if (!target->pending)
		return;
	request_init_for(&request, target);
	list_append(&target->flushers, &request.posting.entry.list);
	channel_leave(channel);
	wait_for(&request, call);
	channel_enter(channel);
}

static int take_error(struct window *window)
{
	int err = window->err;

	WRITE_ONCE(window->err, MPI_SUCCESS);
	stat_add(window->flushes, 1);
	return err;
}

int target_flush(struct target *target, const char *call)
{
	struct channel *channel = target->window->comm->channel;
	int err;

	channel_enter(channel);
	target_drain(target, call);
	err = take_error(target->window);
	channel_leave(channel);
	return err;
}

int window_flush(struct window *window, const char *call)
{
	struct channel *channel = window->comm->channel;
	size_t count = 0;
	int err;

	channel_enter(channel);
	list_for_each(item, &window->touched)
		count++;
	/* Other threads may add targets meanwhile, behind these. */
	for (; count && !list_is_empty(&window->touched); count--)
		target_drain(container_of(window->touched.next, struct target, touched), call);
	err = take_error(window);
	channel_leave(channel);
	return err;
}

int target_start_move(struct target *target, enum direction direction, const struct data *local,
		      const struct data *remote, pami_event_function done_fn, void *cookie)
{
	struct channel *channel = target->window->comm->channel;
	pami_rma_t rma = { .dest = channel_endpoint(channel, target->task),
			   .bytes = min_size(local->bytes, remote->bytes),
			   .cookie = cookie,
			   .done_fn = direction == GET ? done_fn : NULL };
	pami_rma_addr_t addr = { local->address, remote->address };
	pami_rma_typed_t type = { data_layout(local), data_layout(remote) };

	if (direction == GET)
		return pami_code(
			PAMI_Get_typed(channel->context, &(pami_get_typed_t){ rma, addr, type }));
	return pami_code(PAMI_Put_typed(channel->context,
					&(pami_put_typed_t){ rma, addr, type, { done_fn } }));
}

int target_move(struct target *target, enum direction direction, const struct data *local,
		const struct data *remote, const char *call)
{
	struct channel *channel = target->window->comm->channel;
	struct request request;
	int err;

	request_init_for(&request, target);
	channel_enter(channel);
	err = target_start_move(target, direction, local, remote, request_called_back, &request);
	channel_leave(channel);
	return err ?: wait_for_status(&request, NULL, call);
}

int target_modify(struct target *target, size_t offset, pami_atomic_t operation, uint64_t value,
		  uint64_t *old, const char *call)
{
	struct channel *channel = target->window->comm->channel;
	struct request request;
	pami_rmw_t rmw = {
		.dest = channel_endpoint(channel, target->task),
		.cookie = &request,
		.done_fn = request_called_back,
		.local = old,
		.remote = (char *)target->control + offset,
		.value = &value,
		.test = old,
		.operation = operation,
		.type = PAMI_TYPE_UNSIGNED_LONG_LONG,
	};
	int err;

	request_init_for(&request, target);
	channel_enter(channel);
	err = pami_code(PAMI_Rmw(channel->context, &rmw));
	channel_leave(channel);
	return err ?: wait_for_status(&request, NULL, call);
}
