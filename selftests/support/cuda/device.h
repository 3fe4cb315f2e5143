/* SPDX-License-Identifier: MIT */
/* Memory on a device, for tests: the stand-in's, or with SELFTEST_REAL_GPU the machine's. */
#ifndef SELFTESTS_SUPPORT_CUDA_DEVICE_H
#define SELFTESTS_SUPPORT_CUDA_DEVICE_H

#include <dlfcn.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

#include "selftests/support/cuda/calls.h"
#include "selftests/support/job.h"

enum place { ON_HOST, ON_DEVICE, MANAGED, POOLED, NR_PLACES };

static struct {
	CUDA_CALLS(CUDA_POINTER)
	CUDA_TEST_CALLS(CUDA_POINTER)
} cuda;

/* NULL on a real device. */
static const struct stand_in_counts *stand_in;

__attribute__((constructor)) static void load_driver(void)
{
	bool is_real = getenv("SELFTEST_REAL_GPU");
	void *library = dlopen(is_real ? CUDA_LIBRARY : build_path("selftests/support/" CUDA_LIBRARY), RTLD_NOW);

	if (!library)
		fprintf(stderr, "%s\n", dlerror());
	CHECK(library);
#define LOOK_UP(name, ...) CHECK((cuda.name = dlsym(library, #name)));
	CUDA_CALLS(LOOK_UP)
	CUDA_TEST_CALLS(LOOK_UP)
	stand_in = dlsym(library, "stand_in_counts");
}

/* As programs do, a test starts CUDA only after it has joined its job. */
static inline void use_device(void)
{
	void *context;

	CHECK_EQ(cuda.cuInit(0), 0);
	CHECK_EQ(cuda.cuDevicePrimaryCtxRetain(&context, 0), 0);
	CHECK_EQ(cuda.cuCtxSetCurrent(context), 0);
}

static inline void device_copy(void *to, const void *from, size_t bytes)
{
	CHECK_EQ(cuda.cuMemcpy((uintptr_t)to, (uintptr_t)from, bytes), 0);
}

/* Returns a copy of @host in some @place; for ON_HOST, that is @host itself. */
static inline void *upload(enum place place, void *host, size_t bytes)
{
	uint64_t address = 0;

	if (place == ON_HOST)
		return host;
	CHECK_EQ(place == ON_DEVICE ? cuda.cuMemAlloc_v2(&address, bytes) :
		 place == MANAGED   ? cuda.cuMemAllocManaged(&address, bytes, CUDA_ATTACH_GLOBAL) :
				      cuda.cuMemAllocAsync(&address, bytes, NULL),
		 0);
	device_copy((void *)(uintptr_t)address, host, bytes);
	return (void *)(uintptr_t)address;
}

/* Brings back and frees what upload() has returned. */
static inline void download(void *host, void *copy, size_t bytes)
{
	if (copy == host)
		return;
	device_copy(host, copy, bytes);
	CHECK_EQ(cuda.cuMemFree_v2((uintptr_t)copy), 0);
}

#endif
