// SPDX-License-Identifier: MIT
/* Groups, domains, allocation, messages and collectives, in a program without MPI. */
#include <sys/resource.h>

#include "selftests/armci/world.h"
#include "selftests/support/random.h"

static struct rng rng; /* the same in all */

static const char *const ops[] = {
	"+", "*", "min", "max", "absmin", "absmax", "&&", "||", "&", "or"
};
enum { NR_REAL_OPS = 6, NR_OPS = 10 };

static long fold(int op, long a, long b)
{
	long results[] = { a + b,
			   a * b,
			   a < b ? a : b,
			   a > b ? a : b,
			   labs(a) < labs(b) ? labs(a) : labs(b),
			   labs(a) > labs(b) ? labs(a) : labs(b),
			   a && b,
			   a || b,
			   a & b,
			   a | b };

	return results[op];
}

static long reduce_as(int type, long value, int op, ARMCI_Group *group)
{
	int i = (int)value;
	long long ll = value;
	float f = (float)value;
	double d = (double)value;

	if (type == ARMCI_INT)
		armci_msg_group_igop(&i, 1, ops[op], group);
	else if (type == ARMCI_LONG)
		armci_msg_group_lgop(&value, 1, ops[op], group);
	else if (type == ARMCI_LONG_LONG)
		armci_msg_group_llgop(&ll, 1, ops[op], group);
	else if (type == ARMCI_FLOAT)
		armci_msg_group_fgop(&f, 1, ops[op], group);
	else
		armci_msg_group_dgop(&d, 1, ops[op], group);
	return ((long[]){ i, value, ll, (long)f, (long)d })[type];
}

static void check_reductions(ARMCI_Group *group, int rank, int size, struct rng shared)
{
	for (int op = 0; op < NR_OPS; op++) {
		int type = (int)rng_below(&shared, op < NR_REAL_OPS ? 5 : 3);
		long values[MAX_PROCS], total;

		for (int i = 0; i < MAX_PROCS; i++)
			values[i] = (long)rng_below(&shared, 15) - 7;
		total = op < 2 ? values[0] : fold(op, values[0], values[0]);
		for (int i = 1; i < size; i++)
			total = fold(op, total, values[i]);
		CHECK_EQ(reduce_as(type, values[rank], op, group), total);
	}
}

static void check_member(ARMCI_Group *group, const int *procs, int rank, int size)
{
	int word = me, next = (rank + 1) % size;
	void *at[MAX_PROCS];

	CHECK_EQ(procs[rank], me);
	check_reductions(group, rank, size, rng);
	armci_msg_group_bcast_scope(SCOPE_ALL, &word, sizeof(word), procs[size - 1], group);
	CHECK_EQ(word, procs[size - 1]);
	word = 1;
	armci_msg_group_gop_scope(SCOPE_NODE, &word, 1, "+", ARMCI_INT, group);
	for (int i = 0; i < size; i++)
		word -= ARMCI_Same_node(procs[i]);
	CHECK_EQ(word, 0);
	CHECK_EQ(ARMCI_Malloc_group(at, sizeof(int), group), 0);
	ARMCI_PutValueInt(next + 1, at[next], procs[next]);
	armci_msg_group_barrier(group);
	CHECK_EQ(*(int *)at[rank], rank + 1);
	CHECK_EQ(ARMCI_Free_group(at[rank], group), 0);
}

static int sum_of(const int *procs, int size)
{
	int sum = 0;

	for (int i = 0; i < size; i++)
		sum += procs[i];
	return sum;
}

/* Only the members of the default group make these calls, which name no group. */
static void check_default_collectives(const int *procs, int rank, int size)
{
	int words[] = { me, me, me }, sum = sum_of(procs, size), record[] = { rank, me };
	long long wide = me;
	long narrow = me;
	double precise = me;
	float rough = (float)me;

	armci_msg_bcast(&words[0], sizeof(int), 0);
	armci_msg_brdcst(&words[1], sizeof(int), size - 1);
	armci_msg_bcast_scope(SCOPE_ALL, &words[2], sizeof(int), size / 2);
	CHECK(words[0] == procs[0] && words[1] == procs[size - 1] && words[2] == procs[size / 2]);
	words[0] = words[1] = words[2] = me;
	armci_msg_igop(&words[0], 1, "+");
	armci_msg_reduce(&words[1], 1, "+", ARMCI_INT);
	armci_msg_gop_scope(SCOPE_ALL, &words[2], 1, "+", ARMCI_INT);
	CHECK(words[0] == sum && words[1] == sum && words[2] == sum);
	armci_msg_lgop(&narrow, 1, "+");
	armci_msg_llgop(&wide, 1, "+");
	armci_msg_fgop(&rough, 1, "+");
	armci_msg_dgop(&precise, 1, "+");
	CHECK(narrow == sum && wide == sum && (int)rough == sum && (int)precise == sum);
	armci_msg_sel(record, sizeof(record), "max", ARMCI_INT, 1);
	CHECK_EQ(record[1], procs[size - 1]);
	armci_msg_barrier();
}

static void check_default_memory(const int *procs, int rank, int size)
{
	void *at[MAX_PROCS], *again[MAX_PROCS];
	int next = (rank + 1) % size;

	for (int with_device = 0; with_device < 2; with_device++) {
		CHECK(!(with_device ? ARMCI_Malloc_memdev(at, sizeof(int), "dram") :
				      ARMCI_Malloc(at, sizeof(int))));
		again[rank] = at[rank];
		armci_exchange_address(again, size);
		CHECK(!memcmp(at, again, size * sizeof(*at)));
		ARMCI_NbPutValueInt(next + 1, at[next], procs[next], NULL);
		ARMCI_Barrier();
		CHECK_EQ(*(int *)at[rank], rank + 1);
		CHECK(!(with_device ? ARMCI_Free_memdev(at[rank]) : ARMCI_Free(at[rank])));
	}
}

/* The node is whole, although the default group is not. */
static void check_node_scope(void)
{
	int count = 1;

	armci_msg_gop_scope(SCOPE_NODE, &count, 1, "+", ARMCI_INT);
	CHECK_EQ(count, armci_domain_nprocs(ARMCI_DOMAIN_SMP, -1));
}

/* Each group is a child of the one before: some of its members, shuffled. */
static void check_descendants(void)
{
	int procs[MAX_PROCS] = { 0, 1, 2, 3, 4 }, rank, found;
	ARMCI_Group groups[MAX_PROCS];

	for (int size = nr_procs; size; size--) {
		int ranks[MAX_PROCS] = { 0 }, parents[MAX_PROCS];
		ARMCI_Group *group = &groups[size - 1];

		for (int i = 0; i < size + (size < nr_procs); i++) {
			int other = (int)rng_below(&rng, i + 1);

			ranks[i] = ranks[other];
			ranks[other] = i;
		}
		ARMCI_Group_create(size, ranks, group);
		ARMCI_Group_set_default(group);
		ARMCI_Group_size(group, &found);
		CHECK_EQ(found, size);
		CHECK_EQ(armci_group_comm(group), MPI_COMM_NULL);
		memcpy(parents, procs, sizeof(procs));
		for (int i = 0; i < size; i++) {
			procs[i] = parents[ranks[i]];
			CHECK_EQ(ARMCI_Absolute_id(group, i), procs[i]);
		}
		check_node_scope();
		if (ARMCI_Group_rank(group, &rank))
			continue;
		check_member(group, procs, rank, size);
		check_default_collectives(procs, rank, size);
		check_default_memory(procs, rank, size);
	}
	for (int i = 0; i < nr_procs; i++)
		ARMCI_Group_free(&groups[i]);
}

static void check_domains(void)
{
	int nodes = armci_domain_count(ARMCI_DOMAIN_SMP), total = 0, word = me, tree[4];
	int first = armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP,
					      armci_domain_my_id(ARMCI_DOMAIN_SMP), 0);

	CHECK_EQ(nodes > 1, !!test_nodes());
	for (int node = 0; node < nodes; node++) {
		for (int i = 0; i < armci_domain_nprocs(ARMCI_DOMAIN_SMP, node); i++, total++) {
			int proc = armci_domain_glob_proc_id(ARMCI_DOMAIN_SMP, node, i);

			CHECK_EQ(armci_domain_id(ARMCI_DOMAIN_SMP, proc), node);
		}
	}
	CHECK_EQ(total, nr_procs);
	armci_msg_clus_brdcst(&word, sizeof(word));
	CHECK_EQ(word, first);
	word = 1;
	armci_msg_gop_scope(SCOPE_MASTERS, &word, 1, "+", ARMCI_INT);
	CHECK_EQ(word, me == first ? nodes : 1);
	armci_msg_bintree(SCOPE_ALL, &tree[0], &tree[1], &tree[2], &tree[3]);
	CHECK_EQ(tree[1], me ? (me - 1) / 2 : -1);
	CHECK_EQ(tree[3], 2 * me + 2 < nr_procs ? 2 * me + 2 : -1);
}

static void check_selection(void)
{
	struct {
		double value;
		int proc;
	} least = { -me, me }, greatest = { 1, me };

	armci_msg_sel(&least, sizeof(least), "min", ARMCI_DOUBLE, me != nr_procs - 1);
	CHECK_EQ(least.proc, nr_procs - 2);
	greatest.value = me >= 2;
	armci_msg_sel(&greatest, sizeof(greatest), "max", ARMCI_DOUBLE, 1);
	CHECK_EQ(greatest.proc, 2);
}

static void check_messages(void)
{
	static int out[100000], in[100000];
	int next = (me + 1) % nr_procs, before = (me + nr_procs - 1) % nr_procs, length, word;

	out[99999] = me + 1;
	armci_msg_snd(1, out, sizeof(out), next);
	armci_msg_snd(1, NULL, 0, next);
	armci_msg_snd(2, &me, sizeof(me), next);
	CHECK_EQ(armci_msg_rcvany(2, &word, sizeof(word), NULL), before);
	CHECK_EQ(word, before);
	armci_msg_rcv(1, in, sizeof(in), &length, before);
	CHECK_EQ(length, sizeof(in));
	CHECK_EQ(in[99999], before + 1);
	armci_msg_rcv(1, in, sizeof(in), &length, before);
	CHECK_EQ(length, 0);
}

static void check_failed_allocation(void)
{
	void *at[MAX_PROCS];

	CHECK(ARMCI_Malloc(at, me == 1 ? 1L << 60 : 4096));
	for (int proc = 0; proc < nr_procs; proc++)
		CHECK(!at[proc]);
	CHECK(me || !ARMCI_Malloc_local(1L << 60));
	CHECK_EQ(ARMCI_Malloc(at, me), 0);
	CHECK(!at[0] && at[1]);
	CHECK_EQ(ARMCI_Free(at[me]), 0);
}

JOB_TEST(together, MAX_PROCS)
{
	CHECK(!ARMCI_Initialized());
	armci_msg_init(NULL, NULL);
	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
	rng_seed(&rng, test_seed());
	for (int round = 0; round < 2; round++)
		check_descendants();
	check_domains();
	check_selection();
	check_messages();
	check_failed_allocation();
	CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK(ARMCI_Initialized());
	armci_msg_finalize();
	CHECK(!ARMCI_Initialized());
	/* A quick process starts again while a slow one is still ending. */
	for (int round = 0; round < (soaking_natively() ? 200 : 3); round++) {
		CHECK_EQ(ARMCI_Init(), 0);
		check_selection();
		CHECK_EQ(ARMCI_Finalize(), 0);
	}
}

JOB_TEST(many_allocations, 2)
{
	enum { COUNT = 1000 };
	static void *at[COUNT][2];

	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 256, 256 }), 0);
	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
	for (int i = 0; i < COUNT; i++) {
		CHECK_EQ(ARMCI_Malloc(at[i], sizeof(int)), 0);
		ARMCI_NbPutValueInt(i, at[i][!me], !me, NULL);
	}
	ARMCI_Barrier();
	for (int i = 0; i < COUNT; i++) {
		CHECK_EQ(*(int *)at[i][me], i);
		CHECK_EQ(ARMCI_Free(at[i][me]), 0);
	}
	CHECK_EQ(ARMCI_Finalize(), 0);
}

JOB_TEST_MAIN
