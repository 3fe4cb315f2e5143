/* SPDX-License-Identifier: MIT */
/*
 * Windows. A target's memory is either *mapped* here, and an operation is loads and stores, or it
 * is reached by PAMI, and operations are counted until the target has answered. The target itself
 * never has to call MPI.
 */
#ifndef LIB_MPI_RMA_WINDOW_H
#define LIB_MPI_RMA_WINDOW_H

#include "lib/mpi/object/request.h"
#include "lib/mpi/runtime/info.h"
#include "lib/mu/device.h"
#include "lib/util/backoff.h"

/* Memory that is attached to a dynamic window. */
struct attached_range {
	uint64_t start, bytes;
};

/* An attach, or with .removes a detach, of the range at .index in a catalogue. */
struct catalogue_change {
	uint64_t index, removes;
	struct attached_range range;
};

#define NR_LATEST 16

/* Where a rank lists its ranges, in address order. */
struct catalogue {
	uint64_t version; /* odd while it changes */
	uint64_t ranges, count;
	uint64_t readers;			   /* origins that have asked it to hold still */
	struct catalogue_change latest[NR_LATEST]; /* a ring, by half the version before each */
};

/* A reader-writer lock: see lock.c. */
struct rw_lock {
	uint64_t counts;
	uint64_t oldest; /* the lowest ticket among its waiters, or 0 */
};

/* A rank's control words for a window. Local peers map them, and other ranks use PAMI. */
struct control {
	_Alignas(128) uint64_t accumulating; /* the lock of PAMIX_Accumulate() */
	_Alignas(128) uint64_t emulating;    /* for elements that PAMI does not have */
	_Alignas(128) struct rw_lock lock;
	_Alignas(128) struct rw_lock all_locks; /* only rank 0's is used, as are its tickets */
	uint64_t tickets;
	_Alignas(128) struct catalogue catalogue;
};

/* Why we may access a target, or all of them. */
enum access {
	ACCESS_FENCE = 1 << 0,
	ACCESS_LOCK_ALL = 1 << 1,
	ACCESS_STARTED = 1 << 2,
	ACCESS_SHARED = 1 << 3,
	ACCESS_EXCLUSIVE = 1 << 4,
	ACCESS_UNCHECKED = 1 << 5, /* with a lock's bit: no word has been changed for it */
	ACCESS_NESTED = 1 << 6,	   /* an exclusive lock that did not give way to lock-alls */
};

#define ACCESS_LOCKED (ACCESS_SHARED | ACCESS_EXCLUSIVE)
#define ACCESS_PASSIVE (ACCESS_LOCKED | ACCESS_LOCK_ALL)

struct target {
	char *mapped;			/* its .base here, or NULL */
	struct control *mapped_control; /* or NULL */
	uint64_t base, size;		/* in its own task, as is .control */
	struct control *control;
	uint64_t disp_unit;
	uint32_t task, access;
	bool is_on_device;
	struct mu_import *import; /* of such memory, if it is another rank's and mapped */

	/* The VCI guards the rest. */
	uint32_t pending; /* operations */
	struct window *window;
	struct list touched;  /* in the window's .touched, while .pending is not 0 */
	struct list flushers; /* requests that wait for .pending to reach 0 */

	/* Our copy of its catalogue, which the window's .ranges_lock guards. */
	struct attached_range *ranges;
	uint64_t nr_ranges, version;
	uint32_t flushes_seen;
};

/* The ranks of a window that a group names. */
struct partners {
	int *ranks; /* NULL outside the epoch */
	int count;
};

struct window {
	struct object object;
	struct comm *comm;	/* a private duplicate */
	struct target *targets; /* by rank */
	int nr_targets;
	uint32_t access;   /* to all targets: ACCESS_FENCE or ACCESS_LOCK_ALL */
	uint32_t nr_locks; /* on single targets */

	/* The VCI guards these. */
	struct list touched;
	int err; /* of an operation, for the next synchronisation */
	uint32_t flushes;

	struct partners started, posted;

	pthread_mutex_t ranges_lock;
	struct catalogue_page *pages; /* of our catalogue, newest first */

	/* The predefined attributes point to these. */
	void *base;
	MPI_Aint size;
	int disp_unit, flavor, model;

	void *allocation; /* or NULL */
	struct control *control;
	struct errhandler *errhandler;
	struct attributes attributes;
	char name[MPI_MAX_OBJECT_NAME];
};

extern struct object_table window_table __attribute__((visibility("hidden")));

int refuse_target(const struct window *window, int rank) __attribute__((cold));

static always_inline int target_lookup(struct window *window, int rank, struct target **target)
{
	if (unlikely((unsigned int)rank >= (unsigned int)window->nr_targets))
		return failure(refuse_target(window, rank));
	*target = &window->targets[rank];
	return MPI_SUCCESS;
}

static inline int target_rank(const struct target *target)
{
	return (int)(target - target->window->targets);
}

/* True if a lock or PSCW access epoch is open. Fence epochs do not count. */
static inline bool has_access_epoch(const struct window *window)
{
	return window->access & ACCESS_LOCK_ALL || window->nr_locks || window->started.ranks;
}

static always_inline bool is_locked(const struct window *window, const struct target *target)
{
	return (READ_ONCE(window->access) | READ_ONCE(target->access)) & ACCESS_PASSIVE;
}

/* True if a flush of @target has nothing to wait for, and no error to report. */
static always_inline bool is_complete(const struct window *window, const struct target *target)
{
	/* Pairs with ANSWERED. */
	return target->mapped && !smp_load_acquire(&target->pending) && !READ_ONCE(window->err);
}

static inline int check_assertion(int assertion, int allowed)
{
	return assertion & ~allowed ? fail(MPI_ERR_ASSERT, "assert is %#x", assertion) :
				      MPI_SUCCESS;
}

/* Runs @window's error handler. NULL has MPI_COMM_WORLD's. */
int raise_on_window(struct window *window, const char *call, int code) __attribute__((cold));

/* *@base is an argument or a result, by the flavour. */
int window_create(int flavor, void **base, MPI_Aint size, MPI_Aint disp_unit, struct comm *parent,
		  struct window **window, const char *call);
int window_free(struct window *window, const char *call);

/* window_calls.c */
int window_query_shared(struct window *window, int rank, MPI_Aint *size, MPI_Count *disp_unit,
			void **base);
int window_hints(struct info **hints);

/* active_target.c. With a @flag, window_wait() only tests. */
int window_fence(struct window *window, int assertion, const char *call);
int window_post(struct window *window, const struct group *group, int assertion);
int window_start(struct window *window, const struct group *group, int assertion, const char *call);
int window_complete(struct window *window, const char *call);
int window_wait(struct window *window, int *flag, const char *call);

/* passive_target.c. A flush that is not @local also orders our puts before our next gets. */
int window_lock(struct window *window, int lock_type, int rank, int assertion, const char *call);
int window_unlock(struct window *window, int rank, const char *call);
int window_lock_all(struct window *window, int assertion, const char *call);
int window_unlock_all(struct window *window, const char *call);
int window_flush_rank(struct window *window, int rank, bool local, const char *call);
int window_flush_locked(struct window *window, bool local, const char *call);
void window_sync(struct window *window);

/* remote.c: operations that PAMI does. */

/* Inside the VCI, these count an operation: when it has started, and in its callback. */
void target_begin(struct target *target);
void target_end(struct target *target, int err);

/* Inside the VCI, which it leaves meanwhile, this waits until no operation is pending. */
void target_drain(struct target *target, const char *call);

/* These wait, from outside the VCI. The first two return the error of any operation. */
int target_flush(struct target *target, const char *call);
int window_flush(struct window *window, const char *call);

/* A blocking put or get. @remote is in the target's address space. */
enum direction { PUT, GET };
int target_move(struct target *target, enum direction direction, const struct data *local,
		const struct data *remote, const char *call);

/* Inside the VCI, starts a put or a get. */
int target_start_move(struct target *target, enum direction direction, const struct data *local,
		      const struct data *remote, pami_event_function done_fn, void *cookie);

/* Returns when PAMI has done @operation on the word at @offset of the target's struct control. */
int target_modify(struct target *target, size_t offset, pami_atomic_t operation, uint64_t value,
		  uint64_t *old, const char *call);

static inline uint64_t *mapped_word(const struct target *target, size_t offset)
{
	return (uint64_t *)((char *)target->mapped_control + offset);
}

/* These three act on a control word, whether it is mapped or not. */
static always_inline int target_add(struct target *target, size_t offset, uint64_t amount,
				    uint64_t *old, const char *call)
{
	if (!target->mapped_control) {
		*old = 0;
		return target_modify(target, offset, PAMI_ATOMIC_FETCH_ADD, amount, old, call);
	}
	*old = atomic_add(mapped_word(target, offset), amount);
	return MPI_SUCCESS;
}

/* Stores @value only if the word equals *@old. Either way, *@old becomes the previous value. */
static inline int target_compare_swap(struct target *target, size_t offset, uint64_t value,
				      uint64_t *old, const char *call)
{
	if (!target->mapped_control)
		return target_modify(target, offset, PAMI_ATOMIC_FETCH_COMPARE_SET, value, old,
				     call);
	try_cmpxchg(mapped_word(target, offset), old, value);
	return MPI_SUCCESS;
}

/* Reads the word with no ordering, and without taking its cache line from other readers. */
static inline int target_peek(struct target *target, size_t offset, uint64_t *value,
			      const char *call)
{
	if (!target->mapped_control)
		return target_add(target, offset, 0, value, call);
	*value = READ_ONCE(*mapped_word(target, offset));
	return MPI_SUCCESS;
}

/* lock.c. For ACCESS_LOCK_ALL, @target is rank 0. *@access may gain ACCESS_NESTED. */
int lock_acquire(struct target *target, uint32_t *access, const char *call);
int lock_release(struct target *target, uint32_t access, const char *call);

/* word_wait.c */

/* The state of a wait for a word that another rank holds. It starts zeroed. */
struct word_wait {
	struct backoff backoff;
	int64_t checked_ns;
};

/* Returns an error if a rank of the window has died, since that may be the holder. */
int word_wait_pause(struct word_wait *wait, struct window *window);

/* dynamic.c */
int window_attach(struct window *window, void *base, MPI_Aint size);
int window_detach(struct window *window, const void *base);

/* A buffer in the target's task, and the addresses from its first byte to its last. */
struct target_range {
	struct data data;
	uint64_t start, end;
};

/* MPI_ERR_RMA_RANGE unless the target has attached every byte of the data. Gaps need not be. */
int check_attached(struct target *target, const struct target_range *range, const char *call);
void catalogue_free(struct window *window);

#endif
