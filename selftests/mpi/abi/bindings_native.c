// SPDX-License-Identifier: MIT
/* The hooks that the Fortran and C++ libraries of MPICH 4.3 and 5.0 use, called as they do. */
#include <setjmp.h>

#include "selftests/support/mpi_job.h"

typedef void handler_x(int handle, int code, void *state);
typedef int create_handler_x(handler_x *function, void (*destructor)(void *), void *state,
			     MPI_Errhandler *errhandler);

create_handler_x MPIX_Comm_create_errhandler_x, MPIX_Win_create_errhandler_x;
int MPIX_Op_create_x(void (*function)(void *, void *, MPI_Count, MPI_Datatype, void *),
		     void (*destructor)(void *), int commute, void *state, MPI_Op *op);
extern int MPIR_fortran_true, MPIR_fortran_false;

struct state {
	int base;
	int nr_calls, handle, code;
	int nr_destructions;
};

static void destroy(void *state)
{
	((struct state *)state)->nr_destructions++;
}

static void append_digit(void *in, void *inout, MPI_Count len, MPI_Datatype type, void *cookie)
{
	const struct state *state = cookie;

	CHECK(type == MPI_INTEGER && len == 1 && !state->nr_destructions);
	*(int *)inout += *(int *)in * state->base;
}

MPI_TEST(an_operation_keeps_its_state_until_its_last_use, 2)
{
	struct state state = { .base = 10 };
	int digit = rank + 1, number = 0, commutes;
	MPI_Request request;
	MPI_Op op;

	MPIX_Op_create_x(append_digit, destroy, 0, &state, &op);
	MPI_Op_commutative(op, &commutes);
	MPI_Iallreduce(&digit, &number, 1, MPI_INTEGER, op, MPI_COMM_WORLD, &request);
	MPI_Op_free(&op);
	MPI_Wait(&request, MPI_STATUS_IGNORE);
	CHECK(!commutes && number == 12 && state.nr_destructions == 1);
}

static void note(int handle, int code, void *cookie)
{
	struct state *state = cookie;

	CHECK(!state->nr_destructions);
	state->nr_calls++;
	state->handle = handle;
	state->code = code;
}

static int send_to_nobody(MPI_Comm comm)
{
	return MPI_Send(&rank, 1, MPI_INT, size, 0, comm);
}

MPI_TEST(a_handler_keeps_its_state_and_hears_of_an_error_once, 1)
{
	struct state state = {};
	MPI_Errhandler handler;
	MPI_Comm comm;
	int code;

	MPI_Comm_dup(MPI_COMM_WORLD, &comm);
	MPIX_Comm_create_errhandler_x(note, destroy, &state, &handler);
	MPI_Comm_set_errhandler(comm, handler);
	MPI_Errhandler_free(&handler);
	code = send_to_nobody(comm);
	CHECK_CLASS(MPI_ERR_RANK, code);
	MPI_Comm_call_errhandler(comm, code); /* as C++ does */
	CHECK(state.nr_calls == 1 && state.handle == comm && state.code == code);
	MPI_Comm_call_errhandler(comm, code);
	MPI_Comm_call_errhandler(comm, code);
	CHECK_EQ(state.nr_calls, 3);
	MPI_Comm_free(&comm);
	CHECK_EQ(state.nr_destructions, 1);
}

MPI_TEST(a_window_has_such_handlers_too, 1)
{
	struct state state = {};
	MPI_Errhandler handler;
	MPI_Win win;

	MPI_Win_create_dynamic(MPI_INFO_NULL, MPI_COMM_WORLD, &win);
	MPIX_Win_create_errhandler_x(note, destroy, &state, &handler);
	MPI_Win_set_errhandler(win, handler);
	CHECK_CLASS(MPI_ERR_RMA_SYNC, MPI_Win_unlock(0, win));
	CHECK(state.nr_calls == 1 && state.handle == win);
	MPI_Win_free(&win);
	MPI_Errhandler_free(&handler);
	CHECK_EQ(state.nr_destructions, 1);
}

static jmp_buf catcher;

static void jump_out(MPI_Comm *comm, int *code, ...)
{
	longjmp(catcher, 1);
}

MPI_TEST(a_handler_that_never_returns_is_still_freed, 1)
{
	static MPI_Errhandler first, second, handle;

	MPI_Comm_create_errhandler(jump_out, &first);
	MPI_Comm_set_errhandler(MPI_COMM_WORLD, first);
	if (!setjmp(catcher))
		CHECK(send_to_nobody(MPI_COMM_WORLD) && false);
	return_errors();
	handle = first;
	MPI_Errhandler_free(&first);
	MPI_Comm_create_errhandler(jump_out, &second);
	CHECK_EQ(second, handle); /* it has taken the vacant place */
	MPI_Errhandler_free(&second);
}

MPI_TEST(logicals_are_those_of_our_reductions, 1)
{
	int in[] = { MPIR_fortran_true, MPIR_fortran_true };
	int inout[] = { MPIR_fortran_true, MPIR_fortran_false };

	MPI_Reduce_local(in, inout, 2, MPI_LOGICAL, MPI_LXOR);
	CHECK(inout[0] == MPIR_fortran_false && inout[1] == MPIR_fortran_true && inout[1] == 1);
}

#define SURVIVES(kind, handle) (PMPI_##kind##_f2c(PMPI_##kind##_c2f(handle)) == (handle))

TEST(conversions_have_profiling_names)
{
	EXPECT_TRUE(SURVIVES(Comm, MPI_COMM_WORLD) && SURVIVES(Errhandler, MPI_ERRORS_ABORT) &&
		    SURVIVES(Group, MPI_GROUP_NULL) && SURVIVES(Info, MPI_INFO_NULL) &&
		    SURVIVES(Message, MPI_MESSAGE_NULL) && SURVIVES(Op, MPI_SUM) &&
		    SURVIVES(Request, MPI_REQUEST_NULL) && SURVIVES(Type, MPI_INT) &&
		    SURVIVES(Win, MPI_WIN_NULL));
}

JOB_TEST_MAIN
