/* SPDX-License-Identifier: MIT */
/*
 * GPU memory, which the CPU must not touch. An iterator over it always has a shape, even if it is
 * contiguous. That keeps it from every shortcut for plain memory, and brings each copy to
 * mu_iter_copy_shaped(), which then asks the driver where the memory is.
 */
#ifndef LIB_MU_GPU_GPU_H
#define LIB_MU_GPU_GPU_H

#include "lib/mu/device.h"
#include "lib/mu/layout/iter.h"

/* The plug-in, or NULL in a process that does not support GPU buffers. */
extern const struct gpu_ops *mu_gpu __attribute__((visibility("hidden")));

/* Contiguous bytes, as a shape. */
extern const struct mu_shape mu_gpu_contiguous __attribute__((visibility("hidden")));

/* 0, or with the plug-in the highest address: see mu_is_plain(). */
extern intptr_t mu_address_floor __attribute__((visibility("hidden")));

/* Whether @address is surely host memory. On a fast path this stands in the place of a test for NULL. */
static always_inline bool mu_is_plain(const void *address)
{
	intptr_t floor = mu_address_floor;

	if (floor < 0)
		__builtin_unreachable(); /* so that lint knows that NULL is never plain */
	return (intptr_t)address > floor;
}

/* Returns -ENODEV if SOFTMU_GPU asks for a driver that cannot be loaded, and otherwise 0. */
int mu_gpu_start(void);

/* Whether any object in the process could load CUDA. */
bool mu_may_use_cuda(void);

/* These two go by the first of the iterator's bytes, of which there must be some. */
bool mu_gpu_mark_slow(struct mu_iter *iter);

/* Call this on an iterator over the program's memory. Returns true, with a shape set, on a device. */
static always_inline bool mu_gpu_mark(struct mu_iter *iter)
{
	return unlikely(mu_gpu) && mu_gpu_mark_slow(iter);
}

/* Returns the context of a marked iterator's memory, or NULL for host memory. */
struct gpu *mu_gpu_of(const struct mu_iter *iter);

/* copy.c */

/* Returns false, with nothing done, if both sides are host memory. */
bool mu_gpu_copy(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes);

/* Combines by a kernel. Returns false, with nothing done, if the device's words are not aligned. */
bool mu_gpu_combine(struct gpu *gpu, const struct mu_iter *to, const struct mu_iter *from,
		    uint64_t bytes, struct gpu_kernel kernel);

/* A stream from a device comes through pinned memory, where the next piece lands while one is sent. */
struct mu_read_ahead {
	struct gpu_queue *queue; /* NULL until it has begun, and after it has ended */
	uint64_t first, landed; /* offsets in the source */
};

/* Returns false if the source is not on a device, or no pinned memory is to be had. */
bool mu_read_ahead_begin(struct mu_read_ahead *ahead, const struct mu_iter *source, uint64_t left);

/* Returns where the next of the source's @left bytes are, and lowers *@bytes to how many are there. */
const void *mu_read_ahead_next(struct mu_read_ahead *ahead, const struct mu_iter *source,
			       uint64_t left, uint64_t *bytes);
void mu_read_ahead_end(struct mu_read_ahead *ahead);

#endif
