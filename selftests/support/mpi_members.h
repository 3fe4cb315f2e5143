/* SPDX-License-Identifier: MIT */
/* The naive model of a group: a list of ranks in MPI_COMM_WORLD. */
#ifndef SELFTESTS_SUPPORT_MPI_MEMBERS_H
#define SELFTESTS_SUPPORT_MPI_MEMBERS_H

#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"

#define MAX_MEMBERS 16

struct members {
	int count;
	int at[MAX_MEMBERS];
};

static inline void members_add(struct members *members, int member)
{
	members->at[members->count++] = member;
}

static inline int members_find(const struct members *members, int member)
{
	for (int i = 0; i < members->count; i++)
		if (members->at[i] == member)
			return i;
	return MPI_UNDEFINED;
}

/* @count of the numbers below @limit, in any order. */
static inline struct members members_draw(struct rng *rng, int count, int limit)
{
	struct members drawn = { 0 };

	while (drawn.count < count) {
		int member = rng_below(rng, limit);

		if (members_find(&drawn, member) == MPI_UNDEFINED)
			members_add(&drawn, member);
	}
	return drawn;
}

static inline MPI_Group members_group(const struct members *members)
{
	MPI_Group world, group;

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_incl(world, members->count, members->at, &group);
	MPI_Group_free(&world);
	return group;
}

/* Frees @group too. */
static inline void check_group(MPI_Group group, const struct members *expected)
{
	MPI_Group world;
	int got;

	MPI_Comm_group(MPI_COMM_WORLD, &world);
	MPI_Group_size(group, &got);
	CHECK_EQ(got, expected->count);
	CHECK_EQ(group == MPI_GROUP_EMPTY, !expected->count);
	MPI_Group_rank(group, &got);
	CHECK_EQ(got, members_find(expected, rank));
	for (int i = 0; i < expected->count; i++) {
		MPI_Group_translate_ranks(group, 1, &i, world, &got);
		CHECK_EQ(got, expected->at[i]);
	}
	for (int member = 0; member < size; member++) {
		MPI_Group_translate_ranks(world, 1, &member, group, &got);
		CHECK_EQ(got, members_find(expected, member));
	}
	MPI_Group_free(&world);
	MPI_Group_free(&group);
	CHECK_EQ(group, MPI_GROUP_NULL);
}

#endif
