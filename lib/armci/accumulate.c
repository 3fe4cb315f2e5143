// SPDX-License-Identifier: MIT
/*
 * Accumulates and rmw. One lock in each target makes them atomic, whatever their origin. We take
 * that lock ourselves where the memory is mapped, and PAMI takes it otherwise.
 */
#include <string.h>

#include "lib/armci/operation.h"
#include "lib/armci/transfer.h"
#include "lib/armci/wait.h"
#include "lib/mu/accumulate_lock.h"

static always_inline void lock(uint64_t *word)
{
	int dead_holder = accumulate_lock(word, process.task);

	if (unlikely(dead_holder >= 0))
		die_of_peer_exit(dead_holder);
}

static noinline uint64_t *map_lock(struct armci_peer *peer)
{
	uint64_t *word = peer_map(peer, peer->lock, sizeof(*word));

	if (word)
		smp_store_release(&peer->mapped_lock, word); /* MAPPED, pairs with lock_of() */
	return word;
}

/* Returns our mapping of @peer's lock, or NULL if the lock cannot be mapped. */
static always_inline uint64_t *lock_of(struct armci_peer *peer)
{
	uint64_t *word = smp_load_acquire(&peer->mapped_lock); /* pairs with MAPPED */

	return likely(word) ? word : map_lock(peer);
}

struct scaled_add {
	uint64_t *lock;
	size_t left;
	pami_data_function add;
	void *scale;
};

static always_inline void add_block(void *to, const void *from, size_t bytes, void *cookie)
{
	struct scaled_add *state = cookie;

	for (size_t done = 0, part; done < bytes; done += part) {
		if (!state->left) {
			accumulate_unlock(state->lock);
			lock(state->lock);
			state->left = ACCUMULATE_LOCKED_BYTES;
		}
		part = min_size(bytes - done, state->left);
		state->add((char *)to + done, (char *)from + done, part, state->scale);
		state->left -= part;
	}
}

static void add_bounce_block(void *to, const void *from, size_t bytes, void *cookie)
{
	const struct scaled_add *state = cookie;

	state->add(to, (void *)from, bytes, state->scale);
}

static void add_mapped(const struct element_type *element, void *scale,
		       const struct strided_desc *desc, uint64_t *word)
{
	struct scaled_add state = { word, ACCUMULATE_LOCKED_BYTES, *element->add, scale };

	lock(state.lock);
	strided_walk(desc, add_block, &state);
	accumulate_unlock(state.lock);
}

/*
 * PAMI adds but cannot scale. So this packs and scales the source into a bounce buffer, makes that
 * the source of @desc, and returns it.
 */
static void *scale_source(const struct element_type *element, void *scale,
			  struct strided_desc *desc)
{
	struct strided_desc packing = *desc;

	strided_set_packed(desc, &packing.to, allocate(1, desc->bytes));
	strided_walk(&packing, add_bounce_block,
		     &(struct scaled_add){ .add = *element->add, .scale = scale });
	desc->from = packing.to;
	return packing.to.start;
}

static void start_in_pami(const struct element_type *element, pami_data_function function,
			  const struct strided_desc *desc, struct armci_peer *peer, void *bounce,
			  void *result, armci_hdl_t *handle)
{
	void *cookie = operation_begin(peer, bounce, desc->bytes);
	pamix_accumulate_t parameters = {
		.rma = { .dest = peer->task,
			 .bytes = desc->bytes,
			 .cookie = cookie,
			 .done_fn = operation_end },
		.addr = { desc->from.start, desc->to.start },
		.type = { bounce ? *element->pami :
				   strided_type(desc, &desc->from, *element->pami, element->bytes),
			  strided_type(desc, &desc->to, *element->pami, element->bytes) },
		.element = *element->pami,
		.function = function,
		.result = result,
		.lock = peer->lock,
	};

	must(PAMIX_Accumulate(process.context, &parameters));
	operation_commit(handle);
}

void accumulate(const struct action *action, struct strided_desc *desc, struct armci_peer *peer,
		armci_hdl_t *handle)
{
	const struct element_type *element = element_of(action->type);
	void *scale = action->scale, *bounce = NULL;
	uint64_t *word = lock_of(peer);

	check_pointer(scale);
	if (desc->block & (element->bytes - 1))
		die("a block of %zu bytes is not made of elements of %zu", desc->block,
		    element->bytes);
	if (word && side_map(desc, &desc->to, peer)) {
		add_mapped(element, scale, desc, word);
		return;
	}
	if (memcmp(scale, element->one, element->bytes) != 0)
		bounce = scale_source(element, scale, desc);
	start_in_pami(element, PAMI_DATA_SUM, desc, peer, bounce, NULL, handle);
}

union rmw_value {
	int as_int;
	long as_long;
};

static always_inline void copy_word(void *to, const void *from, bool is_long)
{
	if (is_long)
		memcpy(to, from, sizeof(long));
	else
		memcpy(to, from, sizeof(int));
}

int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc)
{
	bool is_long = op == ARMCI_FETCH_AND_ADD_LONG || op == ARMCI_SWAP_LONG;
	bool swaps = op == ARMCI_SWAP || op == ARMCI_SWAP_LONG;
	const struct element_type *element = element_of(is_long ? ARMCI_ACC_LNG : ARMCI_ACC_INT);
	union rmw_value operand = is_long ? (union rmw_value){ .as_long = increment } :
					    (union rmw_value){ increment };
	union rmw_value old;
	struct strided_desc desc;
	struct armci_peer *peer;
	uint64_t *word;

	enter(__func__);
	peer = peer_of(proc);
	word = lock_of(peer);
	if (!is_long && !swaps && op != ARMCI_FETCH_AND_ADD)
		die("op is %d, which is neither a swap nor a fetch-and-add", op);
	check_pointer(local);
	check_pointer(remote);
	if (swaps)
		copy_word(&operand, local, is_long);
	strided_init_contiguous(&desc, &operand, remote, (int)element->bytes);
	if (word && side_map(&desc, &desc.to, peer)) {
		lock(word);
		copy_word(&old, desc.to.start, is_long);
		if (!swaps)
			(*element->add)(&operand, &old, element->bytes, (void *)element->one);
		copy_word(desc.to.start, &operand, is_long);
		accumulate_unlock(word);
		count_poll();
	} else {
		start_in_pami(element, swaps ? PAMI_DATA_COPY : PAMI_DATA_SUM, &desc, peer, NULL,
			      &old, &blocking);
	}
	copy_word(local, &old, is_long);
	return 0;
}
PROFILED(ARMCI_Rmw);
