/* SPDX-License-Identifier: MIT */
/* Copying a few bytes, for which a call of memcpy() would cost more than the copy. */
#ifndef LIB_MU_LAYOUT_COPY_H
#define LIB_MU_LAYOUT_COPY_H

#include <string.h>

#include "lib/util/base.h"

/* Copies at most a slot's body. Two moves that may overlap cover each class of sizes. */
static always_inline void mu_copy_small(uint8_t *to, const uint8_t *from, size_t bytes)
{
	if (likely(bytes == 8)) {
		memcpy(to, from, 8);
	} else if (!bytes) {
		return;
	} else if (__builtin_constant_p(bytes) && bytes == 16) {
		memcpy(to, from, 16);
	} else if (bytes - 8 <= 8) {
		memcpy(to, from, 8);
		memcpy(to + bytes - 8, from + bytes - 8, 8);
	} else if (bytes > 16) {
		memcpy(to, from, 16);
		if (bytes > 32)
			memcpy(to + 16, from + 16, 16);
		memcpy(to + bytes - 16, from + bytes - 16, 16);
	} else if (bytes >= 4) {
		memcpy(to, from, 4);
		memcpy(to + bytes - 4, from + bytes - 4, 4);
	} else {
		to[0] = from[0];
		to[bytes / 2] = from[bytes / 2];
		to[bytes - 1] = from[bytes - 1];
	}
}

#endif
