/* SPDX-License-Identifier: MIT */
/* The calls of CUDA's driver that tests make and the library does not. */
#ifndef SELFTESTS_SUPPORT_CUDA_CALLS_H
#define SELFTESTS_SUPPORT_CUDA_CALLS_H

#include "lib/gpu/cuda/driver.h"

#define CUDA_ATTACH_GLOBAL 1

#define CUDA_TEST_CALLS(CALL) \
	CALL(cuInit, unsigned int flags) \
	CALL(cuCtxSetCurrent, void *context) \
	CALL(cuDevicePrimaryCtxReset_v2, int device) \
	CALL(cuMemAllocManaged, uint64_t *address, size_t bytes, unsigned int flags) \
	CALL(cuMemAllocAsync, uint64_t *address, size_t bytes, void *stream) \
	CALL(cuMemcpy, uint64_t to, uint64_t from, size_t bytes)

/* What the stand-in has been asked to do, as its symbol stand_in_counts. */
struct stand_in_counts {
	unsigned int opens, closes, launches, pinned;
};

#endif
