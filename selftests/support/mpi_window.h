/* SPDX-License-Identifier: MIT */
/* A window of any flavour, behind one face. */
#ifndef SELFTESTS_SUPPORT_MPI_WINDOW_H
#define SELFTESTS_SUPPORT_MPI_WINDOW_H

#include "selftests/support/mpi_job.h"
#include "selftests/support/task.h"

#define FOR_EACH_FLAVOR(flavor) \
	for (int(flavor) = MPI_WIN_FLAVOR_CREATE; (flavor) <= MPI_WIN_FLAVOR_SHARED; (flavor)++)

struct test_window {
	MPI_Win win;
	MPI_Comm comm; /* the world; or for a shared window, this node */
	int flavor, rank, size;
	char *base;	  /* zeroed */
	MPI_Aint *starts; /* by rank: the displacement of its .base, in bytes */
};

static inline struct test_window window_open(int flavor, MPI_Aint bytes)
{
	struct test_window window = { .flavor = flavor };
	MPI_Aint start = 0;

	if (flavor == MPI_WIN_FLAVOR_SHARED)
		MPI_Comm_split_type(MPI_COMM_WORLD, MPI_COMM_TYPE_SHARED, 0, MPI_INFO_NULL,
				    &window.comm);
	else
		MPI_Comm_dup(MPI_COMM_WORLD, &window.comm);
	MPI_Comm_rank(window.comm, &window.rank);
	MPI_Comm_size(window.comm, &window.size);
	if (flavor == MPI_WIN_FLAVOR_CREATE) {
		window.base = allocate(bytes);
		MPI_Win_create(window.base, bytes, 1, MPI_INFO_NULL, window.comm, &window.win);
	} else if (flavor == MPI_WIN_FLAVOR_DYNAMIC) {
		window.base = allocate(bytes);
		MPI_Win_create_dynamic(MPI_INFO_NULL, window.comm, &window.win);
		MPI_Win_attach(window.win, window.base, bytes);
		MPI_Get_address(window.base, &start);
	} else {
		(flavor == MPI_WIN_FLAVOR_SHARED ? MPI_Win_allocate_shared : MPI_Win_allocate)(
			bytes, 1, MPI_INFO_NULL, window.comm, &window.base, &window.win);
	}
	window.starts = allocate(window.size * sizeof(start));
	MPI_Allgather(&start, 1, MPI_AINT, window.starts, 1, MPI_AINT, window.comm);
	return window;
}

static inline void window_close(struct test_window *window)
{
	CHECK_EQ(MPI_Win_free(&window->win), MPI_SUCCESS);
	MPI_Comm_free(&window->comm);
	if (window->flavor == MPI_WIN_FLAVOR_CREATE || window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		free(window->base);
	free(window->starts);
}

#endif
