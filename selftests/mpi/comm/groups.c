// SPDX-License-Identifier: MIT
/* Groups, against lists. */
#include <limits.h>

#include "selftests/support/mpi_members.h"

static struct members filtered(const struct members *a, const struct members *b, bool shared)
{
	struct members kept = { 0 };

	for (int i = 0; i < a->count; i++)
		if ((members_find(b, a->at[i]) != MPI_UNDEFINED) == shared)
			members_add(&kept, a->at[i]);
	return kept;
}

static int naive_compare(const struct members *a, const struct members *b)
{
	if (a->count != b->count || filtered(a, b, false).count)
		return MPI_UNEQUAL;
	return memcmp(a->at, b->at, a->count * sizeof(int)) != 0 ? MPI_SIMILAR : MPI_IDENT;
}

static void check_set_operations(const struct members *a, const struct members *b)
{
	struct members both = filtered(a, b, true), only_a = filtered(a, b, false);
	struct members only_b = filtered(b, a, false), either = *a;
	MPI_Group first = members_group(a), second = members_group(b), made;
	int result;

	for (int i = 0; i < only_b.count; i++)
		members_add(&either, only_b.at[i]);
	MPI_Group_union(first, second, &made);
	check_group(made, &either);
	MPI_Group_intersection(first, second, &made);
	check_group(made, &both);
	MPI_Group_difference(first, second, &made);
	check_group(made, &only_a);
	MPI_Group_compare(first, second, &result);
	CHECK_EQ(result, naive_compare(a, b));
	check_group(first, a);
	check_group(second, b);
}

static void check_parts(const struct members *whole, const struct members *ranks,
			MPI_Group included, MPI_Group excluded)
{
	struct members named = { 0 }, others;

	for (int i = 0; i < ranks->count; i++)
		members_add(&named, whole->at[ranks->at[i]]);
	others = filtered(whole, &named, false);
	check_group(included, &named);
	check_group(excluded, &others);
}

static void check_lists(struct rng *rng, MPI_Group group, const struct members *whole)
{
	struct members ranks = members_draw(rng, rng_below(rng, whole->count + 1), whole->count);
	MPI_Group included, excluded;

	MPI_Group_incl(group, ranks.count, ranks.at, &included);
	MPI_Group_excl(group, ranks.count, ranks.at, &excluded);
	check_parts(whole, &ranks, included, excluded);
}

/* Returns whether the range names no rank a second time. */
static bool draw_range(struct rng *rng, int limit, int range[3], struct members *ranks)
{
	int first = rng_below(rng, limit), last = rng_below(rng, limit);
	int stride = (1 + rng_below(rng, 3)) * (last < first ? -1 : 1);

	memcpy(range, (int[]){ first, last, stride }, 3 * sizeof(int));
	for (int i = first; stride > 0 ? i <= last : i >= last; i += stride) {
		if (members_find(ranks, i) != MPI_UNDEFINED)
			return false;
		members_add(ranks, i);
	}
	return true;
}

static void check_ranges(struct rng *rng, MPI_Group group, const struct members *whole)
{
	int ranges[3][3], n = whole->count ? rng_below(rng, 4) : 0, class = MPI_SUCCESS;
	struct members ranks = { 0 };
	MPI_Group included, excluded;

	for (int i = 0; i < n; i++)
		if (!draw_range(rng, whole->count, ranges[i], &ranks))
			class = MPI_ERR_RANK;
	CHECK_CLASS(class, MPI_Group_range_incl(group, n, ranges, &included));
	CHECK_CLASS(class, MPI_Group_range_excl(group, n, ranges, &excluded));
	if (!class)
		check_parts(whole, &ranks, included, excluded);
}

MPI_TEST(agree_with_lists, 8)
{
	struct rng rng;

	return_errors();
	rng_seed(&rng, test_seed() + rank);
	for (int round = 0; round < 500; round++) {
		int limit = 1 + rng_below(&rng, size);
		struct members a = members_draw(&rng, rng_below(&rng, limit + 1), limit);
		struct members b = members_draw(&rng, rng_below(&rng, limit + 1), limit);
		MPI_Group group = members_group(&a);

		check_set_operations(&a, &b);
		check_lists(&rng, group, &a);
		check_ranges(&rng, group, &a);
		MPI_Group_free(&group);
	}
}

static void check_bad_ranks(MPI_Group world)
{
	int translated[2] = { -7, -7 };
	MPI_Group made = MPI_GROUP_NULL;

	CHECK_CLASS(MPI_ERR_RANK, MPI_Group_incl(world, 1, &size, &made));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Group_excl(world, 1, (int[]){ -1 }, &made));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Group_incl(world, 3, (int[]){ 1, 0, 1 }, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_incl(world, -1, &rank, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_incl(world, 1, NULL, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_range_incl(world, 1, (int[][3]){ { 0, 1, 0 } }, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_range_excl(world, 1, (int[][3]){ { 1, 0, 1 } }, &made));
	CHECK_CLASS(MPI_ERR_RANK,
		    MPI_Group_range_incl(world, 1, (int[][3]){ { 1, INT_MIN, INT_MIN } }, &made));
	CHECK_CLASS(MPI_ERR_RANK,
		    MPI_Group_range_incl(world, 1, (int[][3]){ { 0, INT_MAX, 1 } }, &made));
	CHECK_CLASS(MPI_ERR_RANK,
		    MPI_Group_translate_ranks(world, 2, (int[]){ 0, size }, world, translated));
	CHECK_EQ(translated[0], -7);
	CHECK_EQ(made, MPI_GROUP_NULL);
	MPI_Group_translate_ranks(world, 1, (int[]){ MPI_PROC_NULL }, world, translated);
	CHECK_EQ(translated[0], MPI_PROC_NULL);
}

MPI_TEST(refuse_bad_arguments, 2)
{
	MPI_Group world, stale, made;
	int got;

	return_errors();
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	check_bad_ranks(world);
	CHECK_CLASS(MPI_ERR_GROUP, MPI_Group_size(MPI_GROUP_NULL, &got));
	CHECK_CLASS(MPI_ERR_GROUP, MPI_Group_union(world, (MPI_Group)MPI_COMM_WORLD, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_rank(world, NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Group_free(NULL));

	/* Freeing a handle twice must not take the group from its communicator. */
	stale = world;
	MPI_Group_free(&world);
	CHECK_CLASS(MPI_ERR_GROUP, MPI_Group_free(&stale));
	MPI_Comm_group(MPI_COMM_WORLD, &world);
	check_group(world, &(struct members){ 2, { 0, 1 } });
}

JOB_TEST_MAIN
