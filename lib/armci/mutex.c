// SPDX-License-Identifier: MIT
/*
 * A mutex is a queue, of which its host has only the tail: a word that is 0, or the last process in
 * line plus 1. A newcomer swaps itself in, tells the one before it, and sleeps until that one hands
 * the mutex over. So turns are fair, nobody polls, and the host does nothing.
 *
 * A process has one place in that queue, so its threads first queue among themselves.
 */
#include <pthread.h>

#include "lib/armci/group.h"
#include "lib/armci/messages.h"

/* A thread's place in line. The first claim to a mutex is the one that may hold it. */
struct claim {
	struct claim *next;
	int mutex, host;
	pthread_t thread;
	bool is_held;
};

struct mutexes {
	void **tails; /* both arrays are by process */
	int *counts;
	struct claim *claims; /* in order of arrival, under the context's lock */
};

static void forget(void)
{
	struct mutexes *mutexes = process.mutexes;

	while (mutexes->claims) {
		struct claim *claim = mutexes->claims;

		mutexes->claims = claim->next;
		free(claim);
	}
	free(mutexes->tails);
	free(mutexes->counts);
	free(mutexes);
	process.mutexes = NULL;
}

void mutexes_stop(void)
{
	if (!process.mutexes)
		return;
	must(PAMIX_Memory_free(process.client, process.mutexes->tails[process.me]));
	forget();
}

int ARMCI_Create_mutexes(int count)
{
	struct mutexes *mutexes;

	enter(__func__);
	check_count(count);
	if (process.mutexes)
		die("there are mutexes already");
	mutexes = allocate(1, sizeof(*mutexes));
	mutexes->tails = allocate(process.nr_procs, sizeof(*mutexes->tails));
	mutexes->counts = allocate(process.nr_procs, sizeof(*mutexes->counts));
	mutexes->counts[process.me] = count;
	process.mutexes = mutexes;
	group_allgather(process.world, mutexes->counts, sizeof(*mutexes->counts));
	if (!group_allocate(process.world, mutexes->tails, count * (armci_size_t)sizeof(int)))
		return 0;
	forget();
	return FAILED;
}
PROFILED(ARMCI_Create_mutexes);

static void check_created(void)
{
	if (!process.mutexes)
		die("no mutexes have been created");
}

int ARMCI_Destroy_mutexes(void)
{
	enter(__func__);
	check_created();
	group_release(process.world, process.mutexes->tails[process.me]);
	forget();
	return 0;
}
PROFILED(ARMCI_Destroy_mutexes);

static void check_mutex(int mutex, int proc)
{
	check_created();
	check_index(proc, process.nr_procs, "proc");
	check_index(mutex, process.mutexes->counts[proc], "mutex");
}

/* The link to the first claim to the mutex, which is NULL if there is none. */
static struct claim **first_claim(int mutex, int proc)
{
	struct claim **link = &process.mutexes->claims;

	while (*link && ((*link)->mutex != mutex || (*link)->host != proc))
		link = &(*link)->next;
	return link;
}

static bool is_first(void *cookie)
{
	const struct claim *claim = cookie;

	return *first_claim(claim->mutex, claim->host) == claim;
}

static struct claim *add_claim(int mutex, int proc)
{
	struct claim **link = first_claim(mutex, proc);

	if (*link && (*link)->is_held && pthread_equal((*link)->thread, pthread_self()))
		die("this thread holds mutex %d of process %d already", mutex, proc);
	while (*link)
		link = &(*link)->next;
	*link = allocate(1, sizeof(**link));
	**link = (struct claim){ .mutex = mutex, .host = proc, .thread = pthread_self() };
	return *link;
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
		.remote = (int *)process.mutexes->tails[proc] + mutex,
		.value = &value,
		.test = &test,
		.operation = operation,
		.type = PAMI_TYPE_SIGNED_INT,
	};

	must(PAMI_Rmw(process.context, &rmw));
	wait_for_flag(&done);
	return old - 1;
}

static struct subject subject_of(enum topic topic, int mutex, int proc)
{
	return (struct subject){ topic, process.world->id, mutex, proc };
}

void ARMCI_Lock(int mutex, int proc)
{
	struct claim *claim;
	int before;

	enter(__func__);
	check_mutex(mutex, proc);
	context_lock();
	claim = add_claim(mutex, proc);
	wait_until(is_first, claim);
	before = change_tail(mutex, proc, PAMI_ATOMIC_FETCH_SET, process.me);
	if (before != NO_RANK) {
		mail_send(subject_of(TOPIC_MUTEX_WANTED, mutex, proc), NULL, 0, before);
		mail_receive(subject_of(TOPIC_MUTEX_YOURS, mutex, proc), NULL, 0, NULL, before);
	}
	claim->is_held = true;
	context_unlock();
}
PROFILED(ARMCI_Lock);

void ARMCI_Unlock(int mutex, int proc)
{
	struct claim *claim;

	enter(__func__);
	check_mutex(mutex, proc);
	context_lock();
	claim = *first_claim(mutex, proc);
	if (!claim || !claim->is_held)
		die("this process does not hold mutex %d of process %d", mutex, proc);
	claim->is_held = false;
	if (change_tail(mutex, proc, PAMI_ATOMIC_FETCH_COMPARE_SET, NO_RANK) != process.me) {
		int next = mail_receive(subject_of(TOPIC_MUTEX_WANTED, mutex, proc), NULL, 0, NULL,
					ANY_PROC);

		mail_send(subject_of(TOPIC_MUTEX_YOURS, mutex, proc), NULL, 0, next);
	}
	*first_claim(mutex, proc) = claim->next;
	context_unlock();
	free(claim);
}
PROFILED(ARMCI_Unlock);
