// SPDX-License-Identifier: MIT
/*
 * A stand-in for libcuda.so.1, with one device. It is as unforgiving as the reference allows: the
 * CPU faults on any device address, even a managed one, a stream does its work only when it is
 * waited for, and a call that needs a current context fails without one.
 */
#include <fcntl.h>
#include <pthread.h>
#include <stdbool.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "selftests/support/check.h"
#include "selftests/support/cuda/calls.h"
#include "selftests/support/cuda/ptx.h"

#define DECLARE(name, ...) int name(__VA_ARGS__);

CUDA_CALLS(DECLARE)
CUDA_TEST_CALLS(DECLARE)

enum { INVALID_VALUE = 1, NOT_INITIALIZED = 3, INVALID_CONTEXT = 201, NOT_SUPPORTED = 801 };
enum kind { PLAIN, MANAGED, POOLED, IMPORTED, PINNED };

struct allocation {
	struct allocation *next;
	enum kind kind;
	uint64_t start, bytes, id;
	uint8_t *data;
	int fd;
	bool syncs;
};

struct work {
	struct work *next;
	struct ptx_launch launch; /* without a program, the work is a copy */
	uint64_t to, from, bytes;
	uint8_t saved[];
};

struct stream {
	struct stream *next;
	struct work *first, *last;
};

struct stand_in_counts stand_in_counts;

static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
static struct allocation *allocations;
static struct stream legacy;
static bool is_initialised;
static uint64_t last_id;
static struct {
	unsigned long long id;
	unsigned int flags, users;
} primary = { .id = 1 };

static _Thread_local void *current[8];
static _Thread_local unsigned int depth;

static void unlock(const int *unused)
{
	pthread_mutex_unlock(&lock);
}

/* Holds the lock until the function returns. */
#define BEGIN(needs_context) \
	__attribute__((cleanup(unlock), unused)) const int held = pthread_mutex_lock(&lock); \
	if (!is_initialised) \
		return NOT_INITIALIZED; \
	if ((needs_context) && !current[depth]) \
		return INVALID_CONTEXT

static struct allocation *find(uint64_t address)
{
	struct allocation *found = allocations;

	while (found && address - found->start >= found->bytes)
		found = found->next;
	return found;
}

static void *reach_from_kernel(uint64_t address, size_t bytes)
{
	struct allocation *found = find(address);

	CHECK(found && bytes <= found->start + found->bytes - address);
	return found->data + (address - found->start);
}

static void *reach(uint64_t address, size_t bytes)
{
	return find(address) ? reach_from_kernel(address, bytes) : pointer_to(address);
}

static void finish(struct stream *stream)
{
	for (struct work *work; (work = stream->first); free(work)) {
		stream->first = work->next;
		if (work->launch.program)
			ptx_run(&work->launch, reach_from_kernel);
		else
			memcpy(reach(work->to, work->bytes), reach(work->from, work->bytes),
			       work->bytes);
	}
}

static struct work *add_work(struct stream *stream, struct work what, size_t saved_bytes)
{
	struct work *work = malloc(sizeof(*work) + saved_bytes);

	CHECK(work);
	*work = what;
	*(stream->first ? &stream->last->next : &stream->first) = work;
	stream->last = work;
	return work;
}

static int add_allocation(uint64_t *address, enum kind kind, size_t bytes, int fd)
{
	struct allocation *fresh;
	void *start;

	if (!bytes || fd < 0 || (kind != IMPORTED && ftruncate(fd, (off_t)bytes)))
		return INVALID_VALUE;
	fresh = malloc(sizeof(*fresh));
	CHECK(fresh);
	*fresh = (struct allocation){
		allocations, kind,
		0,	     bytes,
		++last_id,   mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd, 0),
		.fd = fd
	};
	start = kind == PINNED ? fresh->data :
				 mmap(NULL, bytes, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	CHECK(start != MAP_FAILED && fresh->data != MAP_FAILED);
	*address = fresh->start = address_of(start);
	allocations = fresh;
	return 0;
}

static int allocate(uint64_t *address, enum kind kind, size_t bytes)
{
	BEGIN(true);
	stand_in_counts.pinned += kind == PINNED;
	return add_allocation(address, kind, bytes, memfd_create("device", MFD_CLOEXEC));
}

static int remove_allocation(uint64_t address, bool is_import)
{
	struct allocation **link = &allocations, *found;

	while (*link && (*link)->start != address)
		link = &(*link)->next;
	found = *link;
	if (!found || (found->kind == IMPORTED) != is_import)
		return INVALID_VALUE;
	finish(&legacy);
	*link = found->next;
	munmap(found->data, found->bytes);
	munmap(pointer_to(found->start), found->bytes);
	close(found->fd);
	free(found);
	return 0;
}

int cuInit(unsigned int flags)
{
	pthread_mutex_lock(&lock);
	is_initialised = true;
	return pthread_mutex_unlock(&lock);
}

int cuGetErrorName(int error, const char **name)
{
	*name = "an error of the stand-in";
	return 0;
}

int cuDeviceGetCount(int *count)
{
	BEGIN(false);
	*count = 1;
	return 0;
}

int cuDeviceGet(int *device, int ordinal)
{
	*device = ordinal;
	return ordinal ? INVALID_VALUE : 0;
}

int cuDevicePrimaryCtxGetState(int device, unsigned int *flags, int *is_active)
{
	BEGIN(false);
	*flags = primary.flags;
	*is_active = primary.users > 0;
	return 0;
}

int cuDevicePrimaryCtxRetain(void **context, int device)
{
	BEGIN(false);
	primary.users++;
	*context = &primary;
	return 0;
}

int cuDevicePrimaryCtxRelease_v2(int device)
{
	BEGIN(false);
	CHECK(--primary.users);
	return 0;
}

int cuDevicePrimaryCtxReset_v2(int device)
{
	BEGIN(false);
	while (allocations)
		remove_allocation(allocations->start, allocations->kind == IMPORTED);
	primary.id++;
	primary.flags = 0;
	return 0;
}

int cuCtxGetCurrent(void **context)
{
	BEGIN(false);
	*context = current[depth];
	return 0;
}

int cuCtxSetCurrent(void *context)
{
	current[depth] = context;
	return 0;
}

int cuCtxPushCurrent_v2(void *context)
{
	CHECK(context == &primary && ++depth < ARRAY_SIZE(current));
	return cuCtxSetCurrent(context);
}

int cuCtxPopCurrent_v2(void **context)
{
	CHECK(depth);
	*context = current[depth--];
	return 0;
}

int cuCtxGetId(void *context, unsigned long long *id)
{
	BEGIN(false);
	*id = primary.id;
	return context == &primary ? 0 : INVALID_CONTEXT;
}

int cuCtxGetFlags(unsigned int *flags)
{
	BEGIN(true);
	*flags = primary.flags;
	return 0;
}

int cuCtxSetFlags(unsigned int flags)
{
	BEGIN(true);
	primary.flags = flags;
	return 0;
}

static uint64_t attribute_of(const struct allocation *memory, enum cuda_attribute name)
{
	const uint64_t values[] = {
		[CUDA_CONTEXT] = memory->kind == POOLED ? 0 : address_of(&primary),
		[CUDA_MEMORY_TYPE] = memory->kind == PINNED ? 1 : CUDA_MEMORY_TYPE_DEVICE,
		[CUDA_SYNC_MEMOPS] = memory->syncs,
		[CUDA_BUFFER_ID] = memory->id,
		[CUDA_IS_MANAGED] = memory->kind == MANAGED,
		[CUDA_IS_IPC_CAPABLE] = memory->kind == PLAIN,
		[CUDA_RANGE_START] = memory->start,
		[CUDA_RANGE_SIZE] = memory->bytes,
	};

	return values[name];
}

int cuPointerGetAttributes(unsigned int count, enum cuda_attribute *names, void **values,
			   uint64_t address)
{
	BEGIN(false);
	for (unsigned int i = 0; i < count; i++) {
		uint64_t value = find(address) ? attribute_of(find(address), names[i]) : 0;

		if (names[i] == CUDA_CONTEXT || names[i] == CUDA_BUFFER_ID ||
		    names[i] >= CUDA_RANGE_START)
			*(uint64_t *)values[i] = value;
		else
			*(uint32_t *)values[i] = value;
	}
	return 0;
}

int cuPointerSetAttribute(const void *value, enum cuda_attribute name, uint64_t address)
{
	BEGIN(false);
	if (!find(address) || name != CUDA_SYNC_MEMOPS)
		return INVALID_VALUE;
	if (find(address)->kind == POOLED)
		return NOT_SUPPORTED;
	find(address)->syncs = *(const unsigned int *)value;
	return 0;
}

int cuMemAlloc_v2(uint64_t *address, size_t bytes)
{
	return allocate(address, PLAIN, bytes);
}

int cuMemAllocManaged(uint64_t *address, size_t bytes, unsigned int flags)
{
	return allocate(address, MANAGED, bytes);
}

int cuMemAllocAsync(uint64_t *address, size_t bytes, void *stream)
{
	return allocate(address, POOLED, bytes);
}

int cuMemHostAlloc(void **memory, size_t bytes, unsigned int flags)
{
	uint64_t address = 0;
	int result = allocate(&address, PINNED, bytes);

	*memory = pointer_to(address);
	return result;
}

int cuMemFree_v2(uint64_t address)
{
	BEGIN(true);
	return remove_allocation(address, false);
}

/* A copy to the device returns once it has read its source, unless it has been told to wait. */
int cuMemcpy(uint64_t to, uint64_t from, size_t bytes)
{
	const struct allocation *target;
	struct work *work;

	BEGIN(true);
	target = find(to);
	work = add_work(&legacy, (struct work){ .to = to, .from = from, .bytes = bytes }, bytes);
	if (!find(from))
		work->from = address_of(memcpy(work->saved, pointer_to(from), bytes));
	if (!target || target->syncs || primary.flags & CUDA_CONTEXT_SYNC_MEMOPS)
		finish(&legacy);
	return 0;
}

int cuStreamCreate(void **stream, unsigned int flags)
{
	struct stream *fresh;

	BEGIN(true);
	fresh = malloc(sizeof(*fresh));
	CHECK(fresh && flags == CUDA_STREAM_NON_BLOCKING);
	*fresh = (struct stream){ .next = legacy.next };
	*stream = legacy.next = fresh;
	return 0;
}

int cuStreamSynchronize(void *stream)
{
	BEGIN(true);
	finish(stream == CUDA_STREAM_LEGACY ? &legacy : stream);
	return 0;
}

int cuThreadExchangeStreamCaptureMode(int *mode)
{
	static _Thread_local int own;
	int old = own;

	own = *mode;
	*mode = old;
	return 0;
}

int cuMemcpyAsync(uint64_t to, uint64_t from, size_t bytes, void *stream)
{
	BEGIN(true);
	add_work(stream, (struct work){ .to = to, .from = from, .bytes = bytes }, 0);
	return 0;
}

/* A handle is the path of the owner's descriptor. */
int cuIpcGetMemHandle(struct cuda_ipc_handle *handle, uint64_t address)
{
	BEGIN(true);
	if (!find(address) || find(address)->start != address || find(address)->kind != PLAIN)
		return INVALID_VALUE;
	snprintf(handle->bytes, sizeof(handle->bytes), "/proc/%d/fd/%d", getpid(),
		 find(address)->fd);
	return 0;
}

int cuIpcOpenMemHandle_v2(uint64_t *address, struct cuda_ipc_handle handle, unsigned int flags)
{
	int fd;

	BEGIN(true);
	CHECK(strtol(handle.bytes + strlen("/proc/"), NULL, 10) != getpid());
	fd = open(handle.bytes, O_RDWR | O_CLOEXEC);
	stand_in_counts.opens++;
	return add_allocation(address, IMPORTED, fd < 0 ? 0 : lseek(fd, 0, SEEK_END), fd);
}

int cuIpcCloseMemHandle(uint64_t address)
{
	BEGIN(true);
	stand_in_counts.closes++;
	CHECK(!remove_allocation(address, true));
	return 0;
}

int cuModuleLoadData(void **module, const void *text)
{
	BEGIN(true);
	*module = ptx_compile(text);
	return 0;
}

int cuModuleGetFunction(void **function, void *module, const char *name)
{
	*function = module;
	return 0;
}

int cuLaunchKernel(void *function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z,
		   unsigned int block_x, unsigned int block_y, unsigned int block_z,
		   unsigned int shared_bytes, void *stream, void **arguments, void **extra)
{
	BEGIN(true);
	if (!grid_x || !grid_y || grid_y > 65535 || !block_x || block_x > 1024 ||
	    grid_z * block_y * block_z != 1)
		return INVALID_VALUE;
	stand_in_counts.launches++;
	add_work(stream,
		 (struct work){ .launch = { function, grid_x, grid_y, block_x,
					    address_of(*(void **)*arguments) } },
		 0);
	return 0;
}
