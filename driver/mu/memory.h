/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Reaching a task's memory. Pages are pinned only for the length of a copy, with the rights that
 * their own task has, and no mmap lock is held while the caller's memory is touched.
 */
#ifndef SOFTMU_MU_MEMORY_H
#define SOFTMU_MU_MEMORY_H

#include <linux/mm_types.h>

/* All return 0, -EFAULT, or -EINTR for a fatal signal. A failed copy may have done a part. */

/* One of the two address spaces is the caller's. */
int mu_memory_copy(struct mm_struct *to_mm, u64 to, struct mm_struct *from_mm, u64 from, u64 bytes);

int mu_memory_read(void *to, struct mm_struct *mm, u64 from, size_t bytes);

/* Subtracts from an aligned word, after all earlier stores. Address 0 is no counter. */
int mu_memory_count_down(struct mm_struct *mm, u64 counter, u64 amount);

#endif
