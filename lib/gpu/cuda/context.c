// SPDX-License-Identifier: MIT
/* The CUDA plug-in: loading the driver, the program's contexts, and their memory. */
#include "lib/gpu/cuda/context.h"

#include <dlfcn.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

#include "lib/util/base.h"

struct cuda_calls cuda;

static void (*end_job)(const char *text);
static struct gpu *newest;
static struct mutex list_lock = MUTEX_INITIALIZER;

static const char *start(void (*die)(const char *text))
{
	void *library = dlopen(CUDA_LIBRARY, RTLD_NOW | RTLD_LOCAL);

	if (!library)
		return dlerror();
	end_job = die;
#define LOOK_UP(name, ...) \
	cuda.name = dlsym(library, #name); \
	if (!cuda.name) \
		return CUDA_LIBRARY " is older than CUDA 12.1: it lacks " #name;
	CUDA_CALLS(LOOK_UP)
	return NULL;
}

void cuda_check(int result, const char *call)
{
	const char *name = NULL;
	char text[160];

	if (likely(!result))
		return;
	cuda.cuGetErrorName(result, &name);
	snprintf(text, sizeof(text), "a GPU buffer cannot be moved: %s gives %s (%d)", call,
		 name ?: "an error", result);
	end_job(text);
}

/* Another thread may be capturing a graph, which would otherwise forbid this one to wait or allocate. */
struct thread_state context_enter(const struct gpu *gpu)
{
	struct thread_state before = { cancel_disable(), CUDA_CAPTURE_RELAXED };

	must(cuThreadExchangeStreamCaptureMode, &before.capture_mode);
	must(cuCtxPushCurrent_v2, gpu->context);
	return before;
}

void context_leave(struct thread_state before)
{
	void *context;

	must(cuCtxPopCurrent_v2, &context);
	must(cuThreadExchangeStreamCaptureMode, &before.capture_mode);
	cancel_restore(before.cancel_state);
}

static struct gpu *look_up(unsigned long long id)
{
	struct gpu *gpu = smp_load_acquire(&newest); /* pairs with NEWEST */

	while (gpu && gpu->id != id)
		gpu = gpu->older;
	return gpu;
}

static struct gpu *gpu_of(void *context)
{
	unsigned long long id;
	struct gpu *gpu;

	must(cuCtxGetId, context, &id);
	gpu = look_up(id);
	if (likely(gpu))
		return gpu;
	mutex_lock(&list_lock);
	gpu = look_up(id);
	if (!gpu) {
		gpu = malloc(sizeof(*gpu));
		if (!gpu) {
			end_job("out of memory for a GPU's context");
			abort();
		}
		*gpu = (struct gpu){ newest, context, id, .lock = MUTEX_INITIALIZER };
		smp_store_release(&newest, gpu); /* NEWEST, pairs with look_up() */
	}
	mutex_unlock(&list_lock);
	return gpu;
}

/* Unless it @creates, this returns NULL for a device that the program has not used. */
static void *primary_context(int ordinal, bool creates)
{
	int device, is_active, cancel_state = cancel_disable();
	void *context = NULL;
	unsigned int flags;

	must(cuDeviceGet, &device, ordinal);
	must(cuDevicePrimaryCtxGetState, device, &flags, &is_active);
	if (is_active || creates)
		must(cuDevicePrimaryCtxRetain, &context, device);
	if (is_active)
		must(cuDevicePrimaryCtxRelease_v2, device);
	cancel_restore(cancel_state);
	return context;
}

static struct gpu *any_context(void)
{
	void *context = NULL;
	int count;

	/* These fail until the program has initialised CUDA. */
	if (cuda.cuCtxGetCurrent(&context) || cuda.cuDeviceGetCount(&count))
		return NULL;
	for (int ordinal = 0; !context && ordinal < count; ordinal++)
		context = primary_context(ordinal, false);
	return context ? gpu_of(context) : NULL;
}

/*
 * cudaMemcpy() and cudaMemset() may return before the device has done them, and our streams do not
 * wait for the default one. So those calls are made to wait from now on, and we wait for earlier
 * ones. Memory from a pool or cuMemMap() has no such attribute, but its context has.
 */
static noinline void sync_memops(struct gpu *gpu, uint64_t address)
{
	struct thread_state before = context_enter(gpu);
	unsigned int flags;
	bool is_for_all;

	atomic_add(&gpu->nr_syncing, 1);
	is_for_all = cuda.cuPointerSetAttribute(&(unsigned int){ 1 }, CUDA_SYNC_MEMOPS, address);
	if (is_for_all) {
		must(cuCtxGetFlags, &flags);
		must(cuCtxSetFlags, flags | CUDA_CONTEXT_SYNC_MEMOPS);
	}
	must(cuStreamSynchronize, CUDA_STREAM_LEGACY);
	if (is_for_all)
		WRITE_ONCE(gpu->syncs_memops, true);
	atomic_sub(&gpu->nr_syncing, 1);
	context_leave(before);
}

static bool find(uint64_t address, bool is_programs, struct gpu_memory *memory)
{
	static enum cuda_attribute names[] = {
		CUDA_MEMORY_TYPE,    CUDA_IS_MANAGED, CUDA_SYNC_MEMOPS, CUDA_IS_IPC_CAPABLE, CUDA_CONTEXT,
		CUDA_DEVICE_ORDINAL, CUDA_BUFFER_ID,  CUDA_RANGE_START, CUDA_RANGE_SIZE,
	};
	unsigned int type = 0, is_managed = 0, syncs = 0, is_capable = 0;
	void *context = NULL;
	int ordinal = 0;
	void *values[] = { &type,    &is_managed, &syncs,	  &is_capable,	 &context,
			   &ordinal, &memory->id, &memory->start, &memory->bytes };

	/* The call fails until the program has initialised CUDA, and then it has no such memory. */
	if (cuda.cuPointerGetAttributes(ARRAY_SIZE(names), names, values, address) ||
	    (type != CUDA_MEMORY_TYPE_DEVICE && !is_managed))
		return false;
	memory->gpu = gpu_of(context ?: primary_context(ordinal, true));
	memory->is_shareable = is_capable && !is_managed;
	/* A thread that has just set the attribute may still be waiting for earlier copies of ours. */
	if (is_programs && !READ_ONCE(memory->gpu->syncs_memops) &&
	    (!syncs || READ_ONCE(memory->gpu->nr_syncing)))
		sync_memops(memory->gpu, address);
	return true;
}

static uint64_t allocate(struct gpu *gpu, uint64_t bytes, uint64_t replaced)
{
	struct thread_state before = context_enter(gpu);
	uint64_t address;

	if (replaced)
		must(cuMemFree_v2, replaced);
	if (!bytes || cuda.cuMemAlloc_v2(&address, bytes))
		address = 0;
	context_leave(before);
	return address;
}

/* One block is kept, since freeing waits for all the device's work. */
static uint64_t scratch_get(struct gpu *gpu, uint64_t bytes)
{
	uint64_t address;

	mutex_lock(&gpu->lock);
	if (gpu->scratch_is_taken) {
		address = allocate(gpu, bytes, 0);
	} else {
		if (gpu->scratch_bytes < bytes) {
			gpu->scratch = allocate(gpu, bytes, gpu->scratch);
			gpu->scratch_bytes = gpu->scratch ? bytes : 0;
		}
		address = gpu->scratch;
		gpu->scratch_is_taken = address;
	}
	mutex_unlock(&gpu->lock);
	return address;
}

static void scratch_put(struct gpu *gpu, uint64_t address)
{
	mutex_lock(&gpu->lock);
	if (address == gpu->scratch)
		gpu->scratch_is_taken = false;
	else
		allocate(gpu, 0, address);
	mutex_unlock(&gpu->lock);
}

static bool export(const struct gpu_memory *memory, struct gpu_key *key)
{
	struct thread_state before = context_enter(memory->gpu);
	bool has_failed = cuda.cuIpcGetMemHandle((void *)key->handle, memory->start);

	context_leave(before);
	return !has_failed;
}

static uint64_t map(struct gpu *gpu, const struct gpu_key *key)
{
	struct thread_state before = context_enter(gpu);
	struct cuda_ipc_handle handle;
	uint64_t address;

	memcpy(&handle, key->handle, sizeof(handle));
	if (cuda.cuIpcOpenMemHandle_v2(&address, handle, CUDA_IPC_LAZY_PEER_ACCESS))
		address = 0;
	context_leave(before);
	return address;
}

/* The program may have destroyed the context, and its mappings with it. */
static void unmap(struct gpu *gpu, uint64_t address)
{
	unsigned long long id;
	struct thread_state before;

	if (cuda.cuCtxGetId(gpu->context, &id) || id != gpu->id)
		return;
	before = context_enter(gpu);
	cuda.cuIpcCloseMemHandle(address);
	context_leave(before);
}

__attribute__((visibility("default"))) extern const struct gpu_ops softmu_gpu_ops_1;

const struct gpu_ops softmu_gpu_ops_1 = {
	.start = start,
	.find = find,
	.any_context = any_context,
	.queue_get = queue_get,
	.queue_put = queue_put,
	.copy = queue_copy,
	.launch = queue_launch,
	.wait = queue_wait,
	.scratch_get = scratch_get,
	.scratch_put = scratch_put,
	.export = export,
	.map = map,
	.unmap = unmap,
};
