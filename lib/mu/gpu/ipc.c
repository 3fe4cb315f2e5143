// SPDX-License-Identifier: MIT
/*
 * Mapping other tasks' device memory. Making a key takes microseconds and opening one far longer, so
 * both are cached. An entry is found by the allocation's id and never by its address, which a later
 * allocation may have too.
 */
#include <stdlib.h>

#include "lib/mu/gpu/gpu.h"
#include "lib/util/cancel.h"
#include "lib/util/list.h"

#define NR_KEYS 64

/* A mapping keeps its owner's memory from being freed. The latest stays even if it is larger. */
#define MAX_IDLE_IMPORTS 64
#define MAX_IDLE_BYTES (UINT64_C(4) << 30)

struct mu_import {
	struct list list;
	uint32_t task, nr_users;
	struct gpu *gpu;
	uint64_t start, bytes, id; /* in the task */
	uint64_t address; /* here; or 0, so that a refusal is remembered too */
};

static struct mutex lock = MUTEX_INITIALIZER;
static struct gpu_key keys[NR_KEYS];
static struct list imports = LIST_INIT(imports); /* the one used last comes last */

void softmu_gpu_export(uint64_t address, uint64_t bytes, struct gpu_key *key)
{
	struct gpu_memory memory;
	struct gpu_key *cached;

	*key = (struct gpu_key){ 0 };
	if (!mu_gpu->find(address, false, &memory) || !memory.is_shareable ||
	    bytes > memory.start + memory.bytes - address)
		return;
	cached = &keys[memory.id % NR_KEYS];
	mutex_lock(&lock);
	if (!cached->start || cached->id != memory.id) {
		*cached = (struct gpu_key){ memory.start, memory.bytes, .id = memory.id };
		if (!mu_gpu->export(&memory, cached))
			cached->bytes = 0;
	}
	*key = *cached;
	mutex_unlock(&lock);
}

static struct mu_import *import_of(struct list *item)
{
	return container_of(item, struct mu_import, list);
}

static void close_if_idle(struct mu_import *import)
{
	if (import->nr_users)
		return;
	if (import->address)
		mu_gpu->unmap(import->gpu, import->address);
	list_remove(&import->list);
	free(import);
}

static void close_beyond(size_t max_count, uint64_t max_bytes)
{
	uint64_t bytes = 0;
	size_t count = 0;

	for (struct list *item = imports.previous, *older; item != &imports; item = older) {
		older = item->previous;
		if (import_of(item)->nr_users)
			continue;
		bytes += import_of(item)->bytes;
		if (++count > max_count || (count > 1 && bytes > max_bytes))
			close_if_idle(import_of(item));
	}
}

/* An earlier allocation at any of the key's addresses must have been freed. */
static struct mu_import *open_import(uint32_t task, const struct gpu_key *key, struct gpu *gpu)
{
	struct mu_import *fresh = malloc(sizeof(*fresh));

	list_for_each(item, &imports) {
		struct mu_import *old = import_of(item);

		if (old->task == task && old->id != key->id &&
		    old->start < key->start + key->bytes && key->start < old->start + old->bytes)
			close_if_idle(old);
	}
	if (!fresh)
		return NULL;
	*fresh = (struct mu_import){ .task = task,
				     .gpu = gpu,
				     .start = key->start,
				     .bytes = key->bytes,
				     .id = key->id,
				     .address = mu_gpu->map(gpu, key) };
	return fresh;
}

static struct mu_import *take_import(uint32_t task, uint64_t id, const struct gpu *gpu)
{
	for (struct list *item = imports.previous; item != &imports; item = item->previous) {
		struct mu_import *import = import_of(item);

		if (import->task == task && import->id == id && import->gpu == gpu) {
			list_remove(item);
			return import;
		}
	}
	return NULL;
}

struct mu_import *softmu_gpu_import(uint32_t task, const struct gpu_key *key, struct gpu *gpu,
				    uint64_t *shift)
{
	struct mu_import *import;

	gpu = key->bytes ? gpu ?: mu_gpu->any_context() : NULL;
	if (!gpu)
		return NULL;
	mutex_lock(&lock);
	import = take_import(task, key->id, gpu) ?: open_import(task, key, gpu);
	if (import)
		list_append(&imports, &import->list);
	if (import && import->address) {
		import->nr_users++;
		*shift = import->address - import->start;
	} else {
		import = NULL;
		close_beyond(MAX_IDLE_IMPORTS, MAX_IDLE_BYTES);
	}
	mutex_unlock(&lock);
	return import;
}

void softmu_gpu_import_put(struct mu_import *import, bool ends_use)
{
	if (!import)
		return;
	mutex_lock(&lock);
	import->nr_users--;
	if (ends_use)
		close_if_idle(import);
	close_beyond(MAX_IDLE_IMPORTS, MAX_IDLE_BYTES);
	mutex_unlock(&lock);
}

void softmu_gpu_trim(void)
{
	mutex_lock(&lock);
	close_beyond(0, 0);
	mutex_unlock(&lock);
}
