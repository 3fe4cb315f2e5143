/* SPDX-License-Identifier: MIT */
/*
 * The part of CUDA's driver API that we use, as of CUDA 12.1. It is declared here, so that building
 * needs no toolkit. Handles are plain pointers, devices ints, and device addresses integers.
 */
#ifndef LIB_GPU_CUDA_DRIVER_H
#define LIB_GPU_CUDA_DRIVER_H

#include <stddef.h>
#include <stdint.h>

#define CUDA_LIBRARY "libcuda.so.1"

enum cuda_attribute {
	CUDA_CONTEXT = 1,
	CUDA_MEMORY_TYPE = 2,
	CUDA_SYNC_MEMOPS = 6,
	CUDA_BUFFER_ID = 7,
	CUDA_IS_MANAGED = 8,
	CUDA_DEVICE_ORDINAL = 9,
	CUDA_IS_IPC_CAPABLE = 10,
	CUDA_RANGE_START = 11,
	CUDA_RANGE_SIZE = 12,
};

enum {
	CUDA_MEMORY_TYPE_DEVICE = 2,
	CUDA_CONTEXT_SYNC_MEMOPS = 0x80,
	CUDA_STREAM_NON_BLOCKING = 1,
	CUDA_CAPTURE_RELAXED = 2,
	CUDA_HOST_PORTABLE = 1,
	CUDA_HOST_DEVICE_MAP = 2,
	CUDA_IPC_LAZY_PEER_ACCESS = 1,
};

#define CUDA_STREAM_LEGACY ((void *)1)

struct cuda_ipc_handle {
	char bytes[64];
};

/* Each returns 0 or an error's number. */
#define CUDA_CALLS(CALL) \
	CALL(cuGetErrorName, int error, const char **name) \
	CALL(cuDeviceGetCount, int *count) \
	CALL(cuDeviceGet, int *device, int ordinal) \
	CALL(cuDevicePrimaryCtxGetState, int device, unsigned int *flags, int *is_active) \
	CALL(cuDevicePrimaryCtxRetain, void **context, int device) \
	CALL(cuDevicePrimaryCtxRelease_v2, int device) \
	CALL(cuCtxGetCurrent, void **context) \
	CALL(cuCtxGetId, void *context, unsigned long long *id) \
	CALL(cuCtxGetFlags, unsigned int *flags) \
	CALL(cuCtxSetFlags, unsigned int flags) \
	CALL(cuCtxPushCurrent_v2, void *context) \
	CALL(cuCtxPopCurrent_v2, void **context) \
	CALL(cuPointerGetAttributes, unsigned int count, enum cuda_attribute *names, void **values, uint64_t address) \
	CALL(cuPointerSetAttribute, const void *value, enum cuda_attribute name, uint64_t address) \
	CALL(cuMemAlloc_v2, uint64_t *address, size_t bytes) \
	CALL(cuMemFree_v2, uint64_t address) \
	CALL(cuMemHostAlloc, void **memory, size_t bytes, unsigned int flags) \
	CALL(cuMemcpyAsync, uint64_t to, uint64_t from, size_t bytes, void *stream) \
	CALL(cuStreamCreate, void **stream, unsigned int flags) \
	CALL(cuStreamSynchronize, void *stream) \
	CALL(cuThreadExchangeStreamCaptureMode, int *mode) \
	CALL(cuIpcGetMemHandle, struct cuda_ipc_handle *handle, uint64_t address) \
	CALL(cuIpcOpenMemHandle_v2, uint64_t *address, struct cuda_ipc_handle handle, unsigned int flags) \
	CALL(cuIpcCloseMemHandle, uint64_t address) \
	CALL(cuModuleLoadData, void **module, const void *text) \
	CALL(cuModuleGetFunction, void **function, void *module, const char *name) \
	CALL(cuLaunchKernel, void *function, unsigned int grid_x, unsigned int grid_y, unsigned int grid_z, unsigned int block_x, unsigned int block_y, unsigned int block_z, unsigned int shared_bytes, void *stream, void **arguments, void **extra)

#define CUDA_POINTER(name, ...) int (*name)(__VA_ARGS__);

#endif
