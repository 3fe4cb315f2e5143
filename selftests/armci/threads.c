// SPDX-License-Identifier: MIT
/* Many threads inside ARMCI at once, in a program that has not asked for that. */
#include <pthread.h>
#include <semaphore.h>

#include "selftests/armci/model.h"

enum { NR_PROCS = 3, NR_THREADS = 3, NR_ALL = NR_PROCS * NR_THREADS, ROUNDS = 20 };

static struct area area;

struct worker {
	pthread_t thread;
	void (*work)(int index);
	int index;
};

static void *run_worker(void *cookie)
{
	struct worker *worker = cookie;

	worker->work(worker->index);
	return NULL;
}

static void start_worker(struct worker *worker, void (*work)(int index), int index)
{
	*worker = (struct worker){ .work = work, .index = index };
	CHECK_EQ(pthread_create(&worker->thread, NULL, run_worker, worker), 0);
}

static void in_all_threads(void (*work)(int index))
{
	struct worker workers[NR_THREADS];

	for (int i = 0; i < NR_THREADS; i++)
		start_worker(&workers[i], work, i);
	for (int i = 0; i < NR_THREADS; i++)
		CHECK_EQ(pthread_join(workers[i].thread, NULL), 0);
	ARMCI_Barrier();
}

static void start_job(void)
{
	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
}

static void follow_the_model(int index)
{
	int slice = me * NR_THREADS + index;

	rng_seed(&rng, (test_seed() * NR_ALL + slice) * 2 + area.ordinary);
	run_model_in(&area, slice, below(RAW + 1));
}

JOB_TEST(transfers, NR_PROCS)
{
	start_job();
	for (int ordinary = 0; ordinary < 2; ordinary++) {
		area = area_create((size_t)NR_ALL * SLICE, ordinary);
		in_all_threads(follow_the_model);
		area_free(&area);
	}
	CHECK_EQ(ARMCI_Finalize(), 0);
}

enum { BURST = 20 }; /* together, the threads start more operations than may be in flight */

struct totals {
	int sum, tickets, guarded;
};

static int drawn[NR_ALL * ROUNDS];

static void add_to_totals(int index)
{
	struct totals *totals = area.at[0];
	int one = 1, ticket;

	for (int i = 0; i < ROUNDS * BURST; i++)
		ARMCI_NbAcc(ARMCI_ACC_INT, &one, &one, &totals->sum, sizeof(one), 0, NULL);
	for (int round = 0; round < ROUNDS; round++) {
		ARMCI_Rmw(ARMCI_FETCH_AND_ADD, &ticket, &totals->tickets, 1, 0);
		CHECK(ticket >= 0 && ticket < NR_ALL * ROUNDS);
		drawn[ticket]++;
		ARMCI_Lock(0, 1);
		ARMCI_PutValueInt(ARMCI_GetValueInt(&totals->guarded, 0) + 1, &totals->guarded, 0);
		ARMCI_Unlock(0, 1);
	}
	ARMCI_Fence(0);
}

JOB_TEST(totals_are_exact, NR_PROCS)
{
	struct totals totals;

	start_job();
	CHECK_EQ(ARMCI_Create_mutexes(1), 0);
	for (int ordinary = 0; ordinary < 2; ordinary++) {
		area = area_create(sizeof(totals), ordinary);
		memset(drawn, 0, sizeof(drawn));
		in_all_threads(add_to_totals);
		ARMCI_Get(area.at[0], &totals, sizeof(totals), 0);
		CHECK_EQ(totals.sum, NR_ALL * ROUNDS * BURST);
		CHECK_EQ(totals.guarded, NR_ALL * ROUNDS);
		armci_msg_igop(drawn, NR_ALL * ROUNDS, "+");
		for (int i = 0; i < NR_ALL * ROUNDS; i++)
			CHECK_EQ(drawn[i], 1);
		area_free(&area);
	}
	CHECK_EQ(ARMCI_Finalize(), 0);
}

/* Each thread has groups of its own, which overlap with the others'. */
static void use_groups(int index)
{
	int procs[] = { index, (index + 1) % NR_PROCS }, rank;
	ARMCI_Group group;
	void *at[2];

	for (int round = 0; round < ROUNDS / 4; round++) {
		int sum = me + round;

		ARMCI_Group_create(2, procs, &group);
		if (!ARMCI_Group_rank(&group, &rank)) {
			CHECK_EQ(ARMCI_Malloc_group(at, sizeof(int), &group), 0);
			armci_msg_group_igop(&sum, 1, "+", &group);
			CHECK_EQ(sum, procs[0] + procs[1] + 2 * round);
			CHECK_EQ(ARMCI_Free_group(at[rank], &group), 0);
		}
		ARMCI_Group_free(&group);
	}
}

static void pass_messages(int index)
{
	int before = (me + NR_PROCS - 1) % NR_PROCS, word;

	for (int round = 0; round < ROUNDS; round++) {
		word = round * NR_THREADS + index;
		armci_msg_snd(index, &word, sizeof(word), (me + 1) % NR_PROCS);
		CHECK_EQ(armci_msg_rcvany(index, &word, sizeof(word), NULL), before);
		CHECK_EQ(word, round * NR_THREADS + index);
	}
}

static void start_and_end(int index)
{
	for (int round = 0; round < ROUNDS; round++) {
		CHECK_EQ(ARMCI_Init_thread(MPI_THREAD_MULTIPLE), 0);
		CHECK_EQ(armci_msg_me(), me);
		CHECK_EQ(ARMCI_Finalize(), 0);
	}
}

JOB_TEST(groups_and_messages, NR_PROCS)
{
	start_job();
	in_all_threads(use_groups);
	in_all_threads(pass_messages);
	in_all_threads(start_and_end);
	CHECK_EQ(ARMCI_Finalize(), 0);
	CHECK(!ARMCI_Initialized());
}

enum { FOR_MESSAGE, FOR_MUTEX, FOR_BARRIER, NR_WAITS };

static sem_t about_to_wait;
static int nr_returned;

static void wait_for_process_1(int how)
{
	sem_post(&about_to_wait);
	if (how == FOR_MESSAGE)
		armci_msg_rcv(0, NULL, 0, NULL, 1);
	else if (how == FOR_MUTEX)
		ARMCI_Lock(0, 1);
	else
		armci_msg_barrier();
	__atomic_fetch_add(&nr_returned, 1, __ATOMIC_RELAXED);
}

/* Process 1 ends the three waits only after process 0's main thread has done all its work. */
static void work_beside_waiters(bool cancels)
{
	struct worker waiters[NR_WAITS];

	CHECK_EQ(sem_init(&about_to_wait, 0, 0), 0);
	for (int how = 0; how < NR_WAITS; how++) {
		start_worker(&waiters[how], wait_for_process_1, how);
		CHECK_EQ(sem_wait(&about_to_wait), 0);
		if (cancels)
			CHECK_EQ(pthread_cancel(waiters[how].thread), 0);
	}
	rng_seed(&rng, test_seed());
	run_model_in(&area, 0, RAW);
	CHECK_EQ(__atomic_load_n(&nr_returned, __ATOMIC_RELAXED), 0);
	armci_msg_snd(0, NULL, 0, 1);
	for (int how = 0; how < NR_WAITS; how++)
		CHECK_EQ(pthread_join(waiters[how].thread, NULL), 0);
	CHECK_EQ(nr_returned, NR_WAITS);
	ARMCI_Unlock(0, 1);
}

static void wait_and_work(bool cancels)
{
	start_job();
	CHECK_EQ(ARMCI_Create_mutexes(1), 0);
	if (me == 1)
		ARMCI_Lock(0, 1);
	area = area_create(SLICE, true);
	if (me == 0) {
		work_beside_waiters(cancels);
	} else {
		armci_msg_rcv(0, NULL, 0, NULL, 0);
		armci_msg_snd(0, NULL, 0, 0);
		ARMCI_Unlock(0, 1);
		armci_msg_barrier();
	}
	area_free(&area);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

JOB_TEST(waiters_hold_up_nobody, 2)
{
	wait_and_work(false);
}

JOB_TEST(a_cancelled_thread_finishes_its_call, 2)
{
	wait_and_work(true);
}

static void *send_late(void *word)
{
	usleep(300000); /* past the receiver's first look for processes that have left */
	armci_msg_snd(0, word, sizeof(int), 0);
	return NULL;
}

JOB_TEST(a_lone_process_may_wait_for_its_own_thread, 1)
{
	int sent = 7, received = 0;
	pthread_t thread;

	CHECK_EQ(ARMCI_Init(), 0);
	CHECK_EQ(pthread_create(&thread, NULL, send_late, &sent), 0);
	CHECK_EQ(armci_msg_rcvany(0, &received, sizeof(received), NULL), 0);
	CHECK_EQ(received, sent);
	CHECK_EQ(pthread_join(thread, NULL), 0);
	CHECK_EQ(ARMCI_Finalize(), 0);
}

JOB_TEST_MAIN
