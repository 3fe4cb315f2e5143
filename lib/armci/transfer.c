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

static noinline void start_put(const struct patch *patch, struct peer *peer, bool is_value)
{
	void *copy = is_value ? memcpy(allocate(1, patch->bytes), patch->from.start, patch->bytes) :
				NULL;
	pami_put_typed_t put = {
		.rma = { .dest = peer->task,
			 .bytes = patch->bytes,
			 .cookie = operation_begin(peer, copy, 0) },
		.addr = { copy ?: patch->from.start, patch->to.start },
		.type = layouts_of(patch, &patch->from, &patch->to),
		.put.rdone_fn = operation_end,
	};

	must(PAMI_Put_typed(process.context, &put));
}

static noinline void start_get(const struct patch *patch, struct peer *peer)
{
	pami_get_typed_t get = {
		.rma = { .dest = peer->task,
			 .bytes = patch->bytes,
			 .cookie = operation_begin(peer, NULL, 0),
			 .done_fn = operation_end },
		.addr = { patch->to.start, patch->from.start },
		.type = layouts_of(patch, &patch->to, &patch->from),
	};

	must(PAMI_Get_typed(process.context, &get));
}

void transfer(const struct action *action, struct patch *patch, struct peer *peer)
{
	if (!patch->bytes)
		return;
	if (unlikely(!patch->from.start || !patch->to.start))
		die("%s is NULL", patch->from.start ? "dst" : "src");
	if (action->kind == ADD)
		accumulate(action, patch, peer);
	else if (side_map(patch, action->kind == GET ? &patch->from : &patch->to, peer))
		patch_copy(patch);
	else if (action->kind == GET)
		start_get(patch, peer);
	else
		start_put(patch, peer, action->kind == PUT_VALUE);
}
