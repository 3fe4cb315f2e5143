/* SPDX-License-Identifier: MIT */
/* Datatypes, and buffers as they describe them. PAMI's types do the moving. */
#ifndef LIB_MPI_TYPE_DATATYPE_H
#define LIB_MPI_TYPE_DATATYPE_H

#include "lib/mpi/runtime/attribute.h"
#include "lib/mpi/runtime/counts.h"
#include "lib/mpi/runtime/process.h"
#include "lib/mpi/type/named.h"

/* Displacements from .low to .high. There are none if .low is the greater. */
struct range {
	MPI_Aint low, high;
};

/* The arguments that a type was made from, as MPI_Type_get_contents_c() gives them. */
struct contents {
	int combiner;
	MPI_Count nr_integers, nr_addresses, nr_counts, nr_types;
	int *integers;
	MPI_Aint *addresses;
	MPI_Count *counts;	 /* none unless some count does not fit an int */
	struct datatype **types; /* with references */
};

/* A type is a list of pieces: see typemap.h. Only pieces that have data are kept. */
struct piece {
	MPI_Aint offset, stride;
	MPI_Count count;
	struct datatype *type; /* with a reference */
};

/* The arguments of a vector of a named type. It has no padding. */
struct vector_key {
	MPI_Count count, blocklength, stride;
	int combiner;
	enum named_type old; /* 0 in any other type */
};

struct datatype {
	struct object object;
	MPI_Count size;
	MPI_Aint lb, extent, true_lb, true_extent;
	enum named_type named;
	bool predefined, committed;
	bool simple;	 /* it is named, and an array of it is nothing but data */
	bool dense;	 /* one instance is .size bytes in order, from .true_lb on */
	bool overflowed; /* while it was being made */
	bool on_device;	 /* it is another type's .twin */
	bool pads;	 /* its extent is padded: it is a struct or a pair, or contains one */

	/*
	 * One instance, placed at the buffer's address, of the same extent. A plain array of a named type
	 * seldom needs one, and so has none until datatype_layout() is called.
	 */
	pami_type_t layout;
	/* The predefined type that all of it is made of, or NULL. A named type's is itself. */
	struct datatype *element;

	/*
	 * NULL, or what stands for this type in the struct data of a buffer on a device. It has the same
	 * size, bounds and layout, but is neither simple nor dense, and so only PAMI touches the data.
	 */
	struct datatype *twin;

	struct attributes attributes;

	/* The rest is for the files that make and take apart types: see typemap.h. */
	const struct format *format; /* of a named type that has data */
	struct piece *pieces, only_piece; /* none in a basic type */
	size_t nr_pieces, depth;
	struct range data, lb_markers, ub_markers;
	MPI_Aint alignment;
	MPI_Count nr_basics,
		external_size; /* of one instance: basic elements, bytes in external32 */
	struct contents contents;
	struct vector_key vector;
	MPI_Aint few_contents[4]; /* the arrays of .contents, if they fit */
	struct slist_node node; /* among the dying types, or those of Fortran's kinds */
	char name[MPI_MAX_OBJECT_NAME];
};

/* A buffer of so many instances of a type. */
struct data {
	char *address;
	size_t bytes;	       /* packed */
	struct datatype *type; /* NULL if the bytes are contiguous, from .address on */
};

static inline struct data data_of(const void *address, size_t bytes)
{
	return (struct data){ (char *)address, bytes, NULL };
}

static inline pami_type_t data_layout(const struct data *data)
{
	return data->type ? data->type->layout : PAMI_TYPE_BYTE;
}

extern struct datatype named_types[NR_NAMED_TYPES] __attribute__((visibility("hidden")));
extern struct object_table datatype_table __attribute__((visibility("hidden")));

/* For MPI_Init() and MPI_Finalize(). */
int datatypes_start(void);
void datatypes_stop(void);

/* @type is NULL if the handle named none. @argument is its name in the error's text. */
int check_type(const struct datatype *type, const char *argument);
int check_committed(const struct datatype *type, const char *argument);

/* A type in use outlives MPI_Type_free(). Both take NULL, and run none of the program's code. */
struct datatype *datatype_get(struct datatype *type);
void datatype_put(struct datatype *type);

/* Returns NULL for lack of memory, which PAMI then refuses as a type. */
pami_type_t datatype_layout(struct datatype *type);

/* This stands for MPI_IN_PLACE, and PAMI takes it as it is. */
#define IN_PLACE PAMI_IN_PLACE

/*
 * Whether a fast path may touch @buffer. NULL and IN_PLACE, which is -1, are no addresses. Where
 * buffers may be on a device, the same comparison sends every call to the general path.
 */
static always_inline bool is_address(const void *buffer)
{
	return (intptr_t)buffer > process.address_floor;
}

/* These replace *@type by its twin: the first always, the second if @buffer is on a device. */
int use_twin(struct datatype **type);
int use_twin_if_on_device(struct datatype **type, const void *buffer);

static inline bool data_is_on_device(const struct data *data)
{
	return data->type && data->type->on_device;
}

/* Describes @count instances of a committed type, with no checks. */
struct data data_in(const void *buffer, size_t count, struct datatype *type);

/* As data_in(), for a buffer of the program's, which may be on a device. */
int data_find(struct data *data, const void *buffer, size_t count, struct datatype *type);

/* Returns how many bytes @count instances need, and sets *@low to their start from their origin. */
size_t datatype_span(const struct datatype *type, size_t count, int64_t *low);

/* What a call names its three arguments. */
struct data_names {
	const char *buffer, *count, *type;
};

int data_describe_slow(struct data *data, const void *buffer, MPI_Count count,
		       struct datatype *type, const struct data_names *names);

/* Checks a buffer's three arguments. @type is NULL if the handle named none. */
static always_inline int data_describe(struct data *data, const void *buffer, MPI_Count count,
				       struct datatype *type, const struct data_names *names)
{
	struct data described; /* lets *@data live in registers */
	int err;

	if (likely(type && type->simple && (uint64_t)count <= INT32_MAX && is_address(buffer))) {
		*data = data_of(buffer, count * type->size);
		return MPI_SUCCESS;
	}
	err = data_describe_slow(&described, buffer, count, type, names);
	*data = described;
	return err;
}

/* Copies @bytes of the packed streams, from those offsets on. */
void data_copy(const struct data *to, size_t to_offset, const struct data *from, size_t from_offset,
	       size_t bytes);

#endif
