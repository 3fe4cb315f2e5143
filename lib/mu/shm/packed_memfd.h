/* SPDX-License-Identifier: MIT */
/* The table of a packed memfd, whose format is in softmu/packed.h. Hold the node's lock. */
#ifndef LIB_MU_SHM_PACKED_MEMFD_H
#define LIB_MU_SHM_PACKED_MEMFD_H

#include "lib/mu/shm/memfd.h"

/* These implement memfd_find(), memfd_locate() and memfd_forget() for a packed file. */
int64_t packed_find(struct memfd *file, uint64_t start, uint64_t bytes);
int64_t packed_locate(struct memfd *file, uint64_t start, uint64_t bytes);
void packed_forget(struct memfd *file, uint64_t start, uint64_t bytes);

#endif
