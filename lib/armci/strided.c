// SPDX-License-Identifier: MIT
/* Building and copying strided descriptors, and turning them into PAMI types. */
#include "lib/armci/strided.h"

#include <string.h>

/* No address space is larger, and so no sum of strides overflows. */
#define MAX_STRIDED_BYTES (UINT64_C(1) << 56)

#define CACHE_ENTRIES 16

static void add_level(struct strided_desc *desc, int count, ptrdiff_t from_stride,
		      ptrdiff_t to_stride)
{
	int level = desc->levels;

	if (count == 1)
		return;
	if (__builtin_mul_overflow(desc->bytes, count, &desc->bytes) ||
	    desc->bytes > MAX_STRIDED_BYTES)
		die("the counts multiply to more than any memory");
	if (!level && from_stride == (ptrdiff_t)desc->block && to_stride == from_stride) {
		desc->block = desc->bytes;
		return;
	}
	desc->count[level] = count;
	desc->from.stride[level] = from_stride;
	desc->to.stride[level] = to_stride;
	desc->levels++;
}

void strided_init(struct strided_desc *desc, void *src, const int src_stride[], void *dst,
		  const int dst_stride[], const int count[], int levels)
{
	if (levels < 0 || levels > ARMCI_MAX_STRIDE_LEVEL)
		die("levels is %d, not from 0 to %d", levels, ARMCI_MAX_STRIDE_LEVEL);
	check_pointer(count);
	for (int level = 0; level <= levels; level++)
		if (count[level] < 0)
			die("count[%d] is %d", level, count[level]);
	if (levels && (!src_stride || !dst_stride))
		die("an array of strides is NULL");
	strided_init_contiguous(desc, src, dst, count[0]);
	for (int level = 0; level < levels; level++)
		add_level(desc, count[level + 1], src_stride[level], dst_stride[level]);
}

void strided_set_packed(const struct strided_desc *desc, struct strided_side *side, void *buffer)
{
	size_t bytes = desc->block;

	side->start = buffer;
	for (int level = 0; level < desc->levels; level++) {
		side->stride[level] = (ptrdiff_t)bytes;
		bytes *= desc->count[level];
	}
}

/*
 * A word may be a flag that its reader resets, so it must be stored only once. With a variable
 * size, the C library's memmove() would store it twice.
 */
static always_inline void copy_block(void *to, const void *from, size_t bytes, void *unused)
{
	if (bytes == sizeof(uint64_t))
		memmove(to, from, sizeof(uint64_t));
	else if (bytes == sizeof(uint32_t))
		memmove(to, from, sizeof(uint32_t));
	else
		memmove(to, from, bytes);
}

void strided_copy(const struct strided_desc *desc)
{
	if (desc->levels)
		strided_walk(desc, copy_block, NULL);
	else
		copy_block(desc->to.start, desc->from.start, desc->block, NULL);
}

/* Keys are compared with memcmp(), so the struct has no padding, and unused levels are 0. */
struct strided_key {
	pami_type_t element;
	size_t block;
	ptrdiff_t stride[ARMCI_MAX_STRIDE_LEVEL];
	int count[ARMCI_MAX_STRIDE_LEVEL];
};

/*
 * An LRU cache of the PAMI types of strided layouts. PAMI keeps an evicted type for as long as a
 * transfer needs it.
 */
static struct strided_cache_entry {
	struct strided_key key;
	pami_type_t type;
	uint64_t last_use;
} cache[CACHE_ENTRIES];

static uint64_t uses;

static pami_type_t repeat(pami_type_t inner, size_t count, size_t stride, size_t atom)
{
	pami_type_t type;

	must(PAMI_Type_create(&type));
	must(PAMI_Type_add_typed(type, inner, 0, count, stride));
	must(PAMI_Type_complete(type, atom));
	return type;
}

static pami_type_t build_type(const struct strided_key *key, int levels, size_t atom)
{
	pami_type_t type = repeat(key->element, key->block / atom, atom, atom);

	for (int level = 0; level < levels; level++) {
		pami_type_t inner = type;

		type = repeat(inner, key->count[level], key->stride[level], atom);
		must(PAMI_Type_destroy(&inner));
	}
	return type;
}

static void evict(struct strided_cache_entry *entry)
{
	if (entry->type)
		must(PAMI_Type_destroy(&entry->type));
	*entry = (struct strided_cache_entry){ 0 };
}

pami_type_t strided_type(const struct strided_desc *desc, const struct strided_side *side,
			 pami_type_t element, size_t element_bytes)
{
	struct strided_key key = { .element = element, .block = desc->block };
	struct strided_cache_entry *oldest = cache;

	if (!desc->levels)
		return element;
	memcpy(key.stride, side->stride, desc->levels * sizeof(*key.stride));
	memcpy(key.count, desc->count, desc->levels * sizeof(*key.count));
	for (struct strided_cache_entry *entry = cache; entry < cache + CACHE_ENTRIES; entry++) {
		if (!memcmp(&entry->key, &key, sizeof(key))) {
			entry->last_use = ++uses;
			return entry->type;
		}
		if (entry->last_use < oldest->last_use)
			oldest = entry;
	}
	evict(oldest);
	*oldest = (struct strided_cache_entry){ key, build_type(&key, desc->levels, element_bytes),
						++uses };
	return oldest->type;
}

void strided_cache_clear(void)
{
	for (size_t i = 0; i < CACHE_ENTRIES; i++)
		evict(&cache[i]);
}
