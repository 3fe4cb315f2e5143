// SPDX-License-Identifier: MIT
/* Operations in flight, handles and fences. */
#include "lib/armci/operation.h"

#include "lib/armci/group.h"
#include "lib/armci/wait.h"

#define MAX_OPERATIONS	 1024
#define MAX_COPIED_BYTES (32 << 20)

struct operation {
	struct peer *peer; /* NULL when it is over */
	void *scratch;
	size_t copied;
};

uint64_t next_operation;

static struct operation ring[MAX_OPERATIONS];
static size_t all_pending, all_copied;

void *operation_begin(struct peer *peer, void *scratch, size_t copied)
{
	struct operation *operation = &ring[next_operation % MAX_OPERATIONS];
	struct wait wait = { 0 };

	while (operation->peer || all_copied > MAX_COPIED_BYTES)
		wait_more(&wait);
	*operation = (struct operation){ peer, scratch, copied };
	next_operation++;
	peer->pending++;
	all_pending++;
	all_copied += copied;
	return operation;
}

void operation_end(pami_context_t context, void *cookie, pami_result_t result)
{
	struct operation *operation = cookie;

	must(result);
	free(operation->scratch);
	all_copied -= operation->copied;
	all_pending--;
	operation->peer->pending--;
	operation->peer = NULL;
}

/* Drops what is over from the front. Any bits will do: programs forget to initialise handles. */
static bool is_complete(armci_hdl_t *handle)
{
	if (handle->end > next_operation || handle->first >= handle->end)
		return true;
	if (next_operation - handle->first > MAX_OPERATIONS)
		handle->first = next_operation - MAX_OPERATIONS;
	while (handle->first < handle->end && !ring[handle->first % MAX_OPERATIONS].peer)
		handle->first++;
	return handle->first >= handle->end;
}

static void complete(armci_hdl_t *handle)
{
	struct wait wait = { 0 };

	while (!is_complete(handle))
		wait_more(&wait);
}

void operations_wait(uint64_t first)
{
	complete(&(armci_hdl_t){ first, next_operation });
}

void operations_add_to(armci_hdl_t *handle, uint64_t first)
{
	if (handle->end > first || is_complete(handle))
		*handle = (armci_hdl_t){ first, next_operation };
	else if (first != next_operation)
		handle->end = next_operation;
}

static void drain(const size_t *pending)
{
	struct wait wait = { 0 };

	while (*pending)
		wait_more(&wait);
}

void fence_all(void)
{
	drain(&all_pending);
}

void ARMCI_INIT_HANDLE(armci_hdl_t *handle)
{
	process.call = __func__;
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
	complete(handle);
	return 0;
}
PROFILED(ARMCI_Wait);

int ARMCI_Test(armci_hdl_t *handle)
{
	enter(__func__);
	check_pointer(handle);
	if (!is_complete(handle))
		look_around();
	return !is_complete(handle);
}
PROFILED(ARMCI_Test);

int ARMCI_WaitProc(int proc)
{
	enter(__func__);
	drain(&peer_of(proc)->pending);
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
	drain(&peer_of(proc)->pending);
}
PROFILED(ARMCI_Fence);

void ARMCI_GroupFence(ARMCI_Group *group)
{
	const struct group *members;

	enter(__func__);
	members = group_of(group);
	for (int rank = 0; all_pending && rank < members->size; rank++)
		drain(&process.peers[members->procs[rank]].pending);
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
