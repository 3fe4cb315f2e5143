// SPDX-License-Identifier: MIT
#include "lib/mpi/coll/exchange.h"

static int run_at_once(const struct exchange *exchange, const struct data own[2], const char *call)
{
	const struct p2p_args *send = exchange->sends, *end = send + exchange->nr_sends;
	struct request requests[2 * FEW_PEERS], *next = requests;
	bool stays_inside = !own || own[1].bytes <= FRAGMENT_BYTES;
	struct comm *comm = exchange->comm;
	int first_error = MPI_SUCCESS, err;

	vci_enter(comm->vci);
	/* Small messages can be on their way while the receives are posted. */
	while (send < end && send->rank != comm->rank &&
	       send_inline(comm, group_task(comm->group, send->rank), send->tag, send->data))
		send++;
	for (int i = 0; i < exchange->nr_receives; i++)
		recv_locked(next++, &exchange->receives[i]);
	for (; send < end; send++) {
		next += send_locked(next, send, SEND_STANDARD, &err);
		if (unlikely(err))
			send_failure(comm, group_task(comm->group, send->rank), send->tag);
		first_error = first_error ?: err;
	}
	/* A long copy is made outside, so that the engine can stand in for us meanwhile. */
	if (!stays_inside)
		vci_leave(comm->vci);
	err = own ? copy_block(&own[0], &own[1]) : MPI_SUCCESS;
	first_error = first_error ?: err;
	if (stays_inside && next > requests)
		wait_and_leave(comm->vci, requests, call);
	else if (stays_inside)
		vci_leave(comm->vci);
	for (struct request *request = requests; request < next; request++) {
		err = wait_for_status(request, NULL, call);
		first_error = first_error ?: err;
	}
	return first_error ?: keep_up_progress();
}

int exchange_run(struct exchange *exchange, const struct data own[2], const char *call)
{
	if (!exchange->sched)
		return run_at_once(exchange, own, call);
	schedule_survive_truncation(exchange->sched);
	if (own)
		schedule_copy(exchange->sched, own[0], own[1]);
	return schedule_run(exchange->sched, call);
}
