// SPDX-License-Identifier: MIT
/* The calls that ask about a window, or set its name and its error handler. */
#include <stdio.h>
#include <string.h>

#include "lib/mpi/rma/window.h"
#include "lib/mpi/runtime/info.h"

static int first_with_memory(const struct window *window)
{
	for (int rank = 0; rank < window->nr_targets; rank++)
		if (window->targets[rank].size)
			return rank;
	return 0;
}

int PMPI_Win_shared_query(MPI_Win win, int rank, MPI_Aint *size, int *disp_unit, void *baseptr)
{
	struct window *window;
	struct target *target;
	int err = window_lookup(win, &window) ?: check_pointer(size) ?: check_pointer(disp_unit) ?:
		  check_pointer(baseptr);

	if (!err && window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		err = fail(MPI_ERR_RMA_FLAVOR, "win is dynamic");
	if (!err)
		err = target_lookup(window,
				    rank == MPI_PROC_NULL ? first_with_memory(window) : rank,
				    &target);
	if (err)
		return on_window(win, err);
	/* As in MPI-4.1, any flavour may be asked: what is not mapped has no size. */
	*size = target->mapped ? (MPI_Aint)target->size : 0;
	*disp_unit = (int)target->disp_unit;
	*(void **)baseptr = *size ? target->mapped : NULL;
	return MPI_SUCCESS;
}
EXPORT_MPI(Win_shared_query);

int PMPI_Win_get_group(MPI_Win win, MPI_Group *group)
{
	struct window *window;
	int err = window_lookup(win, &window) ?: check_pointer(group);

	if (!err)
		*group = object_name(&window->comm->group->object);
	return on_window(win, err);
}
EXPORT_MPI(Win_get_group);

/* No hint would make a window faster, so none is taken. */
int PMPI_Win_set_info(MPI_Win win, MPI_Info info)
{
	struct window *window;

	return on_window(win, window_lookup(win, &window) ?: info_check(info));
}
EXPORT_MPI(Win_set_info);

int PMPI_Win_get_info(MPI_Win win, MPI_Info *info_used)
{
	static const char *const hints[][2] = {
		{ "no_locks", "false" },
		{ "accumulate_ordering", "rar,raw,war,waw" },
		{ "accumulate_ops", "same_op_no_op" },
		{ "same_size", "false" },
		{ "same_disp_unit", "false" },
		{ "alloc_shared_noncontig", "false" },
	};
	struct window *window;
	MPI_Info made;
	int err = window_lookup(win, &window) ?: check_pointer(info_used) ?: info_create(&made);

	if (err)
		return on_window(win, err);
	for (size_t i = 0; !err && i < ARRAY_SIZE(hints); i++)
		err = info_put(made, hints[i][0], hints[i][1]);
	return on_window(win, info_hand_over(made, err, info_used));
}
EXPORT_MPI(Win_get_info);

int PMPI_Win_set_name(MPI_Win win, const char *win_name)
{
	struct window *window;
	int err = window_lookup(win, &window) ?: check_pointer(win_name);

	if (!err)
		snprintf(window->name, sizeof(window->name), "%s", win_name);
	return on_window(win, err);
}
EXPORT_MPI(Win_set_name);

int PMPI_Win_get_name(MPI_Win win, char *win_name, int *resultlen)
{
	struct window *window;
	int err = check_pointer(win_name) ?: check_pointer(resultlen);

	if (!err && win == MPI_WIN_NULL) { /* as MPI-4.1 and MPICH allow */
		*resultlen = snprintf(win_name, MPI_MAX_OBJECT_NAME, "MPI_WIN_NULL");
		return MPI_SUCCESS;
	}
	err = err ?: window_lookup(win, &window);
	if (!err)
		*resultlen = snprintf(win_name, MPI_MAX_OBJECT_NAME, "%s", window->name);
	return on_window(win, err);
}
EXPORT_MPI(Win_get_name);

int PMPI_Win_create_errhandler(MPI_Win_errhandler_function *function, MPI_Errhandler *errhandler)
{
	return on_world(errhandler_create((struct handler_function){ .plain = function },
					  KIND_WINDOW, errhandler));
}
EXPORT_MPI(Win_create_errhandler);

int PMPI_Win_set_errhandler(MPI_Win win, MPI_Errhandler errhandler)
{
	struct window *window;
	int err = window_lookup(win, &window);

	return on_window(win,
			 err ?: errhandler_replace(&window->errhandler, KIND_WINDOW, errhandler));
}
EXPORT_MPI(Win_set_errhandler);

int PMPI_Win_get_errhandler(MPI_Win win, MPI_Errhandler *errhandler)
{
	struct window *window;
	int err = window_lookup(win, &window);

	return on_window(win, err ?: errhandler_name(&window->errhandler, errhandler));
}
EXPORT_MPI(Win_get_errhandler);

int PMPI_Win_call_errhandler(MPI_Win win, int errorcode)
{
	struct window *window;
	int err = window_lookup(win, &window);

	if (!err)
		errhandler_raise(&window->errhandler, win, __func__, errorcode);
	return on_window(win, err);
}
EXPORT_MPI(Win_call_errhandler);
