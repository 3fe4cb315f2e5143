// SPDX-License-Identifier: MIT
/* Random nested datatypes against their type maps: what MPI says of them, and what it moves. */
#include "lib/util/base.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/mpi_types.h"
#include "selftests/support/pattern.h"

#define MAX_BYTES  (1 << 18) /* of any message */
#define MAX_MEMORY (1 << 21)

static char expected[MAX_BYTES], packed[MAX_BYTES];

static void check_bounds(const struct model_type *type)
{
	MPI_Count count, large_lb, large_extent;
	MPI_Aint lb, extent;
	int bytes;

	MPI_Type_size(type->handle, &bytes);
	MPI_Type_size_x(type->handle, &count);
	CHECK_EQ(bytes, type->size);
	CHECK_EQ(count, type->size);
	MPI_Type_get_extent(type->handle, &lb, &extent);
	MPI_Type_get_extent_x(type->handle, &large_lb, &large_extent);
	CHECK_EQ(lb, type->lb);
	CHECK_EQ(extent, type->extent);
	CHECK(large_lb == lb && large_extent == extent);
	MPI_Type_get_true_extent(type->handle, &lb, &extent);
	MPI_Type_get_true_extent_x(type->handle, &large_lb, &large_extent);
	CHECK_EQ(lb, type->true_lb);
	CHECK_EQ(extent, type->true_extent);
	CHECK(large_lb == lb && large_extent == extent);
#ifndef MPI_ABI_VERSION /* MPI-3 has removed these */
	MPI_Type_lb(type->handle, &lb);
	MPI_Type_extent(type->handle, &extent);
	CHECK(lb == type->lb && extent == type->extent);
	MPI_Type_ub(type->handle, &lb);
	CHECK_EQ(lb, type->lb + extent);
#endif
}

static void check_contents(const struct model_type *type)
{
	struct model_type got = { 0 };

	MPI_Type_get_envelope(type->handle, &got.nr_integers, &got.nr_addresses, &got.nr_types,
			      &got.combiner);
	CHECK_EQ(got.combiner, type->combiner);
	CHECK_EQ(got.nr_integers, type->nr_integers);
	CHECK_EQ(got.nr_addresses, type->nr_addresses);
	CHECK_EQ(got.nr_types, type->nr_types);
	if (got.combiner == MPI_COMBINER_NAMED)
		return;
	MPI_Type_get_contents(type->handle, got.nr_integers, got.nr_addresses, got.nr_types,
			      got.integers, got.addresses, got.types);
	CHECK(!memcmp(got.integers, type->integers, sizeof(got.integers)));
	CHECK(!memcmp(got.addresses, type->addresses, sizeof(got.addresses)));
	for (int i = 0; i < got.nr_types; i++) {
		int ignored, combiner;

		CHECK_EQ(got.types[i], type->types[i]);
		MPI_Type_get_envelope(got.types[i], &ignored, &ignored, &ignored, &combiner);
		if (combiner != MPI_COMBINER_NAMED)
			MPI_Type_free(&got.types[i]);
	}
}

/* At the end of each element of two instances, and inside it. */
static void check_elements(const struct model_type *type)
{
	int bytes = 0, elements = 0, got;
	MPI_Status status = { 0 };

	for (size_t i = 0; i < 2 * type->nr_entries; i++) {
		int length = type->entries[i % type->nr_entries].size;

		bytes += length;
		elements += length > 0;
		MPI_Status_set_elements(&status, type->handle, elements);
		MPI_Get_count(&status, MPI_BYTE, &got);
		CHECK_EQ(got, bytes);
		MPI_Get_elements(&status, type->handle, &got);
		CHECK_EQ(got, elements);
		if (length < 2)
			continue;
		MPI_Status_set_elements_x(&status, MPI_BYTE, bytes - 1);
		MPI_Get_elements(&status, type->handle, &got);
		CHECK_EQ(got, MPI_UNDEFINED);
	}
}

/* For these basic types, external32 only reverses the bytes. */
static void reverse_elements(const struct model_buffer *buffer, char *to, const char *from)
{
	const struct model_type *type = buffer->type;

	for (size_t i = 0; i < buffer->count * type->nr_entries; i++) {
		int length = type->entries[i % type->nr_entries].size;

		for (int byte = 0; byte < length; byte++)
			*to++ = from[length - 1 - byte];
		from += length;
	}
}

static void check_pack(struct rng *rng, const struct model_type *type)
{
	struct model_buffer from = model_buffer_create(type, (int)rng_below(rng, 4), rng_next(rng));
	int position = 3, bytes;
	MPI_Aint external = 0;

	MPI_Pack_size(from.count, type->handle, MPI_COMM_WORLD, &bytes);
	CHECK_EQ(bytes, from.bytes);
	MPI_Pack(from.base, from.count, type->handle, packed, 3 + bytes, &position, MPI_COMM_WORLD);
	CHECK_EQ(position, 3 + bytes);
	model_buffer_read(&from, expected, bytes);
	CHECK(!memcmp(packed + 3, expected, bytes));

	reverse_elements(&from, expected, packed + 3);
	MPI_Pack_external("external32", from.base, from.count, type->handle, packed, bytes,
			  &external);
	CHECK_EQ(external, bytes);
	CHECK(!memcmp(packed, expected, bytes));
	model_buffer_free(&from);
}

static void check_unpack(struct rng *rng, const struct model_type *type)
{
	struct model_buffer to = model_buffer_create(type, (int)rng_below(rng, 4), rng_next(rng));
	int position = 5, bytes = (int)to.bytes;
	MPI_Aint external = 0;

	pattern_fill(packed, 5 + bytes, rng_next(rng));
	MPI_Unpack(packed, 5 + bytes, &position, to.base, to.count, type->handle, MPI_COMM_WORLD);
	CHECK_EQ(position, 5 + bytes);
	CHECK(model_buffer_holds(&to, packed + 5, bytes));

	MPI_Unpack_external("external32", packed, bytes, &external, to.base, to.count,
			    type->handle);
	CHECK_EQ(external, bytes);
	reverse_elements(&to, expected, packed);
	CHECK(model_buffer_holds(&to, expected, bytes));
	model_buffer_free(&to);
}

MPI_TEST(agree_with_their_type_maps, 1)
{
	struct rng rng = rng_for(1);

	for (int round = 0; round < (soaking_natively() ? 100000 : 1500); round++) {
		struct model_type *type = model_type_random(&rng, round % 5, MPI_DATATYPE_NULL);

		check_bounds(type);
		check_contents(type);
		check_elements(type);
		check_pack(&rng, type);
		model_type_free(type);

		type = model_type_receivable(&rng, round % 4, MPI_DATATYPE_NULL);
		check_unpack(&rng, type);
		model_type_free(type);
	}
}

/* Has room for @bytes, or all that it holds is at most that. Very sparse types are passed over. */
static struct model_buffer random_buffer(struct rng *rng, size_t bytes, bool receives,
					 MPI_Datatype element)
{
	for (;;) {
		int depth = (int)rng_below(rng, 4);
		struct model_type *type = receives ? model_type_receivable(rng, depth, element) :
						     model_type_random(rng, depth, element);
		size_t count = type->size ? bytes / type->size + receives : 1;

		if (count * labs(type->extent) <= MAX_MEMORY)
			return model_buffer_create(type, (int)count, rng_next(rng));
		model_type_free(type);
	}
}

/* Frees the handle, and has another type take its place in the library if it can. */
static void forget(struct rng *rng, const struct model_buffer *buffer)
{
	if (buffer->type->combiner != MPI_COMBINER_NAMED)
		MPI_Type_free(&((struct model_type *)buffer->type)->handle);
	model_type_free(model_type_random(rng, 1, MPI_CHAR));
}

static void discard(struct model_buffer *buffer)
{
	model_type_free((struct model_type *)buffer->type);
	model_buffer_free(buffer);
}

/* Every rank makes the same two buffers, and sends the first to the next rank's second. */
static void pass_on(struct rng *rng, size_t bytes, int shift, bool receive_first)
{
	static const MPI_Datatype elements[] = { MPI_CHAR, MPI_SHORT, MPI_DOUBLE,
						 MPI_DATATYPE_NULL };
	MPI_Datatype element = elements[rng_below(rng, ARRAY_SIZE(elements))];
	struct model_buffer from = random_buffer(rng, bytes, false, element);
	struct model_buffer to = random_buffer(rng, from.bytes, true,
					       element == MPI_DATATYPE_NULL ? MPI_PACKED : element);
	int next = (rank + shift) % size, previous = (rank + size - shift) % size, count;
	MPI_Request requests[2];
	MPI_Status statuses[2];

	if (!receive_first) {
		MPI_Isend(from.base, from.count, from.type->handle, next, 0, MPI_COMM_WORLD,
			  &requests[1]);
		forget(rng, &from);
		MPI_Probe(previous, 0, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	}
	MPI_Irecv(to.base, to.count, to.type->handle, previous, 0, MPI_COMM_WORLD, &requests[0]);
	forget(rng, &to);
	if (receive_first) {
		MPI_Sendrecv(NULL, 0, MPI_INT, previous, 1, NULL, 0, MPI_INT, next, 1,
			     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		MPI_Isend(from.base, from.count, from.type->handle, next, 0, MPI_COMM_WORLD,
			  &requests[1]);
		forget(rng, &from);
	}
	MPI_Waitall(2, requests, statuses);
	MPI_Get_count(&statuses[0], MPI_BYTE, &count);
	CHECK_EQ(count, from.bytes);
	model_buffer_read(&from, expected, from.bytes);
	CHECK(model_buffer_holds(&to, expected, from.bytes));
	discard(&from);
	discard(&to);
}

MPI_TEST(travel_between_layouts_and_are_freed_in_flight, 2)
{
	/* Around a cache line, a fragment, two, and the longest eager message. */
	static const size_t edges[] = { 40, 4096, 8192, 57344, 57600, MAX_BYTES / 2 };
	struct rng rng = rng_for(2);

	for (int round = 0; round < (soaking_natively() ? 20000 : 360); round++) {
		size_t bytes = edges[round % ARRAY_SIZE(edges)] - 16 + rng_below(&rng, 33);
		int shift = rng_below(&rng, 4) > 0;

		pass_on(&rng, bytes, shift, rng_below(&rng, 2));
	}
}

JOB_TEST_MAIN
