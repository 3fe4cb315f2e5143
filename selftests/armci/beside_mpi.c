// SPDX-License-Identifier: MIT
/* ARMCI and MPI in one program. */
#include <malloc.h>
#include <pthread.h>

#include "selftests/armci/model.h"
#include "selftests/support/mpi_job.h"

/* The sender gets to the barrier only if the receiver's MPI makes progress inside ARMCI. */
static void mpi_advances_in_a_wait(void)
{
	MPI_Request request = MPI_REQUEST_NULL;
	int word = 0;

	if (me == 0)
		MPI_Irecv(&word, 1, MPI_INT, 1, 0, MPI_COMM_WORLD, &request);
	ARMCI_Barrier();
	if (me == 1)
		MPI_Ssend(&me, 1, MPI_INT, 0, 0, MPI_COMM_WORLD);
	ARMCI_Barrier();
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK_EQ(word, me == 0);
}

static void armci_is_served_inside_mpi(void)
{
	struct area area = area_create(sizeof(int), true);

	if (me == 0)
		ARMCI_PutValueInt(5, area.at[1], 1);
	MPI_Barrier(MPI_COMM_WORLD);
	CHECK_EQ(*(int *)area.at[me], me == 1 ? 5 : 0);
	area_free(&area);
}

static void groups_have_communicators(void)
{
	ARMCI_Group group;
	int word = me;

	ARMCI_Group_create(2, (int[]){ 2, 0 }, &group);
	CHECK_EQ(armci_group_comm(&group), group.comm);
	CHECK_EQ(group.comm == MPI_COMM_NULL, me == 1);
	if (me != 1)
		MPI_Bcast(&word, 1, MPI_INT, 0, group.comm);
	CHECK_EQ(word, me == 1 ? 1 : 2);
	ARMCI_Group_free(&group);
}

/* Two worlds side by side, in which processes are numbered backwards. */
static void starts_on_a_communicator(void)
{
	MPI_Comm comm;

	CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_NULL), 0);
	MPI_Comm_split(MPI_COMM_WORLD, rank % 2, -rank, &comm);
	CHECK_EQ(ARMCI_Init_mpi_comm(comm), 1);
	MPI_Comm_free(&comm);
	learn_world();
	CHECK_EQ(me, rank == 0);
	CHECK_EQ(nr_procs, 2 - rank % 2);
	transfers_match_the_model(ARMCI_ACC_DCP);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

MPI_TEST(beside_mpi, 3)
{
	CHECK_EQ(ARMCI_Init_thread(MPI_THREAD_SINGLE), 0);
	learn_world();
	CHECK_EQ(me, rank);
	transfers_match_the_model(ARMCI_ACC_DCP);
	mpi_advances_in_a_wait();
	armci_is_served_inside_mpi();
	groups_have_communicators();
	CHECK_EQ(ARMCI_Finalize(), 0);
	starts_on_a_communicator();
}

static bool mpi_has_ended(void)
{
	int ended;

	MPI_Finalized(&ended);
	return ended;
}

static void check_world_is_mpis(void)
{
	ARMCI_Group world;
	int result;

	learn_world();
	ARMCI_Group_get_world(&world);
	MPI_Comm_compare(world.comm, MPI_COMM_WORLD, &result);
	CHECK_EQ(result, MPI_CONGRUENT);
}

static int nr_inits, nr_finalizes;

int MPI_Init(int *argc, char ***argv)
{
	CHECK(!ARMCI_Initialized());
	nr_inits++;
	return PMPI_Init(argc, argv);
}

int MPI_Finalize(void)
{
	nr_finalizes++;
	return PMPI_Finalize();
}

/* This is the way of Global Arrays, which skips ARMCI_Init() if it finds ARMCI running. */
JOB_TEST(msg_init_starts_mpi, 2)
{
	armci_msg_init(NULL, NULL);
	check_world_is_mpis();
	CHECK(ARMCI_Initialized());
	CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK(!mpi_has_ended());
	armci_msg_finalize();
	CHECK(mpi_has_ended());
	CHECK(nr_inits == 1 && nr_finalizes == 1);
}

JOB_TEST(init_args_starts_mpi, 2)
{
	CHECK_EQ(ARMCI_Init_args(NULL, NULL), 0);
	check_world_is_mpis();
	armci_msg_finalize();
	CHECK(!ARMCI_Initialized() && mpi_has_ended());
}

static int nr_callbacks, nr_found_started;

static int ask_on_delete(MPI_Comm comm, int key, void *value, void *state)
{
	nr_callbacks++;
	nr_found_started += ARMCI_Initialized();
	return MPI_SUCCESS;
}

static int ask_on_copy(MPI_Comm comm, int key, void *state, void *value, void *copy, int *is_copied)
{
	*(void **)copy = value;
	*is_copied = true;
	return ask_on_delete(comm, key, value, state);
}

MPI_TEST(attribute_callbacks_may_ask_whether_armci_runs, 2)
{
	int key;

	MPI_Comm_create_keyval(ask_on_copy, ask_on_delete, &key, NULL);
	MPI_Comm_set_attr(MPI_COMM_WORLD, key, NULL);
	CHECK_EQ(ARMCI_Init(), 0);
	CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK(nr_callbacks == 2 && !nr_found_started);
	MPI_Comm_free_keyval(&key);
}

/* The message that process 1 sends in the outer world must wait there for process 2. */
MPI_TEST(a_subset_inside_the_world, 3)
{
	int word = rank, other;
	MPI_Comm comm;

	armci_msg_init(NULL, NULL);
	CHECK_EQ(ARMCI_Create_mutexes(1), 0);
	if (rank == 1)
		armci_msg_snd(0, &word, sizeof(word), 2);
	MPI_Comm_split(MPI_COMM_WORLD, rank ? 0 : MPI_UNDEFINED, -rank, &comm);
	if (ARMCI_Init_mpi_comm(comm)) {
		learn_world();
		CHECK(me == 2 - rank && nr_procs == 2);
		CHECK_EQ(ARMCI_Create_mutexes(1), 0);
		armci_msg_snd(0, &(int){ 10 + me }, sizeof(int), !me);
		CHECK_EQ(armci_msg_rcvany(0, &other, sizeof(other), NULL), !me);
		CHECK_EQ(other, 10 + !me);
		CHECK_EQ(ARMCI_Finalize(), 0);
		MPI_Comm_free(&comm);
	}
	check_world_is_mpis();
	if (rank == 2)
		armci_msg_rcv(0, &word, sizeof(word), NULL, 1);
	CHECK_EQ(word, rank > 0);
	CHECK_EQ(ARMCI_Destroy_mutexes(), 0);
	armci_msg_finalize();
	CHECK(!mpi_has_ended());
}

/* Process 0 stays out of ARMCI, with a message unread, until the inner world has ended. */
MPI_TEST(the_end_of_a_subset_waits_for_no_outsider, 2)
{
	int word = rank;

	CHECK_EQ(ARMCI_Init(), 0);
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 1) {
		armci_msg_snd(0, &word, sizeof(word), 0);
		CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_SELF), 1);
		CHECK_EQ(ARMCI_Finalize(), 0);
	}
	MPI_Barrier(MPI_COMM_WORLD);
	if (rank == 0)
		armci_msg_rcv(0, &word, sizeof(word), NULL, 1);
	CHECK_EQ(word, 1);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

/* For rank 0 the third start is among the processes of its current world, but not for rank 1. */
MPI_TEST(the_world_inside_a_subset, 2)
{
	int sum = 1;

	CHECK_EQ(ARMCI_Init(), 0);
	if (rank == 1)
		CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_SELF), 1);
	CHECK_EQ(ARMCI_Init_mpi_comm(MPI_COMM_WORLD), 1);
	armci_msg_igop(&sum, 1, "+");
	CHECK_EQ(sum, 2);
	CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK_EQ(armci_msg_nproc(), 2 - rank);
	for (int starts = 1 + rank; starts; starts--)
		CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK(!ARMCI_Initialized());
}

/* It leaves a group, mutexes and a message behind, which the end has to clear away. */
static void visit(MPI_Comm comm, int round)
{
	int sum = 1, word = round, comm_rank;
	ARMCI_Group group;

	CHECK_EQ(ARMCI_Init_mpi_comm(comm), 1);
	learn_world();
	MPI_Comm_rank(comm, &comm_rank);
	CHECK_EQ(me, comm_rank);
	armci_msg_snd(0, &word, sizeof(word), (me + 1) % nr_procs);
	armci_msg_rcvany(0, &word, sizeof(word), NULL);
	CHECK_EQ(word, round);
	armci_msg_igop(&sum, 1, "+");
	CHECK_EQ(sum, nr_procs);
	if (round % 8 == 0) {
		ARMCI_Group_create(nr_procs > 1 ? 2 : 1, (int[]){ 0, 1 }, &group);
		CHECK_EQ(ARMCI_Create_mutexes(1), 0);
	}
	armci_msg_snd(0, &word, sizeof(word), (me + 1) % nr_procs);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

static int count_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "r");
	char line[512];
	int count = 0;

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, "softmu") != NULL;
	fclose(maps);
	return count;
}

enum { NR_SUBSETS = 6 };

static void visit_at_random(const MPI_Comm comms[], int rounds)
{
	for (int round = 0; round < rounds; round++) {
		MPI_Comm comm = comms[round < NR_SUBSETS ? round : below(NR_SUBSETS)];

		if (comm != MPI_COMM_NULL)
			visit(comm, round);
	}
	MPI_Barrier(MPI_COMM_WORLD);
}

/* Buffers come and go, but a leak shows in every lap. */
static void check_laps_leave_nothing(const MPI_Comm comms[], int rounds)
{
	enum { LAPS = 5, SLACK_BYTES = 2 << 10 };
	bool heap_held_still = false, mappings_held_still = false;

	for (int lap = 0; lap < LAPS; lap++) {
		size_t bytes = mallinfo2().uordblks;
		int mappings = count_mappings();

		visit_at_random(comms, rounds);
		heap_held_still |= mallinfo2().uordblks <= bytes + SLACK_BYTES;
		mappings_held_still |= count_mappings() <= mappings;
	}
	CHECK(heap_held_still && mappings_held_still);
}

MPI_TEST(subsets_in_any_order, 4)
{
	static const int members[NR_SUBSETS] = { 0x3, 0x6, 0xc, 0xb, 0x4, 0xf };
	MPI_Comm comms[NR_SUBSETS];

	rng_seed(&rng, test_seed());
	for (int i = 0; i < NR_SUBSETS; i++)
		MPI_Comm_split(MPI_COMM_WORLD, members[i] >> rank & 1 ? 0 : MPI_UNDEFINED,
			       i % 2 ? rank : -rank, &comms[i]);
	check_laps_leave_nothing(comms, getenv("MU_VM_MODULE") ? NR_SUBSETS : 24);
	for (int i = 0; i < NR_SUBSETS; i++)
		if (comms[i] != MPI_COMM_NULL)
			MPI_Comm_free(&comms[i]);
}

/* Natively, the 300 starts outnumber the clients that a node has room for. */
MPI_TEST(one_subset_many_times, 3)
{
	MPI_Comm comm, comms[NR_SUBSETS];

	MPI_Comm_split(MPI_COMM_WORLD, rank < 2 ? 0 : MPI_UNDEFINED, rank, &comm);
	for (int i = 0; i < NR_SUBSETS; i++)
		comms[i] = comm;
	rng_seed(&rng, test_seed());
	check_laps_leave_nothing(comms, getenv("MU_VM_MODULE") ? 2 : 60);
	if (comm != MPI_COMM_NULL)
		MPI_Comm_free(&comm);
}

static void *receive_word(void *word)
{
	armci_msg_rcv(0, word, sizeof(int), NULL, 1);
	return NULL;
}

static void add_in_main_thread(void *in, void *sum, int *count, MPI_Datatype *type)
{
	CHECK_EQ(gettid(), getpid());
	*(int *)sum += *(int *)in;
}

/* Process 0 has a reduction that any advance of MPI would finish, while its second thread waits. */
static void other_threads_leave_mpi_alone(void)
{
	MPI_Request request;
	int word = 1, sum;
	pthread_t thread;
	MPI_Op op;

	MPI_Op_create(add_in_main_thread, 1, &op);
	MPI_Barrier(MPI_COMM_WORLD);
	if (me == 1)
		usleep(20000);
	MPI_Iallreduce(&word, &sum, 1, MPI_INT, op, MPI_COMM_WORLD, &request);
	if (me == 0) {
		CHECK_EQ(pthread_create(&thread, NULL, receive_word, &(int){ 0 }), 0);
		CHECK_EQ(pthread_join(thread, NULL), 0);
	} else {
		usleep(150000);
		armci_msg_snd(0, &word, sizeof(word), 0);
	}
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK_EQ(sum, 2);
	MPI_Op_free(&op);
}

/* The main thread advances MPI even while another is the one that advances ARMCI. */
MPI_TEST_AT(MPI_THREAD_FUNNELED, funneled, 2)
{
	pthread_t thread;
	int word = 0;

	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
	other_threads_leave_mpi_alone();
	if (me == 0)
		CHECK_EQ(pthread_create(&thread, NULL, receive_word, &word), 0);
	for (int round = 0; round < 5; round++)
		mpi_advances_in_a_wait();
	if (me == 0)
		CHECK_EQ(pthread_join(thread, NULL), 0);
	else
		armci_msg_snd(0, &me, sizeof(me), 0);
	CHECK_EQ(word, !me);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

static void *wait_in_a_thread(void *unused)
{
	mpi_advances_in_a_wait();
	return NULL;
}

MPI_THREADS_TEST(any_thread_advances_mpi_that_may, 2)
{
	pthread_t thread;

	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
	CHECK_EQ(pthread_create(&thread, NULL, wait_in_a_thread, NULL), 0);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

JOB_TEST_MAIN
