// SPDX-License-Identifier: MIT
/* Giving credit back, and deciding when to lend. */
#include "lib/mpi/p2p/credit.h"

#include <stdlib.h>
#include <sys/resource.h>

#include "lib/mpi/p2p/rendezvous.h"
#include "lib/mpi/progress/progress.h"

/* Loans take at most 1 / MEMORY_PARTS of a rank's memory. */
#define MEMORY_PARTS 4

/*
 * A backlog may grow by a byte for each nanosecond in which it has not shrunk. That is about as
 * fast as a sender can fill it, yet a receiver that stalls for a moment keeps little.
 */
#define NS_PER_BYTE   1
#define MIN_STALL_NS NSEC_PER_MSEC

/* A peer that has run out of credit at some time. */
struct borrower {
	uint32_t task;
	struct list stalled; /* its sends that wait for lack of credit, oldest first */
	struct list waiting; /* in the VCI's .borrowers, while .stalled is not empty */
	size_t advanced;     /* credit that went back before its messages were matched */
	size_t copied;	     /* the cost of the stalled sends whose data we have copied */

	/* Other messages may come and go during a deadlock, so only a new low ends a stall. */
	size_t lowest_backlog;
	int64_t stalled_ns; /* since when; 0 until a review has seen it */
};

static size_t lent; /* by all VCIs */

void credit_return(struct vci *vci, uint32_t task)
{
	struct peer *peer = &vci->peers[task];

	if (task == process.task)
		peer->credit += peer->owed;
	else if (send_control(vci, task, DISPATCH_CREDIT,
			      (struct packet_header){ .detail = peer->owed }))
		return;
	peer->owed = 0;
}

static size_t backlog_of(const struct peer *peer)
{
	return peer->held + peer->borrower->advanced + peer->borrower->copied;
}

static void note_backlog(struct borrower *borrower, size_t backlog)
{
	if (backlog >= borrower->lowest_backlog)
		return;
	borrower->lowest_backlog = backlog;
	borrower->stalled_ns = 0;
}

uint32_t credit_repay(struct peer *peer, uint32_t credit)
{
	struct borrower *borrower = peer->borrower;
	uint32_t repaid = min_size(credit, borrower->advanced);

	note_backlog(borrower, backlog_of(peer) - credit);
	borrower->advanced -= repaid;
	if (repaid)
		atomic_sub(&lent, repaid);
	return credit - repaid;
}

static struct borrower *borrower_create(uint32_t task)
{
	struct borrower *borrower = calloc(1, sizeof(*borrower));

	if (borrower) {
		borrower->task = task;
		list_init(&borrower->stalled);
	}
	return borrower;
}

void credit_add_stalled(struct vci *vci, struct unexpected *message)
{
	struct peer *peer = &vci->peers[message->task];
	struct borrower *borrower = peer->borrower ?: borrower_create(message->task);

	/* Without memory there is nothing to lend, and the send waits for its receive. */
	if (!borrower)
		return;
	peer->borrower = borrower;
	if (list_is_empty(&borrower->stalled)) {
		borrower->lowest_backlog = backlog_of(peer);
		list_append(&vci->borrowers, &borrower->waiting);
		WRITE_ONCE(vci->review_ns, 0);
	}
	list_append(&borrower->stalled, &rendezvous_of(message)->waiting);
	rendezvous_of(message)->lacks_credit = true;
}

static void unlist(struct borrower *borrower, struct rendezvous *rndv)
{
	list_remove(&rndv->waiting);
	if (list_is_empty(&borrower->stalled))
		list_remove(&borrower->waiting);
}

void credit_remove_stalled(struct vci *vci, struct unexpected *message)
{
	struct peer *peer = &vci->peers[message->task];
	struct borrower *borrower = peer->borrower;
	struct rendezvous *rndv = rendezvous_of(message);

	if (rndv->copy) {
		borrower->copied -= rendezvous_cost(message);
		atomic_sub(&lent, rendezvous_cost(message));
		note_backlog(borrower, backlog_of(peer));
		return;
	}
	if (borrower->stalled.next == &rndv->waiting)
		borrower->stalled_ns = 0;
	unlist(borrower, rndv);
}

/* An equal part of the node's memory, or what a limit on this process leaves it. */
static size_t memory_of_rank(void)
{
	static const int resources[] = { RLIMIT_AS, RLIMIT_DATA, RLIMIT_RSS };
	pami_configuration_t node[] = { { .name = PAMI_CLIENT_MEM_SIZE },
					{ .name = PAMI_CLIENT_NUM_LOCAL_TASKS } };
	struct rlimit limit;
	size_t bytes;

	if (PAMI_Client_query(process.client, node, ARRAY_SIZE(node)))
		return 0;
	bytes = (node[0].value.intval << 20) / node[1].value.intval;
	for (size_t i = 0; i < ARRAY_SIZE(resources); i++)
		if (!getrlimit(resources[i], &limit))
			bytes = min_size(bytes, limit.rlim_cur);
	return bytes;
}

/* Finding the limit reads files, so a program that never borrows does not pay for it. */
static size_t most_to_lend(void)
{
	static size_t most;

	if (!READ_ONCE(most))
		WRITE_ONCE(most, memory_of_rank() / MEMORY_PARTS + 1);
	return READ_ONCE(most);
}

/* Returns how many of the @bytes fit within the limit, and counts those as lent. */
static size_t reserve(size_t bytes)
{
	size_t before = READ_ONCE(lent), granted;

	do {
		granted = min_size(bytes, most_to_lend() - before);
	} while (!try_cmpxchg(&lent, &before, before + granted));
	return granted;
}

/* Reserves *@cost for the oldest stalled sends. Returns false if the limit was reached. */
static bool reserve_for_stalled(struct vci *vci, struct borrower *borrower, size_t *cost)
{
	*cost = 0;
	list_for_each(item, &borrower->stalled) {
		size_t wanted =
			rendezvous_cost(message_of(container_of(item, struct rendezvous, waiting)));
		size_t granted = reserve(wanted);

		if (granted < wanted) {
			atomic_sub(&lent, granted);
			return false;
		}
		*cost += wanted;
		if (*cost >= vci->credit)
			break;
	}
	return true;
}

/* Copies the stalled sends for which @cost is reserved. Returns false for lack of memory. */
static bool copy_stalled(struct vci *vci, struct borrower *borrower, size_t cost)
{
	while (cost) {
		struct rendezvous *rndv = container_of(borrower->stalled.next, struct rendezvous,
						       waiting);
		size_t each = rendezvous_cost(message_of(rndv));

		if (!rendezvous_copy(vci, message_of(rndv))) {
			atomic_sub(&lent, cost);
			return false;
		}
		cost -= each;
		borrower->copied += each;
		unlist(borrower, rndv);
	}
	return true;
}

/*
 * Lends about one more credit's worth. Returns false if the memory for that has run out. The credit
 * goes first: a sender whose copy ended before it came would send its next message by rendezvous
 * too, and wait for a loan that the unused credit has taken up.
 */
static bool lend(struct vci *vci, struct borrower *borrower)
{
	struct peer *peer = &vci->peers[borrower->task];
	uint32_t advance;
	size_t cost;

	if (!reserve_for_stalled(vci, borrower, &cost)) {
		copy_stalled(vci, borrower, cost);
		return false;
	}
	advance = reserve(peer->held);
	borrower->advanced += advance;
	peer->held -= advance;
	peer->owed += advance;
	credit_return(vci, borrower->task);
	if (!copy_stalled(vci, borrower, cost))
		return false;
	borrower->lowest_backlog = backlog_of(peer);
	return true;
}

/* Returns when this borrower needs its next review. */
static int64_t review(struct vci *vci, struct borrower *borrower, int64_t now)
{
	int64_t grace_ns = (int64_t)backlog_of(&vci->peers[borrower->task]) * NS_PER_BYTE;
	int64_t due;

	borrower->stalled_ns = borrower->stalled_ns ?: now;
	due = borrower->stalled_ns + MIN_STALL_NS + grace_ns;
	if (now < due)
		return due;
	if (!lend(vci, borrower))
		return now + TICK_NS;
	return list_is_empty(&borrower->stalled) ? NEVER_NS : now;
}

void credit_review(struct vci *vci, int64_t now)
{
	int64_t next = NEVER_NS;

	list_for_each(item, &vci->borrowers)
		next = min_ns(next, review(vci, container_of(item, struct borrower, waiting), now));
	WRITE_ONCE(vci->review_ns, next);
}

void credit_stop(struct vci *vci)
{
	for (uint32_t task = 0; vci->peers && task < process.nr_tasks; task++)
		free(vci->peers[task].borrower);
}
