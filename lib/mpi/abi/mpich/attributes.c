// SPDX-License-Identifier: MIT
/* The calls on attributes, with the hooks of MPICH's Fortran library, and the predefined ones. */
#include "lib/mpi/abi/mpich/fortran.h"
#include "lib/mpi/object/comm.h"
#include "lib/mpi/rma/window.h"
#include "lib/mpi/type/datatype.h"

static int bearer_lookup(enum handle_kind kind, int handle, struct bearer *bearer)
{
	struct datatype *type;
	struct window *window;
	struct comm *comm;
	int err;

	*bearer = (struct bearer){ kind, handle, NULL };
	if (kind == KIND_COMM) {
		err = comm_lookup(handle, &comm);
		bearer->list = err ? NULL : &comm->attributes;
	} else if (kind == KIND_DATATYPE) {
		err = check_running() ?: datatype_lookup(handle, "datatype", &type);
		bearer->list = err ? NULL : &type->attributes;
	} else {
		err = window_lookup(handle, &window);
		bearer->list = err ? NULL : &window->attributes;
	}
	return err;
}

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
	static const int tag_ub = TAG_UPPER_BOUND, host = MPI_PROC_NULL, io = MPI_ANY_SOURCE;
	static const int wtime_is_global = 0;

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
		*found = predefined_int(&last_used_code);
		return MPI_SUCCESS;
	case MPI_APPNUM:
		if (process.appnum >= 0)
			*found = predefined_int(&process.appnum);
		return MPI_SUCCESS;
	}
	return fail(MPI_ERR_KEYVAL, "keyval %#x is not for communicators", keyval);
}

static int predefined_of_window(const struct window *window, int keyval, struct predefined *found)
{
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
		*found = predefined_int(&window->flavor);
		return MPI_SUCCESS;
	case MPI_WIN_MODEL:
		*found = predefined_int(&window->model);
		return MPI_SUCCESS;
	}
	return fail(MPI_ERR_KEYVAL, "keyval %#x is not for windows", keyval);
}

static int get_predefined(const struct bearer *bearer, int keyval, void **value, int *flag,
			  enum value_form form)
{
	/* C's keys are odd, and Fortran's are one more. */
	bool fortran_key = !(keyval & 1);
	struct predefined found = {};
	int err;

	if (bearer->kind == KIND_COMM)
		err = predefined_of_comm(keyval - fortran_key, &found);
	else if (bearer->kind == KIND_WINDOW)
		err = predefined_of_window(container_of(bearer->list, struct window, attributes),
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

static int get_attr(enum handle_kind kind, int handle, int keyval, void *attribute_val, int *flag,
		    enum value_form form)
{
	struct bearer bearer;
	int err = bearer_lookup(kind, handle, &bearer) ?: check_pointer(attribute_val) ?:
		  check_pointer(flag);

	if (err)
		return err;
	if (handle_is_builtin(keyval, KIND_KEYVAL))
		return get_predefined(&bearer, keyval, attribute_val, flag, form);
	return attribute_get(&bearer, keyval, attribute_val, flag, form);
}

static int set_attr(enum handle_kind kind, int handle, int keyval, void *value,
		    enum value_form form)
{
	struct bearer bearer;

	return bearer_lookup(kind, handle, &bearer) ?: attribute_set(&bearer, keyval, value, form);
}

static int delete_attr(enum handle_kind kind, int handle, int keyval)
{
	struct bearer bearer;

	return bearer_lookup(kind, handle, &bearer) ?: attribute_delete(&bearer, keyval);
}

static int create_keyval(enum handle_kind kind, MPI_Copy_function *copy_fn,
			 MPI_Delete_function *delete_fn, int *keyval, void *extra_state)
{
	return check_running() ?: check_pointer(keyval) ?:
	       keyval_create(kind, copy_fn, delete_fn, extra_state, keyval);
}

static int free_keyval(enum handle_kind kind, int *keyval)
{
	return check_running() ?: check_pointer(keyval) ?: keyval_free(kind, keyval);
}

/* Communicators */

int PMPI_Comm_create_keyval(MPI_Comm_copy_attr_function *comm_copy_attr_fn,
			    MPI_Comm_delete_attr_function *comm_delete_attr_fn, int *comm_keyval,
			    void *extra_state)
{
	return on_world(create_keyval(KIND_COMM, comm_copy_attr_fn, comm_delete_attr_fn,
				      comm_keyval, extra_state));
}
EXPORT_MPI(Comm_create_keyval);

int PMPI_Comm_free_keyval(int *comm_keyval)
{
	return on_world(free_keyval(KIND_COMM, comm_keyval));
}
EXPORT_MPI(Comm_free_keyval);

int PMPI_Comm_set_attr(MPI_Comm comm, int comm_keyval, void *attribute_val)
{
	return on_comm(comm, set_attr(KIND_COMM, comm, comm_keyval, attribute_val, FORM_POINTER));
}
EXPORT_MPI(Comm_set_attr);

int PMPI_Comm_get_attr(MPI_Comm comm, int comm_keyval, void *attribute_val, int *flag)
{
	return on_comm(comm,
		       get_attr(KIND_COMM, comm, comm_keyval, attribute_val, flag, FORM_POINTER));
}
EXPORT_MPI(Comm_get_attr);

int PMPI_Comm_delete_attr(MPI_Comm comm, int comm_keyval)
{
	return on_comm(comm, delete_attr(KIND_COMM, comm, comm_keyval));
}
EXPORT_MPI(Comm_delete_attr);

int MPII_Comm_set_attr(MPI_Comm comm, int keyval, void *value, enum value_form form)
{
	return result_on_comm(comm, "MPI_Comm_set_attr",
			      set_attr(KIND_COMM, comm, keyval, value, form));
}

int MPII_Comm_get_attr(MPI_Comm comm, int keyval, void *value, int *flag, enum value_form form)
{
	return result_on_comm(comm, "MPI_Comm_get_attr",
			      get_attr(KIND_COMM, comm, keyval, value, flag, form));
}

/* Datatypes */

int PMPI_Type_create_keyval(MPI_Type_copy_attr_function *type_copy_attr_fn,
			    MPI_Type_delete_attr_function *type_delete_attr_fn, int *type_keyval,
			    void *extra_state)
{
	return on_world(create_keyval(KIND_DATATYPE, type_copy_attr_fn, type_delete_attr_fn,
				      type_keyval, extra_state));
}
EXPORT_MPI(Type_create_keyval);

int PMPI_Type_free_keyval(int *type_keyval)
{
	return on_world(free_keyval(KIND_DATATYPE, type_keyval));
}
EXPORT_MPI(Type_free_keyval);

int PMPI_Type_set_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val)
{
	return on_world(
		set_attr(KIND_DATATYPE, datatype, type_keyval, attribute_val, FORM_POINTER));
}
EXPORT_MPI(Type_set_attr);

int PMPI_Type_get_attr(MPI_Datatype datatype, int type_keyval, void *attribute_val, int *flag)
{
	return on_world(
		get_attr(KIND_DATATYPE, datatype, type_keyval, attribute_val, flag, FORM_POINTER));
}
EXPORT_MPI(Type_get_attr);

int PMPI_Type_delete_attr(MPI_Datatype datatype, int type_keyval)
{
	return on_world(delete_attr(KIND_DATATYPE, datatype, type_keyval));
}
EXPORT_MPI(Type_delete_attr);

int MPII_Type_set_attr(MPI_Datatype datatype, int keyval, void *value, enum value_form form)
{
	return result_on_comm(MPI_COMM_WORLD, "MPI_Type_set_attr",
			      set_attr(KIND_DATATYPE, datatype, keyval, value, form));
}

int MPII_Type_get_attr(MPI_Datatype datatype, int keyval, void *value, int *flag,
		       enum value_form form)
{
	return result_on_comm(MPI_COMM_WORLD, "MPI_Type_get_attr",
			      get_attr(KIND_DATATYPE, datatype, keyval, value, flag, form));
}

/* Windows */

int PMPI_Win_create_keyval(MPI_Win_copy_attr_function *win_copy_attr_fn,
			   MPI_Win_delete_attr_function *win_delete_attr_fn, int *win_keyval,
			   void *extra_state)
{
	return on_world(create_keyval(KIND_WINDOW, win_copy_attr_fn, win_delete_attr_fn, win_keyval,
				      extra_state));
}
EXPORT_MPI(Win_create_keyval);

int PMPI_Win_free_keyval(int *win_keyval)
{
	return on_world(free_keyval(KIND_WINDOW, win_keyval));
}
EXPORT_MPI(Win_free_keyval);

int PMPI_Win_set_attr(MPI_Win win, int win_keyval, void *attribute_val)
{
	return on_window(win, set_attr(KIND_WINDOW, win, win_keyval, attribute_val, FORM_POINTER));
}
EXPORT_MPI(Win_set_attr);

int PMPI_Win_get_attr(MPI_Win win, int win_keyval, void *attribute_val, int *flag)
{
	return on_window(win,
			 get_attr(KIND_WINDOW, win, win_keyval, attribute_val, flag, FORM_POINTER));
}
EXPORT_MPI(Win_get_attr);

int PMPI_Win_delete_attr(MPI_Win win, int win_keyval)
{
	return on_window(win, delete_attr(KIND_WINDOW, win, win_keyval));
}
EXPORT_MPI(Win_delete_attr);

int MPII_Win_set_attr(MPI_Win win, int keyval, void *value, enum value_form form)
{
	return result_on_window(win, "MPI_Win_set_attr",
				set_attr(KIND_WINDOW, win, keyval, value, form));
}

int MPII_Win_get_attr(MPI_Win win, int keyval, void *value, int *flag, enum value_form form)
{
	return result_on_window(win, "MPI_Win_get_attr",
				get_attr(KIND_WINDOW, win, keyval, value, flag, form));
}

/* MPI-1's names */

int PMPI_Keyval_create(MPI_Copy_function *copy_fn, MPI_Delete_function *delete_fn, int *keyval,
		       void *extra_state)
{
	return on_world(create_keyval(KIND_COMM, copy_fn, delete_fn, keyval, extra_state));
}
EXPORT_MPI(Keyval_create);

int PMPI_Keyval_free(int *keyval)
{
	return on_world(free_keyval(KIND_COMM, keyval));
}
EXPORT_MPI(Keyval_free);

int PMPI_Attr_put(MPI_Comm comm, int keyval, void *attribute_val)
{
	return on_comm(comm, set_attr(KIND_COMM, comm, keyval, attribute_val, FORM_POINTER));
}
EXPORT_MPI(Attr_put);

int PMPI_Attr_get(MPI_Comm comm, int keyval, void *attribute_val, int *flag)
{
	return on_comm(comm, get_attr(KIND_COMM, comm, keyval, attribute_val, flag, FORM_POINTER));
}
EXPORT_MPI(Attr_get);

int PMPI_Attr_delete(MPI_Comm comm, int keyval)
{
	return on_comm(comm, delete_attr(KIND_COMM, comm, keyval));
}
EXPORT_MPI(Attr_delete);
