// SPDX-License-Identifier: MIT
#include "selftests/support/layout.h"

#include <sys/param.h>

enum { MAX_DEPTH = 4, FEW_ADDS = 4, MAX_GAP = 200 };

struct layout layout_create(void)
{
	struct layout layout = { .derived = true };

	CHECK_OK(PAMI_Type_create(&layout.type));
	return layout;
}

/* With a NULL type it stands for a simple block. */
struct layout layout_predefined(pami_type_t type, size_t size)
{
	struct layout layout = { type, size, size, size, .high = size };

	layout.offsets = allocate(size * sizeof(*layout.offsets));
	for (size_t i = 0; i < size; i++)
		layout.offsets[i] = i;
	return layout;
}

static void append(struct layout *layout, ptrdiff_t offset)
{
	if (!layout->size || offset < layout->low)
		layout->low = offset;
	if (!layout->size || offset >= layout->high)
		layout->high = offset + 1;
	/* The list is full at every power of two. */
	if (!(layout->size & (layout->size - 1))) {
		layout->offsets = reallocarray(layout->offsets, 2 * layout->size + 1,
					       sizeof(offset));
		CHECK(layout->offsets);
	}
	layout->offsets[layout->size++] = offset;
}

void layout_add_typed(struct layout *layout, const struct layout *sub, ptrdiff_t offset,
		      size_t count, ptrdiff_t stride)
{
	if (sub->type)
		CHECK_OK(PAMI_Type_add_typed(layout->type, sub->type, offset, count, stride));
	else
		CHECK_OK(PAMI_Type_add_simple(layout->type, sub->size, offset, count, stride));
	for (layout->extent += offset; count--; layout->extent += stride) {
		for (size_t i = 0; i < sub->size; i++)
			append(layout, layout->extent + sub->offsets[i]);
	}
}

void layout_add_simple(struct layout *layout, size_t bytes, ptrdiff_t offset, size_t count,
		       ptrdiff_t stride)
{
	struct layout block = layout_predefined(NULL, bytes);

	layout_add_typed(layout, &block, offset, count, stride);
	layout_free(&block);
}

void layout_complete(struct layout *layout, size_t atom)
{
	CHECK_OK(PAMI_Type_complete(layout->type, atom));
	layout->atom = atom;
}

struct layout layout_strided(size_t bytes, ptrdiff_t stride, size_t atom)
{
	struct layout layout = layout_create();

	layout_add_simple(&layout, bytes, 0, 1, stride);
	layout_complete(&layout, atom);
	return layout;
}

void layout_destroy_type(struct layout *layout)
{
	if (layout->derived)
		CHECK_OK(PAMI_Type_destroy(&layout->type));
	layout->derived = false;
}

void layout_free(struct layout *layout)
{
	layout_destroy_type(layout);
	free(layout->offsets);
	layout->offsets = NULL;
}

/* Often none, so that neighbours can be merged. Otherwise it keeps no alignment. */
static ptrdiff_t random_gap(struct rng *rng, ptrdiff_t width)
{
	return rng_below(rng, 3) ? 1 + rng_below(rng, MIN(width, MAX_GAP)) : 0;
}

/* Whether any number of copies, @step apart, keep out of each other's way. */
static bool interleaves(const struct layout *layout, ptrdiff_t step)
{
	bool *taken = allocate(step * sizeof(*taken));
	size_t i;

	for (i = 0; i < layout->size; i++) {
		bool *place = &taken[(layout->offsets[i] - layout->low) % step];

		if (*place)
			break;
		*place = true;
	}
	free(taken);
	return i == layout->size;
}

/* A stride or an extent for copies of @layout. */
static ptrdiff_t random_step(struct rng *rng, const struct layout *layout, bool may_overlap)
{
	ptrdiff_t width = layout->high - layout->low, sign = rng_below(rng, 4) ? 1 : -1;
	ptrdiff_t tight = rng_below(rng, width);

	if (may_overlap && !rng_below(rng, 3))
		return rng_below(rng, 2) ? sign * tight : 0;
	if (tight && tight >= (ptrdiff_t)layout->size && interleaves(layout, tight))
		return sign * tight;
	return sign * (width + random_gap(rng, width));
}

/* Adds @count of @sub above or below all that is there. */
static void add_beside(struct rng *rng, struct layout *layout, const struct layout *sub,
		       size_t count, bool may_overlap)
{
	ptrdiff_t stride = count > 1 || rng_below(rng, 2) ? random_step(rng, sub, may_overlap) : 0;
	ptrdiff_t last = (ptrdiff_t)(count - 1) * stride;
	ptrdiff_t gap = random_gap(rng, sub->high - sub->low), start;

	if (may_overlap && !rng_below(rng, 4))
		gap = -gap;
	if (rng_below(rng, 4))
		start = layout->high + gap - sub->low - MIN(last, 0);
	else
		start = layout->low - gap - sub->high - MAX(last, 0);
	layout_add_typed(layout, sub, start - layout->extent, count, stride);
}

static struct layout random_block(struct rng *rng, const struct layout_wish *wish)
{
	size_t atoms = 1 + random_size(rng, wish->size / wish->atom - 1);
	struct layout element, row;

	if (!wish->element)
		return layout_predefined(NULL, atoms * wish->atom);
	element = layout_predefined(wish->element, wish->atom);
	if (atoms == 1)
		return element;
	row = layout_create();
	layout_add_typed(&row, &element, 0, atoms, wish->atom);
	layout_complete(&row, wish->atom);
	layout_free(&element);
	return row;
}

static struct layout random_nest(struct rng *rng, struct layout_wish wish, unsigned int depth)
{
	size_t nr_adds = wish.nr_adds ?: 1 + rng_below(rng, FEW_ADDS);
	size_t atoms = wish.size / wish.atom / nr_adds ?: 1, count = 0;
	struct layout layout = layout_create(), sub = { 0 };

	wish.nr_adds = 0;
	for (size_t i = 0; i < nr_adds; i++) {
		/* Now and then the last subtype serves again. */
		if (!i || rng_below(rng, 4)) {
			layout_free(&sub);
			count = 1 + random_size(rng, atoms - 1);
			wish.size = atoms / count * wish.atom;
			if (depth < MAX_DEPTH && wish.size > wish.atom && rng_below(rng, 2))
				sub = random_nest(rng, wish, depth + 1);
			else
				sub = random_block(rng, &wish);
		}
		if (!rng_below(rng, 8))
			layout_add_typed(&layout, &sub, rng_below(rng, 99) - 49, 0, 1000);
		add_beside(rng, &layout, &sub, 1 + rng_below(rng, count), wish.may_overlap);
	}
	layout_free(&sub);
	layout_add_simple(&layout, 0, random_step(rng, &layout, wish.may_overlap) - layout.extent,
			  0, 0);
	/* A subtype's atom has no bearing on its parent's. */
	layout_complete(&layout, depth && rng_below(rng, 2) ? 1 : wish.atom);
	return layout;
}

struct layout layout_random(struct rng *rng, struct layout_wish wish)
{
	return random_nest(rng, wish, 0);
}

static ptrdiff_t place_of(const struct layout *layout, size_t packed)
{
	ptrdiff_t instance = packed / layout->size;

	return instance * layout->extent + layout->offsets[packed % layout->size];
}

/* Each byte of the layout moves steadily, so the extremes are within a size of either end. */
struct layout_span layout_span(const struct layout *layout, size_t offset, size_t bytes)
{
	ptrdiff_t low = PTRDIFF_MAX, high = PTRDIFF_MIN;

	if (!bytes)
		return (struct layout_span){ 0 };
	for (size_t i = 0; i < MIN(bytes, layout->size); i++) {
		ptrdiff_t early = place_of(layout, offset + i);
		ptrdiff_t late = place_of(layout, offset + bytes - 1 - i);

		low = MIN(low, MIN(early, late));
		high = MAX(high, MAX(early, late));
	}
	return (struct layout_span){ low, (size_t)high - (size_t)low + 1 };
}

/* Steps through packed bytes without a division for each, which the emulated guest would feel. */
struct walk {
	ptrdiff_t instance;
	size_t index;
};

static struct walk walk_from(const struct layout *layout, size_t offset)
{
	if (!offset)
		return (struct walk){ 0 };
	return (struct walk){ (ptrdiff_t)(offset / layout->size) * layout->extent,
			      offset % layout->size };
}

static ptrdiff_t walk_on(const struct layout *layout, struct walk *walk)
{
	if (walk->index == layout->size)
		*walk = (struct walk){ walk->instance + layout->extent, 0 };
	return walk->instance + layout->offsets[walk->index++];
}

void layout_gather(const struct layout *layout, const char *origin, size_t offset, size_t bytes,
		   char *packed)
{
	struct walk walk = walk_from(layout, offset);

	for (size_t i = 0; i < bytes; i++)
		packed[i] = origin[walk_on(layout, &walk)];
}

void layout_scatter(const struct layout *layout, char *origin, size_t offset, size_t bytes,
		    const char *packed)
{
	struct walk walk = walk_from(layout, offset);

	for (size_t i = 0; i < bytes; i++)
		origin[walk_on(layout, &walk)] = packed[i];
}
