/* SPDX-License-Identifier: MIT */
/* The loops that copy blocks: between a shape and packed bytes, and between two strides. */
#ifndef LIB_MU_LAYOUT_PACK_H
#define LIB_MU_LAYOUT_PACK_H

#include "lib/mu/layout/iter.h"

/* The iterator must have a shape. */
void mu_pack(void *packed, const struct mu_iter *from, uint64_t bytes);
void mu_unpack(const struct mu_iter *to, const void *packed, uint64_t bytes);

/* Copies @count blocks of @bytes. */
void mu_copy_strided(uint64_t to, uint64_t to_stride, uint64_t from, uint64_t from_stride,
		     uint64_t bytes, uint64_t count);

#endif
