/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * A job's memfd under a hard limit on file sizes (ulimit -f), which forbids the sparse file of
 * layout.h. The segments then lie one after another, and a table at the file's start says where.
 */
#ifndef _UAPI_SOFTMU_PACKED_H
#define _UAPI_SOFTMU_PACKED_H

#include <linux/types.h>

#define MU_PACKED_MAGIC 0x6b704d55 /* "UMpk", where a sparse file has MU_MAGIC */

struct mu_packed_range {
	__aligned_u64 start;  /* its offset in a sparse file */
	__aligned_u64 offset; /* and in this one */
	__aligned_u64 bytes;
	__u32 next; /* in the same list: an index plus 1, or 0 at the end */
	__u32 reserved;
};

struct mu_packed_table {
	__u32 magic;
	__u32 nr_ranges;
	__u32 used;  /* the list of ranges that hold segments, by rising offset */
	__u32 spare; /* the list of the others */
	__aligned_u64 reserved[2];
	struct mu_packed_range ranges[];
};

#endif
