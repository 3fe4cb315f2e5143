// SPDX-License-Identifier: MIT
/* Every constructor of communicators, against lists; and messages on what each makes. */
#include <limits.h>
#include <pthread.h>

#include "selftests/support/mpi_members.h"

/* Of MPI-4, which mpi.h does not declare. */
int MPI_Comm_idup_with_info(MPI_Comm comm, MPI_Info info, MPI_Comm *newcomm, MPI_Request *request);

/* Every rank keeps the model of its own, and draws the same random numbers. */
struct model {
	MPI_Comm comm;
	struct members local, remote;
};

static void check_traffic(MPI_Comm comm, const struct members *peers)
{
	MPI_Request requests[2 * MAX_MEMBERS];
	int got[MAX_MEMBERS];

	for (int i = 0; i < peers->count; i++) {
		MPI_Irecv(&got[i], 1, MPI_INT, i, MPI_ANY_TAG, comm, &requests[2 * i]);
		MPI_Isend(&rank, 1, MPI_INT, i, 0, comm, &requests[2 * i + 1]);
	}
	MPI_Waitall(2 * peers->count, requests, MPI_STATUSES_IGNORE);
	CHECK(!memcmp(got, peers->at, peers->count * sizeof(int)));
	MPI_Allgather(&rank, 1, MPI_INT, memset(got, -1, sizeof(got)), 1, MPI_INT, comm);
	CHECK(!memcmp(got, peers->at, peers->count * sizeof(int)));
}

static void check_model(const struct model *model)
{
	MPI_Group group;
	int got;

	CHECK_EQ(model->comm == MPI_COMM_NULL, !model->local.count);
	if (!model->local.count)
		return;
	MPI_Comm_size(model->comm, &got);
	CHECK_EQ(got, model->local.count);
	MPI_Comm_rank(model->comm, &got);
	CHECK_EQ(got, members_find(&model->local, rank));
	MPI_Comm_group(model->comm, &group);
	check_group(group, &model->local);
	MPI_Comm_test_inter(model->comm, &got);
	CHECK_EQ(got, !!model->remote.count);
	if (model->remote.count) {
		MPI_Comm_remote_size(model->comm, &got);
		CHECK_EQ(got, model->remote.count);
		MPI_Comm_remote_group(model->comm, &group);
		check_group(group, &model->remote);
	}
	check_traffic(model->comm, model->remote.count ? &model->remote : &model->local);
}

static void check_and_free(struct model *model)
{
	check_model(model);
	if (model->comm != MPI_COMM_NULL)
		MPI_Comm_free(&model->comm);
	CHECK_EQ(model->comm, MPI_COMM_NULL);
}

static void check_comparison(MPI_Comm a, MPI_Comm b, int expected)
{
	int result;

	MPI_Comm_compare(a, b, &result);
	CHECK_EQ(result, expected);
}

static void check_duplicates(const struct model *parent)
{
	struct model copies[] = { *parent, *parent, *parent, *parent };
	MPI_Request requests[2];

	MPI_Comm_idup(parent->comm, &copies[0].comm, &requests[0]);
	MPI_Comm_dup(parent->comm, &copies[1].comm);
	MPI_Comm_idup_with_info(parent->comm, MPI_INFO_ENV, &copies[2].comm, &requests[1]);
	MPI_Comm_dup_with_info(parent->comm, MPI_INFO_ENV, &copies[3].comm);
	MPI_Waitall(2, requests, MPI_STATUSES_IGNORE);
	check_comparison(parent->comm, parent->comm, MPI_IDENT);
	check_comparison(parent->comm, copies[0].comm, MPI_CONGRUENT);
	for (int i = 0; i < 3; i++)
		check_and_free(&copies[i]);
	MPI_Comm_disconnect(&copies[3].comm);
	CHECK_EQ(copies[3].comm, MPI_COMM_NULL);
}

static const int keys_in_order[] = { INT_MIN, -1, 0, INT_MAX };

/* By rank in MPI_COMM_WORLD. */
struct choices {
	int colors[MAX_MEMBERS], keys[MAX_MEMBERS];
};

static struct members naive_part(const struct members *whole, const struct choices *choices)
{
	struct members part = { 0 };

	for (int key = 0; key < 4; key++)
		for (int i = 0; i < whole->count; i++)
			if (choices->colors[whole->at[i]] == choices->colors[rank] &&
			    choices->keys[whole->at[i]] == keys_in_order[key])
				members_add(&part, whole->at[i]);
	return part;
}

static struct model naive_split(const struct model *parent, const struct choices *choices)
{
	struct model part = { .local = naive_part(&parent->local, choices) };

	part.remote = naive_part(&parent->remote, choices);
	if (choices->colors[rank] == MPI_UNDEFINED || (parent->remote.count && !part.remote.count))
		part.local.count = 0;
	return part;
}

static struct choices draw_choices(struct rng *rng, int nr_colors)
{
	struct choices choices = { 0 };

	for (int i = 0; i < size; i++) {
		choices.colors[i] = rng_below(rng, 5) ? (int)rng_below(rng, nr_colors) :
							MPI_UNDEFINED;
		choices.keys[i] = keys_in_order[rng_below(rng, 4)];
	}
	return choices;
}

static void check_splits(struct rng *rng, const struct model *parent)
{
	struct choices choices = draw_choices(rng, 1 + rng_below(rng, 3));
	struct model part = naive_split(parent, &choices);
	struct members named;
	MPI_Group group;

	MPI_Comm_split(parent->comm, choices.colors[rank], choices.keys[rank], &part.comm);
	check_and_free(&part);

	choices = draw_choices(rng, parent->remote.count ? 1 : 2);
	part = naive_split(parent, &choices);
	if (choices.colors[rank] == MPI_UNDEFINED) {
		/* An intercommunicator's side names one group, members or not. */
		choices.colors[rank] = 0;
		choices.keys[rank] = 1; /* is in no part */
	}
	named = naive_part(&parent->local, &choices);
	group = members_group(&named);
	MPI_Comm_create(parent->comm, group, &part.comm);
	check_and_free(&part);
	if (!parent->remote.count) {
		MPI_Comm_create_group(parent->comm, group, 7, &part.comm);
		check_and_free(&part);
	}
	MPI_Group_free(&group);
}

/* Deals the ranks to two sides in any order, and joins those. */
static struct model make_intercomm(struct rng *rng, struct model *side)
{
	struct members all = members_draw(rng, size, size), sides[2] = { 0 };
	int cut = 1 + rng_below(rng, size - 1), place = members_find(&all, rank);
	int leaders[] = { rng_below(rng, cut), rng_below(rng, size - cut) }, us = place >= cut;
	struct model inter;

	for (int i = 0; i < size; i++)
		members_add(&sides[i >= cut], all.at[i]);
	*side = (struct model){ .local = sides[us] };
	MPI_Comm_split(MPI_COMM_WORLD, us, place, &side->comm);
	inter = (struct model){ .local = sides[us], .remote = sides[!us] };
	MPI_Intercomm_create(side->comm, leaders[us],
			     rank == sides[us].at[leaders[us]] ? MPI_COMM_WORLD : MPI_COMM_NULL,
			     sides[!us].at[leaders[!us]], 3, &inter.comm);
	return inter;
}

static void check_merge(struct rng *rng, const struct model *inter)
{
	bool we_lead = inter->local.at[0] < inter->remote.at[0];
	int highs[] = { 2 * rng_below(rng, 2), rng_below(rng, 2) };
	bool first = !highs[0] == !highs[1] ? we_lead : !highs[we_lead];
	const struct members *second = first ? &inter->remote : &inter->local;
	struct model merged = { .local = first ? inter->local : inter->remote };
	int expected = MPI_CONGRUENT;

	for (int i = 0; i < second->count; i++)
		members_add(&merged.local, second->at[i]);
	for (int i = 0; i < size; i++)
		if (merged.local.at[i] != i)
			expected = MPI_SIMILAR;
	MPI_Intercomm_merge(inter->comm, highs[we_lead], &merged.comm);
	check_comparison(merged.comm, MPI_COMM_WORLD, expected);
	check_comparison(merged.comm, inter->comm, MPI_UNEQUAL);
	check_splits(rng, &merged);
	check_and_free(&merged);
}

static void check_constructors(int nr_rounds)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < nr_rounds; round++) {
		struct model side, inter = make_intercomm(&rng, &side);

		check_duplicates(&side);
		check_duplicates(&inter);
		check_splits(&rng, &side);
		check_splits(&rng, &inter);
		check_merge(&rng, &inter);
		check_and_free(&side);
		check_and_free(&inter);
	}
}

MPI_TEST(constructors_agree_with_lists, 7)
{
	check_constructors(soaking_natively() ? 1000 : 10);
}

#define NR_THREADS 4

struct worker {
	pthread_t thread;
	MPI_Comm parent;
	int number;
};

/* Each thread's messages have the same envelope: only the communicator keeps them apart. */
static void *create_and_free(void *argument)
{
	const struct worker *worker = argument;
	MPI_Comm parent = worker->parent, comm;
	int number = worker->number, got;
	MPI_Request request;
	MPI_Group world;

	MPI_Comm_group(parent, &world);
	for (int round = 0; round < 40; round++) {
		if (round % 4 == 0)
			MPI_Comm_dup(parent, &comm);
		else if (round % 4 == 1)
			MPI_Comm_split(parent, 0, 0, &comm);
		else if (round % 4 == 2)
			MPI_Comm_create_group(MPI_COMM_WORLD, world, number, &comm);
		else if (!MPI_Comm_idup(parent, &comm, &request))
			MPI_Wait(&request, MPI_STATUS_IGNORE);
		MPI_Sendrecv(&number, 1, MPI_INT, (rank + 1) % size, 0, &got, 1, MPI_INT,
			     MPI_ANY_SOURCE, 0, comm, MPI_STATUS_IGNORE);
		CHECK_EQ(got, number);
		MPI_Allreduce(&round, &got, 1, MPI_INT, MPI_SUM, comm);
		CHECK_EQ(got, round * size);
		MPI_Comm_free(&comm);
	}
	MPI_Group_free(&world);
	return NULL;
}

MPI_THREADS_TEST(threads_create_and_free_side_by_side, 3)
{
	struct worker workers[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++) {
		workers[i].number = i;
		MPI_Comm_dup(MPI_COMM_WORLD, &workers[i].parent);
		CHECK(!pthread_create(&workers[i].thread, NULL, create_and_free, &workers[i]));
	}
	for (int i = 0; i < NR_THREADS; i++) {
		pthread_join(workers[i].thread, NULL);
		MPI_Comm_free(&workers[i].parent);
	}
}

static void check_name(MPI_Comm comm, const char *expected)
{
	char name[MPI_MAX_OBJECT_NAME];
	int length;

	MPI_Comm_get_name(comm, name, &length);
	CHECK(!strcmp(name, expected));
	CHECK_EQ(length, strlen(expected));
}

static void check_names_and_hints(void)
{
	char name[MPI_MAX_OBJECT_NAME + 9] = "";
	MPI_Comm comm;
	MPI_Info info;
	int count;

	check_name(MPI_COMM_WORLD, "MPI_COMM_WORLD");
	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	check_name(comm, "");
	MPI_Comm_set_name(comm, memset(name, 'x', sizeof(name) - 1));
	check_name(comm, name + 9);
	MPI_Comm_set_name(comm, " a b  ");
	check_name(comm, " a b");
	CHECK_CLASS(MPI_SUCCESS, MPI_Comm_set_info(comm, MPI_INFO_ENV));
	MPI_Comm_get_info(comm, &info);
	MPI_Info_get_nkeys(info, &count);
	CHECK_EQ(count, 1);
	MPI_Info_get(info, "mpi_memory_alloc_kinds", sizeof(name) - 1, name, &count);
	CHECK(count && !strcmp(name, "mpi,system"));
	MPI_Info_free(&info);
	MPI_Comm_free(&comm);
	MPI_Comm_get_parent(&comm);
	CHECK_EQ(comm, MPI_COMM_NULL);
}

static int copy_if_allowed(MPI_Comm comm, int keyval, void *allowed, void *in, void *out, int *flag)
{
	*(void **)out = in;
	*flag = *(bool *)allowed;
	return *flag ? MPI_SUCCESS : MPI_ERR_OTHER;
}

/* Rank 1 draws no id, so its failure is its own. */
static void check_idup_copies_at_the_call(void)
{
	bool allowed = rank != 1;
	MPI_Request request;
	int keyval, flag;
	MPI_Comm comm;
	void *value;

	MPI_Comm_create_keyval(copy_if_allowed, MPI_COMM_NULL_DELETE_FN, &keyval, &allowed);
	MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, &rank);
	CHECK_CLASS(MPI_SUCCESS, MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
	MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
	CHECK_CLASS(allowed ? MPI_SUCCESS : MPI_ERR_OTHER, MPI_Wait(&request, MPI_STATUS_IGNORE));
	CHECK_EQ(comm != MPI_COMM_NULL, allowed);
	if (allowed) {
		MPI_Comm_get_attr(comm, keyval, &value, &flag);
		CHECK(flag && value == &rank);
		MPI_Comm_free(&comm);
	}
	MPI_Comm_free_keyval(&keyval);
}

/* Rank 0 has not even drawn the id when rank 1 does it. */
static void check_handler_before_idup_ends(void)
{
	MPI_Errhandler handler;
	MPI_Request request;
	MPI_Comm comm;

	MPI_Recv(NULL, 0, MPI_INT, rank ? MPI_PROC_NULL : 1, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request);
	CHECK_CLASS(MPI_SUCCESS, MPI_Comm_set_errhandler(comm, MPI_ERRORS_ARE_FATAL));
	MPI_Send(NULL, 0, MPI_INT, rank ? 0 : MPI_PROC_NULL, 0, MPI_COMM_WORLD);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_get_errhandler(comm, &handler);
	CHECK_EQ(handler, MPI_ERRORS_ARE_FATAL);
	MPI_Comm_free(&comm);
}

static void check_bad_arguments(MPI_Comm world)
{
	MPI_Comm made = MPI_COMM_NULL, stale;
	MPI_Group all;
	int got;

	MPI_Comm_group(world, &all);
	CHECK_CLASS(MPI_ERR_COMM, MPI_Comm_dup(MPI_COMM_NULL, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Comm_dup(world, NULL));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Comm_idup(world, &made, NULL));
	CHECK_CLASS(MPI_ERR_INFO, MPI_Comm_dup_with_info(world, (MPI_Info)world, &made));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Comm_split_type(world, 99, 0, MPI_INFO_NULL, &made));
	CHECK_CLASS(MPI_ERR_GROUP, MPI_Comm_create(MPI_COMM_SELF, all, &made));
	CHECK_CLASS(MPI_ERR_GROUP, MPI_Comm_create_group(world, MPI_GROUP_NULL, 0, &made));
	CHECK_CLASS(MPI_ERR_TAG, MPI_Comm_create_group(world, all, MPI_ANY_TAG, &made));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Comm_remote_size(world, &got));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Intercomm_merge(world, 0, &made));
	CHECK_CLASS(MPI_ERR_RANK, MPI_Intercomm_create(world, size, world, 0, 0, &made));
	/* Only the leader can see these two, and it tells the others. */
	CHECK_CLASS(MPI_ERR_RANK, MPI_Intercomm_create(world, 0, world, 1, 0, &made));
	CHECK_CLASS(MPI_ERR_COMM, MPI_Intercomm_create(world, 0, MPI_COMM_NULL, 1, 0, &made));
	CHECK_EQ(made, MPI_COMM_NULL);
	CHECK_CLASS(MPI_ERR_COMM, MPI_Comm_free(&world));
	MPI_Comm_dup(world, &made);
	stale = made;
	MPI_Comm_free(&made);
	CHECK_CLASS(MPI_ERR_COMM, MPI_Comm_free(&stale));
	MPI_Group_free(&all);
}

MPI_TEST(names_hints_and_errors, 2)
{
	check_constructors(4);
	return_errors();
	check_names_and_hints();
	check_idup_copies_at_the_call();
	check_handler_before_idup_ends();
	check_bad_arguments(MPI_COMM_WORLD);
}

static int deletions;

static int count_deletion(MPI_Comm comm, int keyval, void *value, void *unused)
{
	deletions++;
	return MPI_SUCCESS;
}

static void fail_idup(void)
{
	MPI_Request request;
	MPI_Comm comm;

	CHECK_CLASS(MPI_SUCCESS, MPI_Comm_idup(MPI_COMM_WORLD, &comm, &request));
	CHECK_CLASS(MPI_ERR_OTHER, MPI_Wait(&request, MPI_STATUS_IGNORE));
}

/* Rank 0 draws the id, so the others learn of its failure when they have made their copies. */
static void copy_in_vain(void)
{
	bool allowed = rank;
	MPI_Request request;
	MPI_Comm comm;
	int keyval;

	return_errors();
	MPI_Comm_create_keyval(copy_if_allowed, count_deletion, &keyval, &allowed);
	MPI_Comm_set_attr(MPI_COMM_WORLD, keyval, NULL);
	fail_idup();
	MPI_Comm_idup(MPI_COMM_SELF, &comm, &request);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	MPI_Comm_free(&comm);
	CHECK_EQ(deletions, allowed);
	fail_idup();
	MPI_Comm_delete_attr(MPI_COMM_WORLD, keyval);
	MPI_Comm_free_keyval(&keyval);
}

JOB_TEST(a_failed_idup_deletes_its_attributes, 2)
{
	mpi_job_run(MPI_THREAD_MULTIPLE, copy_in_vain);
	CHECK_EQ(deletions, rank ? 3 : 1);
}

/* Returns MPI_UNDEFINED for no communicator, or how it compares with the node's. */
static int guided_split(int type, const char *resource)
{
	int result = MPI_UNDEFINED;
	MPI_Comm node, part;
	MPI_Info info;

	MPI_Info_create(&info);
	if (resource)
		MPI_Info_set(info, "mpi_hw_resource_type", resource);
	MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL, &node);
	MPI_Comm_split_type(MPI_COMM_WORLD, type, 0, info, &part);
	if (part != MPI_COMM_NULL) {
		MPI_Comm_compare(node, part, &result);
		MPI_Comm_free(&part);
	}
	MPI_Comm_free(&node);
	MPI_Info_free(&info);
	return result;
}

MPI_TEST(shared_memory_guides_a_split, 3)
{
	CHECK_EQ(guided_split(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory"), MPI_CONGRUENT);
	CHECK_EQ(guided_split(MPI_COMM_TYPE_RESOURCE_GUIDED, "mpi_shared_memory"), MPI_CONGRUENT);
	CHECK_EQ(guided_split(MPI_COMM_TYPE_HW_GUIDED, "mpi_shared_memory_too"), MPI_UNDEFINED);
	CHECK_EQ(guided_split(MPI_COMM_TYPE_HW_GUIDED, NULL), MPI_UNDEFINED);
	CHECK_EQ(guided_split(MPI_COMM_TYPE_HW_UNGUIDED, "mpi_shared_memory"), MPI_UNDEFINED);
}

JOB_TEST_MAIN
