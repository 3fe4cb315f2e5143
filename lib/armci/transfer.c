// SPDX-License-Identifier: MIT
/* Put and get. */
#include "lib/armci/transfer.h"

#include <string.h>

#include "lib/armci/operation.h"

static pami_rma_typed_t layouts_of(const struct patch *patch, const struct side *local,
				   const struct side *remote)
{
	return (pami_rma_typed_t){ layout_of(patch, local, PAMI_TYPE_BYTE, 1),
				   layout_of(patch, remote, PAMI_TYPE_BYTE, 1) };
}

static noinline void start_put(const struct patch *patch, struct peer *peer, bool is_value,
			       armci_hdl_t *handle)
{
	void *copy = is_value ? memcpy(allocate(1, patch->bytes), patch->from.start, patch->bytes) :
				NULL;
	void *cookie = operation_begin(peer, copy, 0);
	pami_put_typed_t put = {
		.rma = { .dest = peer->task, .bytes = patch->bytes, .cookie = cookie },
		.addr = { copy ?: patch->from.start, patch->to.start },
		.type = layouts_of(patch, &patch->from, &patch->to),
		.put.rdone_fn = operation_end,
	};

	must(PAMI_Put_typed(process.context, &put));
	operation_commit(handle);
}

static noinline void start_get(const struct patch *patch, struct peer *peer, armci_hdl_t *handle)
{
	void *cookie = operation_begin(peer, NULL, 0);
	pami_get_typed_t get = {
		.rma = { .dest = peer->task,
			 .bytes = patch->bytes,
			 .cookie = cookie,
			 .done_fn = operation_end },
		.addr = { patch->to.start, patch->from.start },
		.type = layouts_of(patch, &patch->to, &patch->from),
	};

	must(PAMI_Get_typed(process.context, &get));
	operation_commit(handle);
}

void transfer(const struct action *action, struct patch *patch, struct peer *peer,
	      armci_hdl_t *handle)
{
	if (!patch->bytes)
		return;
	if (unlikely(!patch->from.start || !patch->to.start))
		die("%s is NULL", patch->from.start ? "dst" : "src");
	if (action->kind == ADD)
		accumulate(action, patch, peer, handle);
	else if (side_map(patch, action->kind == GET ? &patch->from : &patch->to, peer))
		patch_copy(patch);
	else if (action->kind == GET)
		start_get(patch, peer, handle);
	else
		start_put(patch, peer, action->kind == PUT_VALUE, handle);
}
