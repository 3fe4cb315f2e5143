// SPDX-License-Identifier: MIT
/* The PAMI types of recent strides. PAMI keeps an evicted type for as long as a transfer needs it. */
#include <string.h>

#include "lib/armci/strided.h"

#define NR_LAYOUTS 16

/* It has no padding, and unused levels are 0. */
struct key {
	pami_type_t element;
	size_t block;
	ptrdiff_t stride[ARMCI_MAX_STRIDE_LEVEL];
	int count[ARMCI_MAX_STRIDE_LEVEL];
};

static struct layout {
	struct key key;
	pami_type_t type;
	uint64_t last_use;
} layouts[NR_LAYOUTS];

static uint64_t uses;

static pami_type_t repeat(pami_type_t inner, size_t count, size_t stride, size_t atom)
{
	pami_type_t type;

	must(PAMI_Type_create(&type));
	must(PAMI_Type_add_typed(type, inner, 0, count, stride));
	must(PAMI_Type_complete(type, atom));
	return type;
}

static pami_type_t build(const struct key *key, int levels, size_t atom)
{
	pami_type_t type = repeat(key->element, key->block / atom, atom, atom);

	for (int level = 0; level < levels; level++) {
		pami_type_t inner = type;

		type = repeat(inner, key->count[level], key->stride[level], atom);
		must(PAMI_Type_destroy(&inner));
	}
	return type;
}

static void evict(struct layout *layout)
{
	if (layout->type)
		must(PAMI_Type_destroy(&layout->type));
	*layout = (struct layout){ 0 };
}

pami_type_t layout_of(const struct patch *patch, const struct side *side, pami_type_t element,
		      size_t element_bytes)
{
	struct key key = { .element = element, .block = patch->block };
	struct layout *oldest = layouts;

	if (!patch->levels)
		return element;
	memcpy(key.stride, side->stride, patch->levels * sizeof(*key.stride));
	memcpy(key.count, patch->count, patch->levels * sizeof(*key.count));
	for (struct layout *layout = layouts; layout < layouts + NR_LAYOUTS; layout++) {
		if (!memcmp(&layout->key, &key, sizeof(key))) {
			layout->last_use = ++uses;
			return layout->type;
		}
		if (layout->last_use < oldest->last_use)
			oldest = layout;
	}
	evict(oldest);
	*oldest = (struct layout){ key, build(&key, patch->levels, element_bytes), ++uses };
	return oldest->type;
}

void layouts_stop(void)
{
	for (size_t i = 0; i < NR_LAYOUTS; i++)
		evict(&layouts[i]);
}
