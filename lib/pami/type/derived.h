/* SPDX-License-Identifier: MIT */
/* Derived types, for the files that make them. Their users need only datatype.h. */
#ifndef LIB_PAMI_TYPE_DERIVED_H
#define LIB_PAMI_TYPE_DERIVED_H

#include "lib/pami/core/pool.h"
#include "lib/pami/type/datatype.h"

/* Other elements are indexes into predefined_types[]. */
enum { ELEMENT_NONE = NR_PREDEFINED_TYPES, ELEMENT_MIXED };

struct derived_type {
	struct pooled pooled;
	struct pami_type type;
	uint32_t refcount; /* the program's handle, and each operation in flight */
	bool destroyed;
	uint32_t element;
	uint64_t grain; /* the greatest common divisor of the block lengths; 0 with none */
	uint64_t serial; /* see mu_builder_add_shape() */
	struct mu_builder *draft; /* until the type is complete */
	struct mu_shape *shape; /* from then on, contiguous or not */
	void *serialised;
};

/* Returns a type with one reference and no draft, or NULL for lack of memory. */
struct derived_type *derived_type_create(void);

/* Given .shape, .element, .grain, and the type's size, extent and atom, fills in the rest. */
void derived_type_finish(struct derived_type *derived);

/* @type must be of TYPE_CLASS_DERIVED. */
static inline struct derived_type *derived_type_of(const struct pami_type *type)
{
	return container_of(type, struct derived_type, type);
}

#endif
