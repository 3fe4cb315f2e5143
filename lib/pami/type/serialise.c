// SPDX-License-Identifier: MIT
/*
 * Serialised types: little-endian 64-bit words. A head, six words for each run of the shape, and
 * a checksum of all before it. Every later version must go on opening this one.
 */
#include <endian.h>
#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "lib/pami/core/result.h"
#include "lib/pami/type/derived.h"
#include "lib/util/hash.h"

#define FORMAT_MAGIC   0x657079742d554d53 /* "SMU-type" */
#define FORMAT_VERSION 1

enum { MAGIC, VERSION, SIZE, EXTENT, ATOM, GRAIN, ELEMENT, NR_RUNS, HEAD_WORDS };
enum { OFFSET, STRIDE, COUNT, BYTES, START, LIST, RUN_WORDS };

static size_t serialised_bytes(size_t nr_runs)
{
	return (HEAD_WORDS + nr_runs * RUN_WORDS + 1) * sizeof(uint64_t);
}

static uint64_t checksum(const void *serialised, size_t bytes)
{
	return fnv1a_hash(FNV1A_START, serialised, bytes - sizeof(uint64_t));
}

static uint64_t *put_words(uint64_t *to, const uint64_t *words, size_t count)
{
	for (size_t i = 0; i < count; i++)
		*to++ = htole64(words[i]);
	return to;
}

static const uint8_t *get_words(const uint8_t *from, uint64_t *words, size_t count)
{
	memcpy(words, from, count * sizeof(*words));
	for (size_t i = 0; i < count; i++)
		words[i] = le64toh(words[i]);
	return from + count * sizeof(*words);
}

static void encode(uint64_t *to, const uint64_t *head, const struct mu_run *runs)
{
	uint64_t *next = put_words(to, head, HEAD_WORDS), sum;

	for (const struct mu_run *run = runs; run < runs + head[NR_RUNS]; run++) {
		uint64_t words[RUN_WORDS] = {
			[OFFSET] = run->offset, [STRIDE] = run->stride,
			[COUNT] = run->count,	[BYTES] = run->bytes,
			[START] = run->start,	[LIST] = (uint64_t)run->length << 32 | run->first,
		};

		next = put_words(next, words, RUN_WORDS);
	}
	sum = checksum(to, serialised_bytes(head[NR_RUNS]));
	put_words(next, &sum, 1);
}

static uint64_t predefined_bytes[NR_PREDEFINED_TYPES][HEAD_WORDS + RUN_WORDS + 1];

/* A predefined type is deserialised as a derived type that contains it once. */
static void encode_predefined(void)
{
	for (size_t i = 0; i < NR_PREDEFINED_TYPES; i++) {
		uint64_t size = predefined_types[i].size;
		uint64_t head[] = { FORMAT_MAGIC, FORMAT_VERSION, size, size, size, size, i, 1 };
		struct mu_run root = { .stride = size, .count = MU_RUN_ENDLESS, .bytes = size };

		encode(predefined_bytes[i], head, &root);
	}
}

static void *encode_derived(struct derived_type *derived)
{
	uint64_t head[HEAD_WORDS] = {
		[MAGIC] = FORMAT_MAGIC,	      [VERSION] = FORMAT_VERSION,
		[SIZE] = derived->type.size,  [EXTENT] = derived->type.extent,
		[ATOM] = derived->type.atom,  [GRAIN] = derived->grain,
		[ELEMENT] = derived->element, [NR_RUNS] = derived->shape->nr_runs,
	};
	void *earlier = smp_load_acquire(&derived->serialised); /* pairs with the cmpxchg below */
	void *fresh = earlier ? NULL : malloc(serialised_bytes(head[NR_RUNS]));

	if (!fresh)
		return earlier;
	encode(fresh, head, derived->shape->runs);
	if (try_cmpxchg(&derived->serialised, &earlier, fresh))
		return fresh;
	free(fresh);
	return earlier;
}

pami_result_t PAMI_Type_serialize(pami_type_t handle, void **address, size_t *size)
{
	static pthread_once_t once = PTHREAD_ONCE_INIT;
	const struct pami_type *type = datatype_of(handle, __func__);

	if (!type)
		return PAMI_INVAL;
	if (!address || !size)
		return invalid(__func__, "%s is NULL", address ? "size" : "address");
	if (type->class == TYPE_CLASS_DERIVED) {
		*address = encode_derived(derived_type_of(type));
		*size = serialised_bytes(derived_type_of(type)->shape->nr_runs);
	} else {
		pthread_once(&once, encode_predefined);
		*address = predefined_bytes[type - predefined_types];
		*size = serialised_bytes(1);
	}
	return *address ? PAMI_SUCCESS : refuse(PAMI_ENOMEM, __func__, "out of memory");
}

static int decode_head(const uint8_t *from, size_t size, uint64_t *head)
{
	uint64_t sum;

	if (size >= serialised_bytes(0))
		get_words(from, head, HEAD_WORDS);
	if (size < serialised_bytes(0) || head[MAGIC] != FORMAT_MAGIC)
		return fail(-EINVAL, "these %zu bytes are not a serialised type", size);
	if (head[VERSION] != FORMAT_VERSION)
		return fail(-EINVAL, "the type has format version %llu, and this library reads %d",
			    (unsigned long long)head[VERSION], FORMAT_VERSION);
	get_words(from + size - sizeof(sum), &sum, 1);
	if (head[NR_RUNS] > size || size != serialised_bytes(head[NR_RUNS]) ||
	    sum != checksum(from, size))
		return fail(-EINVAL, "the serialised type is damaged, or not %zu bytes long", size);
	return 0;
}

static int decode_shape(const uint8_t *from, size_t nr_runs, struct mu_shape **result)
{
	struct mu_shape *shape = calloc(1, mu_shape_bytes(nr_runs));

	if (!shape)
		return fail(-ENOMEM, "out of memory");
	*result = shape;
	shape->nr_runs = nr_runs;
	for (size_t i = 0; i < nr_runs; i++) {
		uint64_t words[RUN_WORDS];

		from = get_words(from, words, RUN_WORDS);
		shape->runs[i] = (struct mu_run){
			.offset = words[OFFSET],
			.stride = words[STRIDE],
			.count = words[COUNT],
			.bytes = words[BYTES],
			.start = words[START],
			.first = (uint32_t)words[LIST],
			.length = words[LIST] >> 32,
		};
	}
	return mu_shape_seal(shape);
}

/* The checksum finds only accidents. This check keeps any input from making an unsound type. */
static bool head_fits_shape(const uint64_t *head, const struct mu_shape *shape)
{
	const struct mu_run *root;

	if (!head[ATOM] || head[ATOM] > ATOM_SIZE_MAX || head[GRAIN] % head[ATOM])
		return false;
	if (!shape->nr_runs)
		return !head[SIZE] && !head[GRAIN] && head[ELEMENT] == ELEMENT_NONE;
	if (!head[GRAIN] || (head[ELEMENT] != ELEMENT_MIXED &&
			     (head[ELEMENT] >= NR_PREDEFINED_TYPES ||
			      head[GRAIN] % predefined_types[head[ELEMENT]].size)))
		return false;
	for (size_t i = 0; i < shape->nr_runs; i++)
		if (shape->runs[i].bytes % head[GRAIN])
			return false;
	root = mu_shape_root(shape);
	return head[SIZE] && head[SIZE] <= INT64_MAX && head[SIZE] % root->bytes == 0 &&
	       head[SIZE] / root->bytes * root->stride == head[EXTENT];
}

static int decode(struct derived_type *derived, const uint8_t *from, size_t size)
{
	uint64_t head[HEAD_WORDS];
	int err = decode_head(from, size, head);

	if (!err)
		err = decode_shape(from + sizeof(head), head[NR_RUNS], &derived->shape);
	if (err)
		return err;
	if (!head_fits_shape(head, derived->shape))
		return fail(-EINVAL, "the serialised type contradicts itself");
	derived->type.size = head[SIZE];
	derived->type.extent = head[EXTENT];
	derived->type.atom = head[ATOM];
	derived->grain = head[GRAIN];
	derived->element = head[ELEMENT];
	derived_type_finish(derived);
	return 0;
}

pami_result_t PAMI_Type_deserialize(pami_type_t *handle, void *address, size_t size)
{
	struct derived_type *derived;
	int err;

	if (!handle || !address)
		return invalid(__func__, "%s is NULL", handle ? "address" : "type");
	derived = derived_type_create();
	err = derived ? decode(derived, address, size) : -ENOMEM;
	if (!err) {
		*handle = &derived->type;
		return PAMI_SUCCESS;
	}
	if (derived)
		datatype_put(&derived->type);
	return result_of(err, __func__);
}
