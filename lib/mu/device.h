/* SPDX-License-Identifier: MIT */
/*
 * GPU memory, as libmpi needs it. The file needs nothing else of lib/mu, and its names are under
 * SOFTMU_PRIVATE in lib/libpami.map. All but the first and the last are only for a process that
 * supports it.
 */
#ifndef LIB_MU_DEVICE_H
#define LIB_MU_DEVICE_H

#include "lib/gpu/gpu.h"

/* Our mapping of another task's allocation. */
struct mu_import;

#pragma GCC visibility push(default)

/* Whether this process supports GPU buffers. It may be asked at any time, and never changes. */
bool softmu_gpu_is_supported(void);

/* Whether a buffer of the program's lies in device or managed memory. */
bool softmu_gpu_holds(uint64_t address);

/* Scratch on the device that holds @beside, or 0. */
uint64_t softmu_gpu_scratch_get(uint64_t beside, uint64_t bytes);
void softmu_gpu_scratch_put(uint64_t address);

/* Makes a key for the allocation that holds all @bytes. The key has no bytes if there is none. */
void softmu_gpu_export(uint64_t address, uint64_t bytes, struct gpu_key *key);

/*
 * Maps the allocation of another @task of the node, in @gpu, or in any context if that is NULL.
 * Adding *@shift to the task's addresses gives ours. Returns NULL if it cannot be mapped.
 */
struct mu_import *softmu_gpu_import(uint32_t task, const struct gpu_key *key, struct gpu *gpu,
				    uint64_t *shift);

/* The mapping stays for the next import, unless this @ends_use of the memory. Takes NULL. */
void softmu_gpu_import_put(struct mu_import *import, bool ends_use);

/* Unmaps all that is not in use. */
void softmu_gpu_trim(void);

#pragma GCC visibility pop

#endif
