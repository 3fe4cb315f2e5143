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
struct pami_type {
	size_t size, extent, atom;
	enum type_class class;
	const struct mu_shape *shape; /* NULL if the data is contiguous, from .origin on */
	size_t origin;
	const struct pami_type
		*element; /* what predefined functions see; a predefined type is its own */
	const char *name;
	/* An element's functions by token, NULL if one does not apply. Any alignment will do. */
	const pami_data_function *combine;
};

extern const struct pami_type predefined_types[NR_PREDEFINED_TYPES]
	__attribute__((visibility("hidden")));

/* The element of a type that was built from several predefined ones. */
extern const struct pami_type mixed_element;

static inline const struct pami_type *byte_type(void)
{
	return &predefined_types[0];
}

/* Returns the predefined type behind @handle, or NULL if it is anything else. */
static always_inline const struct pami_type *predefined_type_of(pami_type_t handle)
{
	uintptr_t offset = (uintptr_t)handle - (uintptr_t)predefined_types;

	if (offset >= sizeof(predefined_types) || offset % sizeof(predefined_types[0]))
		return NULL;
	return handle;
}

const struct pami_type *datatype_of_derived(pami_type_t handle, const char *call);
void datatype_get_derived(const struct pami_type *type);
void datatype_put_derived(const struct pami_type *type);

/* Returns the complete type behind a handle, or NULL with the error text set for @call. */
static always_inline const struct pami_type *datatype_of(pami_type_t handle, const char *call)
{
	const struct pami_type *type = predefined_type_of(handle);

	return likely(type) ? type : datatype_of_derived(handle, call);
}

/* Reference counting, so that a type in use outlives PAMI_Type_destroy(). Both accept NULL. */
static always_inline const struct pami_type *datatype_get(const struct pami_type *type)
{
	if (type && unlikely(type->class == TYPE_CLASS_DERIVED))
		datatype_get_derived(type);
	return type;
}

static always_inline void datatype_put(const struct pami_type *type)
{
	if (type && unlikely(type->class == TYPE_CLASS_DERIVED))
		datatype_put_derived(type);
}

/* An iterator over the memory at @base with the layout @type, from the packed @offset on. */
static always_inline struct mu_iter datatype_iter(const struct pami_type *type, uint64_t base,
						  size_t offset)
{
	return (struct mu_iter){ base + type->origin, offset, type->shape, 0 };
}

bool datatype_can_hold_slow(const struct pami_type *type, const void *base, size_t bytes,
			    const char *what, const char *call);

/*
 * Whether @bytes can lie in @type at @base; if not, the error text is set. @base may be NULL for a
 * derived type whose offsets are addresses.
 */
static inline bool datatype_can_hold(const struct pami_type *type, const void *base, size_t bytes,
				     const char *what, const char *call)
{
	return likely(base && type->size) || !bytes ||
	       datatype_can_hold_slow(type, base, bytes, what, call);
}

static inline bool data_function_is_predefined(pami_data_function fn)
{
	return (uintptr_t)fn < NR_DATA_FUNCTIONS;
}

/* Returns the function to call for @fn on @type, or NULL if @fn does not apply to it. */
static inline pami_data_function datatype_combiner(const struct pami_type *type,
						   pami_data_function fn)
{
	return data_function_is_predefined(fn) ? type->element->combine[(uintptr_t)fn] : fn;
}

/* Returns the *granule*: @fn must be given a multiple of this many bytes. */
static inline size_t datatype_granule(const struct pami_type *type, pami_data_function fn)
{
	return data_function_is_predefined(fn) ? type->element->size : type->atom;
}

/* "PAMI_DATA_SUM" and the like, for messages. */
const char *data_function_name(pami_data_function fn);

#endif
