// SPDX-License-Identifier: MIT
/*
 * PAMI fails what it has in flight with a task that leaves. It knows nothing of posted receives,
 * so a wait that lasts looks at those itself.
 */
#include "lib/mpi/p2p/protocol.h"
#include "lib/mpi/progress/progress.h"
#include "lib/pami/private.h"

/*
 * Audits take one part in so many of the time. The rest between two has a limit, since an audit
 * also seems long if the rank was stopped in it, and deaths must still be seen after that.
 */
#define AUDIT_REST	10
#define LONGEST_REST_NS (5 * TICK_NS)

static int loss_of(uint32_t task, pami_result_t fate)
{
	if (fate == PAMI_ERROR)
		return error_from_pami(fate);
	return fail(MPI_ERR_OTHER, "task %u has left without sending what is awaited", task);
}

int check_task(struct channel *channel, uint32_t task)
{
	pami_result_t fate = PAMIX_Task_check(channel->context, task);

	return fate == PAMI_ERROR || fate == PAMI_SHUTDOWN ? loss_of(task, fate) : MPI_SUCCESS;
}

int check_alive(struct channel *channel, uint32_t task)
{
	pami_result_t fate = PAMIX_Task_check(channel->context, task);

	return fate == PAMI_ERROR ? loss_of(task, fate) : MPI_SUCCESS;
}

/* Counts the members that have left in good order. */
static int check_group(struct channel *channel, const struct group *group, int *left)
{
	*left = 0;
	for (int rank = 0; rank < group->size; rank++) {
		pami_result_t fate = PAMIX_Task_check(channel->context, group_task(group, rank));

		if (fate == PAMI_ERROR)
			return loss_of(group_task(group, rank), fate);
		*left += fate == PAMI_SHUTDOWN;
	}
	return MPI_SUCCESS;
}

int check_members(struct comm *comm)
{
	int left;

	return check_group(comm->channel, comm->peers, &left) ?: comm->is_inter ?
		       check_group(comm->channel, comm->group, &left) :
		       MPI_SUCCESS;
}

/* The one that died may have been the one who was to send. */
static int check_any_source(struct comm *comm)
{
	int left, others = comm->nr_peers - !comm->is_inter;
	int err = check_group(comm->channel, comm->peers, &left);

	if (!err && left && left == others)
		return fail(MPI_ERR_OTHER, "all other ranks of the communicator have left");
	return err;
}

/* Many receives are for one communicator, whose members are looked at once. */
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

struct audit {
	struct memo any_source, members;
};

static int check_posting(struct audit *audit, const struct request *request)
{
	struct key key = request->posting.entry.key;
	struct comm *comm = request->comm;
	int err = MPI_SUCCESS;

	if (key.source == MPI_ANY_SOURCE)
		return remember(&audit->any_source, comm, check_any_source);
	/* In a collective, our source may in turn be waiting for one that has died. */
	if (key.tag < MPI_ANY_TAG)
		err = remember(&audit->members, comm, check_members);
	return err ?: check_task(comm->channel, key_task(comm, key));
}

static void audit_postings(struct channel *channel)
{
	struct index *posted = &channel->matcher.posted;
	struct audit audit = { 0 };

	for (size_t i = 0; posted->count && i < posted->nr_buckets; i++) {
		list_for_each(item, &posted->buckets[i]) {
			struct request *request = container_of(item, struct request,
							       posting.entry.list);
			int err = check_posting(&audit, request);

			if (!err)
				continue;
			request_unpost(channel, request);
			request->status = message_status(request->posting.entry.key, 0);
			request_note(request, err);
			request_complete(request);
		}
	}
}

static void audit_fragments(struct channel *channel)
{
	for (uint32_t task = 0; task < process.nr_tasks; task++) {
		struct request *request = channel->peers[task].filling;
		int err = request ? check_task(channel, task) : MPI_SUCCESS;

		if (!err)
			continue;
		channel->peers[task].filling = NULL;
		request_note(request, err);
		request_complete(request);
	}
}

static void audit_cancellations(struct channel *channel)
{
	list_for_each(item, &channel->cancelling) {
		struct request *request = container_of(item, struct request, posting.entry.list);

		if (check_task(channel, key_task(request->comm, request->posting.entry.key)))
			send_take_verdict(request, false);
	}
}

void channel_audit(struct channel *channel)
{
	int64_t start = now_ns(), end;

	if (softmu_tasks_may_have_left()) {
		audit_postings(channel);
		audit_fragments(channel);
		audit_cancellations(channel);
	}
	/* An audit of a million receives takes longer than a tick, and must not run back to back. */
	end = now_ns();
	WRITE_ONCE(channel->audited_ns,
		   min_ns(start + AUDIT_REST * (end - start), end + LONGEST_REST_NS));
}
