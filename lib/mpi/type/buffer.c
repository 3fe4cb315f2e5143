// SPDX-License-Identifier: MIT
/* Buffers, as datatypes describe them. */
#include <string.h>

#include "lib/mpi/type/datatype.h"

/* Nothing is mapped below this, so a type that starts there holds no addresses. */
#define LOWEST_ADDRESS 4096

struct data data_in(const void *buffer, size_t count, struct datatype *type)
{
	size_t bytes = count * type->size;

	if (!bytes || (type->dense && (count == 1 || type->extent == type->size)))
		return data_of(pointer_to(address_of(buffer) + type->true_lb), bytes);
	return (struct data){ (char *)buffer, bytes, type };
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
	*data = data_in(buffer, count, type);
	return MPI_SUCCESS;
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
