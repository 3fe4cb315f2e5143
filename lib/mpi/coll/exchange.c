// SPDX-License-Identifier: MIT
#include "lib/mpi/coll/exchange.h"

#include "lib/mpi/p2p/p2p.h"

static int run_as_schedule(const struct exchange *exchange, struct comm *comm,
			   struct request **request, const char *call)
{
	const struct message_list *sends = &exchange->sends, *receives = &exchange->receives;
	struct schedule *sched = schedule_create(comm);

	schedule_survive_truncation(sched);
	if (exchange->own_from.bytes)
		schedule_copy(sched, exchange->own_to, exchange->own_from);
	for (int i = 0; i < receives->count; i++)
		schedule_receive(sched, SIDE_LOCAL, receives->items[i].rank, receives->items[i].tag,
				 receives->items[i].data);
	for (int i = 0; i < sends->count; i++)
		schedule_send(sched, SIDE_LOCAL, sends->items[i].rank, sends->items[i].tag,
			      sends->items[i].data);
	return schedule_run(sched, request, call);
}

static always_inline struct p2p_args arguments_of(const struct message_list *list, int i,
						  struct comm *comm)
{
	return (struct p2p_args){ comm, list->items[i].data, list->items[i].rank,
				  schedule_tag(list->items[i].tag, false) };
}

/* Returns how many of the first sends have gone at once. Those travel while receives are posted. */
static int send_inline_first(const struct message_list *sends, struct comm *comm)
{
	int i = 0;

	for (; i < sends->count; i++) {
		struct p2p_args send = arguments_of(sends, i, comm);

		if (send.rank == comm->rank ||
		    !send_inline(comm, group_task(comm->group, send.rank), send.tag, send.data))
			break;
	}
	return i;
}

int exchange_run(const struct exchange *exchange, struct comm *comm, struct request **request,
		 const char *call)
{
	struct request requests[2 * MAX_EXCHANGED], *end = requests;
	struct vci *vci = comm->vci;
	int first_error = MPI_SUCCESS, err, nr_sent;

	if (request)
		return run_as_schedule(exchange, comm, request, call);
	vci_enter(vci);
	if (unlikely(comm->broken)) {
		vci_leave(vci);
		return run_as_schedule(exchange, comm, NULL, call);
	}
	nr_sent = send_inline_first(&exchange->sends, comm);
	for (int i = 0; i < exchange->receives.count; i++)
		recv_locked(end++, COPY_OF(arguments_of(&exchange->receives, i, comm)));
	for (int i = nr_sent; i < exchange->sends.count; i++) {
		end += send_locked(end, COPY_OF(arguments_of(&exchange->sends, i, comm)),
				   SEND_STANDARD, &err);
		first_error = first_error ?: err;
	}
	vci_leave(vci);
	err = copy_block(&exchange->own_to, &exchange->own_from);
	first_error = first_error ?: err;
	for (struct request *each = requests; each < end; each++) {
		err = wait_for_status(each, NULL, call);
		first_error = first_error ?: err;
	}
	return first_error ?: keep_up_progress();
}
