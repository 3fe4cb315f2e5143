// SPDX-License-Identifier: MIT
#include "selftests/support/collective_buffer.h"

enum { MARGIN = 64 };

#define FOLD(name, type, expression)						\
	static void name(void *target, const void *source, size_t bytes)	\
	{									\
		for (size_t at = 0; at < bytes; at += sizeof(type)) {		\
			type a, b;						\
										\
			memcpy(&a, (char *)target + at, sizeof(a));		\
			memcpy(&b, (const char *)source + at, sizeof(b));	\
			a = (expression);					\
			memcpy((char *)target + at, &a, sizeof(a));		\
		}								\
	}

struct triple {
	uint64_t x, y, z;
};

FOLD(add_bytes, uint8_t, a + b)
FOLD(min_ints, int32_t, a < b ? a : b)
FOLD(xor_longs, uint64_t, a ^ b)
FOLD(add_floats, float, a + b)
FOLD(add_doubles, double, a + b)

/* Neither commutative nor associative. The second is wrong, too, if an atom is cut. */
FOLD(mix_longs, uint64_t, 3 * a + b)
FOLD(mix_triples, struct triple, ((struct triple){ 3 * a.y + b.x, 5 * a.z + b.y, 7 * a.x + b.z }))

/* Associative, but not commutative: products of triangular matrices. */
FOLD(chain_longs, uint64_t, (a >> 32) * (b >> 32) << 32 | (uint32_t)(a * (b >> 32) + b))
FOLD(chain_triples, struct triple, ((struct triple){ a.x + b.x, a.y + b.y, a.z + b.z + a.x *b.y }))

/* Numbers of different sizes, whose sum depends on the order of the additions. */
static void fill_floats(void *buffer, size_t bytes, uint64_t seed)
{
	uint32_t *bits = buffer;

	pattern_fill(buffer, bytes, seed);
	for (size_t i = 0; i < bytes / sizeof(*bits); i++)
		bits[i] = (bits[i] & 0x83ffffff) | 0x40000000;
}

static void fill_doubles(void *buffer, size_t bytes, uint64_t seed)
{
	uint64_t *bits = buffer;

	pattern_fill(buffer, bytes, seed);
	for (size_t i = 0; i < bytes / sizeof(*bits); i++)
		bits[i] = (bits[i] & 0x80ffffffffffffff) | 0x4000000000000000;
}

/* Whole numbers, whose sum is exact however it is grouped. */
static void fill_whole_doubles(void *buffer, size_t bytes, uint64_t seed)
{
	pattern_fill(buffer, bytes, seed);
	for (char *at = buffer; at < (char *)buffer + bytes; at += sizeof(double)) {
		int32_t whole;

		memcpy(&whole, at, sizeof(whole));
		memcpy(at, &(double){ whole }, sizeof(double));
	}
}

static const struct element elements[] = {
	{ 1, &PAMI_TYPE_BYTE, &PAMI_DATA_SUM, add_bytes, pattern_fill },
	{ 4, &PAMI_TYPE_SIGNED_INT, &PAMI_DATA_MIN, min_ints, pattern_fill },
	{ 4, &PAMI_TYPE_FLOAT, &PAMI_DATA_SUM, add_floats, fill_floats },
	{ 8, &PAMI_TYPE_DOUBLE, &PAMI_DATA_SUM, add_doubles, fill_doubles },
	{ 8, &PAMI_TYPE_UNSIGNED_LONG_LONG, &PAMI_DATA_BXOR, xor_longs, pattern_fill },
	{ 8, &PAMI_TYPE_UNSIGNED_LONG, NULL, mix_longs, pattern_fill },
	{ 24, NULL, NULL, mix_triples, pattern_fill },
	{ 24, NULL, NULL, mix_triples, pattern_fill },
};

/* Between nodes a reduction keeps the members' order, but groups them as a tree. */
static const struct element associative[] = {
	{ 1, &PAMI_TYPE_BYTE, &PAMI_DATA_SUM, add_bytes, pattern_fill },
	{ 4, &PAMI_TYPE_SIGNED_INT, &PAMI_DATA_MIN, min_ints, pattern_fill },
	{ 8, &PAMI_TYPE_DOUBLE, &PAMI_DATA_SUM, add_doubles, fill_whole_doubles },
	{ 8, &PAMI_TYPE_UNSIGNED_LONG, NULL, chain_longs, pattern_fill },
	{ 24, NULL, NULL, chain_triples, pattern_fill },
};

const struct element *random_element(struct rng *rng, size_t bytes)
{
	for (;;) {
		const struct element *element =
			test_nodes() ? &associative[rng_below(rng, ARRAY_LENGTH(associative))] :
				       &elements[rng_below(rng, ARRAY_LENGTH(elements))];

		if (bytes % element->size == 0)
			return element;
	}
}

static size_t random_divisor(struct rng *rng, size_t number, size_t max)
{
	size_t divisor = 1 + rng_below(rng, max);

	while (number % divisor)
		divisor--;
	return divisor;
}

/* Block by block, as real programs do it. */
static void build_type(struct shape *shape, const struct element *element)
{
	size_t cursor = 0, size = element->size;

	shape->derived = true;
	CHECK_OK(PAMI_Type_create(&shape->type));
	for (size_t i = 0; i < shape->nr_blocks; i++) {
		size_t at = shape->first + i * shape->stride;

		if (element->type)
			CHECK_OK(PAMI_Type_add_typed(shape->type, *element->type, at - cursor,
						     shape->block / size, size));
		else
			CHECK_OK(PAMI_Type_add_simple(shape->type, shape->block, at - cursor, 1,
						      shape->block));
		cursor = at + shape->block;
	}
	CHECK_OK(PAMI_Type_add_simple(shape->type, 0, shape->extent - cursor, 0, 0));
	CHECK_OK(PAMI_Type_complete(shape->type, size));
}

struct shape random_shape(struct rng *rng, const struct element *element, size_t grain, bool plain)
{
	size_t size = element->size;
	struct shape shape = { .block = size, .nr_blocks = 1, .stride = size };

	if (!plain) {
		shape.block *= random_divisor(rng, grain / size, 32);
		shape.nr_blocks = random_divisor(rng, grain / shape.block, 4);
		shape.stride = shape.block + rng_below(rng, 3) * size / 2;
		shape.first = rng_below(rng, 2) * size;
	}
	shape.size = shape.nr_blocks * shape.block;
	shape.extent = shape.first + shape.nr_blocks * shape.stride;
	if (!plain && !rng_below(rng, 3)) {
		shape.first = shape.extent - shape.stride;
		shape.stride = -shape.stride;
	}
	if (plain && element->type)
		shape.type = *element->type;
	else
		build_type(&shape, element);
	return shape;
}

void shape_release(struct shape *shape)
{
	if (shape->derived)
		CHECK_OK(PAMI_Type_destroy(&shape->type));
	shape->derived = false;
}

void side_arrange(struct call_side *side, struct rng *rng, bool scattered)
{
	size_t order[MAX_MEMBERS] = { 0 }, next = 0;

	for (size_t i = 0; i < side->nr_slots; i++) {
		size_t other = scattered ? rng_below(rng, i + 1) : i;

		order[i] = order[other];
		order[other] = i;
	}
	for (size_t i = 0; i < side->nr_slots; i++) {
		size_t slot = order[i];

		next += scattered ? rng_below(rng, 3) : 0;
		side->displs[slot] = next;
		side->int_displs[slot] = (int)next;
		side->int_counts[slot] = (int)side->counts[slot];
		next += side->counts[slot];
	}
}

static void find_memory(struct call_side *side, enum memory_kind kind, struct kept_memory *kept)
{
	void *memory;

	if (kind == KEPT_MEMORY && (!kept || kept->busy))
		kind = FRESH_MEMORY;
	side->kind = kind;
	if (kind == KEPT_MEMORY) {
		if (kept->bytes < side->bytes) {
			free(kept->start);
			kept->bytes = 2 * side->bytes;
			kept->start = malloc(kept->bytes);
		}
		kept->busy = true;
		side->kept = kept;
		memory = kept->start;
	} else if (kind == MAPPED_MEMORY) {
		CHECK_OK(PAMIX_Memory_alloc(task.client, side->bytes, &memory));
	} else {
		memory = malloc(side->bytes);
	}
	CHECK(memory);
	side->memory = memory;
}

void side_allocate(struct call_side *side, struct rng *rng, enum memory_kind kind,
		   struct kept_memory *kept)
{
	size_t end = 0;
	char *twin;

	for (size_t slot = 0; slot < side->nr_slots; slot++) {
		if (end < side->displs[slot] + side->counts[slot])
			end = side->displs[slot] + side->counts[slot];
	}
	/* Mapping costs system calls, which the many small collectives are mostly spared. */
	if (kind == ANY_MEMORY && end * side->shape.size < KIB && rng_below(rng, 8))
		kind = FRESH_MEMORY;
	else if (kind == ANY_MEMORY)
		kind = FRESH_MEMORY + rng_below(rng, 3);
	side->lead = MARGIN + (rng_below(rng, 4) ? 0 : rng_below(rng, MARGIN));
	side->bytes = side->lead + end * side->shape.extent + MARGIN;
	find_memory(side, kind, kept);
	pattern_fill(side->memory, side->bytes, rng_next(rng));
	twin = allocate(side->bytes);
	memcpy(twin, side->memory, side->bytes);
	side->base = side->memory + side->lead;
	side->twin = twin + side->lead;
}

void side_view(struct call_side *view, const struct call_side *whole, size_t slot, size_t count)
{
	size_t offset = whole->displs[slot] * whole->shape.extent;

	*view = (struct call_side){
		.shape = whole->shape,
		.nr_slots = 1,
		.counts = { count },
		.int_counts = { (int)count },
		.base = whole->base + offset,
		.twin = whole->twin + offset,
	};
	view->shape.derived = false;
}

/* With no @packed data, the blocks come from the same places in the side's memory. */
static void copy_blocks(const struct call_side *side, size_t slot, char *to, const char *packed)
{
	const struct shape *shape = &side->shape;
	size_t start = side->displs[slot] * shape->extent;

	if (packed && shape->block == shape->extent) {
		memcpy(to + start, packed, slot_bytes(side, slot));
		return;
	}
	for (size_t i = 0, done = 0; i < side->counts[slot]; i++, start += shape->extent) {
		for (size_t block = 0; block < shape->nr_blocks; block++, done += shape->block) {
			size_t at = start + shape->first + block * shape->stride;

			memcpy(to + at, packed ? packed + done : side->base + at, shape->block);
		}
	}
}

void side_expect(struct call_side *side, size_t slot, const void *packed)
{
	copy_blocks(side, slot, side->twin, packed);
}

void side_write(struct call_side *side, size_t slot, const void *packed)
{
	copy_blocks(side, slot, side->base, packed);
	copy_blocks(side, slot, side->twin, packed);
}

void side_excuse(struct call_side *side, size_t slot)
{
	copy_blocks(side, slot, side->twin, NULL);
}

bool side_is_right(const struct call_side *side)
{
	const struct shape *shape = &side->shape;
	ptrdiff_t at = -(ptrdiff_t)side->lead;

	if (!side->memory || memcmp(side->memory, side->twin + at, side->bytes) == 0)
		return true;
	while (side->base[at] == side->twin[at])
		at++;
	fprintf(stderr, "task %u: byte %td of %zu is wrong, in memory of kind %d\n", task.id, at,
		side->bytes - side->lead - MARGIN, side->kind);
	fprintf(stderr, "its type has %zu blocks of %zu, from %zu by %td, and extent %zu\n",
		shape->nr_blocks, shape->block, shape->first, shape->stride, shape->extent);
	return false;
}

void side_free(struct call_side *side)
{
	shape_release(&side->shape);
	if (!side->memory)
		return;
	explicit_bzero(side->memory, side->bytes);
	free(side->twin - side->lead);
	if (side->kind == KEPT_MEMORY)
		side->kept->busy = false;
	else if (side->kind == MAPPED_MEMORY)
		CHECK_OK(PAMIX_Memory_free(task.client, side->memory));
	else
		free(side->memory);
	side->memory = NULL;
}
