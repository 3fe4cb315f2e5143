/* SPDX-License-Identifier: MIT */
/*
 * The part of common/convert.h that is the standard ABI's. The <mpi.h> that it sees is not quite
 * the program's: each number that the core has too is called ABI_MPI_NAME there.
 */
#ifndef LIB_MPI_ABI_STANDARD_FORMS_H
#define LIB_MPI_ABI_STANDARD_FORMS_H

#define ABI_NAME "the MPI-5.0 standard"
#define ABI_VERSION MPI_ABI_VERSION
#define ABI_SUBVERSION MPI_ABI_SUBVERSION

#define IN_ABI(name) ABI_##name

/* The special ranks change places among -1 to -4, so one that is bad here is bad there. */
static always_inline int rank_from(int rank)
{
	if (likely(rank >= 0))
		return rank;
	return rank == ABI_MPI_ANY_SOURCE ? MPI_ANY_SOURCE :
	       rank == ABI_MPI_PROC_NULL ? MPI_PROC_NULL :
	       rank == ABI_MPI_ROOT ? MPI_ROOT :
	       rank == MPI_ANY_SOURCE	  ? ABI_MPI_ROOT :
					    rank;
}

static always_inline int rank_to(int rank)
{
	if (likely(rank >= 0))
		return rank;
	return rank == MPI_ANY_SOURCE ? ABI_MPI_ANY_SOURCE :
	       rank == MPI_PROC_NULL ? ABI_MPI_PROC_NULL :
	       rank == MPI_ROOT ? ABI_MPI_ROOT :
	       rank == ABI_MPI_ROOT   ? MPI_ANY_SOURCE :
					rank;
}

/* The two wildcards change places, so this is its own inverse. */
static always_inline int tag_from(int tag)
{
	if (likely(tag >= 0))
		return tag;
	return tag == ABI_MPI_ANY_TAG ? MPI_ANY_TAG : tag == MPI_ANY_TAG ? ABI_MPI_ANY_TAG : tag;
}

#define tag_to(tag) tag_from(tag)

static always_inline void *buffer_from(const void *buffer)
{
	return unlikely(buffer == MPI_IN_PLACE) ? IN_PLACE : (void *)buffer;
}

/* codes.c */
int error_code_to(int code) __attribute__((const));
int code_from(int code) __attribute__((const));
const int *last_code_in_abi(void);

static always_inline int code_to(int code)
{
	return likely(!code) ? MPI_SUCCESS : error_code_to(code);
}

/* numbers.c. The names are those of the kinds in api/kinds.py. */
int amode_from(int amode);
int amode_to(int amode);
int assertion_from(int assertion);
int combiner_to(int combiner);
int comparison_to(int comparison);
int darg_from(int darg);
int distribution_from(int distribution);
int lock_type_from(int lock_type);
int order_from(int order);
int split_type_from(int split_type);
int thread_level_from(int thread_level);
int thread_level_to(int thread_level);
int topology_to(int topology);
int typeclass_from(int typeclass);
int whence_from(int whence);

/* Converts the numbers that stand for something among the @integers of a type's contents. */
void contents_to(const struct contents *contents, int integers[]);

/* Converts an array. The caller frees *@copy. */
int numbers_from(int **copy, const int numbers[], int count, int (*convert)(int));

/*
 * The handle of a named type with no padding is *builtin*. The tables go by a handle's distance
 * from MPI_DATATYPE_NULL, and the size of any other type is 0 there.
 */
#define TYPE_INDEX(handle) ((uintptr_t)(handle) - (uintptr_t)MPI_DATATYPE_NULL)
#define NR_TYPE_HANDLES 256

extern const uint8_t builtin_sizes[] __attribute__((visibility("hidden")));
extern struct datatype *const predefined_types[] __attribute__((visibility("hidden")));
extern const MPI_Datatype named_type_handles[NR_NAMED_TYPES];

static always_inline bool is_builtin_type(MPI_Datatype handle)
{
	return likely(TYPE_INDEX(handle) < NR_TYPE_HANDLES) && builtin_sizes[TYPE_INDEX(handle)];
}

static always_inline size_t builtin_type_size(MPI_Datatype handle)
{
	return builtin_sizes[TYPE_INDEX(handle) % NR_TYPE_HANDLES];
}

static always_inline struct datatype *builtin_type(MPI_Datatype handle)
{
	return predefined_types[TYPE_INDEX(handle)];
}

static inline struct datatype *padded_pair(MPI_Datatype handle)
{
	return TYPE_INDEX(handle) < NR_TYPE_HANDLES ? builtin_type(handle) : NULL;
}

#define OP_INDEX(handle) ((uintptr_t)(handle) - (uintptr_t)MPI_OP_NULL)
#define NR_OP_HANDLES 32

extern struct op *const predefined_ops[NR_OP_HANDLES] __attribute__((visibility("hidden")));

static always_inline bool is_named_op(MPI_Op handle)
{
	return OP_INDEX(handle) < NR_OP_HANDLES;
}

/* Returns NULL for a number that the ABI leaves unused. */
static always_inline struct op *named_op(MPI_Op handle)
{
	return predefined_ops[OP_INDEX(handle)];
}

/* The index is the handle's distance from MPI_ERRORS_ARE_FATAL. */
extern struct errhandler *const predefined_handlers[3];

bool is_null_handle(int handle);

static inline bool is_predefined_keyval(int keyval)
{
	return keyval >= MPI_TAG_UB && keyval <= MPI_WIN_MODEL;
}

#define is_fortran_keyval(keyval) false

static always_inline void status_set_hidden(MPI_Status *to, const struct status *from)
{
	memcpy(to->MPI_internal, &from->bytes, sizeof(from->bytes));
	to->MPI_internal[2] = from->cancelled;
}

static inline struct status status_get_hidden(const MPI_Status *status)
{
	struct status hidden = { .cancelled = status->MPI_internal[2] };

	memcpy(&hidden.bytes, status->MPI_internal, sizeof(hidden.bytes));
	return hidden;
}

#endif
