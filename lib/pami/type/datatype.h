/* SPDX-License-Identifier: MIT */
/* Types as their users see them, and the data functions that combine their elements. */
#ifndef LIB_PAMI_TYPE_DATATYPE_H
#define LIB_PAMI_TYPE_DATATYPE_H

#include <pami.h>

#include "lib/mu/layout/iter.h"

#define ATOM_SIZE_MAX 128

enum type_class {
	TYPE_CLASS_BYTE,
	TYPE_CLASS_INTEGER,
	TYPE_CLASS_REAL,
	TYPE_CLASS_LOGICAL,
	TYPE_CLASS_COMPLEX,
	TYPE_CLASS_PAIR,
	TYPE_CLASS_DERIVED,
};

/* The predefined data functions are the tokens 0 to 13, in the order of pami.h. */
enum { NR_DATA_FUNCTIONS = 14, NR_PREDEFINED_TYPES = 28 };

/* What a pami_type_t points to. */
struct datatype {
	size_t size, extent, atom;
	enum type_class class;
	const struct mu_shape *shape; /* NULL if the data is contiguous, from .origin on */
	size_t origin;
	const struct datatype
		*element; /* what predefined functions see; a predefined type's is itself */
	const char *name;
	/* An element's, by token; NULL where one does not apply. Any alignment will do. */
	const pami_data_function *combine;
};

extern const struct datatype predefined_types[NR_PREDEFINED_TYPES]
	__attribute__((visibility("hidden")));

/* The element of a type that was built from several predefined ones. */
extern const struct datatype mixed_element;

static inline const struct datatype *byte_type(void)
{
	return &predefined_types[0];
}

/* NULL if @handle is anything else. */
static always_inline const struct datatype *predefined_type_of(pami_type_t handle)
{
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)predefined_types;

	if (offset >= sizeof(predefined_types) || offset % sizeof(predefined_types[0]))
		return NULL;
	return handle;
}

const struct datatype *datatype_of_derived(pami_type_t handle, const char *call);
void datatype_hold_derived(const struct datatype *type);
void datatype_drop_derived(const struct datatype *type);

/* The complete type behind a handle, or NULL with the reason worded for @call. */
static always_inline const struct datatype *datatype_of(pami_type_t handle, const char *call)
{
	const struct datatype *type = predefined_type_of(handle);

	return likely(type) ? type : datatype_of_derived(handle, call);
}

/* A type in use outlives PAMI_Type_destroy(). Both take NULL. */
static always_inline const struct datatype *datatype_hold(const struct datatype *type)
{
	if (type && unlikely(type->class == TYPE_CLASS_DERIVED))
		datatype_hold_derived(type);
	return type;
}

static always_inline void datatype_drop(const struct datatype *type)
{
	if (type && unlikely(type->class == TYPE_CLASS_DERIVED))
		datatype_drop_derived(type);
}

/* Memory at @base, seen through the type from the packed @offset on. */
static always_inline struct mu_view datatype_view(const struct datatype *type, uint64_t base,
						  size_t offset)
{
	return (struct mu_view){ base + type->origin, offset, type->shape, 0 };
}

/* Whether @bytes can lie in @type at @base, or else why not. A derived type may hold addresses. */
bool datatype_holds(const struct datatype *type, const void *base, size_t bytes, const char *what,
		    const char *call);

static inline bool data_function_is_predefined(pami_data_function fn)
{
	return (uintptr_t)fn < NR_DATA_FUNCTIONS;
}

/* Something to call for @fn on @type, or NULL if the two do not go together. */
static inline pami_data_function datatype_combiner(const struct datatype *type,
						   pami_data_function fn)
{
	return data_function_is_predefined(fn) ? type->element->combine[(uintptr_t)fn] : fn;
}

/* What @fn must never be given a part of. */
static inline size_t datatype_granule(const struct datatype *type, pami_data_function fn)
{
	return data_function_is_predefined(fn) ? type->element->size : type->atom;
}

/* "PAMI_DATA_SUM" and the like, for messages. */
const char *data_function_name(pami_data_function fn);

#endif
