// SPDX-License-Identifier: MIT
/* Error handlers: their references, their slots, and running them. */
#include "lib/mpi/runtime/errhandler.h"

struct errhandler errors_are_fatal = PREDEFINED_ERRHANDLER;
struct errhandler errors_abort = PREDEFINED_ERRHANDLER;
struct errhandler errors_return = PREDEFINED_ERRHANDLER;
struct object_table errhandler_table;

static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;

int errhandler_create(struct callback callback, enum object_kind kind, struct errhandler **handler)
{
	*handler = table_add(&errhandler_table, sizeof(**handler), KIND_ERRHANDLER);
	if (!*handler)
		return fail_memory();
	(*handler)->kind = kind;
	(*handler)->callback = callback;
	return MPI_SUCCESS;
}

static void errhandler_put(struct errhandler *handler)
{
	if (!handler || !object_put(&handler->object))
		return;
	callback_destroy(&handler->callback);
	table_remove(&errhandler_table, &handler->object);
}

int errhandler_free(struct errhandler *handler)
{
	if (!handler->kind)
		return MPI_SUCCESS;
	if (!object_put_user(&handler->object))
		return fail(MPI_ERR_ARG, "errhandler has been freed already");
	errhandler_put(handler);
	return MPI_SUCCESS;
}

struct errhandler *errhandler_get(struct errhandler *const *slot)
{
	struct errhandler *handler;

	pthread_mutex_lock(&slots_lock);
	handler = *slot ?: &errors_are_fatal;
	object_get(&handler->object);
	pthread_mutex_unlock(&slots_lock);
	return handler;
}

void errhandler_set(struct errhandler **slot, struct errhandler *handler)
{
	struct errhandler *old;

	if (handler)
		object_get(&handler->object);
	pthread_mutex_lock(&slots_lock);
	old = *slot;
	*slot = handler;
	pthread_mutex_unlock(&slots_lock);
	errhandler_put(old);
}

bool errhandler_is_set(struct errhandler *const *slot)
{
	bool is_set;

	pthread_mutex_lock(&slots_lock);
	is_set = *slot;
	pthread_mutex_unlock(&slots_lock);
	return is_set;
}

struct errhandler *errhandler_get_user(struct errhandler *const *slot)
{
	struct errhandler *handler = errhandler_get(slot);

	if (handler->kind)
		object_get_user(&handler->object);
	errhandler_put(handler);
	return handler;
}

int errhandler_replace(struct errhandler **slot, enum object_kind kind, struct errhandler *handler)
{
	if (handler->kind && handler->kind != kind)
		return fail(MPI_ERR_ARG, "errhandler was created for another kind of object");
	errhandler_set(slot, handler);
	return MPI_SUCCESS;
}

/*
 * Takes over the caller's reference. The program's function may throw or jump past us, so the
 * reference is put first, unless it keeps state alive that the function needs.
 */
static void call_program(struct errhandler *handler, struct subject subject, int code)
{
	struct callback callback = handler->callback;

	if (!callback.destructor)
		errhandler_put(handler);
	if (callback.function)
		abi_call_errhandler(&callback, subject, code);
	if (callback.destructor)
		errhandler_put(handler);
}

/*
 * Another language's library may pass each code that a call returns to MPI_Comm_call_errhandler()
 * or its sibling, as MPICH's C++ does. The handler has seen this code already, and must not run
 * twice.
 */
static __thread int returned_to_library;

int errhandler_raise(struct errhandler *const *slot, struct subject subject, const char *call,
		     int code)
{
	struct errhandler *handler = errhandler_get(slot);
	bool has_library = handler->callback.proxy || handler->callback.convention;
	int named;

	if (handler == &errors_are_fatal || handler == &errors_abort)
		error_die(code, call);
	named = error_in_call(code, call);
	if (code && code == returned_to_library)
		errhandler_put(handler);
	else
		call_program(handler, subject, named);
	returned_to_library = has_library && named != code ? named : MPI_SUCCESS;
	return named;
}
