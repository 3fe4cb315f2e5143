/* SPDX-License-Identifier: MIT */
/*
 * Runs trials through the typed calls. Task 0 starts them, and the job's last task is its peer, so
 * a job of one talks to itself. Both tasks make the same calls, and each plays its own part.
 */
#ifndef SELFTESTS_SUPPORT_TYPED_H
#define SELFTESTS_SUPPORT_TYPED_H

#include "selftests/support/trial.h"

enum typed_call { SEND_TYPED, PUT_TYPED, GET_TYPED, RPUT_TYPED, RGET_TYPED, NR_TYPED_CALLS };

/* Which windows are in memory from PAMIX_Memory_alloc(), as opposed to malloc(). */
enum { NEAR_SHARED = 1, FAR_SHARED = 2, NR_MEMORY_MIXES = 4 };

/* Short messages reach the first one's handler whole. The second's always fills in a receive. */
enum { BY_SIZE, DEFERRED, NR_TYPED_DISPATCHES };

enum { MAX_TRANSFERS = 64 };

/* Both windows start this far into their areas, at most. */
#define MAX_SHIFT (4 * MIB)

struct transfer {
	enum typed_call call;
	unsigned int mix;
	struct trial trial;
	size_t shift;
	size_t dispatch, header_bytes; /* of a send */
	bool silent; /* the origin asks for no callbacks */
	bool may_fail;

	bool handled, immediate, landed; /* at the receiver of a send */
	size_t callbacks, failures; /* at the origin, and in all */
};

extern struct transfer transfers[MAX_TRANSFERS];

/* In place of task_start() and task_stop(). */
void typed_start(void);
void typed_stop(void);

void typed_register(size_t dispatch);
bool is_origin(void);
bool is_peer(void);

/* Task 0's window, or its peer's. */
char *transfer_window(const struct transfer *transfer, bool far);

/* Fills this task's windows. A barrier must follow, before the start. */
void transfer_prepare(struct transfer *transfer);
void transfer_start(struct transfer *transfer);

/* Destroys the types that this task need no longer keep. A receive's must wait for the handler. */
void transfer_destroy_types(struct transfer *transfer);

/* Whether all of this task's callbacks have run. Each checks what it promises. */
bool transfer_is_done(const struct transfer *transfer);

/* Checks this task's windows, once the transfer is done in both. */
void transfer_check(const struct transfer *transfer);

#endif
