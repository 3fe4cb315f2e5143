/* SPDX-License-Identifier: MIT */
/* Predefined types, and the data functions that combine them. */
#ifndef LIB_PAMI_DATATYPE_H
#define LIB_PAMI_DATATYPE_H

#include <pami.h>
#include <stdbool.h>

enum type_class {
	TYPE_CLASS_BYTE,
	TYPE_CLASS_INTEGER,
	TYPE_CLASS_REAL,
	TYPE_CLASS_LOGICAL,
	TYPE_CLASS_COMPLEX,
	TYPE_CLASS_PAIR,
};

/* The predefined data functions are the tokens 0 to 13, in the order of pami.h. */
enum { NR_DATA_FUNCTIONS = 14, NR_PREDEFINED_TYPES = 28 };

/* What a pami_type_t points to. */
struct datatype {
	size_t size;
	enum type_class class;
	const char *name;
	/* By token; NULL where the function is not defined for the type. Any alignment will do. */
	pami_data_function combine[NR_DATA_FUNCTIONS];
};

extern const struct datatype predefined_types[NR_PREDEFINED_TYPES];

/* The type behind a handle, or NULL if it is not one. */
static inline const struct datatype *datatype_of(pami_type_t handle)
{
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)predefined_types;

	if (offset >= sizeof(predefined_types) || offset % sizeof(predefined_types[0]))
		return NULL;
	return handle;
}

static inline bool data_function_is_predefined(pami_data_function fn)
{
	return (uintptr_t)fn < NR_DATA_FUNCTIONS;
}

/* Something to call for @fn on @type, or NULL if the two do not go together. */
static inline pami_data_function datatype_combiner(const struct datatype *type,
						   pami_data_function fn)
{
	return data_function_is_predefined(fn) ? type->combine[(uintptr_t)fn] : fn;
}

/* "PAMI_DATA_SUM" and the like, for messages. */
const char *data_function_name(pami_data_function fn);

#endif
