// SPDX-License-Identifier: MIT
#include "selftests/support/mpi_types.h"

#include "lib/util/base.h"
#include "selftests/support/check.h"
#include "selftests/support/pattern.h"

#define MAX_BLOCKS  4
#define MAX_DIMS    3
#define MAX_ENTRIES 1000
#define MAX_REACH   20000
#define GUARD_BYTES 32

/* The standard ABI lacks what MPI-3 has removed. There only the model has markers. */
#ifdef MPI_ABI_VERSION
#define HAS_MPI_1	  false
#define MPI_LB		  MPI_DATATYPE_NULL
#define MPI_UB		  MPI_BYTE
#define MPI_Type_hvector  MPI_Type_create_hvector
#define MPI_Type_hindexed MPI_Type_create_hindexed
#define MPI_Type_struct	  MPI_Type_create_struct
#else
#define HAS_MPI_1 true
#endif

static int between(struct rng *rng, int least, int most)
{
	return least + (int)rng_below(rng, most - least + 1);
}

static int random_count(struct rng *rng)
{
	return rng_below(rng, 12) ? between(rng, 1, MAX_BLOCKS) : 0;
}

static void *zeroed(size_t bytes)
{
	void *memory = calloc(1, bytes + 1);

	CHECK(memory);
	return memory;
}

static void append(struct model_type *type, struct map_entry entry)
{
	size_t count = type->nr_entries++;

	if (!(count & (count - 1))) {
		type->entries = realloc(type->entries, (2 * count + 1) * sizeof(entry));
		CHECK(type->entries);
	}
	type->entries[count] = entry;
}

static void append_basic(struct model_type *type, MPI_Datatype basic, MPI_Aint displacement)
{
	struct map_entry entry = { basic, 0, displacement };

	MPI_Type_size(basic, &entry.size);
	append(type, entry);
}

static void append_block(struct model_type *type, const struct model_type *old, MPI_Aint offset,
			 int length)
{
	type->pads |= length && old->size && old->pads;
	for (int i = 0; i < length; i++) {
		for (size_t j = 0; j < old->nr_entries; j++) {
			struct map_entry entry = old->entries[j];

			entry.displacement += offset + i * old->extent;
			append(type, entry);
		}
	}
}

static void set_markers(struct model_type *type, MPI_Aint lb, MPI_Aint ub)
{
	size_t kept = 0;

	for (size_t i = 0; i < type->nr_entries; i++)
		if (type->entries[i].size)
			type->entries[kept++] = type->entries[i];
	type->nr_entries = kept;
	append(type, (struct map_entry){ MPI_LB, 0, lb });
	append(type, (struct map_entry){ MPI_UB, 0, ub });
}

struct span {
	MPI_Aint low, high;
	bool any;
};

static void include(struct span *span, const struct map_entry *entry)
{
	if (!span->any || entry->displacement < span->low)
		span->low = entry->displacement;
	if (!span->any || entry->displacement + entry->size > span->high)
		span->high = entry->displacement + entry->size;
	span->any = true;
}

/* Every basic type that we pick is aligned to its size. */
static void measure(struct model_type *type)
{
	struct span all = { 0 }, data = { 0 }, lbs = { 0 }, ubs = { 0 };
	int alignment = 1;

	for (size_t i = 0; i < type->nr_entries; i++) {
		const struct map_entry *entry = &type->entries[i];

		include(&all, entry);
		include(entry->size ? &data : entry->type == MPI_LB ? &lbs : &ubs, entry);
		alignment = entry->size > alignment ? entry->size : alignment;
		type->size += entry->size;
	}
	type->lb = lbs.any ? lbs.low : all.low;
	type->extent = (ubs.any ? ubs.high : all.high) - type->lb;
	type->pads |= type->combiner == MPI_COMBINER_STRUCT;
	while (type->pads && !ubs.any && type->extent % alignment)
		type->extent++;
	type->true_lb = data.low;
	type->true_extent = data.high - data.low;
	type->places = zeroed(type->size * sizeof(*type->places));
	for (size_t i = 0, at = 0; i < type->nr_entries; i++)
		for (int byte = 0; byte < type->entries[i].size; byte++)
			type->places[at++] = type->entries[i].displacement + byte;
}

static void make_named(struct rng *rng, struct model_type *type, MPI_Datatype element)
{
	static const struct {
		MPI_Datatype handle, value;
		MPI_Aint index_at;
	} named[] = {
		{ MPI_CHAR, MPI_CHAR, 0 },
		{ MPI_SHORT, MPI_SHORT, 0 },
		{ MPI_INT, MPI_INT, 0 },
		{ MPI_DOUBLE, MPI_DOUBLE, 0 },
		{ MPI_INTEGER16, MPI_INTEGER16, 0 },
		{ MPI_2INT, MPI_INT, 4 },
		{ MPI_SHORT_INT, MPI_SHORT, 4 },
		{ MPI_DOUBLE_INT, MPI_DOUBLE, 8 },
	};
	size_t pick = rng_below(rng, ARRAY_SIZE(named));
	bool any = element == MPI_DATATYPE_NULL;

	type->handle = any ? named[pick].handle : element;
	append_basic(type, any ? named[pick].value : element, 0);
	type->pads = any && named[pick].index_at;
	if (type->pads)
		append_basic(type, MPI_INT, named[pick].index_at);
}

/* Each notes an argument, and returns where it has been noted. */
static int *integer(struct model_type *type, int value)
{
	type->integers[type->nr_integers] = value;
	return &type->integers[type->nr_integers++];
}

static int *integers(struct model_type *type, int count)
{
	type->nr_integers += count;
	return &type->integers[type->nr_integers - count];
}

static MPI_Aint address(struct model_type *type, MPI_Aint value)
{
	return type->addresses[type->nr_addresses++] = value;
}

/* Mostly in whole extents, so that some blocks touch. */
static MPI_Aint random_offset(struct rng *rng, const struct model_type *old)
{
	return between(rng, -6, 12) * old->extent + (rng_below(rng, 3) ? 0 : between(rng, -9, 9));
}

static void make_vector(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	int count = *integer(type, random_count(rng)), length = *integer(type, random_count(rng));
	MPI_Aint stride;

	if (type->combiner == MPI_COMBINER_VECTOR) {
		stride = *integer(type, between(rng, -5, 6)) * old->extent;
		MPI_Type_vector(count, length, type->integers[2], old->handle, &type->handle);
	} else {
		stride = address(type, random_offset(rng, old));
		(rng_below(rng, 2) ?
			 MPI_Type_create_hvector :
			 MPI_Type_hvector)(count, length, stride, old->handle, &type->handle);
	}
	for (int i = 0; i < count; i++)
		append_block(type, old, i * stride, length);
}

static void make_indexed(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	int how = type->combiner, count = *integer(type, random_count(rng));
	bool alike = how == MPI_COMBINER_INDEXED_BLOCK || how == MPI_COMBINER_HINDEXED_BLOCK;
	bool in_bytes = how == MPI_COMBINER_HINDEXED || how == MPI_COMBINER_HINDEXED_BLOCK;
	int *lengths = alike ? integer(type, random_count(rng)) : integers(type, count);
	int *indexes = integers(type, 0);

	for (int i = 0; i < count; i++) {
		MPI_Aint offset = in_bytes ? address(type, random_offset(rng, old)) :
					     *integer(type, between(rng, -6, 12)) * old->extent;

		if (!alike)
			lengths[i] = random_count(rng);
		append_block(type, old, offset, lengths[alike ? 0 : i]);
	}
	if (alike && in_bytes)
		MPI_Type_create_hindexed_block(count, *lengths, type->addresses, old->handle,
					       &type->handle);
	else if (alike)
		MPI_Type_create_indexed_block(count, *lengths, indexes, old->handle, &type->handle);
	else if (!in_bytes)
		MPI_Type_indexed(count, lengths, indexes, old->handle, &type->handle);
	else if (rng_below(rng, 2))
		MPI_Type_create_hindexed(count, lengths, type->addresses, old->handle,
					 &type->handle);
	else
		MPI_Type_hindexed(count, lengths, type->addresses, old->handle, &type->handle);
}

struct array {
	int ndims, order, *sizes;
	unsigned int taken[MAX_DIMS]; /* a bit for each index that belongs to the type */
};

static void append_array(struct model_type *type, const struct model_type *old,
			 const struct array *array)
{
	int total = 1;

	for (int i = 0; i < array->ndims; i++)
		total *= array->sizes[i];
	for (int cell = 0; cell < total; cell++) {
		bool taken = true;

		for (int i = 0, rest = cell; i < array->ndims; i++) {
			int dim = array->order == MPI_ORDER_C ? array->ndims - 1 - i : i;

			taken &= array->taken[dim] >> rest % array->sizes[dim] & 1;
			rest /= array->sizes[dim];
		}
		append_block(type, old, cell * old->extent, taken);
	}
	set_markers(type, 0, total * old->extent);
}

static void make_subarray(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	struct array array = { .ndims = *integer(type, between(rng, 1, MAX_DIMS)) };
	int *sizes = array.sizes = integers(type, array.ndims);
	int *subsizes = integers(type, array.ndims), *starts = integers(type, array.ndims);

	array.order = *integer(type, rng_below(rng, 2) ? MPI_ORDER_FORTRAN : MPI_ORDER_C);
	for (int i = 0; i < array.ndims; i++) {
		sizes[i] = between(rng, 1, 5);
		subsizes[i] = between(rng, 1, sizes[i]);
		starts[i] = between(rng, 0, sizes[i] - subsizes[i]);
		array.taken[i] = ((1U << subsizes[i]) - 1) << starts[i];
	}
	MPI_Type_create_subarray(array.ndims, sizes, subsizes, starts, array.order, old->handle,
				 &type->handle);
	append_array(type, old, &array);
}

static void make_darray(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	static const int distributions[] = { MPI_DISTRIBUTE_BLOCK, MPI_DISTRIBUTE_CYCLIC,
					     MPI_DISTRIBUTE_NONE };
	int *size = integer(type, 1), *rank = integer(type, 0);
	struct array array = { .ndims = *integer(type, between(rng, 1, MAX_DIMS)) };
	int *gsizes = array.sizes = integers(type, array.ndims),
	    *distribs = integers(type, array.ndims);
	int *dargs = integers(type, array.ndims), *psizes = integers(type, array.ndims);

	array.order = *integer(type, rng_below(rng, 2) ? MPI_ORDER_FORTRAN : MPI_ORDER_C);
	for (int i = 0; i < array.ndims; i++) {
		int coordinate, block, more = between(rng, 0, 2);

		gsizes[i] = between(rng, 1, 15 / array.ndims);
		distribs[i] = distributions[rng_below(rng, 3)];
		psizes[i] = distribs[i] == MPI_DISTRIBUTE_NONE ? 1 : between(rng, 1, 3);
		block = distribs[i] == MPI_DISTRIBUTE_CYCLIC ?
				1 :
				(gsizes[i] + psizes[i] - 1) / psizes[i];
		block += more;
		dargs[i] = more || rng_below(rng, 2) ? block : MPI_DISTRIBUTE_DFLT_DARG;
		coordinate = between(rng, 0, psizes[i] - 1);
		*size *= psizes[i];
		*rank = *rank * psizes[i] + coordinate;
		for (int index = 0; index < gsizes[i]; index++)
			array.taken[i] |= (index / block % psizes[i] == coordinate) << index;
	}
	MPI_Type_create_darray(*size, *rank, array.ndims, gsizes, distribs, dargs, psizes,
			       array.order, old->handle, &type->handle);
	append_array(type, old, &array);
}

static void make_resized(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	MPI_Aint lb = address(type, between(rng, -8, 8));
	MPI_Aint extent = address(type, old->true_extent * between(rng, -1, 2) +
						(MPI_Aint)between(rng, 0, 2) * 4);

	MPI_Type_create_resized(old->handle, lb, extent, &type->handle);
	append_block(type, old, 0, 1);
	set_markers(type, lb, lb + extent);
}

static void make_from(struct rng *rng, struct model_type *type, const struct model_type *old)
{
	type->types[type->nr_types++] = old->handle;
	switch (type->combiner) {
	case MPI_COMBINER_DUP:
		MPI_Type_dup(old->handle, &type->handle);
		append_block(type, old, 0, 1);
		break;
	case MPI_COMBINER_CONTIGUOUS:
		MPI_Type_contiguous(*integer(type, random_count(rng)), old->handle, &type->handle);
		append_block(type, old, 0, type->integers[0]);
		break;
	case MPI_COMBINER_VECTOR:
	case MPI_COMBINER_HVECTOR:
		make_vector(rng, type, old);
		break;
	case MPI_COMBINER_SUBARRAY:
		make_subarray(rng, type, old);
		break;
	case MPI_COMBINER_DARRAY:
		make_darray(rng, type, old);
		break;
	case MPI_COMBINER_RESIZED:
		make_resized(rng, type, old);
		break;
	default:
		make_indexed(rng, type, old);
	}
}

/* Fields mostly follow each other. One in eight is a marker. */
static void make_struct(struct rng *rng, struct model_type *type, int depth, MPI_Datatype element)
{
	int count = *integer(type, random_count(rng)), *lengths = integers(type, count);
	struct model_type *fields[MAX_BLOCKS];
	MPI_Aint end = 0;

	for (int i = 0; i < count; i++) {
		MPI_Datatype marker = rng_below(rng, 2) ? MPI_LB : MPI_UB;
		struct model_type *old = rng_below(rng, 8) || !HAS_MPI_1 ?
						 model_type_random(rng, between(rng, 0, depth),
								   element) :
						 model_type_random(rng, 0, marker);
		MPI_Aint offset = end - old->lb + (rng_below(rng, 2) ? 0 : between(rng, -20, 20));

		fields[i] = old;
		type->types[type->nr_types++] = old->handle;
		lengths[i] = random_count(rng);
		append_block(type, old, address(type, offset), lengths[i]);
		end = offset + old->lb + lengths[i] * old->extent;
	}
	if (rng_below(rng, 2))
		MPI_Type_create_struct(count, lengths, type->addresses, type->types, &type->handle);
	else
		MPI_Type_struct(count, lengths, type->addresses, type->types, &type->handle);
	for (int i = 0; i < count; i++)
		model_type_free(fields[i]);
}

static struct model_type *make(struct rng *rng, int depth, MPI_Datatype element)
{
	static const int combiners[] = {
		MPI_COMBINER_DUP, MPI_COMBINER_CONTIGUOUS, MPI_COMBINER_VECTOR,
		MPI_COMBINER_HVECTOR, MPI_COMBINER_INDEXED, MPI_COMBINER_HINDEXED,
		MPI_COMBINER_INDEXED_BLOCK, MPI_COMBINER_HINDEXED_BLOCK, MPI_COMBINER_SUBARRAY,
		MPI_COMBINER_DARRAY, MPI_COMBINER_RESIZED, MPI_COMBINER_STRUCT, MPI_COMBINER_STRUCT,
	};
	struct model_type *type = zeroed(sizeof(*type)), *old;

	type->combiner = depth ? combiners[rng_below(rng, ARRAY_SIZE(combiners))] :
				 MPI_COMBINER_NAMED;
	if (type->combiner == MPI_COMBINER_NAMED) {
		make_named(rng, type, element);
	} else if (type->combiner == MPI_COMBINER_STRUCT) {
		make_struct(rng, type, depth - 1, element);
	} else {
		old = model_type_random(rng, depth - 1, element);
		make_from(rng, type, old);
		model_type_free(old);
	}
	measure(type);
	MPI_Type_commit(&type->handle);
	return type;
}

struct model_type *model_type_random(struct rng *rng, int depth, MPI_Datatype element)
{
	for (;;) {
		struct model_type *type = make(rng, depth, element);

		if (type->nr_entries <= MAX_ENTRIES &&
		    labs(type->extent) + type->true_extent <= MAX_REACH)
			return type;
		model_type_free(type);
	}
}

/* Two bytes can meet only if they are a whole number of extents apart. */
static bool may_overlap(const struct model_type *type)
{
	MPI_Aint period = labs(type->extent);
	bool *used = zeroed(period), overlaps = !period;

	for (size_t i = 0; !overlaps && i < type->size; i++) {
		MPI_Aint place = (type->places[i] - type->true_lb) % period;

		overlaps = used[place];
		used[place] = true;
	}
	free(used);
	return overlaps;
}

struct model_type *model_type_receivable(struct rng *rng, int depth, MPI_Datatype element)
{
	for (;;) {
		struct model_type *type = model_type_random(rng, depth, element);

		if (type->size && !may_overlap(type))
			return type;
		model_type_free(type);
	}
}

void model_type_free(struct model_type *type)
{
	if (type->combiner != MPI_COMBINER_NAMED && type->handle != MPI_DATATYPE_NULL)
		MPI_Type_free(&type->handle);
	free(type->entries);
	free(type->places);
	free(type);
}

struct model_buffer model_buffer_create(const struct model_type *type, int count, uint64_t seed)
{
	struct model_buffer buffer = { type, count, .bytes = count * type->size };
	MPI_Aint last = count ? (count - 1) * type->extent : 0;

	buffer.memory_bytes = GUARD_BYTES + labs(last) + type->true_extent + GUARD_BYTES;
	buffer.memory = zeroed(2 * buffer.memory_bytes);
	buffer.original = buffer.memory + buffer.memory_bytes;
	buffer.base = pointer_to(address_of(buffer.memory) + GUARD_BYTES - type->true_lb -
				 (last < 0 ? last : 0));
	pattern_fill(buffer.memory, buffer.memory_bytes, seed);
	memcpy(buffer.original, buffer.memory, buffer.memory_bytes);
	return buffer;
}

void model_buffer_free(struct model_buffer *buffer)
{
	free(buffer->memory);
}

/* Where a packed byte lies in .memory. */
static size_t place_of(const struct model_buffer *buffer, size_t byte)
{
	const struct model_type *type = buffer->type;

	return address_of(buffer->base) - address_of(buffer->memory) +
	       byte / type->size * type->extent + type->places[byte % type->size];
}

void model_buffer_read(const struct model_buffer *buffer, void *packed, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		((char *)packed)[i] = buffer->memory[place_of(buffer, i)];
}

static void scatter(const struct model_buffer *buffer, char *memory, const char *packed,
		    size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		memory[place_of(buffer, i)] = packed[i];
}

void model_buffer_write(struct model_buffer *buffer, const void *packed, size_t bytes)
{
	scatter(buffer, buffer->memory, packed, bytes);
}

bool model_buffer_holds(const struct model_buffer *buffer, const void *packed, size_t bytes)
{
	char *expected = memcpy(zeroed(buffer->memory_bytes), buffer->original,
				buffer->memory_bytes);
	bool same;

	scatter(buffer, expected, packed, bytes);
	same = memcmp(expected, buffer->memory, buffer->memory_bytes) == 0;
	free(expected);
	return same;
}
