/* SPDX-License-Identifier: MIT */
/* Windows for one-sided communication. */
#ifndef LIB_MPI_WINDOW_H
#define LIB_MPI_WINDOW_H

#include "lib/mpi/comm.h"

struct window {
	struct object object;
	struct comm *comm; /* its own */

	/* The predefined attributes point to these. */
	void *base;
	MPI_Aint size;
	int disp_unit, flavor, model;

	struct errhandler *errhandler;
	struct attributes attributes;
	char name[MPI_MAX_OBJECT_NAME];
};

int window_lookup(MPI_Win handle, struct window **window);

/* A handle that is no window's has MPI_COMM_WORLD's handler. */
int raise_on_window(MPI_Win win, const char *call, int code) __attribute__((cold));

static always_inline int result_on_window(MPI_Win win, const char *call, int code)
{
	return likely(!code) ? MPI_SUCCESS : raise_on_window(win, call, code);
}

#define on_window(win, code) result_on_window(win, __func__, code)

#endif
