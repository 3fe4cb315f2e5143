// SPDX-License-Identifier: MIT
/*
 * The failure scan. PAMI fails its own operations with a task that exits, but knows nothing of
 * posted receives. A long wait therefore checks those itself.
 */
#include "lib/mpi/p2p/message.h"
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

/*
 * Scans take about 1 / SCAN_TIME_RATIO of the time. The pause between two has a limit, since a scan
 * also seems long if the rank was stopped during it, and deaths must still be seen after that.
 */
#define SCAN_TIME_RATIO	10
#define MAX_SCAN_PAUSE_NS (5 * TICK_NS)

static int exit_error(uint32_t task, pami_result_t exit_state)
{
	if (exit_state == PAMI_ERROR)
		return error_from_pami(exit_state);
	return fail(MPI_ERR_OTHER, "task %u has left without sending what is awaited", task);
}

int check_task(struct vci *vci, uint32_t task)
{
	pami_result_t exit_state = PAMIX_Task_check(vci->context, task);

	return exit_state == PAMI_ERROR || exit_state == PAMI_SHUTDOWN ?
		       exit_error(task, exit_state) :
		       MPI_SUCCESS;
}

int check_alive(struct vci *vci, uint32_t task)
{
	pami_result_t exit_state = PAMIX_Task_check(vci->context, task);

	return exit_state == PAMI_ERROR ? exit_error(task, exit_state) : MPI_SUCCESS;
}

/* Fails if a member has died. *@left counts the members that have exited normally. */
static int check_group(struct vci *vci, const struct group *group, int *left)
{
	*left = 0;
	for (int rank = 0; rank < group->size; rank++) {
		pami_result_t exit_state = PAMIX_Task_check(vci->context, group_task(group, rank));

		if (exit_state == PAMI_ERROR)
			return exit_error(group_task(group, rank), exit_state);
		*left += exit_state == PAMI_SHUTDOWN;
	}
	return MPI_SUCCESS;
}

int check_members(struct comm *comm)
{
	int left;

	return check_group(comm->vci, comm->peers, &left) ?: comm->is_inter ?
		       check_group(comm->vci, comm->group, &left) :
		       MPI_SUCCESS;
}

/* Any death fails a wildcard receive, since the dead rank may have been its sender. */
static int check_any_source(struct comm *comm)
{
	int left, others = comm->nr_peers - !comm->is_inter;
	int err = check_group(comm->vci, comm->peers, &left);

	if (!err && left && left == others)
		return fail(MPI_ERR_OTHER, "all other ranks of the communicator have left");
	return err;
}

static void discard_next(struct request *request)
{
	receive_discard(request->comm, request->status.source, request->status.tag);
	request_free(request);
}

static bool is_discard(const struct match_entry *entry)
{
	const struct request *request = container_of(entry, struct request, match.entry);

	return request->adopted && request->on_done == discard_next;
}

void receive_discard(struct comm *comm, int source, int tag)
{
	struct envelope envelope = { comm->id, source, tag };
	const struct match_entry *posted = match_table_find(&comm->vci->matcher.posted, envelope);
	struct request *request;

	if ((posted && is_discard(posted)) || check_task(comm->vci, envelope_task(comm, envelope)))
		return;
	for (; (request = request_create(comm, REQUEST_RECEIVE)); request_free(request)) {
		request->data = data_of(NULL, 0);
		receive_start(request, source, tag);
		if (!request->done) {
			request_adopt(request, discard_next, NULL);
			return;
		}
	}
	error_die(fail_memory(), "leaving a collective"); /* the source might wait for ever */
}

/* Caches the last communicator's result, since many receives share a communicator. */
struct memo {
	const struct comm *comm;
	int err;
};

static int remember(struct memo *memo, struct comm *comm, int (*check)(struct comm *comm))
{
	if (memo->comm != comm)
		*memo = (struct memo){ comm, check(comm) };
	return memo->err;
}

static int check_posted(struct memo *any_source, struct memo *members,
			const struct request *request)
{
	struct envelope envelope = request->match.entry.envelope;
	struct comm *comm = request->comm;
	int err = MPI_SUCCESS;

	if (envelope.source == MPI_ANY_SOURCE)
		return remember(any_source, comm, check_any_source);
	/* In a collective, our source may in turn be waiting for one that has died. A discard stays. */
	if (envelope.tag < MPI_ANY_TAG && !is_discard(&request->match.entry))
		err = remember(members, comm, check_members);
	return err ?: check_task(comm->vci, envelope_task(comm, envelope));
}

/* The source's late messages must neither reach a later collective nor keep it waiting. */
static void break_comm(struct comm *comm, struct envelope envelope, int err)
{
	WRITE_ONCE(comm->broken, comm->broken ?: err);
	receive_discard(comm, envelope.source, envelope.tag);
}

static void scan_posted(struct vci *vci)
{
	struct match_table *posted = &vci->matcher.posted;
	struct memo any_source = { 0 }, members = { 0 };

	for (size_t i = 0; posted->count && i < posted->nr_buckets; i++) {
		list_for_each(item, &posted->buckets[i]) {
			struct request *request = container_of(item, struct request,
							       match.entry.list);
			struct envelope envelope = request->match.entry.envelope;
			int err = check_posted(&any_source, &members, request);

			if (!err)
				continue;
			request_unpost(vci, request);
			if (is_schedule_tag(envelope.tag))
				break_comm(request->comm, envelope, err);
			request->status = message_status(envelope, 0);
			request_set_error(request, err);
			request_complete(request);
		}
	}
}

static void scan_fragments(struct vci *vci)
{
	for (uint32_t task = 0; task < process.nr_tasks; task++) {
		struct request *request = vci->peers[task].filling;
		int err = request ? check_task(vci, task) : MPI_SUCCESS;

		if (!err)
			continue;
		vci->peers[task].filling = NULL;
		request_set_error(request, err);
		request_complete(request);
	}
}

static void scan_cancellations(struct vci *vci)
{
	list_for_each(item, &vci->cancelling) {
		struct request *request = container_of(item, struct request, match.entry.list);

		if (check_task(vci, envelope_task(request->comm, request->match.entry.envelope)))
			send_finish_cancel(request, false);
	}
}

void vci_scan_failures(struct vci *vci)
{
	int64_t start = now_ns(), end;

	if (softmu_tasks_may_have_left()) {
		scan_posted(vci);
		scan_fragments(vci);
		scan_cancellations(vci);
	}
	/* A scan of a million receives takes longer than a tick, and must not run back to back. */
	end = now_ns();
	WRITE_ONCE(vci->scanned_ns,
		   min_ns(start + SCAN_TIME_RATIO * (end - start), end + MAX_SCAN_PAUSE_NS));
}
