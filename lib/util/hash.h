/* SPDX-License-Identifier: MIT */
/* FNV-1a, 64 bits. Serialised types depend on it. */
#ifndef LIB_UTIL_HASH_H
#define LIB_UTIL_HASH_H

#include <stddef.h>
#include <stdint.h>

#define FNV1A_START UINT64_C(0xcbf29ce484222325)

static inline uint64_t fnv1a_hash(uint64_t hash, const void *data, size_t bytes)
{
	for (size_t i = 0; i < bytes; i++)
		hash = (hash ^ ((const uint8_t *)data)[i]) * 0x100000001b3;
	return hash;
}

#endif
