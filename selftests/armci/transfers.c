// SPDX-License-Identifier: MIT
/* ARMCI's one-sided calls, in a program without MPI. */
#include <dlfcn.h>

#include "selftests/armci/model.h"

enum { MANY = 1500 }; /* more than may be in flight */

static void values_and_flags(struct area *area)
{
	struct values {
		int i, flag;
		long l;
		float f;
		double d[MANY];
		char text[8];
	} *ours = area->at[me], *theirs = area->at[(me + 1) % nr_procs];
	int next = (me + 1) % nr_procs, two = 2, one = 1;
	armci_hdl_t handle;

	ARMCI_INIT_HANDLE(&handle);
	ARMCI_SET_AGGREGATE_HANDLE(&handle);
	for (int i = 0; i < MANY; i++)
		ARMCI_NbPutValueDouble(i + 0.5, &theirs->d[i], next, &handle);
	ARMCI_Wait(&handle);
	ARMCI_PutValueInt(-3, &theirs->i, next);
	ARMCI_PutValueLong(1L << 40, &theirs->l, next);
	ARMCI_PutValueFloat(1.5F, &theirs->f, next);
	CHECK_EQ(ARMCI_GetValueInt(&theirs->i, next), -3);
	CHECK_EQ(ARMCI_GetValueLong(&theirs->l, next), 1L << 40);
	CHECK(ARMCI_GetValueFloat(&theirs->f, next) == 1.5F);
	CHECK(ARMCI_GetValueDouble(&theirs->d[7], next) == 7.5);
	ARMCI_PutS_flag("a.b.c.", &two, theirs->text, &one, (int[]){ 1, 3 }, 1, &theirs->flag, 9,
			next);
	while (__atomic_load_n(&ours->flag, __ATOMIC_ACQUIRE) != 9)
		usleep(100);
	CHECK(!strcmp(ours->text, "abc"));
	for (int i = 0; i < MANY; i++)
		CHECK(ours->d[i] == i + 0.5);
}

/* The puts are too many to go at once, and each overwrites the source of the one before. */
static void short_puts_free_their_source(struct area *area)
{
	enum { COUNT = 64, WORDS = 512 };
	int(*ours)[WORDS] = area->at[me], (*theirs)[WORDS] = area->at[(me + 1) % nr_procs];
	int source[2 * WORDS], count[] = { sizeof(int), WORDS };

	for (int put = 0; put < COUNT; put++) {
		for (int i = 0; i < 2 * WORDS; i++)
			source[i] = put + i;
		ARMCI_NbPutS(source, &(int){ 2 * sizeof(int) }, theirs[put], count, count, 1,
			     (me + 1) % nr_procs, NULL);
	}
	ARMCI_Barrier();
	for (int put = 0; put < COUNT; put++)
		for (int i = 0; i < WORDS; i++)
			CHECK_EQ(ours[put][i], put + 2 * i);
}

/* The last element is a counter too, whose low half the tickets have to themselves. */
static void exact_totals(struct area *area)
{
	enum { WIDE = 10000, ROUNDS = 40, SHIFT = 20 };
	static long ones[WIDE];
	long *totals = area->at[0], scale = 1L << SHIFT, ticket;
	int drawn[MAX_PROCS * ROUNDS] = { 0 };

	for (int i = 0; i < WIDE; i++)
		ones[i] = 1;
	for (int round = 0; round < ROUNDS; round++) {
		ARMCI_NbAcc(ARMCI_ACC_LNG, &scale, ones, totals, sizeof(ones), 0, NULL);
		ARMCI_Rmw(ARMCI_FETCH_AND_ADD_LONG, &ticket, &totals[WIDE - 1], 1, 0);
		CHECK(ticket % scale < (long)nr_procs * ROUNDS);
		drawn[ticket % scale]++;
	}
	ARMCI_Barrier();
	armci_msg_igop(drawn, nr_procs * ROUNDS, "+");
	for (int i = 0; i < nr_procs * ROUNDS; i++)
		CHECK_EQ(drawn[i], 1);
	for (int i = 0; !me && i < WIDE; i++)
		CHECK_EQ(totals[i], (scale + (i == WIDE - 1)) * nr_procs * ROUNDS);
}

static void swaps_lose_nothing(struct area *area)
{
	int *words = area->at[0], narrow = 1 << me, old;
	long wide = 1L << (40 + me), sum;

	ARMCI_Rmw(ARMCI_SWAP, &narrow, &words[0], 0, 0);
	ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &old, &words[1], -2, 0);
	ARMCI_Rmw(ARMCI_SWAP_LONG, &wide, &words[2], 0, 0);
	ARMCI_Barrier();
	sum = narrow + wide + (me ? 0 : words[0] + *(long *)&words[2]);
	armci_msg_lgop(&sum, 1, "+");
	CHECK_EQ(sum, ((1L << nr_procs) - 1) * ((1L << 40) + 1));
	armci_msg_igop(&old, 1, "+");
	CHECK_EQ(old, -nr_procs * (nr_procs - 1));
}

static void mutexes_exclude(struct area *area)
{
	enum { ROUNDS = 20 };
	int *counter = area->at[0], last = nr_procs - 1;

	for (int round = 0; round < ROUNDS; round++) {
		ARMCI_Lock(round % 2, last);
		ARMCI_Lock(0, 1);
		ARMCI_PutValueInt(ARMCI_GetValueInt(counter, 0) + 1, counter, 0);
		ARMCI_Unlock(round % 2, last);
		ARMCI_Unlock(0, 1);
	}
	ARMCI_Barrier();
	CHECK_EQ(ARMCI_GetValueInt(counter, 0), nr_procs * ROUNDS);
}

/* Process 1 makes no call until all the others have finished with it. */
static void target_computes(struct area *area)
{
	int *words = area->at[1], values[] = { 1, 2, 3, 4 }, got[4], three = 3, old;
	int *ours = words + 8 * (me + 1L), count[] = { 4, 4 }, dense = 4, sparse = 8;
	armci_hdl_t handle;

	if (me == 1) {
		while (__atomic_load_n(words, __ATOMIC_ACQUIRE) != nr_procs - 1)
			usleep(200);
		return;
	}
	ARMCI_Lock(0, 1);
	ARMCI_PutS(values, &dense, ours, &sparse, count, 1, 1);
	ARMCI_AccS(ARMCI_ACC_INT, &three, values, &dense, ours, &sparse, count, 1, 1);
	ARMCI_Unlock(0, 1);
	ARMCI_INIT_HANDLE(&handle);
	ARMCI_NbGetS(ours, &sparse, got, &dense, count, 1, 1, &handle);
	while (ARMCI_Test(&handle))
		usleep(1);
	for (int i = 0; i < 4; i++)
		CHECK_EQ(got[i], 4 * values[i]);
	ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &old, words, 1, 1);
}

static void on_both_memories(void (*check)(struct area *area))
{
	for (int ordinary = 0; ordinary < 2; ordinary++) {
		struct area area = area_create(SLICE, ordinary);

		check(&area);
		area_free(&area);
	}
}

static void local_copies(void)
{
	char grid[] = "ab.cd.", packed[5] = "";

	armci_write_strided(grid, 1, (int[]){ 3 }, (int[]){ 2, 2 }, packed);
	CHECK(!strcmp(packed, "abcd"));
	ARMCI_Copy("wxyz", packed, 4);
	armci_read_strided(grid, 1, (int[]){ 3 }, (int[]){ 2, 2 }, packed);
	CHECK(!strcmp(grid, "wx.yz."));
}

JOB_TEST(one_sided, 4)
{
	CHECK_EQ(ARMCI_Init(), 0);
	CHECK(!dlsym(RTLD_DEFAULT, "MPI_Init"));
	learn_world();
	transfers_match_the_model(0);
	CHECK_EQ(ARMCI_Create_mutexes(me), 0);
	on_both_memories(values_and_flags);
	on_both_memories(short_puts_free_their_source);
	on_both_memories(exact_totals);
	on_both_memories(swaps_lose_nothing);
	on_both_memories(mutexes_exclude);
	on_both_memories(target_computes);
	CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
	local_copies();
	CHECK_EQ(ARMCI_Finalize(), 0);
}

JOB_TEST_MAIN
