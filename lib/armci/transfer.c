// SPDX-License-Identifier: MIT
/* Put and get. */
#include "lib/armci/transfer.h"

#include "lib/armci/operation.h"

/*
 * A non-blocking put of up to this size is done with its source when the call returns. The
 * ARMCI_NbPutValue calls need that, since their source is on the stack. Programs count on it too,
 * since ARMCI implementations over MPI send such a put eagerly.
 */
#define EAGER_BYTES 4096

static pami_type_t byte_type(const struct strided_desc *desc, const struct strided_side *side)
{
	return strided_type(desc, side, PAMI_TYPE_BYTE, 1);
}

/* Packs the source into a bounce buffer, makes that the source of @desc, and returns it. */
static void *copy_source(struct strided_desc *desc)
{
	void *copy = malloc(desc->bytes); /* calloc() would bypass glibc's per-thread cache */
	struct strided_desc packing = *desc;

	if (!copy)
		die("out of memory");
	strided_set_packed(desc, &packing.to, copy);
	strided_copy(&packing);
	desc->from = packing.to;
	return copy;
}

static noinline void start_put(struct strided_desc *desc, struct armci_peer *peer,
			       armci_hdl_t *handle)
{
	bool is_eager = handle != &blocking && desc->bytes <= EAGER_BYTES;
	void *copy = is_eager ? copy_source(desc) : NULL;
	void *cookie = operation_begin(peer, copy, 0);
	pami_put_typed_t put = {
		.rma = { .dest = peer->task, .bytes = desc->bytes, .cookie = cookie },
		.addr = { desc->from.start, desc->to.start },
		.type = { copy ? PAMI_TYPE_BYTE : byte_type(desc, &desc->from),
			  byte_type(desc, &desc->to) },
		.put.rdone_fn = operation_end,
	};

	must(PAMI_Put_typed(process.context, &put));
	operation_commit(handle);
}

static noinline void start_get(const struct strided_desc *desc, struct armci_peer *peer,
			       armci_hdl_t *handle)
{
	void *cookie = operation_begin(peer, NULL, 0);
	pami_get_typed_t get = {
		.rma = { .dest = peer->task,
			 .bytes = desc->bytes,
			 .cookie = cookie,
			 .done_fn = operation_end },
		.addr = { desc->to.start, desc->from.start },
		.type = { byte_type(desc, &desc->to), byte_type(desc, &desc->from) },
	};

	must(PAMI_Get_typed(process.context, &get));
	operation_commit(handle);
}

void transfer(const struct action *action, struct strided_desc *desc, struct armci_peer *peer,
	      armci_hdl_t *handle)
{
	if (!desc->bytes)
		return;
	if (unlikely(!desc->from.start || !desc->to.start))
		die("%s is NULL", desc->from.start ? "dst" : "src");
	if (action->kind == ACCUMULATE)
		accumulate(action, desc, peer, handle);
	else if (side_map(desc, action->kind == GET ? &desc->from : &desc->to, peer))
		strided_copy(desc);
	else if (action->kind == GET)
		start_get(desc, peer, handle);
	else
		start_put(desc, peer, handle);
}
