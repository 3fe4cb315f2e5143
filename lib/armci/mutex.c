// SPDX-License-Identifier: MIT
/*
 * ARMCI's mutexes, as MCS queue locks. A mutex's host keeps only the tail of the queue: a word that
 * is 0, or the last process in the queue plus 1. A process swaps itself into the tail, tells its
 * predecessor, and sleeps until the predecessor grants it the mutex. So the lock is fair, nobody
 * polls, and the host does nothing.
 *
 * A process can be in that queue only once, so its threads first queue among themselves.
 */
#include <pthread.h>

#include "lib/armci/group.h"
#include "lib/armci/messages.h"

/* A thread's entry in the local queue. Only the first request for a mutex may hold that mutex. */
struct mutex_request {
	struct mutex_request *next;
	int mutex, host;
	pthread_t thread;
	bool is_held;
};

struct mutexes {
	void **tails; /* both arrays are indexed by process */
	int *counts;
	struct mutex_request *requests; /* in order of arrival, under the context's lock */
};

static void free_state(void)
{
	struct mutexes *mutexes = process.mutexes;

	while (mutexes->requests) {
		struct mutex_request *request = mutexes->requests;

		mutexes->requests = request->next;
		free(request);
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
	free_state();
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
	free_state();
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
	free_state();
	return 0;
}
PROFILED(ARMCI_Destroy_mutexes);

static void check_mutex(int mutex, int proc)
{
	check_created();
	check_index(proc, process.nr_procs, "proc");
	check_index(mutex, process.mutexes->counts[proc], "mutex");
}

/* Returns the list position of the first request for the mutex; it holds NULL if there is none. */
static struct mutex_request **first_request(int mutex, int proc)
{
	struct mutex_request **pos = &process.mutexes->requests;

	while (*pos && ((*pos)->mutex != mutex || (*pos)->host != proc))
		pos = &(*pos)->next;
	return pos;
}

static bool is_first(void *cookie)
{
	const struct mutex_request *request = cookie;

	return *first_request(request->mutex, request->host) == request;
}

static struct mutex_request *add_request(int mutex, int proc)
{
	struct mutex_request **pos = first_request(mutex, proc);

	if (*pos && (*pos)->is_held && pthread_equal((*pos)->thread, pthread_self()))
		die("this thread holds mutex %d of process %d already", mutex, proc);
	while (*pos)
		pos = &(*pos)->next;
	*pos = allocate(1, sizeof(**pos));
	**pos = (struct mutex_request){ .mutex = mutex, .host = proc, .thread = pthread_self() };
	return *pos;
}

/*
 * Atomically sets the tail to @last, and returns the previous last process or NO_RANK. The
 * compare-and-set form succeeds only if this process is the last.
 */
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

static struct armci_msg_key key_of(enum armci_msg_kind kind, int mutex, int proc)
{
	return (struct armci_msg_key){ kind, process.world->id, mutex, proc };
}

void ARMCI_Lock(int mutex, int proc)
{
	struct mutex_request *request;
	int predecessor;

	enter(__func__);
	check_mutex(mutex, proc);
	context_lock();
	request = add_request(mutex, proc);
	wait_until(is_first, request);
	predecessor = change_tail(mutex, proc, PAMI_ATOMIC_FETCH_SET, process.me);
	if (predecessor != NO_RANK) {
		message_send(key_of(MESSAGE_MUTEX_ENQUEUE, mutex, proc), NULL, 0, predecessor);
		message_receive(key_of(MESSAGE_MUTEX_GRANT, mutex, proc), NULL, 0, NULL,
				predecessor);
	}
	request->is_held = true;
	context_unlock();
}
PROFILED(ARMCI_Lock);

void ARMCI_Unlock(int mutex, int proc)
{
	struct mutex_request *request;

	enter(__func__);
	check_mutex(mutex, proc);
	context_lock();
	request = *first_request(mutex, proc);
	if (!request || !request->is_held)
		die("this process does not hold mutex %d of process %d", mutex, proc);
	request->is_held = false;
	if (change_tail(mutex, proc, PAMI_ATOMIC_FETCH_COMPARE_SET, NO_RANK) != process.me) {
		int next = message_receive(key_of(MESSAGE_MUTEX_ENQUEUE, mutex, proc), NULL, 0,
					   NULL, ANY_PROC);

		message_send(key_of(MESSAGE_MUTEX_GRANT, mutex, proc), NULL, 0, next);
	}
	*first_request(mutex, proc) = request->next;
	context_unlock();
	free(request);
}
PROFILED(ARMCI_Unlock);
