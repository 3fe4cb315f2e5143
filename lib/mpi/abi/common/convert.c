// SPDX-License-Identifier: MIT
/* The conversions that need not be inline. */
#include "lib/mpi/abi/common/convert.h"

struct comm *comm_find_early(MPI_Comm handle)
{
	struct comm *comm = table_find(&comm_table, sizeof(*comm), id_in(handle));

	return comm && comm->from_idup && process.state == STATE_RUNNING ? comm : comm_find(handle);
}

struct datatype *datatype_find_other(MPI_Datatype handle)
{
	return padded_pair(handle) ?:
	       table_find(&datatype_table, sizeof(struct datatype), id_in(handle));
}

MPI_Datatype datatype_handle(const struct datatype *type)
{
	if (!type)
		return MPI_DATATYPE_NULL;
	return type->named ? named_type_handles[type->named] :
			     HANDLE(MPI_Datatype, type->object.id);
}

#define OP_HANDLE(name, ...) [OP_##name] = (name),

MPI_Op op_handle(const struct op *op)
{
	static const MPI_Op handles[] = { NAMED_OPS(OP_HANDLE) };

	if (!op)
		return MPI_OP_NULL;
	return op->named ? handles[op->named] : HANDLE(MPI_Op, op->object.id);
}

struct datatype *abi_type_at(struct type_array array, size_t index)
{
	return datatype_find(((const MPI_Datatype *)array.handles)[index]);
}

struct request *message_find(MPI_Message handle)
{
	struct request *message = handle == MPI_MESSAGE_NO_PROC ? &message_no_proc :
								  request_with_id(id_in(handle));

	return message && message->kind == REQUEST_MESSAGE ? message : NULL;
}

MPI_Message message_handle(const struct request *message)
{
	if (message == &message_no_proc)
		return MPI_MESSAGE_NO_PROC;
	return message ? HANDLE(MPI_Message, message->object.id) : MPI_MESSAGE_NULL;
}

struct group *group_find(MPI_Group handle)
{
	struct group *group = table_find(&group_table, sizeof(*group), id_in(handle));

	if (handle == MPI_GROUP_EMPTY)
		return &empty_group;
	return group && READ_ONCE(group->object.user_refs) ? group : NULL;
}

MPI_Group group_handle(const struct group *group)
{
	if (group == &empty_group)
		return MPI_GROUP_EMPTY;
	return group ? HANDLE(MPI_Group, group->object.id) : MPI_GROUP_NULL;
}

struct info *info_find(MPI_Info handle)
{
	return handle == MPI_INFO_ENV ? &info_env :
					table_find(&info_table, sizeof(struct info), id_in(handle));
}

MPI_Info info_handle(const struct info *info)
{
	if (info == &info_env)
		return MPI_INFO_ENV;
	return info ? HANDLE(MPI_Info, info->object.id) : MPI_INFO_NULL;
}

struct errhandler *errhandler_find(MPI_Errhandler handle)
{
	uint32_t index = (uint32_t)id_in(handle) - (uint32_t)id_in(MPI_ERRORS_ARE_FATAL);

	if (index < ARRAY_SIZE(predefined_handlers))
		return predefined_handlers[index];
	return table_find(&errhandler_table, sizeof(struct errhandler), id_in(handle));
}

MPI_Errhandler errhandler_handle(const struct errhandler *handler)
{
	for (size_t index = 0; index < ARRAY_SIZE(predefined_handlers); index++)
		if (handler == predefined_handlers[index])
			return HANDLE(MPI_Errhandler, id_in(MPI_ERRORS_ARE_FATAL) + index);
	return handler ? HANDLE(MPI_Errhandler, handler->object.id) : MPI_ERRHANDLER_NULL;
}

int refuse_handle(int handle, const char *argument, int class, const char *noun)
{
	if (class == MPI_ERR_COMM && process.state != STATE_RUNNING)
		return refuse_state();
	if (is_null_handle(handle))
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
	struct status converted = status_get_hidden(status);

	converted.source = rank_from(status->MPI_SOURCE);
	converted.tag = tag_from(status->MPI_TAG);
	converted.error = code_from(status->MPI_ERROR);
	return converted;
}

void status_store(MPI_Status *to, const struct status *from)
{
	status_report(to, from);
	to->MPI_ERROR = code_to(from->error);
}

int abi_rank(int rank)
{
	return rank_to(rank);
}

int abi_tag(int tag)
{
	return tag_to(tag);
}

int abi_code(int code)
{
	return code_to(code);
}
