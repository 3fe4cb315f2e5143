/* SPDX-License-Identifier: MIT */
/* This process's state, and the checks that every call begins with. */
#ifndef LIB_ARMCI_PROCESS_H
#define LIB_ARMCI_PROCESS_H

#include <armci.h>
#include <pamix.h>

#include "lib/util/base.h"

/* After ARMCI_name: its PARMCI_ name. The library calls neither itself. */
#define PROFILED(name) extern __typeof__(name) P##name __attribute__((alias(#name)))

#define FAILED (-1) /* the status of a call that can fail and return */

struct peer {
	pami_task_t task;      /* which also names its context */
	int node;	       /* counting only those that have a process of ours */
	uint64_t *lock;	       /* over all accumulates to it; its own address */
	uint64_t *mapped_lock; /* from its first use */
	unsigned int pending;  /* our operations on it */
	bool is_neighbour;     /* it is on this node */
	bool has_mail;	       /* we have sent it some; under the context's lock */
};

struct process {
	/*
	 * These last from the first start until the process ends. PAMI expects every task of the
	 * job to create and destroy a client equally often, but ARMCI may start on any subset.
	 */
	pami_client_t client;
	pami_context_t context;
	pami_task_t task, nr_tasks;
	uint64_t *lock;

	/* These describe the world: the processes among which ARMCI runs now. */
	unsigned int starts; /* less ends */
	int me, nr_procs, nr_nodes;
	struct peer *peers;
	struct group *world, *default_group;
	struct mutexes *mutexes;
	unsigned int next_serial; /* for the ids of the groups whose first member we are */

	struct process *outer; /* what this world has set aside, and its end brings back */
};

extern struct process process __attribute__((visibility("hidden")));

struct thread {
	const char *call; /* in progress, for messages */
	unsigned int polls;
};

extern _Thread_local struct thread this_thread
	__attribute__((visibility("hidden"), tls_model("initial-exec")));

/* Ends the job, with the text after the names of the process and the call. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

_Noreturn void die_of_departure(pami_task_t task) __attribute__((cold));

/* Right after PAMI has told of a task that has died or cannot be reached. */
_Noreturn void die_of_loss(void) __attribute__((cold));

/* These give PAMI's account of its last failure. */
void complain_of_pami(void);
_Noreturn void die_of_pami(void) __attribute__((cold));

/* Zeroed, and never NULL. */
void *allocate(size_t count, size_t size);

static always_inline void must(pami_result_t result)
{
	if (unlikely(result != PAMI_SUCCESS))
		die_of_pami();
}

static always_inline void enter(const char *call)
{
	this_thread.call = call;
	if (unlikely(!READ_ONCE(process.starts)))
		die("ARMCI is not initialised");
}

#define check_pointer(pointer) (likely(pointer) ? (void)0 : die(#pointer " is NULL"))
#define check_count(count) (likely((count) >= 0) ? (void)0 : die(#count " is %ld", (long)(count)))

static always_inline void check_index(int index, int count, const char *name)
{
	if (unlikely(index < 0 || index >= count))
		die("%s is %d, and there are %d", name, index, count);
}

static inline void check_buffer(const void *buffer, int length)
{
	check_count(length);
	if (length)
		check_pointer(buffer);
}

static always_inline struct peer *peer_of(int proc)
{
	check_index(proc, process.nr_procs, "proc");
	return &process.peers[proc];
}

static always_inline struct peer *self(void)
{
	return &process.peers[process.me];
}

/* Where our loads and stores reach a range of @peer's memory, or NULL. */
static always_inline void *peer_map(const struct peer *peer, void *address, size_t bytes)
{
	if (peer == self())
		return address;
	return peer->is_neighbour ? PAMIX_Memory_map(process.client, peer->task, address, bytes) :
				    NULL;
}

/* domain.c: fills in the peers' nodes. */
void domains_start(void);

#endif
