/* SPDX-License-Identifier: GPL-2.0 */
/* Zeroed pages that a job's tasks map, and that the driver sees in one piece. */
#ifndef SOFTMU_SEGMENT_H
#define SOFTMU_SEGMENT_H

#include <linux/mm_types.h>

#include "driver/job.h"

/* References are held by the job's table, by each mapping, and by calls in progress. */
struct mu_segment {
	struct kref ref;
	u32 number;
	u64 bytes;
	struct mu_account *account;
	void *memory; /* tasks can write to it at any time */
	struct list_head unit_link;
	unsigned long nr_pages;
	struct page *pages[];
};

/* The caller holds the job's alloc_lock, or is its only user. The result has no new reference. */
struct mu_segment *mu_segment_add(struct mu_job *job, u32 number, u64 bytes);
void mu_segments_remove(struct mu_job *job, u32 first, u32 last);

/* The first segment numbered from @first to @last, with a reference, or NULL. */
struct mu_segment *mu_segment_find(struct mu_job *job, u64 first, u32 last);
void mu_segment_put(struct mu_segment *segment);

static inline struct mu_segment *mu_segment_get(struct mu_job *job, u32 number)
{
	return mu_segment_find(job, number, number);
}

/* The segment that holds the byte at a file offset, with a reference, or NULL. */
struct mu_segment *mu_segment_at(struct mu_job *job, u64 offset);

static inline u64 mu_offset_in_window(u64 offset)
{
	return offset & (mu_segment_offset(1) - 1);
}

int mu_segment_alloc_ioctl(struct mu_task *task, void *args);
int mu_segment_free_ioctl(struct mu_task *task, void *args);
int mu_segment_mmap(struct mu_job *job, struct vm_area_struct *vma);

#endif
