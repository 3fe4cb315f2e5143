// SPDX-License-Identifier: MIT
/* Building, completing and destroying derived types. */
#include "lib/pami/type/derived.h"

#include <stdlib.h>
#include <string.h>

#include "lib/pami/core/attributes.h"
#include "lib/pami/core/result.h"
#include "lib/pami/private.h"

#define TYPE_BYTES 256

_Static_assert(sizeof(struct derived_type) <= TYPE_BYTES, "a type outgrew its pool");

static struct handle_pool types = { .lock = PTHREAD_MUTEX_INITIALIZER };
static uint64_t last_serial;

static struct derived_type *find(pami_type_t handle)
{
	struct derived_type *derived = pool_find(&types, TYPE_BYTES, (uintptr_t)handle);

	return derived && handle == &derived->type && !derived->destroyed ? derived : NULL;
}

const struct pami_type *datatype_of_derived(pami_type_t handle, const char *call)
{
	struct derived_type *derived = find(handle);

	if (!derived)
		return refuse(NULL, call, "%p is not a type", handle);
	if (derived->draft)
		return refuse(NULL, call, "the type is unfinished: call PAMI_Type_complete first");
	return &derived->type;
}

static always_inline struct derived_type *unfinished(pami_type_t handle, const char *call)
{
	struct derived_type *derived = find(handle);

	if (derived && derived->draft)
		return derived;
	if (derived || predefined_type_of(handle))
		return refuse(NULL, call, "the type is complete, and cannot be changed");
	return refuse(NULL, call, "%p is not a type", handle);
}

struct derived_type *derived_type_create(void)
{
	struct derived_type *derived = pool_get(&types, TYPE_BYTES);

	if (!derived)
		return NULL;
	derived->type.class = TYPE_CLASS_DERIVED;
	derived->refcount = 1;
	derived->element = ELEMENT_NONE;
	derived->serial = atomic_add(&last_serial, 1) + 1;
	return derived;
}

static void free_draft(struct derived_type *derived)
{
	if (derived->draft)
		mu_builder_free(derived->draft);
	free(derived->draft);
	derived->draft = NULL;
}

void datatype_get_derived(const struct pami_type *type)
{
	atomic_add(&derived_type_of(type)->refcount, 1);
}

void datatype_put_derived(const struct pami_type *type)
{
	struct derived_type *derived = derived_type_of(type);

	if (atomic_sub(&derived->refcount, 1) != 1)
		return;
	free_draft(derived);
	mu_shape_free(derived->shape);
	free(derived->serialised);
	pool_put(&types, &derived->pooled);
}

pami_result_t PAMI_Type_create(pami_type_t *handle)
{
	struct derived_type *derived;

	if (!handle)
		return invalid(__func__, "type is NULL");
	derived = derived_type_create();
	if (derived)
		derived->draft = malloc(sizeof(*derived->draft)); /* calloc() has no fast path */
	if (derived && derived->draft) {
		mu_builder_init(derived->draft);
		*handle = &derived->type;
		return PAMI_SUCCESS;
	}
	if (derived)
		datatype_put(&derived->type);
	return refuse(PAMI_ENOMEM, __func__, "out of memory");
}

pami_result_t PAMI_Type_destroy(pami_type_t *handle)
{
	struct derived_type *derived = handle ? find(*handle) : NULL;

	if (!derived)
		return invalid(__func__, "%p is not a derived type", handle ? *handle : NULL);
	derived->destroyed = true;
	datatype_put(&derived->type);
	*handle = NULL;
	return PAMI_SUCCESS;
}

static uint64_t common_divisor(uint64_t a, uint64_t b)
{
	while (b) {
		uint64_t rest = a % b;

		a = b;
		b = rest;
	}
	return a;
}

/* Until the type is complete, its extent is the position at which blocks are placed. */
static always_inline void note_added(struct derived_type *derived, struct mu_placement where,
				     uint64_t grain, uint32_t element)
{
	derived->type.extent = where.offset + where.count * where.stride;
	if (!where.count || !grain)
		return;
	if (grain != derived->grain)
		derived->grain = common_divisor(derived->grain, grain);
	derived->element = derived->element == ELEMENT_NONE || derived->element == element ?
				   element :
				   ELEMENT_MIXED;
}

static always_inline pami_result_t add_blocks(struct derived_type *derived,
					      struct mu_placement where, size_t bytes,
					      const struct pami_type *element, const char *call)
{
	int err = mu_builder_add_blocks(derived->draft, where.offset, where.count, where.stride,
					bytes);

	if (err)
		return result_of(err, call);
	note_added(derived, where, bytes, element - predefined_types);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Type_add_simple(pami_type_t handle, size_t bytes, size_t offset, size_t count,
				   size_t stride)
{
	struct derived_type *derived = unfinished(handle, __func__);

	if (!derived)
		return PAMI_INVAL;
	return add_blocks(derived,
			  (struct mu_placement){ derived->type.extent + offset, count, stride },
			  bytes, byte_type(), __func__);
}

pami_result_t PAMI_Type_add_typed(pami_type_t handle, pami_type_t subtype, size_t offset,
				  size_t count, size_t stride)
{
	struct derived_type *derived = unfinished(handle, __func__), *inner;
	const struct pami_type *type = derived ? datatype_of(subtype, __func__) : NULL;
	struct mu_placement where = { offset, count, stride };
	int err;

	if (!type)
		return PAMI_INVAL;
	where.offset += derived->type.extent;
	if (type->class != TYPE_CLASS_DERIVED)
		return add_blocks(derived, where, type->size, type, __func__);
	inner = derived_type_of(type);
	err = mu_builder_add_shape(derived->draft, where, type->size, inner->shape, inner->serial);
	if (err)
		return result_of(err, __func__);
	note_added(derived, where, inner->grain, inner->element);
	return PAMI_SUCCESS;
}

static void note_elements(struct derived_type *derived, struct mu_placement where,
			  const struct pami_type *type)
{
	if (type->class == TYPE_CLASS_DERIVED)
		note_added(derived, where, derived_type_of(type)->grain,
			   derived_type_of(type)->element);
	else
		note_added(derived, where, type->size, type - predefined_types);
}

pami_result_t softmu_type_add_arrays(pami_type_t handle, pami_type_t element, size_t bytes,
				     size_t offset, size_t count, size_t stride)
{
	struct derived_type *derived = derived_type_of(handle);
	struct mu_placement where = { derived->type.extent + offset, count, stride };
	int err = mu_builder_add_blocks(derived->draft, where.offset, count, stride, bytes);

	if (!err)
		note_elements(derived, where, element);
	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

pami_result_t softmu_type_add_list(pami_type_t handle, pami_type_t element,
				   const struct iovec *blocks, size_t count, size_t expected)
{
	struct derived_type *derived = derived_type_of(handle);
	int err = mu_builder_add_list(derived->draft, blocks, count, expected);

	if (!err)
		note_elements(derived, (struct mu_placement){ .count = 1 }, element);
	return err ? result_of(err, __func__) : PAMI_SUCCESS;
}

void derived_type_finish(struct derived_type *derived)
{
	bool mixed = derived->element == ELEMENT_MIXED;
	const struct mu_run *root = derived->shape->nr_runs ? mu_shape_root(derived->shape) : NULL;
	struct pami_type *type = &derived->type;

	type->element = derived->element < NR_PREDEFINED_TYPES ?
				&predefined_types[derived->element] :
			mixed ? &mixed_element :
				byte_type();
	type->name = "a derived type";
	if (root && (root->length || root->stride != root->bytes))
		type->shape = derived->shape;
	else if (root)
		type->origin = root->offset;
}

pami_result_t PAMI_Type_complete(pami_type_t handle, size_t atom_size)
{
	struct derived_type *derived = unfinished(handle, __func__);
	int err;

	if (!derived)
		return PAMI_INVAL;
	if (!atom_size || atom_size > ATOM_SIZE_MAX)
		return invalid(__func__, "an atom has 1 to %d bytes, not %zu", ATOM_SIZE_MAX,
			       atom_size);
	if (derived->grain % atom_size)
		return invalid(__func__, "an atom of %zu bytes does not divide every block",
			       atom_size);
	err = mu_builder_compile(derived->draft, derived->type.extent, &derived->shape);
	if (err)
		return result_of(err, __func__);
	derived->type.size = derived->draft->bytes;
	derived->type.atom = atom_size;
	free_draft(derived);
	derived_type_finish(derived);
	return PAMI_SUCCESS;
}

static bool type_attribute(const void *object, int name, pami_attribute_value_t *value)
{
	const struct pami_type *type = object;

	if (name == PAMI_TYPE_DATA_SIZE)
		return set_value(&value->intval, type->size);
	if (name == PAMI_TYPE_DATA_EXTENT)
		return set_value(&value->intval, type->extent);
	return name == PAMI_TYPE_ATOM_SIZE && set_value(&value->intval, type->atom);
}

pami_result_t PAMI_Type_query(pami_type_t type, pami_configuration_t wanted[], size_t count)
{
	return query_attributes(datatype_of(type, __func__), type_attribute, wanted, count,
				__func__);
}

size_t softmu_stream_spans(const struct softmu_stream *stream, uint64_t *bytes,
			   struct mu_span *spans, size_t max_spans)
{
	struct mu_iter iter = datatype_iter(stream->type, stream->address, stream->offset);

	return mu_iter_spans(&iter, bytes, spans, max_spans);
}
