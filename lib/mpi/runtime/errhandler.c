// SPDX-License-Identifier: MIT
/* Error handlers, and the calls for those of communicators. */
#include "lib/mpi/object/comm.h"

#define PREDEFINED(handle) { .object = { handle, 1, { 1 } } }

/* MPI::ERRORS_THROW_EXCEPTIONS. The C++ library throws when it gets the code. */
#define ERRORS_THROW_EXCEPTIONS ((MPI_Errhandler)0x54000002)

/* What a handler_proxy takes as a kind. */
enum { PROXY_COMM = 0, PROXY_WINDOW = 2 };

static struct errhandler errors_are_fatal = PREDEFINED(MPI_ERRORS_ARE_FATAL);
static struct errhandler errors_abort = PREDEFINED(MPI_ERRORS_ABORT);
static struct errhandler errors_return = PREDEFINED(MPI_ERRORS_RETURN);
static struct errhandler errors_throw = PREDEFINED(ERRORS_THROW_EXCEPTIONS);

static struct table errhandlers;
static pthread_mutex_t slots_lock = PTHREAD_MUTEX_INITIALIZER;

static struct errhandler *find(MPI_Errhandler handle)
{
	switch (handle) {
	case MPI_ERRORS_ARE_FATAL:
		return &errors_are_fatal;
	case MPI_ERRORS_ABORT:
		return &errors_abort;
	case MPI_ERRORS_RETURN:
		return &errors_return;
	case ERRORS_THROW_EXCEPTIONS:
		return &errors_throw;
	default:
		return table_find(&errhandlers, sizeof(struct errhandler), handle);
	}
}

static int refuse(MPI_Errhandler handle)
{
	return fail_handle(MPI_ERR_ARG, "errhandler", handle, "handler of errors");
}

static int errhandler_lookup(MPI_Errhandler handle, enum handle_kind kind,
			     struct errhandler **handler)
{
	*handler = find(handle);
	if (!*handler)
		return failure(refuse(handle));
	if ((*handler)->kind && (*handler)->kind != kind)
		return fail(MPI_ERR_ARG, "errhandler was created for another kind of object");
	return MPI_SUCCESS;
}

struct errhandler *errhandler_get(struct errhandler *const *slot)
{
	struct errhandler *handler;

	pthread_mutex_lock(&slots_lock);
	handler = *slot ?: &errors_are_fatal;
	object_hold(&handler->object);
	pthread_mutex_unlock(&slots_lock);
	return handler;
}

static void errhandler_drop(struct errhandler *handler)
{
	if (!handler || !object_drop(&handler->object))
		return;
	extra_state_destroy(&handler->function.state);
	table_remove(&errhandlers, &handler->object);
}

void errhandler_set(struct errhandler **slot, struct errhandler *handler)
{
	struct errhandler *old;

	if (handler)
		object_hold(&handler->object);
	pthread_mutex_lock(&slots_lock);
	old = *slot;
	*slot = handler;
	pthread_mutex_unlock(&slots_lock);
	errhandler_drop(old);
}

/*
 * Takes over the hold. The function may throw or jump past us, so the hold goes first, unless there
 * is state that it must keep.
 */
static void call_program(struct errhandler *handler, int handle, int code)
{
	struct handler_function function = handler->function;
	int kind = handler->kind == KIND_COMM ? PROXY_COMM : PROXY_WINDOW;

	if (function.stateful)
		function.stateful(handle, code, function.state.pointer);
	errhandler_drop(handler);
	if (function.proxy)
		function.proxy(kind, &handle, &code, function.plain);
	else if (function.plain)
		function.plain(&handle, &code);
}

/*
 * MPICH's C++ library passes each code that a call returns to MPI_Comm_call_errhandler() or its
 * sibling. The handler has heard of this one already, and must not run twice.
 */
static __thread int returned_to_library;

int errhandler_raise(struct errhandler *const *slot, int handle, const char *call, int code)
{
	struct errhandler *handler = errhandler_get(slot);
	bool has_library = handler->function.proxy || handler->function.stateful;
	int named;

	if (handler == &errors_are_fatal || handler == &errors_abort)
		error_die(code, call);
	named = error_in_call(code, call);
	if (code && code == returned_to_library)
		errhandler_drop(handler);
	else
		call_program(handler, handle, named);
	returned_to_library = has_library && named != code ? named : MPI_SUCCESS;
	return named;
}

/* MPI-3.1 raises errors that have no object on the world, and MPI-4 on MPI_COMM_SELF. */
static struct comm *comm_for_no_object(void)
{
	bool only_self;

	pthread_mutex_lock(&slots_lock);
	only_self = comm_self.errhandler && !comm_world.errhandler;
	pthread_mutex_unlock(&slots_lock);
	return only_self ? &comm_self : &comm_world;
}

int raise_on_comm(MPI_Comm handle, const char *call, int code)
{
	struct comm *comm = comm_find(handle) ?: comm_for_no_object();

	return errhandler_raise(&comm->errhandler, comm->object.handle, call, code);
}

int errhandler_create(struct handler_function function, enum handle_kind kind,
		      MPI_Errhandler *errhandler)
{
	struct errhandler *handler;
	int err = function.plain || function.stateful ? check_pointer(errhandler) :
							fail(MPI_ERR_ARG, "function is NULL");

	if (err)
		return err;
	handler = table_add(&errhandlers, sizeof(*handler), KIND_ERRHANDLER);
	if (!handler)
		return fail_memory();
	handler->kind = kind;
	handler->function = function;
	*errhandler = handler->object.handle;
	return MPI_SUCCESS;
}

void errhandler_set_proxy(MPI_Errhandler errhandler, handler_proxy *proxy)
{
	struct errhandler *handler = find(errhandler);

	if (handler && handler->function.plain)
		handler->function.proxy = proxy;
}

int errhandler_name(struct errhandler *const *slot, MPI_Errhandler *errhandler)
{
	struct errhandler *handler;

	if (!errhandler)
		return check_pointer(errhandler);
	handler = errhandler_get(slot);
	*errhandler = handler->kind ? object_name(&handler->object) : handler->object.handle;
	errhandler_drop(handler);
	return MPI_SUCCESS;
}

int errhandler_replace(struct errhandler **slot, enum handle_kind kind, MPI_Errhandler errhandler)
{
	struct errhandler *handler;
	int err = errhandler_lookup(errhandler, kind, &handler);

	if (!err)
		errhandler_set(slot, handler);
	return err;
}

int PMPI_Errhandler_free(MPI_Errhandler *errhandler)
{
	struct errhandler *handler = errhandler ? find(*errhandler) : NULL;

	if (!handler || (handler->kind && !object_unname(&handler->object)))
		return on_world(errhandler ? refuse(*errhandler) : check_pointer(errhandler));
	if (handler->kind)
		errhandler_drop(handler);
	*errhandler = MPI_ERRHANDLER_NULL;
	return MPI_SUCCESS;
}
EXPORT_MPI(Errhandler_free);

int PMPI_Comm_create_errhandler(MPI_Comm_errhandler_function *function, MPI_Errhandler *errhandler)
{
	return on_world(errhandler_create((struct handler_function){ .plain = function }, KIND_COMM,
					  errhandler));
}
EXPORT_MPI(Comm_create_errhandler);

int PMPI_Comm_set_errhandler(MPI_Comm handle, MPI_Errhandler errhandler)
{
	struct comm *comm;
	int err = comm_lookup_early(handle, &comm);

	return on_comm(handle, err ?: errhandler_replace(&comm->errhandler, KIND_COMM, errhandler));
}
EXPORT_MPI(Comm_set_errhandler);

int PMPI_Comm_get_errhandler(MPI_Comm handle, MPI_Errhandler *errhandler)
{
	struct comm *comm;
	int err = comm_lookup(handle, &comm);

	return on_comm(handle, err ?: errhandler_name(&comm->errhandler, errhandler));
}
EXPORT_MPI(Comm_get_errhandler);

int PMPI_Comm_call_errhandler(MPI_Comm handle, int errorcode)
{
	struct comm *comm;
	int err = comm_lookup(handle, &comm);

	if (!err)
		errhandler_raise(&comm->errhandler, handle, __func__, errorcode);
	return on_comm(handle, err);
}
EXPORT_MPI(Comm_call_errhandler);

/* The names that MPI-1 had. */

int PMPI_Errhandler_create(MPI_Handler_function *function, MPI_Errhandler *errhandler)
{
	return PMPI_Comm_create_errhandler(function, errhandler);
}
EXPORT_MPI(Errhandler_create);

int PMPI_Errhandler_set(MPI_Comm comm, MPI_Errhandler errhandler)
{
	return PMPI_Comm_set_errhandler(comm, errhandler);
}
EXPORT_MPI(Errhandler_set);

int PMPI_Errhandler_get(MPI_Comm comm, MPI_Errhandler *errhandler)
{
	return PMPI_Comm_get_errhandler(comm, errhandler);
}
EXPORT_MPI(Errhandler_get);
