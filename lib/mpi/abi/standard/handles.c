// SPDX-License-Identifier: MIT
/* The tables of the standard ABI's predefined handles. */
#include "lib/mpi/abi/common/convert.h"

/* The core has four types that this ABI lacks. They get places where no handle is looked up. */
#define MPI_LB ((MPI_Datatype)0x300)
#define MPI_UB ((MPI_Datatype)0x301)
#define MPIX_C_FLOAT16 ((MPI_Datatype)0x302)
#define MPIX_BFLOAT16 ((MPI_Datatype)0x303)

#define SIZE_NAME(name, format, size) SIZE_OF_##name = (size),
#define BASIC_SIZE(name, format, size) [TYPE_INDEX(name)] = (size),
#define PAIR_SIZE(name, format, value, index) [TYPE_INDEX(name)] = SIZE_OF_##value + SIZE_OF_##index,
#define TYPE(name, ...) [TYPE_INDEX(name)] = &named_types[NAMED_##name],
#define TYPE_HANDLE(name, ...) [NAMED_##name] = (name),
#define OP(name, ...) [OP_INDEX(name)] = &named_ops[OP_##name],

enum { BASIC_TYPES(SIZE_NAME) };

const uint8_t builtin_sizes[] = { BASIC_TYPES(BASIC_SIZE) EVEN_PAIR_TYPES(PAIR_SIZE) };
struct datatype *const predefined_types[] = { NAMED_TYPES(TYPE) };
const MPI_Datatype named_type_handles[NR_NAMED_TYPES] = { NAMED_TYPES(TYPE_HANDLE) };
struct op *const predefined_ops[NR_OP_HANDLES] = { NAMED_OPS(OP) };
struct errhandler *const predefined_handlers[3] = { &errors_are_fatal, &errors_abort,
						    &errors_return };

bool is_null_handle(int handle)
{
	static const void *const nulls[] = {
		MPI_COMM_NULL, MPI_DATATYPE_NULL, MPI_ERRHANDLER_NULL, MPI_FILE_NULL, MPI_GROUP_NULL,
		MPI_INFO_NULL, MPI_MESSAGE_NULL, MPI_OP_NULL, MPI_REQUEST_NULL, MPI_WIN_NULL,
	};

	for (size_t i = 0; i < ARRAY_SIZE(nulls); i++)
		if (handle == id_in(nulls[i]))
			return true;
	return false;
}
