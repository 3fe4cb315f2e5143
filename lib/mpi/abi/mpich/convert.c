// SPDX-License-Identifier: MIT
/* The tables of predefined handles, and the conversions that need not be inline. */
#include "lib/mpi/abi/mpich/convert.h"
#include "lib/mpi/topo/topology.h"

#define INDEX(handle)		((handle) & 0xff)
#define BUILTIN_HANDLE(name, ...) [INDEX(name)] = (name),
#define BUILTIN_TYPE(name, ...)	[INDEX(name)] = &named_types[NAMED_##name],
#define NAMED_HANDLE(name, ...)	[NAMED_##name] = (name),
#define PAIR_TYPE(name, ...)	[(name) - MPI_FLOAT_INT] = &named_types[NAMED_##name],
#define SAME_SIZE(name, format, size) _Static_assert(((name) >> 8 & 0xff) == (size), #name);
#define SAME_ORDER(name, ...) _Static_assert((name) - MPI_MAX == OP_##name - OP_MPI_MAX, #name);

BASIC_TYPES(SAME_SIZE)
NAMED_OPS(SAME_ORDER)

const MPI_Datatype builtin_handles[256] = {
	[0] = MPI_CHAR, /* not its index, so that no handle matches */
	BASIC_TYPES(BUILTIN_HANDLE) EVEN_PAIR_TYPES(BUILTIN_HANDLE)
};
struct datatype *const builtin_types[256] = {
	BASIC_TYPES(BUILTIN_TYPE) EVEN_PAIR_TYPES(BUILTIN_TYPE)
};

/* MPI::ERRORS_THROW_EXCEPTIONS. The C++ library throws when it gets the code. */
static struct errhandler errors_throw = PREDEFINED_ERRHANDLER;

/* The index is the handle's distance from MPI_ERRORS_ARE_FATAL. */
static struct errhandler *const predefined_handlers[] = {
	&errors_are_fatal, &errors_return, &errors_throw, &errors_abort,
};

static int weights_empty;
static struct MPIR_T_pvar_handle_s {
	char unused;
} all_handles;

int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = &all_handles;

struct comm *comm_find_early(MPI_Comm handle)
{
	struct comm *comm = table_find(&comm_table, sizeof(*comm), handle);

	return comm && comm->from_idup && process.state == STATE_RUNNING ? comm : comm_find(handle);
}

struct datatype *datatype_find_other(MPI_Datatype handle)
{
	static struct datatype *const pairs[] = { MIXED_PAIR_TYPES(PAIR_TYPE) };
	uint32_t pair = (uint32_t)handle - (uint32_t)MPI_FLOAT_INT;

	return pair < ARRAY_SIZE(pairs) ?
		       pairs[pair] :
		       table_find(&datatype_table, sizeof(struct datatype), handle);
}

MPI_Datatype datatype_handle(const struct datatype *type)
{
	static const MPI_Datatype handles[] = { NAMED_TYPES(NAMED_HANDLE) };

	if (!type)
		return MPI_DATATYPE_NULL;
	return type->named ? handles[type->named] : type->object.id;
}

struct datatype *abi_type_at(struct type_array array, size_t index)
{
	return datatype_find(((const MPI_Datatype *)array.handles)[index]);
}

struct request *message_find(MPI_Message handle)
{
	struct request *message = handle == MPI_MESSAGE_NO_PROC ? &message_no_proc :
								  request_with_id(handle);

	return message && message->kind == REQUEST_MESSAGE ? message : NULL;
}

MPI_Message message_handle(const struct request *message)
{
	if (message == &message_no_proc)
		return MPI_MESSAGE_NO_PROC;
	return message ? message->object.id : MPI_MESSAGE_NULL;
}

struct group *group_find(MPI_Group handle)
{
	struct group *group = table_find(&group_table, sizeof(*group), handle);

	if (handle == MPI_GROUP_EMPTY)
		return &empty_group;
	return group && READ_ONCE(group->object.user_refs) ? group : NULL;
}

MPI_Group group_handle(const struct group *group)
{
	if (group == &empty_group)
		return MPI_GROUP_EMPTY;
	return group ? group->object.id : MPI_GROUP_NULL;
}

struct info *info_find(MPI_Info handle)
{
	return handle == MPI_INFO_ENV ? &info_env :
					table_find(&info_table, sizeof(struct info), handle);
}

MPI_Info info_handle(const struct info *info)
{
	if (info == &info_env)
		return MPI_INFO_ENV;
	return info ? info->object.id : MPI_INFO_NULL;
}

struct errhandler *errhandler_find(MPI_Errhandler handle)
{
	uint32_t index = (uint32_t)handle - (uint32_t)MPI_ERRORS_ARE_FATAL;

	if (index < ARRAY_SIZE(predefined_handlers))
		return predefined_handlers[index];
	return table_find(&errhandler_table, sizeof(struct errhandler), handle);
}

MPI_Errhandler errhandler_handle(const struct errhandler *handler)
{
	for (size_t index = 0; index < ARRAY_SIZE(predefined_handlers); index++)
		if (handler == predefined_handlers[index])
			return MPI_ERRORS_ARE_FATAL + (int)index;
	return handler ? handler->object.id : MPI_ERRHANDLER_NULL;
}

int refuse_handle(int handle, const char *argument, int class, const char *noun)
{
	if (class == MPI_ERR_COMM && process.state != STATE_RUNNING)
		return refuse_state();
	if (!((uint32_t)handle >> 30) && !id_index(handle))
		return fail(class, "%s is a null handle, and must be a %s", argument, noun);
	return fail(class, "%s is %#x, which is no %s or has been freed", argument, handle, noun);
}

int check_status(const MPI_Status *status)
{
	if (status == MPI_STATUS_IGNORE)
		return fail(MPI_ERR_ARG, "status is MPI_STATUS_IGNORE");
	return check_pointer(status);
}

struct status status_from(const MPI_Status *status)
{
	uint32_t high = status->count_hi_and_cancelled;

	return (struct status){
		.bytes = (size_t)(high >> 1) << 32 | (uint32_t)status->count_lo,
		.source = status->MPI_SOURCE,
		.tag = status->MPI_TAG,
		.error = status->MPI_ERROR,
		.cancelled = high & 1,
	};
}

void status_store(MPI_Status *to, const struct status *from)
{
	status_report(to, from);
	to->MPI_ERROR = from->error;
}
