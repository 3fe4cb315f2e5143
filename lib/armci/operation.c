// SPDX-License-Identifier: MIT
/* Operations in flight, handles and fences. */
#include "lib/armci/operation.h"

#include "lib/armci/group.h"
#include "lib/armci/wait.h"

#define MAX_OPERATIONS	 1024
#define MAX_COPIED_BYTES (32 << 20)

struct armci_operation {
	struct armci_peer *peer; /* NULL once the operation is complete */
	void *bounce;
	size_t copied;
};

/* The operations numbered from .first to before .end; if .peer is set, only those to that peer. */
struct operation_range {
	uint64_t first, end;
	const struct armci_peer *peer;
};

armci_hdl_t blocking;

/* The context's lock guards these variables. The pending counts are also read without it. */
static struct armci_operation ring[MAX_OPERATIONS];
static uint64_t oldest, next; /* all operations before the oldest are complete */
static unsigned int all_pending;
static size_t all_copied;

static struct armci_operation *operation_at(uint64_t number)
{
	return &ring[number % MAX_OPERATIONS];
}

static bool has_space(void *unused)
{
	return next - oldest < MAX_OPERATIONS && all_copied <= MAX_COPIED_BYTES;
}

void *operation_begin(struct armci_peer *peer, void *bounce, size_t copied)
{
	struct armci_operation *operation;

	context_lock();
	if (!has_space(NULL))
		wait_until(has_space, NULL);
	operation = operation_at(next++);
	*operation = (struct armci_operation){ peer, bounce, copied };
	/* These releases pair with is_zero() too, and pass on what ENDED has published. */
	smp_store_release(&peer->pending, peer->pending + 1);
	smp_store_release(&all_pending, all_pending + 1);
	all_copied += copied;
	return operation;
}

void operation_end(pami_context_t context, void *cookie, pami_result_t result)
{
	struct armci_operation *operation = cookie;
	struct armci_peer *peer = operation->peer;

	must(result);
	free(operation->bounce);
	all_copied -= operation->copied;
	operation->peer = NULL;
	while (oldest < next && !operation_at(oldest)->peer)
		oldest++;
	/* ENDED, pairs with is_zero(): the data of a get has arrived. */
	smp_store_release(&peer->pending, peer->pending - 1);
	smp_store_release(&all_pending, all_pending - 1);
}

static bool is_zero(const unsigned int *pending)
{
	return !smp_load_acquire(pending); /* pairs with ENDED */
}

static bool is_awaited(const struct operation_range *range, uint64_t number)
{
	const struct armci_peer *peer = operation_at(number)->peer;

	return peer && (!range->peer || peer == range->peer);
}

/*
 * Removes complete operations from the front of the range, and returns true if none is left. Any
 * value of the range is safe, because programs forget to initialise handles.
 */
static bool is_complete(void *cookie)
{
	struct operation_range *range = cookie;

	if (range->end > next)
		return true;
	if (range->first < oldest)
		range->first = oldest;
	while (range->first < range->end && !is_awaited(range, range->first))
		range->first++;
	return range->first >= range->end;
}

/* Empties the handle if it is complete. The caller holds the context's lock. */
static bool handle_test(armci_hdl_t *handle)
{
	struct operation_range range = { handle->first, handle->end, NULL };
	bool complete = is_complete(&range);

	handle->first = complete ? handle->end : range.first;
	return complete;
}

void operation_commit(armci_hdl_t *handle)
{
	if (handle == &blocking) {
		wait_until(is_complete, &(struct operation_range){ next - 1, next, NULL });
	} else if (handle) {
		if (handle->end >= next || handle_test(handle))
			handle->first = next - 1;
		handle->end = next;
	}
	context_unlock();
}

static bool needs_no_wait(const armci_hdl_t *handle)
{
	return is_zero(&all_pending) || handle->first >= handle->end;
}

void handle_wait(armci_hdl_t *handle)
{
	if (needs_no_wait(handle))
		return;
	context_lock();
	wait_until(is_complete, &(struct operation_range){ handle->first, handle->end, NULL });
	handle_test(handle);
	context_unlock();
}

/* Ignores operations that start later, or busy threads could keep the caller waiting forever. */
static noinline void wait_for_earlier(const struct armci_peer *peer)
{
	context_lock();
	wait_until(is_complete, &(struct operation_range){ oldest, next, peer });
	context_unlock();
}

static void fence(const struct armci_peer *peer)
{
	if (!is_zero(&peer->pending))
		wait_for_earlier(peer);
}

void fence_all(void)
{
	if (!is_zero(&all_pending))
		wait_for_earlier(NULL);
}

void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
	this_thread.call = __func__;
	check_pointer(handle);
	*handle = (armci_hdl_t){ 0 };
}

void ARMCI_SET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
}

void ARMCI_UNSET_AGGREGATE_HANDLE(armci_hdl_t *handle)
{
}

int ARMCI_Wait(armci_hdl_t *handle)
{
	enter(__func__);
	check_pointer(handle);
	handle_wait(handle);
	return 0;
}
PROFILED(ARMCI_Wait);

int ARMCI_Test(armci_hdl_t *handle)
{
	bool complete;

	enter(__func__);
	check_pointer(handle);
	if (needs_no_wait(handle))
		return 0;
	context_lock();
	context_poll();
	complete = handle_test(handle);
	context_unlock();
	if (!complete)
		mpi_advance();
	return !complete;
}
PROFILED(ARMCI_Test);

int ARMCI_WaitProc(int proc)
{
	enter(__func__);
	fence(peer_of(proc));
	return 0;
}
PROFILED(ARMCI_WaitProc);

int ARMCI_WaitAll(void)
{
	enter(__func__);
	fence_all();
	return 0;
}
PROFILED(ARMCI_WaitAll);

void ARMCI_Fence(int proc)
{
	enter(__func__);
	fence(peer_of(proc));
}
PROFILED(ARMCI_Fence);

void ARMCI_GroupFence(ARMCI_Group *group)
{
	const struct armci_group *members;

	enter(__func__);
	members = group_of(group);
	for (int rank = 0; !is_zero(&all_pending) && rank < members->size; rank++)
		fence(&process.peers[members->procs[rank]]);
}
PROFILED(ARMCI_GroupFence);

void ARMCI_AllFence(void)
{
	enter(__func__);
	fence_all();
}
PROFILED(ARMCI_AllFence);

void ARMCI_Barrier(void)
{
	enter(__func__);
	fence_all();
	group_barrier(own_default_group());
}
PROFILED(ARMCI_Barrier);
