// SPDX-License-Identifier: MIT
/* The predefined attributes, whose keyvals are the ABI's. */
#include "lib/mpi/abi/common/entry.h"

/* A predefined attribute, as each language gets it. */
struct predefined {
	const void *in_c;
	MPI_Aint in_fortran;
	bool is_set;
};

static struct predefined predefined_int(const int *number)
{
	return (struct predefined){ number, READ_ONCE(*number), true };
}

static int predefined_of_comm(int keyval, struct predefined *found)
{
	static const int host = IN_ABI(MPI_PROC_NULL), io = IN_ABI(MPI_ANY_SOURCE);
	static const int tag_ub = TAG_UPPER_BOUND, wtime_is_global = 0;

	switch (keyval) {
	case MPI_TAG_UB:
		*found = predefined_int(&tag_ub);
		return MPI_SUCCESS;
	case MPI_HOST:
		*found = predefined_int(&host);
		return MPI_SUCCESS;
	case MPI_IO:
		*found = predefined_int(&io);
		return MPI_SUCCESS;
	case MPI_WTIME_IS_GLOBAL:
		*found = predefined_int(&wtime_is_global);
		return MPI_SUCCESS;
	case MPI_UNIVERSE_SIZE: /* nothing can be spawned */
		*found = predefined_int(&comm_world.size);
		return MPI_SUCCESS;
	case MPI_LASTUSEDCODE:
		*found = predefined_int(last_code_in_abi());
		return MPI_SUCCESS;
	case MPI_APPNUM:
		if (process.appnum >= 0)
			*found = predefined_int(&process.appnum);
		return MPI_SUCCESS;
	}
	return fail(MPI_ERR_KEYVAL, "keyval %#x is not for communicators", keyval);
}

/* The names are those of enumerators, so they reach IN_ABI() as they are. */
#define BOTH(name) [name] = IN_ABI(name)

static int predefined_of_window(const struct window *window, int keyval, struct predefined *found)
{
	static const int flavors[] = { BOTH(MPI_WIN_FLAVOR_CREATE), BOTH(MPI_WIN_FLAVOR_ALLOCATE),
				       BOTH(MPI_WIN_FLAVOR_DYNAMIC), BOTH(MPI_WIN_FLAVOR_SHARED) };
	static const int models[] = { BOTH(MPI_WIN_SEPARATE), BOTH(MPI_WIN_UNIFIED) };

	switch (keyval) {
	case MPI_WIN_BASE:
		*found = (struct predefined){ window->base, (MPI_Aint)window->base, true };
		return MPI_SUCCESS;
	case MPI_WIN_SIZE:
		*found = (struct predefined){ &window->size, window->size, true };
		return MPI_SUCCESS;
	case MPI_WIN_DISP_UNIT:
		*found = predefined_int(&window->disp_unit);
		return MPI_SUCCESS;
	case MPI_WIN_CREATE_FLAVOR:
		*found = predefined_int(&flavors[window->flavor]);
		return MPI_SUCCESS;
	case MPI_WIN_MODEL:
		*found = predefined_int(&models[window->model]);
		return MPI_SUCCESS;
	}
	return fail(MPI_ERR_KEYVAL, "keyval %#x is not for windows", keyval);
}

static int get_predefined(const struct attribute_owner *owner, int keyval, void **value, int *flag,
			  enum value_form form)
{
	bool fortran_key = is_fortran_keyval(keyval);
	struct predefined found = {};
	int err;

	if (owner->subject.kind == KIND_COMM)
		err = predefined_of_comm(keyval - fortran_key, &found);
	else if (owner->subject.kind == KIND_WINDOW)
		err = predefined_of_window(container_of(owner->list, struct window, attributes),
					   keyval - fortran_key, &found);
	else
		err = fail(MPI_ERR_KEYVAL, "keyval %#x is not for datatypes", keyval);
	if (err)
		return err;
	*flag = found.is_set;
	if (found.is_set)
		*value = fortran_key || form != FORM_POINTER ? pointer_to(found.in_fortran) :
							       (void *)found.in_c;
	return MPI_SUCCESS;
}

int get_attribute(const struct attribute_owner *owner, int keyval, void **value, int *flag,
		  enum value_form form)
{
	if (is_predefined_keyval(keyval))
		return get_predefined(owner, keyval, value, flag, form);
	return attribute_get(owner, keyval, value, flag, form);
}
