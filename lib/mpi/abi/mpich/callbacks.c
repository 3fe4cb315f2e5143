// SPDX-License-Identifier: MIT
/*
 * How MPICH's Fortran and C++ libraries give us the program's operations and error handlers. In
 * MPICH 4.0 they make them as C does, and C++ then names a proxy. From 4.3 on, they use the _x calls.
 */
#include "lib/mpi/type/op.h"

exported void MPII_Op_set_cxx(MPI_Op op, op_proxy *proxy);
exported void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, handler_proxy *proxy);
exported int PMPIX_Op_create_x(stateful_user_function *user_fn, void (*destructor)(void *),
			       int commute, void *extra_state, MPI_Op *op);
exported int PMPIX_Comm_create_errhandler_x(stateful_handler_function *function,
					    void (*destructor)(void *), void *extra_state,
					    MPI_Errhandler *errhandler);
exported __typeof__(PMPIX_Comm_create_errhandler_x) PMPIX_Win_create_errhandler_x;

void MPII_Op_set_cxx(MPI_Op op, op_proxy *proxy)
{
	struct op *found;

	if (!op_lookup(op, &found) && found->function.plain)
		found->function.proxy = proxy;
}

void MPII_Errhandler_set_cxx(MPI_Errhandler errhandler, handler_proxy *proxy)
{
	errhandler_set_proxy(errhandler, proxy);
}

int PMPIX_Op_create_x(stateful_user_function *user_fn, void (*destructor)(void *), int commute,
		      void *extra_state, MPI_Op *op)
{
	struct user_function function = { .stateful = user_fn,
					  .state = { extra_state, destructor } };

	return on_world(op_create(function, commute, op));
}
EXPORT_MPIX(Op_create_x);

int PMPIX_Comm_create_errhandler_x(stateful_handler_function *function, void (*destructor)(void *),
				   void *extra_state, MPI_Errhandler *errhandler)
{
	struct handler_function own = { .stateful = function,
					.state = { extra_state, destructor } };

	return on_world(errhandler_create(own, KIND_COMM, errhandler));
}
EXPORT_MPIX(Comm_create_errhandler_x);

int PMPIX_Win_create_errhandler_x(stateful_handler_function *function, void (*destructor)(void *),
				  void *extra_state, MPI_Errhandler *errhandler)
{
	struct handler_function own = { .stateful = function,
					.state = { extra_state, destructor } };

	return on_world(errhandler_create(own, KIND_WINDOW, errhandler));
}
EXPORT_MPIX(Win_create_errhandler_x);
