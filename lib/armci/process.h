/* SPDX-License-Identifier: MIT */
/* This process's state, and the checks that every call begins with. */
#ifndef LIB_ARMCI_PROCESS_H
#define LIB_ARMCI_PROCESS_H

#include <armci.h>
#include <pamix.h>

#include "lib/base.h"

/* After ARMCI_name: its PARMCI_ name. The library calls neither itself. */
#define PROFILED(name) extern __typeof__(name) P##name __attribute__((alias(#name)))

#define FAILED (-1) /* the status of a call that can fail and return */

struct peer {
	pami_task_t task; /* which also names its context */
	int node;	  /* counting only those that have a process of ours */
	uint64_t *lock;	  /* over all accumulates to it; its own address */
	uint64_t *mapped_lock; /* NULL on another node */
	size_t pending;	       /* our operations on it */
};

struct process {
	unsigned int starts; /* less ends */
	const char *call;    /* in progress, for messages */
	pami_client_t client;
	pami_context_t context;
	int me, nr_procs, nr_nodes;
	struct peer *peers;
};

extern struct process process __attribute__((visibility("hidden")));

/* Both print the text after the names of the process and the call. */
void complain(const char *format, ...) __attribute__((format(printf, 1, 2)));
_Noreturn void die(const char *format, ...) __attribute__((format(printf, 1, 2), cold));

/* @fate is "died" or "left". */
_Noreturn void die_of_loss(pami_task_t task, const char *fate) __attribute__((cold));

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
	process.call = call;
	if (unlikely(!process.starts))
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
	return peer->mapped_lock ? PAMIX_Memory_map(process.client, peer->task, address, bytes) :
				   NULL;
}

/* domain.c: fills in the peers' nodes. */
void domains_start(void);

#endif
