/* SPDX-License-Identifier: MIT */
/*
 * A VCI (virtual communication interface) is a PAMI context with its own matching. A communicator
 * uses the same VCI in all its tasks, which keeps its messages in order; threads on different VCIs
 * share nothing.
 *
 * All state of a VCI, including that of its communicators and requests, is touched *inside* it:
 * between vci_enter() and vci_leave(). PAMI's callbacks run there, and none of the program's code.
 * That takes a lock at every level of threading, since the engine may take a VCI over while the
 * program computes (progress/takeover.c). The lock is biased to the thread that uses the VCI.
 */
#ifndef LIB_MPI_OBJECT_VCI_H
#define LIB_MPI_OBJECT_VCI_H

#include <fenv.h>

#include "lib/mpi/object/match.h"
#include "lib/mpi/runtime/biased_lock.h"
#include "lib/mpi/runtime/process.h"
#include "lib/mu/pending.h"

#define MIN_CREDIT (128 << 10) /* that a VCI gives each peer */
#define MAX_VCIS MU_PENDING_UNITS

#define NEVER_NS INT64_MAX

struct borrower;
struct request;
struct unexpected;

/* A VCI's state for one task. All zeros is the initial state. */
struct peer {
	pamix_route_t route;
	uint32_t credit;	   /* how much of ours is not in use there; 0 until it has a route */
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
	_Alignas(128) struct biased_lock lock;
	pami_context_t context;
	struct mu_pending *pending; /* in shared memory */
	bool *ends_batch; /* see softmu_context_batch_flag() */
	struct peer *peers; /* by task */
	uint32_t index;
	uint32_t credit; /* that each peer has */
	struct slist_node *free_requests;
	struct queue deferred; /* struct continuation */
	struct matcher matcher;
	struct queue spare_messages; /* see unexpected_free() */
	uint32_t nr_spare_messages;
	uint32_t polls;
	uint32_t last_send_id;		/* a send id identifies a send in a cancellation */
	struct list cancelling;		/* sends whose receivers have yet to answer */
	struct match_table cancellable; /* rendezvous that can be cancelled, by task and send id */
	struct list borrowers;		/* peers with a send that waits for lack of credit */
	int64_t review_ns;		/* when to consider lending to them */
	int64_t scanned_ns;
	int64_t probed_ns; /* .scanned_ns when a probe last checked its source */

	bool is_open; /* it has a context and peers, since a communicator has needed it */

	/* These are for progress/takeover.c. Any thread may read the flags and the count. */
	bool has_engine; /* the engine is inside */
	bool armed; /* news rings the engine; the lock then has no bias */
	bool needs_program; /* .for_program is not empty */
	uint32_t engine_events;
	int64_t taken_ns; /* when the engine took over from an owner that is still away, or 0 */
	struct queue for_program; /* continuations that the engine must not run */
	femode_t fp_mode; /* the program's rounding and traps, for the engine's reductions */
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

/* Enters just to look, or to end something: the engine goes on watching a VCI that it has armed. */
static always_inline void vci_lock(struct vci *vci)
{
	if (unlikely(!bias_enter(&vci->lock)))
		lock_unbiased(&vci->lock);
}

static always_inline void vci_unlock(struct vci *vci)
{
	biased_unlock(&vci->lock);
}

/* Turns a vci_lock() into a vci_enter(). */
void vci_take_back(struct vci *vci);

void vci_enter_slow(struct vci *vci);
void vci_leave_slow(struct vci *vci);
void vci_run_deferred(struct vci *vci);

static always_inline void vci_enter(struct vci *vci)
{
	if (unlikely(!bias_enter(&vci->lock)))
		vci_enter_slow(vci);
}

/* Tells waiters and the engine that a thread of ours polls, until the next vci_leave(). */
static always_inline void vci_attend(struct vci *vci)
{
	WRITE_ONCE(vci->pending->away_since, MU_ATTENDED);
}

static always_inline void vci_note_leaving(struct vci *vci)
{
	struct mu_pending *pending = vci->pending;

	WRITE_ONCE(pending->receives, vci->matcher.posted.count);
	WRITE_ONCE(pending->away_since, MU_JUST_LEFT);
	barrier(); /* pairs with AWAITED, and with ARM in the engine, which both look twice */
}

static always_inline void vci_leave(struct vci *vci)
{
	vci_note_leaving(vci);
	if (unlikely(vci->deferred.first ||
		     (READ_ONCE(vci->pending->collectives) | READ_ONCE(vci->pending->awaited))))
		vci_leave_slow(vci);
	vci_unlock(vci);
}

/* This may stand for vci_leave() if nothing has been started. Entering may have deferred work. */
static always_inline void vci_leave_unchanged(struct vci *vci)
{
	if (unlikely(vci->deferred.first))
		vci_leave_slow(vci);
	vci_unlock(vci);
}

/* Call inside the VCI. The next thread of the program's that enters runs the continuation. */
void vci_defer_to_program(struct vci *vci, struct continuation *continuation);

/* progress/sleep.c provides these, for threads that sleep under MPI_THREAD_MULTIPLE. */
bool sleepers_exist(void);
void sleepers_wake(void);

/* The protocols in p2p/ provide these, since they keep state in a VCI. */
int receiver_start(struct vci *vci);
void receiver_stop(struct vci *vci);
void credit_stop(struct vci *vci);

/* A rank that waits or polls calls this once @now has reached the VCI's .review_ns. */
void credit_review(struct vci *vci, int64_t now);

#endif
