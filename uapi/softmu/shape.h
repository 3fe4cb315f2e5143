/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * A shape says where each byte of a packed stream lies in memory. It holds no pointer, so it
 * means the same in a packet and in another task.
 *
 * A run repeats something at a fixed stride: a block of bytes, or a list of earlier runs. The
 * last run is the root, and repeats without end. Offsets and strides wrap, and so may go back.
 */
#ifndef _UAPI_SOFTMU_SHAPE_H
#define _UAPI_SOFTMU_SHAPE_H

#include <linux/types.h>

#define MU_RUN_ENDLESS (~0ULL)
#define MU_SHAPE_MAX_DEPTH 256

/* A packet takes a shape of up to this many runs. Of a larger one it takes a part. */
#define MU_SHAPE_SMALL_RUNS 64

struct mu_run {
	__aligned_u64 offset; /* of the first repetition, from where the run's list is placed */
	__aligned_u64 stride;
	__aligned_u64 count; /* not 0 */
	__aligned_u64 bytes; /* packed, of one repetition; not 0 */
	__aligned_u64 start; /* packed bytes that come before this run in its list */
	__u32 first, length; /* the list that is repeated; a length of 0 is a block */
};

struct mu_shape {
	__aligned_u64 nr_runs;
	/* What one repetition of the root touches, from its place. A reach of 0 is unknown. */
	__aligned_u64 low, reach;
	struct mu_run runs[];
};

#endif
