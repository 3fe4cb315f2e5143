/* SPDX-License-Identifier: MIT */
/*
 * A VCI (virtual communication interface) is a PAMI context with its own matching. A communicator
 * uses the same VCI in all its tasks, which keeps its messages in order; threads on different VCIs
 * share nothing.
 *
 * All state of a VCI, including that of its communicators and requests, is touched *inside* it:
 * between vci_enter() and vci_leave(). PAMI's callbacks run there. The only code of the program's
 * that does is its reduction functions.
 */
#ifndef LIB_MPI_OBJECT_VCI_H
#define LIB_MPI_OBJECT_VCI_H

#include "lib/mpi/object/match.h"
#include "lib/mpi/runtime/process.h"

#define MIN_CREDIT (128 << 10) /* that a VCI gives each peer */
#define MAX_VCIS 8

#define NEVER_NS INT64_MAX

struct borrower;
struct request;
struct unexpected;

/* A VCI's state for one task. All zeros is the initial state. */
struct peer {
	pamix_route_t route;
	uint32_t spent;		   /* our credit that is in use at that task */
	uint32_t owed;		   /* credit for its messages that have been matched */
	uint32_t held;		   /* credit for its unmatched messages, less what has been lent */
	struct borrower *borrower; /* or NULL: see credit.c */

	/* Where the remaining fragments of its eager message go. At most one is set. */
	struct request *filling;
	struct unexpected *buffering;
	uint32_t filled, due; /* bytes */
};

/* NOLINTNEXTLINE(clang-analyzer-optin.performance.Padding): each has its own cache lines. */
struct vci {
	_Alignas(128) pami_context_t context;
	struct peer *peers; /* by task */
	uint32_t index;
	uint32_t credit; /* that each peer has */
	struct slist_node *free_requests;
	struct queue deferred; /* struct continuation */
	struct matcher matcher;
	uint32_t polls;
	uint32_t last_send_id;		/* a send id identifies a send in a cancellation */
	struct list cancelling;		/* sends whose receivers have yet to answer */
	struct match_table cancellable; /* rendezvous that can be cancelled, by task and send id */
	struct list borrowers;		/* peers with a send that waits for lack of credit */
	int64_t review_ns;		/* when to consider lending to them */
	int64_t scanned_ns;
	int64_t probed_ns; /* .scanned_ns when a probe last checked its source */

	/* These coordinate threads: see progress/sleep.c. */
	uint32_t lock, wanted;
	uint32_t visits;
	bool armed;
	bool is_open; /* it has a context and peers, since a communicator has needed it */
	int fd;
};

extern struct vci vcis[MAX_VCIS] __attribute__((visibility("hidden")));

/* Work that a callback defers to the end of the advance, where it may send or start collectives. */
struct continuation {
	struct slist_node node;
	void (*run)(struct continuation *continuation);
};

static inline void vci_defer(struct vci *vci, struct continuation *continuation)
{
	queue_add(&vci->deferred, &continuation->node);
}

#define ENDPOINT_TASK_BITS 23 /* as pami.h has it */

static always_inline pami_endpoint_t vci_endpoint(const struct vci *vci, uint32_t task)
{
	return vci->index << ENDPOINT_TASK_BITS | task;
}

static always_inline uint32_t endpoint_task(pami_endpoint_t endpoint)
{
	return endpoint & ((1U << ENDPOINT_TASK_BITS) - 1);
}

/* For MPI_Init() and MPI_Finalize(). */
int vcis_start(uint32_t count);
void vcis_stop(void);

/* A context takes 2 MiB, so a VCI gets one on first use. Earlier messages wait until then. */
int vci_open(struct vci *vci);

static inline bool vci_is_open(const struct vci *vci)
{
	return smp_load_acquire(&vci->is_open); /* pairs with OPEN */
}

static always_inline bool vci_trylock(struct vci *vci)
{
	return !__atomic_exchange_n(&vci->lock, 1, __ATOMIC_ACQUIRE); /* LOCK, pairs with UNLOCK */
}

static always_inline void vci_unlock(struct vci *vci)
{
	smp_store_release(&vci->lock, 0); /* UNLOCK, pairs with LOCK */
}

void vci_lock_slow(struct vci *vci);
void vci_run_deferred(struct vci *vci);

/* Tells a thread that sleeps on the VCI's descriptor that it must be armed anew. */
void vci_disarm(struct vci *vci);

/* Makes that thread look at all VCIs again. */
void watcher_wake(void);

static always_inline void vci_enter(struct vci *vci)
{
	if (unlikely(process.threaded) && unlikely(!vci_trylock(vci)))
		vci_lock_slow(vci);
}

static always_inline void vci_leave(struct vci *vci)
{
	debug_assert(!process.threaded || READ_ONCE(vci->lock));
	if (unlikely(vci->deferred.first))
		vci_run_deferred(vci);
	if (likely(!process.threaded))
		return;
	stat_add(vci->visits, 1);
	if (unlikely(READ_ONCE(vci->armed)))
		vci_disarm(vci);
	vci_unlock(vci);
}

/* The protocols in p2p/ provide these, since they keep state in a VCI. */
int receiver_start(struct vci *vci);
void receiver_stop(struct vci *vci);
void credit_stop(struct vci *vci);

/* A rank that waits or polls calls this once @now has reached the VCI's .review_ns. */
void credit_review(struct vci *vci, int64_t now);

#endif
