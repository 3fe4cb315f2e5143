// SPDX-License-Identifier: MIT
/*
 * Operations that PAMI does on a target, and waiting for them. Each is answered: a PAMI fence would
 * also wait for the VCI's messages, and so for the target to call MPI.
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
		request_complete(container_of(item, struct request, match.entry.list));
	}
}

static void request_init_for(struct request *request, const struct target *target)
{
	struct comm *comm = target->window->comm;

	request_init(request, comm, REQUEST_ONE_SIDED);
	request->match.entry.envelope = (struct envelope){ comm->id, target_rank(target), 0 };
}

void target_drain(struct target *target, const char *call)
{
	struct vci *vci = target->window->comm->vci;
	struct request request;

	if (!target->pending)
		return;
	request_init_for(&request, target);
	list_append(&target->flushers, &request.match.entry.list);
	vci_leave(vci);
	wait_for(&request, call);
	vci_enter(vci);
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
	struct vci *vci = target->window->comm->vci;
	int err;

	vci_enter(vci);
	target_drain(target, call);
	err = take_error(target->window);
	vci_leave(vci);
	return err;
}

int window_flush(struct window *window, const char *call)
{
	struct vci *vci = window->comm->vci;
	size_t count = 0;
	int err;

	vci_enter(vci);
	list_for_each(item, &window->touched)
		count++;
	/* Other threads may add targets meanwhile, behind these. */
	for (; count && !list_is_empty(&window->touched); count--)
		target_drain(container_of(window->touched.next, struct target, touched), call);
	err = take_error(window);
	vci_leave(vci);
	return err;
}

int target_start_move(struct target *target, enum direction direction, const struct data *local,
		      const struct data *remote, pami_event_function done_fn, void *cookie)
{
	struct vci *vci = target->window->comm->vci;
	pami_rma_t rma = { .dest = vci_endpoint(vci, target->task),
			   .bytes = min_size(local->bytes, remote->bytes),
			   .cookie = cookie,
			   .done_fn = direction == GET ? done_fn : NULL };
	pami_rma_addr_t addr = { local->address, remote->address };
	pami_rma_typed_t type = { data_layout(local), data_layout(remote) };

	if (direction == GET)
		return pami_code(
			PAMI_Get_typed(vci->context, &(pami_get_typed_t){ rma, addr, type }));
	return pami_code(
		PAMI_Put_typed(vci->context, &(pami_put_typed_t){ rma, addr, type, { done_fn } }));
}

int target_move(struct target *target, enum direction direction, const struct data *local,
		const struct data *remote, const char *call)
{
	struct vci *vci = target->window->comm->vci;
	struct request request;
	int err;

	request_init_for(&request, target);
	vci_enter(vci);
	err = target_start_move(target, direction, local, remote, request_pami_done, &request);
	vci_leave(vci);
	return err ?: wait_for_status(&request, NULL, call);
}

int target_modify(struct target *target, size_t offset, pami_atomic_t operation, uint64_t value,
		  uint64_t *old, const char *call)
{
	struct vci *vci = target->window->comm->vci;
	struct request request;
	pami_rmw_t rmw = {
		.dest = vci_endpoint(vci, target->task),
		.cookie = &request,
		.done_fn = request_pami_done,
		.local = old,
		.remote = (char *)target->control + offset,
		.value = &value,
		.test = old,
		.operation = operation,
		.type = PAMI_TYPE_UNSIGNED_LONG_LONG,
	};
	int err;

	request_init_for(&request, target);
	vci_enter(vci);
	err = pami_code(PAMI_Rmw(vci->context, &rmw));
	vci_leave(vci);
	return err ?: wait_for_status(&request, NULL, call);
}
