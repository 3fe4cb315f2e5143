// SPDX-License-Identifier: MIT
/* Maintains this task's board for `mu-stat waits`. Each update drafts it all, and copies it out. */
#include "lib/mpi/progress/wait_report.h"

#include <pthread.h>
#include <softmu/waits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/p2p/message.h"
#include "lib/mpi/progress/progress.h"

_Static_assert(sizeof(struct mu_board) == MU_BOARD_BYTES, "a released layout");

/* Guards all that follows. Its holder may lock a VCI. */
static pthread_mutex_t board_lock = PTHREAD_MUTEX_INITIALIZER;
static struct list reports = { &reports, &reports };
static struct mu_board *boards, *own_board; /* NULL if there are none */
static const size_t *local_tasks;	    /* by local rank, in rising order */
static size_t nr_local_ranks;
static uint32_t flags, changes;
static int64_t published_ns;
static struct mu_board draft;
static uint32_t nr_drafted_requests;

static int compare_tasks(const void *left, const void *right)
{
	const size_t *a = left, *b = right;

	return (*a > *b) - (*a < *b);
}

/* Returns -1 for a task of another node. */
static ptrdiff_t local_rank_of(size_t task)
{
	size_t offset = task - local_tasks[0];
	const size_t *found;

	/* Launchers mostly give a node consecutive tasks. */
	if (local_tasks[nr_local_ranks - 1] - local_tasks[0] == nr_local_ranks - 1)
		return offset < nr_local_ranks ? (ptrdiff_t)offset : -1;
	found = bsearch(&task, local_tasks, nr_local_ranks, sizeof(task), compare_tasks);
	return found ? found - local_tasks : -1;
}

static void draft_name(char field[MU_NAME_BYTES], const char *name)
{
	memcpy(field, name, strnlen(name, MU_NAME_BYTES));
}

static void draft_members(struct mu_board_comm *entry, const struct group *group)
{
	for (int rank = 0; rank < group->size; rank++) {
		ptrdiff_t local_rank = local_rank_of(group_task(group, rank));

		if (local_rank < 0)
			entry->nr_elsewhere++;
		else
			entry->members[local_rank / 64] |= 1ULL << local_rank % 64;
	}
}

static void draft_comm(const struct comm *comm)
{
	struct mu_board_comm *entry = draft.comms;

	while (entry < draft.comms + draft.nr_comms && entry->id != comm->id)
		entry++;
	if (entry < draft.comms + draft.nr_comms || draft.nr_comms == MU_BOARD_COMMS)
		return;
	draft.nr_comms++;
	entry->id = comm->id;
	draft_name(entry->name, comm->name);
	draft_members(entry, comm->group);
	if (comm->is_inter)
		draft_members(entry, comm->peers);
}

static enum mu_board_kind kind_of(const struct request *request)
{
	switch (request->kind) {
	case REQUEST_RECEIVE:
		return MU_BOARD_RECEIVE;
	case REQUEST_PROBE:
	case REQUEST_MATCHED_PROBE:
		return MU_BOARD_PROBE;
	case REQUEST_SEND:
		return MU_BOARD_SEND;
	case REQUEST_COLLECTIVE:
		return MU_BOARD_COLLECTIVE;
	case REQUEST_ONE_SIDED:
		return MU_BOARD_ONE_SIDED;
	case REQUEST_GENERALISED:
		return MU_BOARD_GENERALISED;
	default:
		return MU_BOARD_OTHER;
	}
}

static void draft_peer(struct mu_board_request *entry, const struct request *request)
{
	struct envelope envelope = request->match.entry.envelope;

	entry->tag = envelope.tag == MPI_ANY_TAG ? MU_BOARD_ANY : envelope.tag;
	entry->rank = envelope.source < 0 ? MU_BOARD_ANY : envelope.source;
	if (envelope.source >= 0)
		entry->task = envelope_task(request->comm, envelope);
}

static void draft_request(struct mu_board_request *entry, const struct request *request)
{
	enum mu_board_kind kind = kind_of(request);
	bool is_matching = kind == MU_BOARD_RECEIVE || kind == MU_BOARD_PROBE;

	entry->kind = kind;
	entry->comm = request->comm->id;
	draft_comm(request->comm);
	if (request_is_done(request)) {
		entry->kind = MU_BOARD_OTHER; /* it may have no envelope */
		entry->flags = MU_REQUEST_UNDER_WAY;
		return;
	}
	if (is_matching && !request->posted)
		entry->flags = MU_REQUEST_UNDER_WAY;
	if (is_matching || kind == MU_BOARD_SEND)
		draft_peer(entry, request);
}

static void draft_wait(struct mu_board_wait *entry, const struct wait_report *report, int64_t now)
{
	draft_name(entry->call, report->call);
	entry->waited_ns = now - report->since_ns;
	entry->events = READ_ONCE(report->events);
	entry->first = nr_drafted_requests;
	for (size_t i = 0; i < report->count; i++) {
		const struct request *request = report->requests[i];

		entry->nr_requests += !!request;
		if (!request || nr_drafted_requests == MU_BOARD_REQUESTS)
			continue;
		vci_lock(request->comm->vci);
		draft_request(&draft.requests[nr_drafted_requests++], request);
		vci_unlock(request->comm->vci);
		entry->nr_listed++;
	}
}

static void draft_messages(struct vci *vci)
{
	struct matcher *matcher = &vci->matcher;
	size_t next = draft.nr_messages;

	draft.nr_messages += matcher->nr_unexpected;
	list_for_each(item, &matcher->unexpected_list) {
		struct unexpected *message = container_of(item, struct unexpected, match.in_order);
		struct envelope envelope = message->match.entries[EXACT].envelope;

		if (next >= MU_BOARD_MESSAGES)
			break;
		if (envelope.comm_id == comm_world.id && vci == comm_world.vci)
			draft_comm(&comm_world);
		draft.messages[next++] = (struct mu_board_message){
			.comm = envelope.comm_id,
			.rank = envelope.source,
			.task = message->task,
			.tag = envelope.tag,
			.bytes = message->bytes,
		};
	}
}

static void draft_waits(int64_t now)
{
	nr_drafted_requests = 0;
	list_for_each(item, &reports) {
		if (draft.nr_waits < MU_BOARD_WAITS)
			draft_wait(&draft.waits[draft.nr_waits],
				   container_of(item, struct wait_report, in_order), now);
		draft.nr_waits++;
	}
	for (uint32_t i = 0; i < process.nr_vcis; i++) {
		vci_lock(&vcis[i]);
		draft_messages(&vcis[i]);
		vci_unlock(&vcis[i]);
	}
}

static void publish_board(void)
{
	/* With no wait, the arrays mean nothing. */
	size_t bytes = list_is_empty(&reports) ? offsetof(struct mu_board, waits) : sizeof(draft);
	size_t first = offsetof(struct mu_board, version);
	uint32_t sequence;

	if (!own_board)
		return;
	published_ns = now_ns();
	memset(&draft, 0, bytes);
	draft.version = MU_WAITS_VERSION;
	draft.flags = flags;
	draft.changes = changes;
	if (!list_is_empty(&reports))
		draft_waits(published_ns);

	sequence = READ_ONCE(own_board->sequence);
	WRITE_ONCE(own_board->sequence, sequence + 1);
	smp_mb(); /* OPEN, pairs with the second fence of mu-stat's copy_board() */
	memcpy((char *)own_board + first, (char *)&draft + first, bytes - first);
	smp_store_release(&own_board->sequence, sequence + 2); /* CLOSE, pairs with its first */
}

void waits_show(struct wait_report *report, const char *call, struct request *const requests[],
		size_t count)
{
	bool is_new = !report->call;

	pthread_mutex_lock(&board_lock);
	if (is_new) {
		report->call = call;
		report->requests = requests;
		report->count = count;
		report->since_ns = now_ns() - TICK_NS;
		list_append(&reports, &report->in_order);
		changes++;
	}
	if (is_new || now_ns() - published_ns >= TICK_NS / 2)
		publish_board();
	pthread_mutex_unlock(&board_lock);
}

void waits_withdraw(struct wait_report *report)
{
	pthread_mutex_lock(&board_lock);
	list_remove(&report->in_order);
	changes++;
	publish_board();
	pthread_mutex_unlock(&board_lock);
}

void waits_start(void)
{
	pami_configuration_t query[] = { { .name = PAMI_CLIENT_NUM_LOCAL_TASKS },
					 { .name = PAMI_CLIENT_LOCAL_TASKS } };
	uint64_t *words;

	if (PAMI_Client_query(process.client, query, ARRAY_SIZE(query)))
		return;
	nr_local_ranks = query[0].value.intval;
	local_tasks = query[1].value.intarray;
	if (PAMIX_L2_alloc(process.client, MU_WAITS_KEY,
			   nr_local_ranks * MU_BOARD_BYTES / sizeof(*words), &words))
		return;
	boards = (struct mu_board *)words;
	own_board = &boards[local_rank_of(process.task)];
	flags = process.threaded ? MU_BOARD_THREADED : 0;
	publish_board();
}

void waits_stop(void)
{
	pthread_mutex_lock(&board_lock);
	flags |= MU_BOARD_FINALIZED;
	publish_board();
	if (own_board)
		PAMIX_L2_free(process.client, (uint64_t *)boards);
	own_board = NULL;
	pthread_mutex_unlock(&board_lock);
}
