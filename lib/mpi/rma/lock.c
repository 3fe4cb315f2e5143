// SPDX-License-Identifier: MIT
/*
 * The locks of a window. One word counts a lock's shared and exclusive holders. A request adds
 * itself, and takes that back if the word showed a rival. Each target has such a lock. Rank 0 has
 * one more, in which lock-alls count as shared and all the window's exclusive locks as exclusive,
 * so that a lock-all touches a single word. An exclusive lock therefore needs two.
 *
 * That alone would let overlapping holders starve a rival. So a request that has waited a while
 * draws a ticket, and the waiter with the lowest ticket becomes a lock's *oldest*. It raises a
 * *bar* in the word, which keeps new rivals out while the holders finish. Nobody takes the place of
 * the oldest request of all, so it is granted, and then the next.
 *
 * A holder may itself be waiting for a rank that is barred, and a plain queue would then deadlock.
 * So the oldest waiter lowers its bars for the last quarter of each *round*, and anybody may enter
 * whom the holders allow. Each round is twice as long as the last, so some round outlasts the
 * holders.
 *
 * Only the counts exclude. Tickets and bars decide who goes first, and may briefly be wrong.
 */
#include "lib/mpi/rma/window.h"

/* The bars are the top bits: their counts may wrap while several waiters think they are oldest. */
#define ONE_SHARED	  UINT64_C(1)
#define ONE_EXCLUSIVE	  (UINT64_C(1) << 24)
#define ONE_SHARED_BAR	  (UINT64_C(1) << 50)
#define ONE_EXCLUSIVE_BAR (UINT64_C(1) << 57)
#define SHARED_COUNT	  (ONE_EXCLUSIVE - ONE_SHARED)
#define EXCLUSIVE_COUNT	  (ONE_SHARED_BAR - ONE_EXCLUSIVE)
#define SHARED_BARS	  (ONE_EXCLUSIVE_BAR - ONE_SHARED_BAR)
#define EXCLUSIVE_BARS	  (-ONE_EXCLUSIVE_BAR)

/*
 * Until a request has waited this long and tried this often, a lock goes to whoever is quickest.
 * That is faster than handing it to one waiter, which may be far away or without a CPU.
 */
#define FIRST_ROUND_NS	 (8 * NSEC_PER_MSEC)
#define TRIES_FOR_TICKET 64

#define LOCK	  offsetof(struct control, lock)
#define ALL_LOCKS offsetof(struct control, all_locks)
#define TICKETS	  offsetof(struct control, tickets)
#define COUNTS	  offsetof(struct rw_lock, counts)
#define OLDEST	  offsetof(struct rw_lock, oldest)

/* How a request uses one lock. */
struct lock_role {
	size_t lock; /* its offset in struct control */
	uint64_t one;
	uint64_t rivals, obeys; /* the counts and the bars that keep it out */
	uint64_t bars;		/* that it raises as the oldest waiter */
};

static const struct lock_role shared = {
	LOCK, ONE_SHARED, EXCLUSIVE_COUNT, SHARED_BARS, ONE_EXCLUSIVE_BAR
};
static const struct lock_role lock_all = {
	ALL_LOCKS, ONE_SHARED, EXCLUSIVE_COUNT, SHARED_BARS, ONE_EXCLUSIVE_BAR
};
static const struct lock_role exclusive = {
	LOCK, ONE_EXCLUSIVE, SHARED_COUNT | EXCLUSIVE_COUNT, EXCLUSIVE_BARS,
	ONE_SHARED_BAR + ONE_EXCLUSIVE_BAR
};
static const struct lock_role exclusive_among_all = {
	ALL_LOCKS, ONE_EXCLUSIVE, SHARED_COUNT, EXCLUSIVE_BARS, ONE_SHARED_BAR
};

/* A request's claim on one lock. */
struct lock_claim {
	struct target *target;
	const struct lock_role *role;
	bool was_refused;	   /* until then a waiter neither polls this lock nor bars it */
	bool is_oldest, is_nested; /* if either is set, bars are ignored */
	bool has_barred;
};

struct lock_waiter {
	struct lock_claim claims[2];
	size_t nr_claims;
	uint64_t ticket; /* 0 before the first round */
	int64_t since_ns;
	struct word_wait wait;
	const char *call;
};

static always_inline int add(const struct lock_claim *claim, uint64_t amount, uint64_t *old,
			     const char *call)
{
	return target_add(claim->target, claim->role->lock + COUNTS, amount, old, call);
}

static always_inline uint64_t obeyed_bars(const struct lock_claim *claim)
{
	return claim->is_oldest || claim->is_nested ? 0 : claim->role->obeys;
}

static always_inline int leave(const struct lock_claim *claim, const char *call)
{
	uint64_t old;

	return add(claim, -claim->role->one, &old, call); /* LEAVE, pairs with ENTER */
}

static always_inline int try_to_enter(struct lock_claim *claim, bool *entered, const char *call)
{
	uint64_t old;
	int err = add(claim, claim->role->one, &old, call); /* ENTER, pairs with LEAVE */

	*entered = !err && !(old & (claim->role->rivals | obeyed_bars(claim)));
	claim->was_refused |= !*entered;
	return err || *entered ? err : leave(claim, call);
}

/* A request never keeps one lock while it waits for the other. */
static always_inline int try_to_enter_both(struct lock_claim claims[2], bool *entered,
					   const char *call)
{
	int err = try_to_enter(&claims[0], entered, call);

	if (!*entered)
		return err;
	err = try_to_enter(&claims[1], entered, call);
	return *entered ? MPI_SUCCESS : leave(&claims[0], call) ?: err;
}

/* Becomes the oldest waiter unless an earlier ticket is. Sets .is_oldest either way. */
static int contend(struct lock_claim *claim, uint64_t ticket, const char *call)
{
	uint64_t expected, found = 0;
	int err;

	do {
		expected = found;
		err = target_compare_swap(claim->target, claim->role->lock + OLDEST, ticket, &found,
					  call);
		claim->is_oldest = found == expected || found == ticket;
	} while (!err && !claim->is_oldest && (!found || found > ticket));
	return err;
}

static int set_bars(struct lock_claim *claim, bool raised, const char *call)
{
	uint64_t old;

	if (claim->has_barred == raised)
		return MPI_SUCCESS;
	claim->has_barred = raised;
	return add(claim, raised ? claim->role->bars : -claim->role->bars, &old, call);
}

static int withdraw(struct lock_claim *claim, uint64_t ticket, const char *call)
{
	int err = set_bars(claim, false, call);

	if (!claim->is_oldest)
		return err;
	return target_compare_swap(claim->target, claim->role->lock + OLDEST, 0, &ticket, call) ?:
	       err;
}

static bool is_end_of_round(int64_t waited_ns)
{
	int64_t round_ns = FIRST_ROUND_NS;

	while (waited_ns >= 2 * round_ns)
		round_ns *= 2;
	return waited_ns - round_ns >= round_ns - round_ns / 4;
}

/* A waiter that is barred from one lock raises no bar on the other: that would help nobody. */
static int claim_priority(struct lock_waiter *waiter, bool is_barred)
{
	int64_t waited_ns = now_ns() - waiter->since_ns;
	bool may_bar = !is_barred && !is_end_of_round(waited_ns);
	int err = MPI_SUCCESS;

	if (waited_ns < FIRST_ROUND_NS ||
	    (!waiter->ticket && waiter->wait.backoff.tries < TRIES_FOR_TICKET))
		return MPI_SUCCESS;
	if (!waiter->ticket) {
		err = target_add(waiter->claims->target->window->targets, TICKETS, 1,
				 &waiter->ticket, waiter->call);
		waiter->ticket++;
	}
	for (size_t i = 0; !err && i < waiter->nr_claims; i++) {
		struct lock_claim *claim = &waiter->claims[i];

		if (!claim->was_refused)
			continue;
		err = contend(claim, waiter->ticket, waiter->call);
		/* Others are about to wait for us, so we must not nap when the lock is free. */
		if (may_bar && claim->is_oldest && !claim->has_barred)
			waiter->wait.backoff.tries = 0;
		err = err ?: set_bars(claim, may_bar && claim->is_oldest, waiter->call);
	}
	return err;
}

/* A waiter reads before it adds itself, since many failing tries would keep the oldest out. */
static int try_again(struct lock_waiter *waiter, bool *entered)
{
	uint64_t rivals = 0, bars = 0;
	int err = MPI_SUCCESS;

	for (size_t i = 0; i < waiter->nr_claims; i++) {
		const struct lock_claim *claim = &waiter->claims[i];
		uint64_t counts = 0;

		if (claim->was_refused)
			err = target_peek(claim->target, claim->role->lock + COUNTS, &counts,
					  waiter->call);
		if (err)
			return err;
		rivals |= counts & claim->role->rivals;
		bars |= counts & obeyed_bars(claim);
	}
	if (!rivals && !bars)
		err = waiter->nr_claims == 1 ?
			      try_to_enter(waiter->claims, entered, waiter->call) :
			      try_to_enter_both(waiter->claims, entered, waiter->call);
	return err || *entered ? err : claim_priority(waiter, bars);
}

static int wait_to_enter(struct lock_waiter *waiter)
{
	bool entered = false;
	int err = MPI_SUCCESS;

	waiter->since_ns = now_ns();
	while (!err && !entered)
		err = word_wait_pause(&waiter->wait, waiter->claims->target->window) ?:
		      try_again(waiter, &entered);
	for (size_t i = 0; i < waiter->nr_claims; i++)
		err = withdraw(&waiter->claims[i], waiter->ticket, waiter->call) ?: err;
	return err;
}

static noinline int wait_to_share(struct target *target, const struct lock_role *role,
				  const char *call)
{
	struct lock_waiter waiter = { .claims = { { .target = target, .role = role } },
				      .nr_claims = 1,
				      .call = call };

	return wait_to_enter(&waiter);
}

/*
 * A lock-all that waits for this rank's exclusive lock gains nothing by barring its next one. A
 * lock that was got so does not pass the right on, or a chain of them could starve the lock-all.
 */
static bool may_nest(const struct window *window)
{
	for (int rank = 0; READ_ONCE(window->nr_locks) && rank < window->nr_targets; rank++)
		if (READ_ONCE(window->targets[rank].access) == ACCESS_EXCLUSIVE)
			return true;
	return false;
}

static noinline int wait_to_exclude(struct target *target, uint32_t *access, const char *call)
{
	struct window *window = target->window;
	struct lock_waiter waiter = {
		.claims = { { .target = window->targets, .role = &exclusive_among_all },
			    { .target = target, .role = &exclusive } },
		.nr_claims = 2,
		.call = call,
	};

	if (may_nest(window)) {
		waiter.claims[0].is_nested = true;
		*access |= ACCESS_NESTED;
	}
	return wait_to_enter(&waiter);
}

static always_inline int acquire_shared(struct target *target, const struct lock_role *role,
					const char *call)
{
	bool entered;
	int err = try_to_enter(&(struct lock_claim){ .target = target, .role = role }, &entered,
			       call);

	return likely(err || entered) ? err : wait_to_share(target, role, call);
}

static always_inline int acquire_exclusive(struct target *target, uint32_t *access,
					   const char *call)
{
	struct lock_claim claims[] = {
		{ .target = target->window->targets, .role = &exclusive_among_all },
		{ .target = target, .role = &exclusive },
	};
	bool entered;
	int err = try_to_enter_both(claims, &entered, call);

	return likely(err || entered) ? err : wait_to_exclude(target, access, call);
}

int lock_acquire(struct target *target, uint32_t *access, const char *call)
{
	if (*access & ACCESS_EXCLUSIVE)
		return acquire_exclusive(target, access, call);
	if (*access & ACCESS_SHARED)
		return acquire_shared(target, &shared, call);
	return acquire_shared(target, &lock_all, call);
}

static always_inline int release(struct target *target, const struct lock_role *role,
				 const char *call)
{
	return leave(&(struct lock_claim){ .target = target, .role = role }, call);
}

int lock_release(struct target *target, uint32_t access, const char *call)
{
	if (access & ACCESS_EXCLUSIVE)
		return release(target, &exclusive, call) ?:
		       release(target->window->targets, &exclusive_among_all, call);
	if (access & ACCESS_SHARED)
		return release(target, &shared, call);
	return release(target, &lock_all, call);
}
