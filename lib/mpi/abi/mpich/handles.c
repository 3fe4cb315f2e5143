// SPDX-License-Identifier: MIT
/* The tables of MPICH's predefined handles, and the addresses that it exports as variables. */
#include "lib/mpi/abi/common/convert.h"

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
const MPI_Datatype named_type_handles[NR_NAMED_TYPES] = { NAMED_TYPES(NAMED_HANDLE) };

/* MPI::ERRORS_THROW_EXCEPTIONS. The C++ library throws when it gets the code. */
static struct errhandler errors_throw = PREDEFINED_ERRHANDLER;

struct errhandler *const predefined_handlers[4] = {
	&errors_are_fatal, &errors_return, &errors_throw, &errors_abort,
};

static int weights_empty;
static struct MPIR_T_pvar_handle_s {
	char unused;
} all_handles;

int *const MPI_UNWEIGHTED = &unweighted;
int *const MPI_WEIGHTS_EMPTY = &weights_empty;
struct MPIR_T_pvar_handle_s *const MPI_T_PVAR_ALL_HANDLES = &all_handles;

struct datatype *padded_pair(MPI_Datatype handle)
{
	static struct datatype *const pairs[] = { MIXED_PAIR_TYPES(PAIR_TYPE) };
	uint32_t pair = (uint32_t)handle - (uint32_t)MPI_FLOAT_INT;

	return pair < ARRAY_SIZE(pairs) ? pairs[pair] : NULL;
}
