// SPDX-License-Identifier: MIT
/*
 * Dynamic windows. Each rank keeps a catalogue of what it has attached, under a sequence lock.
 * Origins check every access against a copy, which they fetch without the target's help. An origin
 * that is only a few changes behind fetches just those. An origin that has lost a race with a
 * change asks the owner to wait, or a stream of changes would starve it.
 */
#include <stdlib.h>
#include <string.h>

#include "lib/mpi/rma/window.h"
#include "lib/mpi/type/typemap.h"

#define VERSION	      offsetof(struct control, catalogue.version)
#define READERS	      offsetof(struct control, catalogue.readers)
#define FIRST_RANGES 128

/* An outgrown page stays until the window is freed, since an origin may be reading it. */
struct catalogue_page {
	struct catalogue_page *older;
	size_t capacity;
	struct attached_range ranges[];
};

void catalogue_free(struct window *window)
{
	while (window->pages) {
		struct catalogue_page *page = window->pages;

		window->pages = page->older;
		PAMIX_Memory_free(process.client, page);
	}
}

/* How many of the ranges start at @address or below. */
static size_t count_up_to(const struct attached_range *ranges, size_t count, uint64_t address)
{
	size_t low = 0;

	while (low < count) {
		size_t middle = low + (count - low) / 2;

		if (ranges[middle].start <= address)
			low = middle + 1;
		else
			count = middle;
	}
	return low;
}

static int make_space(struct window *window, size_t count)
{
	struct catalogue_page *old = window->pages, *page;
	size_t capacity = old ? 2 * old->capacity : FIRST_RANGES;
	int err;

	if (old && count < old->capacity)
		return MPI_SUCCESS;
	err = pami_code(PAMIX_Memory_alloc(process.client,
					   sizeof(*page) + capacity * sizeof(struct attached_range),
					   (void **)&page));
	if (err)
		return err;
	*page = (struct catalogue_page){ old, capacity };
	if (old)
		memcpy(page->ranges, old->ranges, count * sizeof(struct attached_range));
	window->pages = page;
	return MPI_SUCCESS;
}

/* Returns the new count. */
static size_t apply(const struct catalogue_change *change, struct attached_range *ranges,
		    size_t count)
{
	struct attached_range *at = ranges + change->index;

	if (change->removes) {
		memmove(at, at + 1, (count - change->index - 1) * sizeof(*at));
		return count - 1;
	}
	memmove(at + 1, at, (count - change->index) * sizeof(*at));
	*at = change->range;
	return count + 1;
}

static void publish(struct window *window, struct catalogue_change change)
{
	struct catalogue *catalogue = &window->control->catalogue;
	struct attached_range *ranges = window->pages->ranges;
	uint64_t version = atomic_add(&catalogue->version, 1);
	size_t count;

	smp_mb__after_atomic(); /* CHANGE, pairs with the readers' look at the version after */
	catalogue->latest[version / 2 % NR_LATEST] = change;
	count = apply(&change, ranges, catalogue->count);
	/* Pairs with fetch_all(): a reader that sees a count sees a page that is large enough. */
	smp_store_release(&catalogue->ranges, address_of(ranges));
	smp_store_release(&catalogue->count, count);
	atomic_add(&catalogue->version, 1); /* CHANGED, pairs with their look before */
}

/* This needs no ordering: a reader that comes too late for this change stops the next. */
static int wait_for_readers(struct window *window)
{
	struct word_wait wait = { 0 };
	int err = MPI_SUCCESS;

	while (!err && READ_ONCE(window->control->catalogue.readers))
		err = word_wait_pause(&wait, window);
	return err;
}

static int attach(struct window *window, struct attached_range range)
{
	size_t count = window->control->catalogue.count, index;
	const struct attached_range *ranges;
	int err = make_space(window, count);

	if (err)
		return err;
	ranges = window->pages->ranges;
	index = count_up_to(ranges, count, range.start);
	if ((index && ranges[index - 1].start + ranges[index - 1].bytes > range.start) ||
	    (index < count && range.start + range.bytes > ranges[index].start))
		return fail(MPI_ERR_RMA_ATTACH,
			    "the memory at base overlaps some that is attached");
	publish(window, (struct catalogue_change){ .index = index, .range = range });
	return MPI_SUCCESS;
}

static int detach(struct window *window, uint64_t start)
{
	size_t count = window->control->catalogue.count;
	size_t index = count ? count_up_to(window->pages->ranges, count, start) : 0;

	if (!index || window->pages->ranges[index - 1].start != start)
		return fail(MPI_ERR_BASE, "base is %p, which is not attached", pointer_to(start));
	publish(window, (struct catalogue_change){ .index = index - 1, .removes = true });
	return MPI_SUCCESS;
}

static int check_dynamic(const struct window *window)
{
	if (window->flavor != MPI_WIN_FLAVOR_DYNAMIC)
		return fail(MPI_ERR_RMA_FLAVOR, "win is not dynamic");
	return MPI_SUCCESS;
}

int window_attach(struct window *window, void *base, MPI_Aint size)
{
	int err = check_dynamic(window);

	if (!err && size < 0)
		err = fail(MPI_ERR_SIZE, "size is %ld", size);
	if (!err && size && !base)
		err = fail(MPI_ERR_BASE, "base is NULL");
	if (err)
		return err;
	pthread_mutex_lock(&window->ranges_lock);
	err = wait_for_readers(window) ?:
	      attach(window, (struct attached_range){ address_of(base), size });
	pthread_mutex_unlock(&window->ranges_lock);
	return err;
}

int window_detach(struct window *window, const void *base)
{
	int err = check_dynamic(window);

	if (err)
		return err;
	pthread_mutex_lock(&window->ranges_lock);
	err = wait_for_readers(window) ?: detach(window, address_of(base));
	pthread_mutex_unlock(&window->ranges_lock);
	return err;
}

static int read_word(struct target *target, size_t offset, uint64_t *value, const char *call)
{
	return target_add(target, offset, 0, value, call);
}

static int fetch(struct target *target, void *to, const void *from, size_t bytes, const char *call)
{
	struct data local = data_of(to, bytes), remote = data_of(from, bytes);

	return bytes ? target_move(target, GET, &local, &remote, call) : MPI_SUCCESS;
}

static int resize_copy(struct target *target, size_t count)
{
	struct attached_range *copy = realloc(target->ranges, (count + NR_LATEST) * sizeof(*copy));

	if (!copy)
		return fail_memory();
	target->ranges = copy;
	return MPI_SUCCESS;
}

/* Brings our copy to @version; or, if the catalogue changes meanwhile, to the empty version 0. */
static int fetch_all(struct target *target, uint64_t version, const char *call)
{
	uint64_t count, address, after;
	int err;

	target->nr_ranges = target->version = 0;
	err = read_word(target, offsetof(struct control, catalogue.count), &count, call) ?:
	      read_word(target, offsetof(struct control, catalogue.ranges), &address, call) ?:
	      resize_copy(target, count) ?:
	      fetch(target, target->ranges, pointer_to(address),
		    count * sizeof(struct attached_range), call) ?:
	      read_word(target, VERSION, &after, call);
	if (err || after != version)
		return err;
	target->nr_ranges = count;
	target->version = version;
	return MPI_SUCCESS;
}

/* True if at @version the ring still has every change that our copy lacks. */
static bool is_within_ring(const struct target *target, uint64_t version)
{
	return (version - target->version + 1) / 2 <= NR_LATEST;
}

/* Brings our copy to @version, unless the ring is overwritten meanwhile. */
static int fetch_latest(struct target *target, uint64_t version, const char *call)
{
	struct catalogue_change latest[NR_LATEST];
	uint64_t after;
	int err = resize_copy(target, target->nr_ranges) ?:
		  fetch(target, latest, target->control->catalogue.latest, sizeof(latest), call) ?:
		  read_word(target, VERSION, &after, call);

	if (err || !is_within_ring(target, after))
		return err;
	for (; target->version < version; target->version += 2)
		target->nr_ranges = apply(&latest[target->version / 2 % NR_LATEST], target->ranges,
					  target->nr_ranges);
	return MPI_SUCCESS;
}

static int try_to_refresh(struct target *target, bool *is_fresh, const char *call)
{
	uint64_t version;
	int err = read_word(target, VERSION, &version, call);

	if (!err && version != target->version && version % 2 == 0)
		err = is_within_ring(target, version) ? fetch_latest(target, version, call) :
							fetch_all(target, version, call);
	*is_fresh = !err && version == target->version;
	return err;
}

static int refresh(struct target *target, const char *call)
{
	struct word_wait wait = { 0 };
	uint64_t old;
	bool is_fresh;
	int err = try_to_refresh(target, &is_fresh, call);

	if (err || is_fresh)
		return err;
	err = target_add(target, READERS, 1, &old, call);
	while (!err && !is_fresh)
		err = word_wait_pause(&wait, target->window) ?:
		      try_to_refresh(target, &is_fresh, call);
	return target_add(target, READERS, -1, &old, call) ?: err;
}

/* The range that holds @start, if all up to @end is attached; ranges that touch count as one. */
static const struct attached_range *find_cover(const struct target *target, uint64_t start,
					       uint64_t end)
{
	size_t first = count_up_to(target->ranges, target->nr_ranges, start);

	/* A range that wraps begins at a negative address. */
	if (!first-- || end < start)
		return NULL;
	for (size_t i = first; i < target->nr_ranges && target->ranges[i].start <= start; i++) {
		start = target->ranges[i].start + target->ranges[i].bytes;
		if (start >= end)
			return &target->ranges[first];
	}
	return NULL;
}

/* A level of the walk through a type: the pieces that are left of an instance at .origin. */
struct range_walk_level {
	const struct piece *piece, *end;
	uint64_t origin;
	MPI_Count done; /* repetitions of the first piece */
};

/* How many of the repetitions that follow the one at @start still lie in @range. */
static uint64_t count_further(const struct piece *piece, uint64_t start,
			      const struct attached_range *range)
{
	uint64_t end = start + piece->type->true_extent, limit = range->start + range->bytes;

	if (!piece->stride)
		return piece->count;
	if (end > limit)
		return 0;
	return piece->stride > 0 ? (limit - end) / piece->stride :
				   (start - range->start) / -(uint64_t)piece->stride;
}

/* Goes down only into instances that span a gap. Returns the first run that is not all attached. */
static struct attached_range walk_to_unattached(const struct target *target,
						struct range_walk_level levels[])
{
	for (size_t depth = 1; depth;) {
		struct range_walk_level *level = &levels[depth - 1];
		const struct piece *piece = level->piece;
		const struct datatype *type = piece->type;
		uint64_t origin = level->origin + piece->offset +
				  (uint64_t)level->done * piece->stride;
		uint64_t start = origin + type->true_lb;
		const struct attached_range *cover = find_cover(target, start,
								start + type->true_extent);

		if (!cover && (type->dense || !type->nr_pieces))
			return (struct attached_range){ start, type->true_extent };
		level->done++;
		if (cover)
			level->done += (MPI_Count)min_size(count_further(piece, start, cover),
							   piece->count - level->done);
		if (level->done == piece->count) {
			level->done = 0;
			depth -= ++level->piece == level->end;
		}
		if (!cover)
			levels[depth++] = (struct range_walk_level){ type->pieces,
								     type->pieces + type->nr_pieces,
								     origin, 0 };
	}
	return (struct attached_range){ 0 };
}

/* Sets *@unattached to some data that our copy of the catalogue lacks, or else to 0 bytes. */
static int find_unattached(const struct target *target, const struct target_range *range,
			   struct attached_range *unattached)
{
	struct datatype *type = range->data.type;
	struct range_walk_level *levels;
	struct piece whole;

	*unattached = (struct attached_range){ 0 };
	if (likely(find_cover(target, range->start, range->end)))
		return MPI_SUCCESS;
	if (!type) {
		*unattached = (struct attached_range){ range->start, range->end - range->start };
		return MPI_SUCCESS;
	}
	levels = malloc((type->depth + 1) * sizeof(*levels));
	if (!levels)
		return fail_memory();
	whole = (struct piece){ 0, type->extent, (MPI_Count)range->data.bytes / type->size, type };
	levels[0] = (struct range_walk_level){ &whole, &whole + 1, address_of(range->data.address),
					       0 };
	*unattached = walk_to_unattached(target, levels);
	free(levels);
	return MPI_SUCCESS;
}

/* Asking another node costs a round trip, so that copy is trusted until a miss or a flush. */
static bool is_current(const struct target *target)
{
	if (target->mapped_control)
		return READ_ONCE(target->mapped_control->catalogue.version) == target->version;
	return target->flushes_seen == READ_ONCE(target->window->flushes);
}

int check_attached(struct target *target, const struct target_range *range, const char *call)
{
	struct window *window = target->window;
	struct attached_range unattached = { .bytes = 1 };
	int err = MPI_SUCCESS;

	pthread_mutex_lock(&window->ranges_lock);
	if (is_current(target))
		err = find_unattached(target, range, &unattached);
	if (!err && unattached.bytes) {
		target->flushes_seen = READ_ONCE(window->flushes);
		err = refresh(target, call) ?: find_unattached(target, range, &unattached);
	}
	pthread_mutex_unlock(&window->ranges_lock);
	if (err || !unattached.bytes)
		return err;
	return fail(MPI_ERR_RMA_RANGE, "rank %d has not attached the memory from %p to %p",
		    target_rank(target), pointer_to(unattached.start),
		    pointer_to(unattached.start + unattached.bytes));
}
