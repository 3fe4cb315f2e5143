/* SPDX-License-Identifier: MIT */
/* The part of common/convert.h that is MPICH's. The core has this ABI's numbers and MPI_IN_PLACE. */
#ifndef LIB_MPI_ABI_MPICH_FORMS_H
#define LIB_MPI_ABI_MPICH_FORMS_H

#define ABI_NAME "MPICH"

/* MPI_Abi_get_version() gives these for any ABI but the standard one. */
#define ABI_VERSION    (-1)
#define ABI_SUBVERSION (-1)

#define IN_ABI(name)	    name
#define rank_to(rank)	    (rank)
#define tag_to(tag)	    (tag)
#define code_to(code)	    (code)
#define rank_from(rank)	    (rank)
#define tag_from(tag)	    (tag)
#define code_from(code)	    (code)
#define buffer_from(buffer) (buffer)
#define contents_to(contents, integers) ((void)0)

/*
 * The handle of a named type with no padding is *builtin*: its low byte is an index, and the next
 * is its size. These tables go by that index.
 */
extern const MPI_Datatype builtin_handles[256] __attribute__((visibility("hidden")));
extern struct datatype *const builtin_types[256] __attribute__((visibility("hidden")));

static always_inline bool is_builtin_type(MPI_Datatype handle)
{
	return builtin_handles[(uint32_t)handle & 0xff] == handle;
}

static always_inline size_t builtin_type_size(MPI_Datatype handle)
{
	return (size_t)handle >> 8 & 0xff;
}

static always_inline struct datatype *builtin_type(MPI_Datatype handle)
{
	return builtin_types[(uint32_t)handle & 0xff];
}

/* Returns the pair with padding that @handle names, or NULL. */
struct datatype *padded_pair(MPI_Datatype handle);

extern const MPI_Datatype named_type_handles[NR_NAMED_TYPES];

static always_inline bool is_named_op(MPI_Op handle)
{
	return handle >= MPI_MAX && handle <= MPI_NO_OP;
}

static always_inline struct op *named_op(MPI_Op handle)
{
	return &named_ops[OP_MPI_MAX + (handle - MPI_MAX)];
}

/* The index is the handle's distance from MPI_ERRORS_ARE_FATAL. */
extern struct errhandler *const predefined_handlers[4];

static inline bool is_null_handle(int handle)
{
	return !((uint32_t)handle >> 30) && !id_index(handle);
}

static inline bool is_predefined_keyval(int keyval)
{
	return (uint32_t)keyval >> ID_INDEX_BITS == (uint32_t)MPI_TAG_UB >> ID_INDEX_BITS;
}

/* Of the predefined keyvals, C's are odd, and Fortran's are one more. */
static inline bool is_fortran_keyval(int keyval)
{
	return !(keyval & 1);
}

static inline const int *last_code_in_abi(void)
{
	return &last_used_code;
}

static always_inline void status_set_hidden(MPI_Status *to, const struct status *from)
{
	to->count_lo = (int)from->bytes;
	to->count_hi_and_cancelled = (int)(from->bytes >> 32 << 1) | from->cancelled;
}

static inline struct status status_get_hidden(const MPI_Status *status)
{
	uint32_t high = status->count_hi_and_cancelled;

	return (struct status){ .bytes = (size_t)(high >> 1) << 32 | (uint32_t)status->count_lo,
				.cancelled = high & 1 };
}

#endif
