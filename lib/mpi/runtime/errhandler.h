/* SPDX-License-Identifier: MIT */
/* Error handlers. An object has a slot for one, in which NULL stands for the fatal handler. */
#ifndef LIB_MPI_RUNTIME_ERRHANDLER_H
#define LIB_MPI_RUNTIME_ERRHANDLER_H

#include "lib/mpi/runtime/abi.h"
#include "lib/mpi/runtime/error.h"

struct errhandler {
	struct object object;
	enum object_kind kind; /* of the objects that it serves; 0 for a predefined one */
	struct callback callback;
};

#define PREDEFINED_ERRHANDLER { .object = { .refs = 1, .user_refs = 1 } }

extern struct errhandler errors_are_fatal, errors_abort, errors_return;
extern struct object_table errhandler_table;

int errhandler_create(struct callback callback, enum object_kind kind, struct errhandler **handler);
int errhandler_free(struct errhandler *handler);

/* One thread may replace a slot's handler while another raises an error, so these take a lock. */
struct errhandler *errhandler_get(struct errhandler *const *slot); /* takes a reference */
void errhandler_set(struct errhandler **slot, struct errhandler *handler);
bool errhandler_is_set(struct errhandler *const *slot);

/* These two are for the program: the first gives a handler that it must free. */
struct errhandler *errhandler_get_user(struct errhandler *const *slot);
int errhandler_replace(struct errhandler **slot, enum object_kind kind, struct errhandler *handler);

/* Runs the handler in @slot, which is @subject's. Returns the code for the program. */
int errhandler_raise(struct errhandler *const *slot, struct subject subject, const char *call,
		     int code);

#endif
