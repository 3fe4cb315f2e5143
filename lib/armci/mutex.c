// SPDX-License-Identifier: MIT
/*
 * A mutex is a queue, of which its host has only the tail: a word that is 0, or the last process in
 * line plus 1. A newcomer swaps itself in, tells the one before it, and sleeps until that one hands
 * the mutex over. So turns are fair, nobody polls, and the host does nothing.
 */
#include "lib/armci/group.h"
#include "lib/armci/mail.h"

struct held {
	struct held *next;
	int mutex, host;
};

/* Both are by process, and NULL while there are no mutexes. */
static void **tails;
static int *counts;

static struct held *all_held;

static void forget(void)
{
	while (all_held) {
		struct held *held = all_held;

		all_held = held->next;
		free(held);
	}
	free(tails);
	free(counts);
	tails = NULL;
	counts = NULL;
}

void mutexes_stop(void)
{
	if (tails)
		must(PAMIX_Memory_free(process.client, tails[process.me]));
	forget();
}

int ARMCI_Create_mutexes(int count)
{
	enter(__func__);
	check_count(count);
	if (tails)
		die("there are mutexes already");
	tails = allocate(process.nr_procs, sizeof(*tails));
	counts = allocate(process.nr_procs, sizeof(*counts));
	counts[process.me] = count;
	group_allgather(world, counts, sizeof(*counts));
	if (!group_allocate(world, tails, count * (armci_size_t)sizeof(int)))
		return 0;
	forget();
	return FAILED;
}
PROFILED(ARMCI_Create_mutexes);

static void check_created(void)
{
	if (!tails)
		die("no mutexes have been created");
}

int ARMCI_Destroy_mutexes(void)
{
	enter(__func__);
	check_created();
	group_release(world, tails[process.me]);
	forget();
	return 0;
}
PROFILED(ARMCI_Destroy_mutexes);

/* The link to our record of the mutex, which is NULL unless we hold that. */
static struct held **find(int mutex, int proc)
{
	struct held **link = &all_held;

	check_created();
	check_index(proc, process.nr_procs, "proc");
	check_index(mutex, counts[proc], "mutex");
	while (*link && ((*link)->mutex != mutex || (*link)->host != proc))
		link = &(*link)->next;
	return link;
}

/* Returns who was last in line, or NO_RANK. A comparison is with ourselves. */
static int change_tail(int mutex, int proc, pami_atomic_t operation, int last)
{
	int value = last + 1, test = process.me + 1, old;
	bool done = false;
	pami_rmw_t rmw = {
		.dest = process.peers[proc].task,
		.cookie = &done,
		.done_fn = set_flag,
		.local = &old,
		.remote = (int *)tails[proc] + mutex,
		.value = &value,
		.test = &test,
		.operation = operation,
		.type = PAMI_TYPE_SIGNED_INT,
	};

	must(PAMI_Rmw(process.context, &rmw));
	wait_for_flag(&done);
	return old - 1;
}

void ARMCI_Lock(int mutex, int proc)
{
	struct held **link;
	int before;

	enter(__func__);
	link = find(mutex, proc);
	if (*link)
		die("this process holds mutex %d of process %d already", mutex, proc);
	*link = allocate(1, sizeof(**link));
	**link = (struct held){ NULL, mutex, proc };
	before = change_tail(mutex, proc, PAMI_ATOMIC_FETCH_SET, process.me);
	if (before == NO_RANK)
		return;
	mail_send((struct subject){ TOPIC_MUTEX_WANTED, mutex, proc }, NULL, 0, before);
	mail_receive((struct subject){ TOPIC_MUTEX_YOURS, mutex, proc }, NULL, 0, NULL, before);
}
PROFILED(ARMCI_Lock);

void ARMCI_Unlock(int mutex, int proc)
{
	struct held **link, *held;
	int next;

	enter(__func__);
	link = find(mutex, proc);
	held = *link;
	if (!held)
		die("this process does not hold mutex %d of process %d", mutex, proc);
	*link = held->next;
	free(held);
	if (change_tail(mutex, proc, PAMI_ATOMIC_FETCH_COMPARE_SET, NO_RANK) == process.me)
		return;
	next = mail_receive((struct subject){ TOPIC_MUTEX_WANTED, mutex, proc }, NULL, 0, NULL,
			    ANY_PROC);
	mail_send((struct subject){ TOPIC_MUTEX_YOURS, mutex, proc }, NULL, 0, next);
}
PROFILED(ARMCI_Unlock);
