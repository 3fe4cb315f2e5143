/* SPDX-License-Identifier: MIT */
/* This process's state, and the checks that every call begins with. */
#ifndef LIB_ARMCI_PROCESS_H
#define LIB_ARMCI_PROCESS_H

#include <armci.h>
#include <pamix.h>

#include "lib/util/base.h"

/* Defines PARMCI_name as an alias of ARMCI_name. The library itself calls neither. */
#define PROFILED(name) extern __typeof__(name) P##name __attribute__((alias(#name)))

#define FAILED (-1) /* the status of a call that can fail and return */

struct armci_peer {
	pami_task_t task;      /* also the endpoint of its context */
	int node;	       /* numbered among the nodes that this world uses */
	uint64_t *lock;	       /* guards accumulates to it; an address in the peer */
	uint64_t *mapped_lock; /* our mapping of .lock, made on first use */
	unsigned int pending;  /* our operations in flight to it */
	bool is_local;	       /* on the same node as this process */
	bool needs_flush;      /* we have sent it a message; under the context's lock */
};

struct armci_process {
	/*
	 * These fields last from the first initialisation until the process ends. PAMI expects
	 * every task of the job to create and destroy a client equally often, but ARMCI may be
	 * initialised on any subset of the tasks.
	 */
	pami_client_t client;
	pami_context_t context;
	pami_task_t task, nr_tasks;
	uint64_t *lock;

	/* These fields describe the world: the processes among which ARMCI runs now. */
	unsigned int nr_inits; /* initialisations of this world, less finalisations */
	int me, nr_procs, nr_nodes;
	struct armci_peer *peers;
	struct armci_group *world, *default_group;
	struct mutexes *mutexes;
	unsigned int next_serial; /* for the ids of the groups that this process leads */

	struct armci_process *outer; /* the state to restore when this world ends */
};

extern struct armci_process process __attribute__((visibility("hidden")));

struct armci_thread {
	const char *call; /* the ARMCI call in progress, for error messages */
	unsigned int polls;
};

extern _Thread_local struct armci_thread this_thread __attribute__((visibility("hidden")));

/* Ends the job. The message is prefixed with the process's rank and the call's name. */
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

_Noreturn void die_of_peer_exit(pami_task_t task) __attribute__((cold));

/* Ends the job right after PAMI has reported a task that died or cannot be reached. */
_Noreturn void die_of_peer_failure(void) __attribute__((cold));

/* Both print PAMI's text for its last failure; the second also ends the job. */
void print_pami_error(void);
_Noreturn void die_of_pami(void) __attribute__((cold));

/* Returns zeroed memory, or ends the job if there is none. */
void *allocate(size_t count, size_t size);

static always_inline void must(pami_result_t result)
{
	if (unlikely(result != PAMI_SUCCESS))
		die_of_pami();
}

static always_inline void enter(const char *call)
{
	this_thread.call = call;
	if (unlikely(!READ_ONCE(process.nr_inits)))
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

static always_inline struct armci_peer *peer_of(int proc)
{
	check_index(proc, process.nr_procs, "proc");
	return &process.peers[proc];
}

static always_inline struct armci_peer *self(void)
{
	return &process.peers[process.me];
}

/* Returns the address at which a range of @peer's memory is mapped in this process, or NULL. */
static always_inline void *peer_map(const struct armci_peer *peer, void *address, size_t bytes)
{
	if (peer == self())
		return address;
	return peer->is_local ? PAMIX_Memory_map(process.client, peer->task, address, bytes) : NULL;
}

/* domain.c: fills in the peers' nodes. */
void domains_start(void);

#endif
