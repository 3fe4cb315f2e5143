// SPDX-License-Identifier: MIT
/* Buffers, as datatypes describe them. */
#include <string.h>

#include "lib/mpi/type/typemap.h"
#include "lib/mu/device.h"
#include "lib/pami/private.h"

/* Nothing is mapped below this, so a type that starts there holds no addresses. */
#define LOWEST_ADDRESS 4096

#define SPAN_ALIGNMENT 64

struct data data_in(const void *buffer, size_t count, struct datatype *type)
{
	size_t bytes = count * type->size;

	if (!bytes || (type->dense && (count == 1 || type->extent == type->size)))
		return data_of(pointer_to(address_of(buffer) + type->true_lb), bytes);
	return (struct data){ (char *)buffer, bytes, type };
}

static noinline int create_twin(struct datatype *type)
{
	struct datatype *twin, *first = NULL;
	int err = datatype_create(0, &twin);

	if (err)
		return err;
	twin->size = type->size;
	twin->lb = type->lb;
	twin->extent = type->extent;
	twin->true_lb = type->true_lb;
	twin->true_extent = type->true_extent;
	twin->element = type->element;
	twin->committed = twin->on_device = true;
	twin->dense = false;
	err = pami_code(softmu_type_for_device(datatype_layout(type), &twin->layout));
	/* TWIN, pairs with use_twin() in another thread. */
	if (err || !try_cmpxchg(&type->twin, &first, twin))
		datatype_put(twin);
	return err;
}

int use_twin(struct datatype **type)
{
	/* Pairs with TWIN. */
	int err = smp_load_acquire(&(*type)->twin) ? MPI_SUCCESS : create_twin(*type);

	if (!err)
		*type = READ_ONCE((*type)->twin);
	return err;
}

int use_twin_if_on_device(struct datatype **type, const void *buffer)
{
	if (likely(!process.has_gpu) || !(*type)->size || (*type)->on_device ||
	    !softmu_gpu_holds(address_of(buffer) + (*type)->true_lb))
		return MPI_SUCCESS;
	return use_twin(type);
}

int data_find(struct data *data, const void *buffer, size_t count, struct datatype *type)
{
	int err = count ? use_twin_if_on_device(&type, buffer) : MPI_SUCCESS;

	*data = data_in(buffer, err ? 0 : count, type);
	return err;
}

/* Rounding keeps the alignment, and covers padding that a struct copy may touch. */
size_t datatype_span(const struct datatype *type, size_t count, int64_t *low)
{
	int128 last = (int128)(count - 1) * type->extent;
	int128 first = (type->true_lb + (last < 0 ? last : 0)) & -SPAN_ALIGNMENT;
	int128 end = (last > 0 ? last : 0) + type->true_lb + type->true_extent;

	end = (end + SPAN_ALIGNMENT - 1) & -SPAN_ALIGNMENT;
	*low = (int64_t)first;
	return end - first > PTRDIFF_MAX ? SIZE_MAX : (size_t)(end - first);
}

int data_describe_slow(struct data *data, const void *buffer, MPI_Count count,
		       struct datatype *type, const struct data_names *names)
{
	MPI_Count bytes;
	int err;

	*data = data_of(NULL, 0);
	if (count < 0)
		return fail(MPI_ERR_COUNT, "%s is %lld", names->count, count);
	if (!count) /* as in MPICH, the type may then be null, unset or not committed */
		return MPI_SUCCESS;
	err = check_committed(type, names->type);
	if (err)
		return err;
	if (__builtin_mul_overflow(count, type->size, &bytes))
		return fail(MPI_ERR_COUNT, "%s is %lld, which is more than memory holds",
			    names->count, count);
	if (buffer == IN_PLACE)
		return fail(MPI_ERR_BUFFER, "%s cannot be MPI_IN_PLACE", names->buffer);
	if (bytes && !buffer && type->true_lb < LOWEST_ADDRESS)
		return fail(MPI_ERR_BUFFER, "%s is NULL", names->buffer);
	return data_find(data, buffer, count, type);
}

void data_copy(const struct data *to, size_t to_offset, const struct data *from, size_t from_offset,
	       size_t bytes)
{
	pami_result_t result;

	if (!bytes)
		return;
	if (!to->type && !from->type) {
		memmove(to->address + to_offset, from->address + from_offset, bytes);
		return;
	}
	result = PAMI_Type_transform_data(from->address, data_layout(from), from_offset,
					  to->address, data_layout(to), to_offset, bytes,
					  PAMI_DATA_COPY, NULL);
	/* Both buffers were checked, so this is our bug, and going on would deliver wrong bytes. */
	if (unlikely(result != PAMI_SUCCESS))
		error_die(error_from_pami(result), __func__);
}
