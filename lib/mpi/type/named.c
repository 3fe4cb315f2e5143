// SPDX-License-Identifier: MIT
/* The named types. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"

#define FORMAT_CHAR (CHAR_MIN ? FORMAT_INT8 : FORMAT_UINT8)
#define FORMAT_REAL16 (LONG_DOUBLE_IS_PAIR ? FORMAT_LONG_DOUBLE : FORMAT_QUAD)
#define FORMAT_COMPLEX32 (LONG_DOUBLE_IS_PAIR ? FORMAT_LONG_DOUBLE_COMPLEX : FORMAT_QUAD_COMPLEX)

/* Each has its size in its handle. */
#define BASIC_TYPES(ROW) \
	ROW(MPI_CHAR, FORMAT_CHAR) \
	ROW(MPI_SIGNED_CHAR, FORMAT_INT8) \
	ROW(MPI_UNSIGNED_CHAR, FORMAT_UINT8) \
	ROW(MPI_SHORT, FORMAT_INT16) \
	ROW(MPI_UNSIGNED_SHORT, FORMAT_UINT16) \
	ROW(MPI_INT, FORMAT_INT32) \
	ROW(MPI_UNSIGNED, FORMAT_UINT32) \
	ROW(MPI_LONG, FORMAT_INT64) \
	ROW(MPI_UNSIGNED_LONG, FORMAT_UINT64) \
	ROW(MPI_LONG_LONG_INT, FORMAT_INT64) \
	ROW(MPI_UNSIGNED_LONG_LONG, FORMAT_UINT64) \
	ROW(MPI_FLOAT, FORMAT_FLOAT) \
	ROW(MPI_DOUBLE, FORMAT_DOUBLE) \
	ROW(MPI_LONG_DOUBLE, FORMAT_LONG_DOUBLE) \
	ROW(MPI_WCHAR, FORMAT_WIDE_CHAR) \
	ROW(MPI_BYTE, FORMAT_BYTE) \
	ROW(MPI_PACKED, FORMAT_OPAQUE) \
	ROW(MPI_LB, FORMAT_NONE) \
	ROW(MPI_UB, FORMAT_NONE) \
	ROW(MPI_INT8_T, FORMAT_INT8) \
	ROW(MPI_INT16_T, FORMAT_INT16) \
	ROW(MPI_INT32_T, FORMAT_INT32) \
	ROW(MPI_INT64_T, FORMAT_INT64) \
	ROW(MPI_UINT8_T, FORMAT_UINT8) \
	ROW(MPI_UINT16_T, FORMAT_UINT16) \
	ROW(MPI_UINT32_T, FORMAT_UINT32) \
	ROW(MPI_UINT64_T, FORMAT_UINT64) \
	ROW(MPI_AINT, FORMAT_INT64) \
	ROW(MPI_OFFSET, FORMAT_INT64) \
	ROW(MPI_COUNT, FORMAT_INT64) \
	ROW(MPI_C_BOOL, FORMAT_LOGICAL8) \
	ROW(MPI_C_COMPLEX, FORMAT_FLOAT_COMPLEX) \
	ROW(MPI_C_DOUBLE_COMPLEX, FORMAT_DOUBLE_COMPLEX) \
	ROW(MPI_C_LONG_DOUBLE_COMPLEX, FORMAT_LONG_DOUBLE_COMPLEX) \
	ROW(MPIX_C_FLOAT16, FORMAT_HALF) \
	ROW(MPIX_BFLOAT16, FORMAT_BFLOAT) \
	ROW(MPI_CXX_BOOL, FORMAT_LOGICAL8) \
	ROW(MPI_CXX_FLOAT_COMPLEX, FORMAT_FLOAT_COMPLEX) \
	ROW(MPI_CXX_DOUBLE_COMPLEX, FORMAT_DOUBLE_COMPLEX) \
	ROW(MPI_CXX_LONG_DOUBLE_COMPLEX, FORMAT_LONG_DOUBLE_COMPLEX) \
	ROW(MPI_CHARACTER, FORMAT_CHAR) \
	ROW(MPI_INTEGER, FORMAT_INT32) \
	ROW(MPI_REAL, FORMAT_FLOAT) \
	ROW(MPI_DOUBLE_PRECISION, FORMAT_DOUBLE) \
	ROW(MPI_COMPLEX, FORMAT_FLOAT_COMPLEX) \
	ROW(MPI_DOUBLE_COMPLEX, FORMAT_DOUBLE_COMPLEX) \
	ROW(MPI_LOGICAL, FORMAT_LOGICAL32) \
	ROW(MPI_INTEGER1, FORMAT_INT8) \
	ROW(MPI_INTEGER2, FORMAT_INT16) \
	ROW(MPI_INTEGER4, FORMAT_INT32) \
	ROW(MPI_INTEGER8, FORMAT_INT64) \
	ROW(MPI_INTEGER16, FORMAT_INT128) \
	ROW(MPI_REAL2, FORMAT_HALF) \
	ROW(MPI_REAL4, FORMAT_FLOAT) \
	ROW(MPI_REAL8, FORMAT_DOUBLE) \
	ROW(MPI_REAL16, FORMAT_REAL16) \
	ROW(MPI_COMPLEX4, FORMAT_HALF_COMPLEX) \
	ROW(MPI_COMPLEX8, FORMAT_FLOAT_COMPLEX) \
	ROW(MPI_COMPLEX16, FORMAT_DOUBLE_COMPLEX) \
	ROW(MPI_COMPLEX32, FORMAT_COMPLEX32) \
	ROW(MPI_LOGICAL1, FORMAT_LOGICAL8) \
	ROW(MPI_LOGICAL2, FORMAT_LOGICAL16) \
	ROW(MPI_LOGICAL4, FORMAT_LOGICAL32) \
	ROW(MPI_LOGICAL8, FORMAT_LOGICAL64) \
	ROW(MPI_LOGICAL16, FORMAT_LOGICAL128)

#define PLACE(handle)		   ((handle) & 0xff)
#define HANDLE_ROW(handle, format) [PLACE(handle)] = (handle),
#define BASIC_ROW(handle, id)	   { #handle, handle, .format = (id) },

const MPI_Datatype builtin_type_handles[256] = {
	[0] = MPI_CHAR, /* not its place, so that no handle matches */
	[PLACE(MPI_2INT)] = MPI_2INT,
	[PLACE(MPI_2INTEGER)] = MPI_2INTEGER,
	[PLACE(MPI_2REAL)] = MPI_2REAL,
	[PLACE(MPI_2DOUBLE_PRECISION)] = MPI_2DOUBLE_PRECISION,
	BASIC_TYPES(HANDLE_ROW)
};

static const struct definition {
	const char *name;
	MPI_Datatype handle;
	enum format_id format;
	MPI_Datatype value, index; /* of a pair */
} definitions[] = {
	BASIC_TYPES(BASIC_ROW){ "MPI_2INT", MPI_2INT, FORMAT_INT_INT, MPI_INT, MPI_INT },
	{ "MPI_2INTEGER", MPI_2INTEGER, FORMAT_INT_INT, MPI_INTEGER, MPI_INTEGER },
	{ "MPI_2REAL", MPI_2REAL, FORMAT_FLOAT_FLOAT, MPI_REAL, MPI_REAL },
	{ "MPI_2DOUBLE_PRECISION", MPI_2DOUBLE_PRECISION, FORMAT_DOUBLE_DOUBLE,
	  MPI_DOUBLE_PRECISION, MPI_DOUBLE_PRECISION },
	{ "MPI_SHORT_INT", MPI_SHORT_INT, FORMAT_SHORT_INT, MPI_SHORT, MPI_INT },
	{ "MPI_LONG_INT", MPI_LONG_INT, FORMAT_LONG_INT, MPI_LONG, MPI_INT },
	{ "MPI_FLOAT_INT", MPI_FLOAT_INT, FORMAT_FLOAT_INT, MPI_FLOAT, MPI_INT },
	{ "MPI_DOUBLE_INT", MPI_DOUBLE_INT, FORMAT_DOUBLE_INT, MPI_DOUBLE, MPI_INT },
	{ "MPI_LONG_DOUBLE_INT", MPI_LONG_DOUBLE_INT, FORMAT_LONG_DOUBLE_INT, MPI_LONG_DOUBLE,
	  MPI_INT },
};

struct datatype named_types[NR_NAMED_TYPES];

static MPI_Count external_size(MPI_Datatype handle)
{
	if (handle == MPI_LONG || handle == MPI_UNSIGNED_LONG)
		return 4;
	return handle == MPI_WCHAR ? 2 : (MPI_Count)builtin_type_size(handle);
}

static int define_basic(struct datatype *type)
{
	type->size = type->extent = type->true_extent =
		(MPI_Aint)builtin_type_size(type->object.handle);
	type->data = (struct range){ 0, type->size };
	type->alignment = type->format->is_complex ? type->size / 2 : type->size;
	type->nr_basics = 1;
	type->external_size = external_size(type->object.handle);
	if (type->format->pami) {
		type->layout = *type->format->pami;
		return MPI_SUCCESS;
	}
	return pami_code(PAMI_Type_create(&type->layout)) ?:
	       pami_code(PAMI_Type_add_simple(type->layout, type->size, 0, 1, type->size)) ?:
	       pami_code(PAMI_Type_complete(type->layout, type->size));
}

static int define_pair(struct datatype *type, struct datatype *value, struct datatype *index)
{
	int err;

	type->pads = true;
	typemap_add(type, 0, 1, 0, value);
	typemap_add(type, value->size > index->size ? value->size : index->size, 1, 0, index);
	err = typemap_finish(type);
	/* PAMI's pairs count their padding as data. */
	if (!err && type->size == type->extent) {
		PAMI_Type_destroy(&type->layout);
		type->layout = *type->format->pami;
	}
	return err;
}

static int define_marker(struct datatype *type)
{
	*(type->object.handle == MPI_LB ? &type->lb_markers :
					  &type->ub_markers) = (struct range){ 0, 0 };
	return typemap_finish(type);
}

static int define(const struct definition *definition)
{
	struct datatype *type = named_type(definition->handle);
	int err = typemap_start(type, definition->value ? 2 : 0);

	if (err)
		return err;
	type->object = (struct object){ .handle = definition->handle, .holds = 1 };
	type->predefined = type->committed = true;
	type->contents.combiner = MPI_COMBINER_NAMED;
	type->format = definition->format ? &formats[definition->format] : NULL;
	memcpy(type->name, definition->name, strlen(definition->name) + 1);
	if (definition->value)
		err = define_pair(type, named_type(definition->value),
				  named_type(definition->index));
	else
		err = type->format ? define_basic(type) : define_marker(type);
	type->element = type;
	if (type->format)
		combiners_add(type);
	return err;
}

int datatypes_start(void)
{
	int err = MPI_SUCCESS;

	for (size_t i = 0; !err && i < ARRAY_SIZE(definitions); i++)
		err = define(&definitions[i]);
	return err;
}

void datatypes_stop(void)
{
	kinds_stop();
	for (struct datatype *type = named_types; type < named_types + NR_NAMED_TYPES; type++) {
		const pami_type_t *borrowed = type->format ? type->format->pami : NULL;

		if (type->layout && (!borrowed || type->layout != *borrowed))
			PAMI_Type_destroy(&type->layout);
		free(type->pieces);
		type->pieces = NULL;
	}
}

LATER_MPI(int, Type_get_value_index,
	  (MPI_Datatype value_type, MPI_Datatype index_type, MPI_Datatype *pair_type))
{
	struct datatype *type;
	int err = datatype_lookup(value_type, "value_type", &type) ?:
		  datatype_lookup(index_type, "index_type", &type) ?: check_pointer(pair_type);

	if (err)
		return on_world(err);
	*pair_type = MPI_DATATYPE_NULL;
	for (size_t i = 0; i < ARRAY_SIZE(definitions); i++)
		if (definitions[i].value == value_type && definitions[i].index == index_type)
			*pair_type = definitions[i].handle;
	return MPI_SUCCESS;
}
EXPORT_MPI(Type_get_value_index);
