// SPDX-License-Identifier: MIT
/* Put and get. */
#include "lib/armci/transfer.h"

#include "lib/armci/operation.h"

/*
 * An Nb put of up to this much is done with its source when the call returns. A value needs that.
 * Programs count on it too, since ARMCIs over MPI send such a put eagerly.
 */
#define EAGER_BYTES 4096

static pami_type_t bytes_of(const struct patch *patch, const struct side *side)
{
	return layout_of(patch, side, PAMI_TYPE_BYTE, 1);
}

/* Returns a packed copy of the source, which takes its place in the patch. */
static void *copy_source(struct patch *patch)
{
	void *copy = malloc(patch->bytes); /* calloc() would bypass glibc's per-thread cache */
	struct patch packing = *patch;

	if (!copy)
		die("out of memory");
	patch_pack_side(patch, &packing.to, copy);
	patch_copy(&packing);
	patch->from = packing.to;
	return copy;
}

static noinline void start_put(struct patch *patch, struct peer *peer, armci_hdl_t *handle)
{
	bool is_eager = handle != &blocking && patch->bytes <= EAGER_BYTES;
	void *copy = is_eager ? copy_source(patch) : NULL;
	void *cookie = operation_begin(peer, copy, 0);
	pami_put_typed_t put = {
		.rma = { .dest = peer->task, .bytes = patch->bytes, .cookie = cookie },
		.addr = { patch->from.start, patch->to.start },
		.type = { copy ? PAMI_TYPE_BYTE : bytes_of(patch, &patch->from),
			  bytes_of(patch, &patch->to) },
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
		.type = { bytes_of(patch, &patch->to), bytes_of(patch, &patch->from) },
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
		start_put(patch, peer, handle);
}
