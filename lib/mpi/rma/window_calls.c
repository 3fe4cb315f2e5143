// SPDX-License-Identifier: MIT
/* The calls that ask about a window. */
#include <string.h>

#include "lib/mpi/rma/window.h"

static int first_with_memory(const struct window *window)
{
	for (int rank = 0; rank < window->nr_targets; rank++)
		if (window->targets[rank].size)
			return rank;
	return 0;
}

int window_query_shared(struct window *window, int rank, MPI_Aint *size, MPI_Count *disp_unit,
			void **base)
{
	struct target *target;
	int err;

	if (window->flavor == MPI_WIN_FLAVOR_DYNAMIC)
		return fail(MPI_ERR_RMA_FLAVOR, "win is dynamic");
	err = target_lookup(window, rank == MPI_PROC_NULL ? first_with_memory(window) : rank,
			    &target);
	if (err)
		return err;
	/* As in MPI-4.1, any flavour may be asked: what is not mapped has no size. */
	*size = target->mapped ? (MPI_Aint)target->size : 0;
	*disp_unit = (MPI_Count)target->disp_unit;
	*base = *size ? target->mapped : NULL;
	return MPI_SUCCESS;
}

/* No hint would make a window faster, so every window reports the defaults. */
int window_hints(struct info **hints)
{
	static const char *const defaults[][2] = {
		{ "no_locks", "false" },
		{ "accumulate_ordering", "rar,raw,war,waw" },
		{ "accumulate_ops", "same_op_no_op" },
		{ "same_size", "false" },
		{ "same_disp_unit", "false" },
		{ "alloc_shared_noncontig", "false" },
	};
	int err = info_create_with_memory_kinds(hints);

	if (err)
		return err;
	for (size_t i = 0; !err && i < ARRAY_SIZE(defaults); i++)
		err = info_set(*hints, defaults[i][0], defaults[i][1]);
	return info_keep_unless(err, *hints);
}
