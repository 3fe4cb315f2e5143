/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * Blue Gene/Q's fifteen L2 atomic operations, as CPU atomics on aligned 64-bit words.
 *
 * Loads return the old value. The plain load acquires and the plain store releases; every other
 * operation that changes a word does both. Four operations also look at a neighbouring word, and
 * each says when that is atomic.
 */
#ifndef _UAPI_SOFTMU_ATOMIC_H
#define _UAPI_SOFTMU_ATOMIC_H

#ifndef __KERNEL__
#include <stdint.h>

/* What a conditional load returns when it changes nothing. */
#define MU_L2_FAILED (UINT64_C(1) << 63)

static inline uint64_t mu_l2_load(const uint64_t *word)
{
	return __atomic_load_n(word, __ATOMIC_ACQUIRE);
}

static inline uint64_t mu_l2_load_clear(uint64_t *word)
{
	return __atomic_exchange_n(word, 0, __ATOMIC_ACQ_REL);
}

static inline uint64_t mu_l2_load_increment(uint64_t *word)
{
	return __atomic_fetch_add(word, 1, __ATOMIC_ACQ_REL);
}

static inline uint64_t mu_l2_load_decrement(uint64_t *word)
{
	return __atomic_fetch_sub(word, 1, __ATOMIC_ACQ_REL);
}

/* Not an L2 operation: what the conditional ones are made of. A failure refreshes *@old. */
static inline int mu_l2_replace(uint64_t *word, uint64_t *old, uint64_t value)
{
	return __atomic_compare_exchange_n(word, old, value, 0, __ATOMIC_ACQ_REL, __ATOMIC_ACQUIRE);
}

/* Adds @step to *@word if its being equal to *@other is as @if_equal says. */
static inline uint64_t mu_l2_step_if(uint64_t *word, const uint64_t *other, int if_equal,
				     uint64_t step)
{
	uint64_t old = mu_l2_load(word);

	for (;;) {
		uint64_t again;

		if ((old == mu_l2_load(other)) == if_equal) {
			if (mu_l2_replace(word, &old, old + step))
				return old;
			continue;
		}
		/* Fail only on two values that stood side by side. */
		again = mu_l2_load(word);
		if (again == old)
			return MU_L2_FAILED;
		old = again;
	}
}

/* Fails if word[0] equals word[1]. Atomic as long as that bound is never lowered. */
static inline uint64_t mu_l2_load_increment_bounded(uint64_t *word)
{
	return mu_l2_step_if(word, word + 1, 0, 1);
}

/* Fails if word[0] equals word[-1]. Atomic as long as that bound is never raised. */
static inline uint64_t mu_l2_load_decrement_bounded(uint64_t *word)
{
	return mu_l2_step_if(word, word - 1, 0, UINT64_MAX);
}

/*
 * Fails if word[0] differs from word[1]. Atomic as long as word[0] only grows and word[1] is not
 * changed while the two are equal, as in a ticket lock.
 */
static inline uint64_t mu_l2_load_increment_if_equal(uint64_t *word)
{
	return mu_l2_step_if(word, word + 1, 1, 1);
}

static inline void mu_l2_store(uint64_t *word, uint64_t value)
{
	__atomic_store_n(word, value, __ATOMIC_RELEASE);
}

/* Sets both words of an aligned pair to @value, if both hold @old. */
static inline int mu_l2_replace_pair(uint64_t *pair, uint64_t old, uint64_t value)
{
#if defined(__x86_64__)
	uint64_t low = old, high = old;
	int done;

	__asm__ __volatile__("lock cmpxchg16b %1"
			     : "=@ccz"(done), "+m"(*pair), "+a"(low), "+d"(high)
			     : "b"(value), "c"(value)
			     : "memory");
	return done;
#elif defined(__GCC_HAVE_SYNC_COMPARE_AND_SWAP_16)
	return __sync_bool_compare_and_swap((__uint128_t *)pair, (__uint128_t)old << 64 | old,
					    (__uint128_t)value << 64 | value);
#else
	if (!mu_l2_replace(pair, &old, value))
		return 0;
	mu_l2_store(pair + 1, value);
	return 1;
#endif
}

/*
 * Sets word[0] and word[1] if they are equal. Atomic if @word is aligned to 16 bytes, on a CPU
 * with a 16-byte compare-and-swap; otherwise only while nobody else uses the pair.
 */
static inline void mu_l2_store_twin(uint64_t *word, uint64_t value)
{
	for (;;) {
		uint64_t old = mu_l2_load(word);

		if (old != mu_l2_load(word + 1)) {
			if (old == mu_l2_load(word))
				return;
		} else if ((uintptr_t)word % 16) {
			mu_l2_store(word, value);
			mu_l2_store(word + 1, value);
			return;
		} else if (mu_l2_replace_pair(word, old, value)) {
			return;
		}
	}
}

static inline void mu_l2_store_add(uint64_t *word, uint64_t value)
{
	__atomic_fetch_add(word, value, __ATOMIC_ACQ_REL);
}

/* Blue Gene/Q tells other caches of this sum only when it is zero. Here they always learn. */
static inline void mu_l2_store_add_coherence_on_zero(uint64_t *word, uint64_t value)
{
	mu_l2_store_add(word, value);
}

static inline void mu_l2_store_or(uint64_t *word, uint64_t value)
{
	__atomic_fetch_or(word, value, __ATOMIC_ACQ_REL);
}

static inline void mu_l2_store_xor(uint64_t *word, uint64_t value)
{
	__atomic_fetch_xor(word, value, __ATOMIC_ACQ_REL);
}

static inline void mu_l2_store_max(uint64_t *word, uint64_t value)
{
	uint64_t old = mu_l2_load(word);

	while (old < value && !mu_l2_replace(word, &old, value))
		;
}

/* Maps sign and magnitude onto unsigned order, with -0 below +0. */
static inline uint64_t mu_l2_sign_rank(uint64_t value)
{
	return value >> 63 ? ~value : value | UINT64_C(1) << 63;
}

/* The maximum of sign-and-magnitude numbers, which the bits of doubles are. */
static inline void mu_l2_store_max_sign_value(uint64_t *word, uint64_t value)
{
	uint64_t old = mu_l2_load(word);

	while (mu_l2_sign_rank(old) < mu_l2_sign_rank(value) && !mu_l2_replace(word, &old, value))
		;
}

#endif
#endif
