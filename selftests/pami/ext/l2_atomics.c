// SPDX-License-Identifier: MIT
/* The fifteen L2 operations, and the two ways to get words for them. */
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

#define SIGN (UINT64_C(1) << 63)

enum load {
	LOAD,
	CLEAR,
	INCREMENT,
	DECREMENT,
	INCREMENT_BOUNDED,
	DECREMENT_BOUNDED,
	INCREMENT_IF_EQUAL,
	NR_LOADS
};
enum store { STORE, TWIN, ADD, OR, XOR, MAX_UNSIGNED, MAX_SIGN_VALUE, ADD_ON_ZERO, NR_STORES };

static uint64_t plain_load(uint64_t *word)
{
	return mu_l2_load(word);
}

static uint64_t (*const loads[NR_LOADS])(uint64_t *word) = {
	plain_load, mu_l2_load_clear, mu_l2_load_increment, mu_l2_load_decrement,
	mu_l2_load_increment_bounded, mu_l2_load_decrement_bounded, mu_l2_load_increment_if_equal,
};

static void (*const stores[NR_STORES])(uint64_t *word, uint64_t value) = {
	mu_l2_store, mu_l2_store_twin, mu_l2_store_add, mu_l2_store_or, mu_l2_store_xor,
	mu_l2_store_max, mu_l2_store_max_sign_value, mu_l2_store_add_coherence_on_zero,
};

static uint64_t reference_load(enum load load, uint64_t *word)
{
	uint64_t old = *word;
	const uint64_t after[NR_LOADS] = { old, 0, old + 1, old - 1, old + 1, old - 1, old + 1 };

	if ((load == INCREMENT_BOUNDED && old == word[1]) ||
	    (load == DECREMENT_BOUNDED && old == word[-1]) ||
	    (load == INCREMENT_IF_EQUAL && old != word[1]))
		return SIGN;
	*word = after[load];
	return old;
}

static uint64_t sign_value_max(uint64_t a, uint64_t b)
{
	if ((a ^ b) & SIGN)
		return a & SIGN ? b : a;
	if (a & SIGN)
		return a < b ? a : b;
	return a > b ? a : b;
}

static void reference_store(enum store store, uint64_t *word, uint64_t value)
{
	uint64_t old = *word;
	const uint64_t after[NR_STORES] = {
		value, value, old + value, old | value, old ^ value,
		old > value ? old : value, sign_value_max(old, value), old + value,
	};

	if (store == TWIN && old != word[1])
		return;
	if (store == TWIN)
		word[1] = value;
	*word = after[store];
}

/* Mostly close to an edge, so that neighbours are often equal and sums wrap. */
static uint64_t edgy_value(struct rng *rng)
{
	uint64_t edge = rng_below(rng, 2) * SIGN;

	return rng_below(rng, 4) ? edge + rng_below(rng, 5) - 2 : rng_next(rng);
}

/* The POWER of qemu-user 7.2 fails every stqcx., so a 16-byte compare-and-swap never ends. */
static bool can_store_twins(void)
{
#ifdef __powerpc64__
	return !test_emulator();
#else
	return true;
#endif
}

enum { NR_WORDS = 6 };

static void compare_with_reference(uint64_t *words)
{
	uint64_t model[NR_WORDS] = { 0 };
	struct rng rng = rng_for(0);

	for (size_t i = 0; i < scaled(400000); i++) {
		size_t at = 1 + rng_below(&rng, NR_WORDS - 2);
		size_t choice = rng_below(&rng, NR_LOADS + NR_STORES);
		uint64_t value = edgy_value(&rng);

		if (choice < NR_LOADS) {
			CHECK_EQ(loads[choice](&words[at]), reference_load(choice, &model[at]));
		} else if (choice != NR_LOADS + TWIN || can_store_twins()) {
			stores[choice - NR_LOADS](&words[at], value);
			reference_store(choice - NR_LOADS, &model[at], value);
		}
		CHECK(memcmp(words, model, sizeof(model)) == 0);
	}
}

TEST(every_operation_matches_the_reference)
{
	if (!can_store_twins())
		TH_LOG("store_twin is left out: the emulator cannot run it");
	task_start(1);
	compare_with_reference(task_shared_words(NR_WORDS));
	task_finish();
}

/* All tasks work on these at once. Each field's end value shows whether an update was lost. */
struct contended {
	uint64_t twins[2];
	uint64_t up, down, sum, parity, bits, max, signed_max;
	uint64_t pot, collected;
	uint64_t floor, falling, rising, ceiling, steps_granted;
	uint64_t next_ticket, now_serving, guarded;
};

static void try_the_lock(struct contended *shared, uint64_t *entries)
{
	if (mu_l2_load_increment_if_equal(&shared->next_ticket) == MU_L2_FAILED)
		return;
	mu_l2_store(&shared->guarded, mu_l2_load(&shared->guarded) + 1);
	++*entries;
	mu_l2_store_add(&shared->now_serving, 1);
}

static void contend(struct contended *shared, uint64_t value, uint64_t *entries)
{
	uint64_t own_bit = UINT64_C(1) << task.id;

	mu_l2_load_increment(&shared->up);
	mu_l2_load_decrement(&shared->down);
	mu_l2_store_add(&shared->sum, value);
	mu_l2_store_xor(&shared->parity, value);
	mu_l2_store_or(&shared->bits, own_bit);
	CHECK(mu_l2_load(&shared->bits) & own_bit);
	mu_l2_store_xor(&shared->bits, own_bit);
	mu_l2_store_max(&shared->max, value);
	CHECK(mu_l2_load(&shared->max) >= value);
	mu_l2_store_max_sign_value(&shared->signed_max, ~value);
	CHECK(mu_l2_load(&shared->signed_max) <= ~value);
	mu_l2_store_add(&shared->pot, 1);
	mu_l2_store_add(&shared->collected, mu_l2_load_clear(&shared->pot));
	if (mu_l2_load_increment_bounded(&shared->rising) != MU_L2_FAILED)
		mu_l2_store_add(&shared->steps_granted, 1);
	if (mu_l2_load_decrement_bounded(&shared->falling) != MU_L2_FAILED)
		mu_l2_store_add(&shared->steps_granted, 1);
	if (can_store_twins())
		mu_l2_store_twin(shared->twins, value);
	try_the_lock(shared, entries);
}

static void check_totals(const struct contended *shared, uint64_t total, uint64_t entries)
{
	uint64_t parity = 0;

	for (uint64_t value = 1; value <= total; value++)
		parity ^= value;
	CHECK_EQ(shared->up, total);
	CHECK_EQ(shared->down, -total);
	CHECK_EQ(shared->sum, total * (total + 1) / 2);
	CHECK_EQ(shared->parity, parity);
	CHECK_EQ(shared->bits, 0);
	CHECK_EQ(shared->max, total);
	CHECK_EQ(shared->signed_max, ~total);
	CHECK_EQ(shared->collected, total);
	CHECK(shared->rising == total / 2 && shared->falling == 0);
	CHECK_EQ(shared->steps_granted, total);
	CHECK(!can_store_twins() || (shared->twins[0] && shared->twins[0] == shared->twins[1]));
	CHECK(entries && shared->guarded == entries);
}

JOB_TEST(no_update_is_lost_between_tasks, 4)
{
	uint64_t count = scaled(160000), entries = 0, total = 4 * count;
	struct contended *shared;

	task_start(1);
	shared = (void *)task_shared_words(sizeof(*shared) / sizeof(uint64_t));
	if (task.id == 0) {
		shared->signed_max = UINT64_MAX;
		shared->ceiling = shared->falling = total / 2;
	}
	task_barrier();
	for (uint64_t i = 0; i < count; i++)
		contend(shared, 1 + i * task.nr_tasks + task.id, &entries);
	check_totals(shared, total, task_sum(entries));
	task_finish();
}

static void check_fresh(const uint64_t *words, size_t count, size_t alignment)
{
	CHECK_EQ((uintptr_t)words % alignment, 0);
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(mu_l2_load(&words[i]), 0);
}

/* Every task adds one to each word, and then finds @expected there. */
static void check_sharing(uint64_t *words, size_t count, uint64_t expected)
{
	task_barrier();
	for (size_t i = 0; i < count; i++)
		mu_l2_store_add(&words[i], 1);
	task_barrier();
	for (size_t i = 0; i < count; i++)
		CHECK_EQ(mu_l2_load(&words[i]), expected);
}

/* The second round uses the same keys, and must find the words zero again. */
static void check_keys(void)
{
	enum { NR_KEYS = 12 };
	uint64_t *words[NR_KEYS];

	for (size_t i = 0; i < NR_KEYS; i++) {
		size_t which = (i + 5 * task.id) % NR_KEYS;
		char key[80];

		snprintf(key, sizeof(key),
			 "a key that differs from the others only at its end: %zu", which);
		CHECK_OK(PAMIX_L2_alloc(task.client, key, (size_t)1 << which, &words[which]));
	}
	for (size_t i = 0; i < NR_KEYS; i++) {
		check_fresh(words[i], (size_t)1 << i, 128);
		check_sharing(words[i], (size_t)1 << i, task.nr_tasks);
	}
	for (size_t i = 0; i < NR_KEYS; i++)
		CHECK_OK(PAMIX_L2_free(task.client, words[i]));
	task_barrier();
}

static void check_words_outlast_their_first_user(void)
{
	uint64_t *words;

	CHECK_OK(PAMIX_L2_alloc(task.client, "lasting", 1, &words));
	check_sharing(words, 1, task.nr_tasks);
	if (task.id == 0)
		CHECK_OK(PAMIX_L2_free(task.client, words));
	task_barrier();
	if (task.id == 0)
		CHECK_OK(PAMIX_L2_alloc(task.client, "lasting", 1, &words));
	check_sharing(words, 1, 2 * task.nr_tasks);
	CHECK_OK(PAMIX_L2_free(task.client, words));
}

JOB_TEST(words_are_shared_by_key, 3)
{
	task_start(1);
	check_keys();
	check_keys();
	check_words_outlast_their_first_user();
	task_finish();
}

static void check_allocator(pami_extension_t extension, const char *memalign_name,
			    const char *free_name, uint64_t nr_sharers)
{
	pami_result_t (*memalign)(void **, size_t, size_t,
				  const char *) = PAMI_Extension_symbol(extension, memalign_name);
	void (*release)(void *) = PAMI_Extension_symbol(extension, free_name);

	CHECK(memalign && release);
	for (size_t alignment = 8; alignment <= 128; alignment *= 4) {
		void *words;

		CHECK_OK(memalign(&words, alignment, NR_WORDS * sizeof(uint64_t), memalign_name));
		check_fresh(words, NR_WORDS, alignment);
		check_sharing(words, NR_WORDS, nr_sharers);
		release(words);
		task_barrier();
	}
}

JOB_TEST(the_extension_allocates_for_the_node_or_the_process, 3)
{
	pami_extension_t extension;

	task_start(1);
	CHECK_OK(PAMI_Extension_open(task.client, "EXT_bgq_l2atomic", &extension));
	check_allocator(extension, "node_memalign", "node_free", task.nr_tasks);
	check_allocator(extension, "PROC_Memalign", "proc_FREE", 1);
	CHECK(!PAMI_Extension_symbol(extension, "node_malloc"));
	CHECK_OK(PAMI_Extension_close(extension));
	task_finish();
}

JOB_TEST_MAIN
