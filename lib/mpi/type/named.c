// SPDX-License-Identifier: MIT
/* The named types. */
#include <limits.h>
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/type/calls.h"
#include "lib/mpi/type/format.h"
#include "lib/mpi/type/typemap.h"

#define FORMAT_CHAR (CHAR_MIN ? FORMAT_INT8 : FORMAT_UINT8)
#define FORMAT_REAL16 (LONG_DOUBLE_IS_PAIR ? FORMAT_LONG_DOUBLE : FORMAT_QUAD)
#define FORMAT_COMPLEX32 (LONG_DOUBLE_IS_PAIR ? FORMAT_LONG_DOUBLE_COMPLEX : FORMAT_QUAD_COMPLEX)

#define BASIC_ROW(name, format, size) [NAMED_##name] = { #name, format, size, NOT_NAMED, NOT_NAMED },
#define PAIR_ROW(name, format, value, index) \
	[NAMED_##name] = { #name, format, 0, NAMED_##value, NAMED_##index },

static const struct definition {
	const char *name;
	enum format_id format;
	int size;		      /* of a basic type */
	enum named_type value, index; /* of a pair */
} definitions[NR_NAMED_TYPES] = { BASIC_TYPES(BASIC_ROW) EVEN_PAIR_TYPES(PAIR_ROW)
					  MIXED_PAIR_TYPES(PAIR_ROW) };

struct datatype named_types[NR_NAMED_TYPES];

static MPI_Count external_size(const struct datatype *type)
{
	if (type->named == NAMED_MPI_LONG || type->named == NAMED_MPI_UNSIGNED_LONG)
		return 4;
	return type->named == NAMED_MPI_WCHAR ? 2 : type->size;
}

static int define_basic(struct datatype *type)
{
	type->size = type->extent = type->true_extent = definitions[type->named].size;
	type->data = (struct range){ 0, type->size };
	type->alignment = type->format->is_complex ? type->size / 2 : type->size;
	type->nr_basics = 1;
	type->external_size = external_size(type);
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
	*(type->named == NAMED_MPI_LB ? &type->lb_markers :
					&type->ub_markers) = (struct range){ 0, 0 };
	return typemap_finish(type);
}

static int define(enum named_type named)
{
	const struct definition *definition = &definitions[named];
	struct datatype *type = &named_types[named];
	int err = typemap_start(type, definition->value ? 2 : 0);

	if (err)
		return err;
	type->named = named;
	type->predefined = type->committed = true;
	type->contents.combiner = MPI_COMBINER_NAMED;
	type->format = definition->format ? &formats[definition->format] : NULL;
	memcpy(type->name, definition->name, strlen(definition->name) + 1);
	if (definition->value)
		err = define_pair(type, &named_types[definition->value],
				  &named_types[definition->index]);
	else
		err = type->format ? define_basic(type) : define_marker(type);
	type->element = type;
	type->simple = type->size && type->dense && type->size == type->extent;
	if (type->format)
		combiners_add(type);
	return err;
}

int datatypes_start(void)
{
	int err = MPI_SUCCESS;

	for (enum named_type named = NOT_NAMED + 1; !err && named < NR_NAMED_TYPES; named++)
		err = define(named);
	return err;
}

void datatypes_stop(void)
{
	vector_cache_stop();
	kinds_stop();
	for (struct datatype *type = named_types; type < named_types + NR_NAMED_TYPES; type++) {
		const pami_type_t *borrowed = type->format ? type->format->pami : NULL;

		datatype_put(type->twin);
		if (type->layout && (!borrowed || type->layout != *borrowed))
			PAMI_Type_destroy(&type->layout);
		free(type->pieces);
		type->pieces = NULL;
	}
}

struct datatype *datatype_pair_of(const struct datatype *value, const struct datatype *index)
{
	for (enum named_type pair = NOT_NAMED + 1; value->named && pair < NR_NAMED_TYPES; pair++)
		if (definitions[pair].value == value->named &&
		    definitions[pair].index == index->named)
			return &named_types[pair];
	return NULL;
}
