// SPDX-License-Identifier: MIT
/*
 * Accumulates and rmw. What makes them atomic, from every origin, is one lock in each target: we take
 * it ourselves where the memory is mapped, and elsewhere PAMI does.
 */
#include <sched.h>
#include <string.h>

#include "lib/armci/operation.h"
#include "lib/armci/transfer.h"
#include "lib/armci/wait.h"
#include "lib/util/cancel.h"

/* Others get the lock after this much. Every element's size divides it. */
#define TURN_BYTES (64 << 10)

#define LOCK_SPINS  256
#define LOCK_YIELDS 64
#define LOCK_NAP_NS (100 * NSEC_PER_USEC)

static always_inline bool try_lock(uint64_t *word)
{
	uint64_t unlocked = 0;

	return try_cmpxchg(word, &unlocked, process.task + 1); /* LOCK, pairs with UNLOCK */
}

/* Holders are brief and wake nobody. If one has died, looking around finds that out. */
static noinline void lock_slowly(uint64_t *word)
{
	int cancel_state = cancel_disable(); /* an accumulate may be half done */

	for (uint64_t tries = 0; READ_ONCE(*word) || !try_lock(word); tries++) {
		if (tries < LOCK_SPINS) {
			cpu_relax();
		} else if (tries < LOCK_SPINS + LOCK_YIELDS) {
			sched_yield();
		} else {
			look_around();
			nap_ns(LOCK_NAP_NS);
		}
	}
	cancel_restore(cancel_state);
}

static always_inline void lock(uint64_t *word)
{
	if (unlikely(!try_lock(word)))
		lock_slowly(word);
}

static always_inline void unlock(uint64_t *word)
{
	smp_store_release(word, 0); /* UNLOCK, pairs with LOCK here and in PAMI */
}

static noinline uint64_t *map_lock(struct peer *peer)
{
	uint64_t *word = peer_map(peer, peer->lock, sizeof(*word));

	if (word)
		smp_store_release(&peer->mapped_lock, word); /* MAPPED, pairs with lock_of() */
	return word;
}

/* Returns NULL if we cannot map it. */
static always_inline uint64_t *lock_of(struct peer *peer)
{
	uint64_t *word = smp_load_acquire(&peer->mapped_lock); /* pairs with MAPPED */

	return likely(word) ? word : map_lock(peer);
}

struct turn {
	uint64_t *lock;
	size_t left;
	block_function *add;
	void *scale;
};

static always_inline void add_in_turns(void *to, const void *from, size_t bytes, void *cookie)
{
	struct turn *turn = cookie;

	for (size_t done = 0, part; done < bytes; done += part) {
		if (!turn->left) {
			unlock(turn->lock);
			lock(turn->lock);
			turn->left = TURN_BYTES;
		}
		part = min_size(bytes - done, turn->left);
		turn->add((char *)to + done, (const char *)from + done, part, turn->scale);
		turn->left -= part;
	}
}

static void add_here(const struct element *element, void *scale, const struct patch *patch,
		     uint64_t *word)
{
	struct turn turn = { word, TURN_BYTES, element->add, scale };

	lock(turn.lock);
	patch_walk(patch, add_in_turns, &turn);
	unlock(turn.lock);
}

/* PAMI only adds. Returns a packed and scaled copy, which becomes the patch's source. */
static void *scale_source(const struct element *element, void *scale, struct patch *patch)
{
	struct patch packing = *patch;

	patch_pack_side(patch, &packing.to, allocate(1, patch->bytes));
	patch_walk(&packing, element->add, scale);
	patch->from = packing.to;
	return packing.to.start;
}

static void start_in_pami(const struct element *element, pami_data_function function,
			  const struct patch *patch, struct peer *peer, void *scratch, void *result,
			  armci_hdl_t *handle)
{
	void *cookie = operation_begin(peer, scratch, patch->bytes);
	pamix_accumulate_t parameters = {
		.rma = { .dest = peer->task,
			 .bytes = patch->bytes,
			 .cookie = cookie,
			 .done_fn = operation_end },
		.addr = { patch->from.start, patch->to.start },
		.type = { scratch ? *element->pami :
				    layout_of(patch, &patch->from, *element->pami, element->bytes),
			  layout_of(patch, &patch->to, *element->pami, element->bytes) },
		.element = *element->pami,
		.function = function,
		.result = result,
		.lock = peer->lock,
	};

	must(PAMIX_Accumulate(process.context, &parameters));
	operation_commit(handle);
}

void accumulate(const struct action *action, struct patch *patch, struct peer *peer,
		armci_hdl_t *handle)
{
	const struct element *element = element_of(action->type);
	void *scale = action->scale, *scratch = NULL;
	uint64_t *word = lock_of(peer);

	check_pointer(scale);
	if (patch->block & (element->bytes - 1))
		die("a block of %zu bytes is not made of elements of %zu", patch->block,
		    element->bytes);
	if (word && side_map(patch, &patch->to, peer)) {
		add_here(element, scale, patch, word);
		return;
	}
	if (memcmp(scale, element->one, element->bytes) != 0)
		scratch = scale_source(element, scale, patch);
	start_in_pami(element, PAMI_DATA_SUM, patch, peer, scratch, NULL, handle);
}

union word {
	int narrow;
	long wide;
};

static always_inline void copy_word(void *to, const void *from, bool wide)
{
	if (wide)
		memcpy(to, from, sizeof(long));
	else
		memcpy(to, from, sizeof(int));
}

int ARMCI_Rmw(int op, void *local, void *remote, int increment, int proc)
{
	bool wide = op == ARMCI_FETCH_AND_ADD_LONG || op == ARMCI_SWAP_LONG;
	bool swaps = op == ARMCI_SWAP || op == ARMCI_SWAP_LONG;
	const struct element *element = element_of(wide ? ARMCI_ACC_LNG : ARMCI_ACC_INT);
	union word operand = wide ? (union word){ .wide = increment } : (union word){ increment };
	union word old;
	struct patch patch;
	struct peer *peer;
	uint64_t *word;

	enter(__func__);
	peer = peer_of(proc);
	word = lock_of(peer);
	if (!wide && !swaps && op != ARMCI_FETCH_AND_ADD)
		die("op is %d, which is neither a swap nor a fetch-and-add", op);
	check_pointer(local);
	check_pointer(remote);
	if (swaps)
		copy_word(&operand, local, wide);
	patch_read_block(&patch, &operand, remote, (int)element->bytes);
	if (word && side_map(&patch, &patch.to, peer)) {
		lock(word);
		copy_word(&old, patch.to.start, wide);
		if (!swaps)
			element->add(&operand, &old, element->bytes, (void *)element->one);
		copy_word(patch.to.start, &operand, wide);
		unlock(word);
		count_poll();
	} else {
		start_in_pami(element, swaps ? PAMI_DATA_COPY : PAMI_DATA_SUM, &patch, peer, NULL,
			      &old, &blocking);
	}
	copy_word(local, &old, wide);
	return 0;
}
PROFILED(ARMCI_Rmw);
