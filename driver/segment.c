// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>
#include <linux/vmalloc.h>

#include "driver/atomic/pages.h"
#include "driver/compat.h"
#include "driver/mu/unit.h"
#include "driver/mu/wake.h"
#include "driver/segment.h"
#include "driver/task.h"
#include "driver/trace.h"

/* Charged to the caller's cgroup. Running out is the caller's error, and kills nobody. */
#define GFP_SEGMENT (GFP_KERNEL_ACCOUNT | __GFP_ZERO | __GFP_RETRY_MAYFAIL | __GFP_NOWARN)

static void release_segment(struct kref *ref)
{
	struct mu_segment *segment = container_of(ref, struct mu_segment, ref);
	unsigned long i;

	if (segment->memory)
		vunmap(segment->memory);
	for (i = 0; i < segment->nr_pages && segment->pages[i]; i++) {
		put_page(segment->pages[i]);
		cond_resched();
	}
	mu_account_uncharge(segment->account, MU_BUDGET_SEGMENTS, segment->nr_pages);
	mu_account_put(segment->account);
	kvfree(segment);
}

void mu_segment_put(struct mu_segment *segment)
{
	kref_put(&segment->ref, release_segment);
}

static int populate(struct mu_segment *segment)
{
	unsigned long i;

	for (i = 0; i < segment->nr_pages; i++) {
		if (fatal_signal_pending(current))
			return -EINTR;
		segment->pages[i] = alloc_page(GFP_SEGMENT);
		if (!segment->pages[i])
			return -ENOMEM;
		cond_resched();
	}
	segment->memory = vmap(segment->pages, segment->nr_pages, VM_MAP, PAGE_KERNEL);
	return segment->memory ? 0 : -ENOMEM;
}

static struct mu_segment *create_segment(struct mu_account *account, u32 number, u64 bytes)
{
	unsigned long nr_pages = DIV_ROUND_UP_ULL(bytes, PAGE_SIZE);
	struct mu_segment *segment;
	int err = mu_account_charge(account, MU_BUDGET_SEGMENTS, nr_pages);

	if (err)
		return ERR_PTR(err);
	segment = kvzalloc(struct_size(segment, pages, nr_pages), GFP_KERNEL_ACCOUNT);
	if (!segment) {
		mu_account_uncharge(account, MU_BUDGET_SEGMENTS, nr_pages);
		return ERR_PTR(-ENOMEM);
	}
	kref_init(&segment->ref);
	segment->number = number;
	segment->bytes = bytes;
	segment->account = mu_account_get(account);
	segment->nr_pages = nr_pages;
	err = populate(segment);
	if (!err)
		return segment;
	mu_segment_put(segment);
	return ERR_PTR(err);
}

struct mu_segment *mu_segment_add(struct mu_job *job, u32 number, u64 bytes)
{
	struct mu_segment *segment = create_segment(job->account, number, bytes);
	int err;

	if (IS_ERR(segment))
		return segment;
	if (mu_segment_type(number) == MU_SEGMENT_ATOMIC)
		mu_atomic_pages_init(segment);
	err = xa_insert(&job->segments, number, segment, GFP_KERNEL_ACCOUNT);
	if (err) {
		mu_segment_put(segment);
		return ERR_PTR(err);
	}
	if (mu_segment_type(number) == MU_SEGMENT_UNIT)
		mu_unit_attach(job, segment);
	trace_mu_segment_alloc(job, segment);
	return segment;
}

void mu_segments_remove(struct mu_job *job, u32 first, u32 last)
{
	struct mu_segment *segment;
	unsigned long number;

	xa_for_each_range(&job->segments, number, segment, first, last) {
		xa_erase(&job->segments, number);
		trace_mu_segment_free(job, segment);
		if (mu_segment_type(number) == MU_SEGMENT_UNIT)
			mu_unit_detach(job, segment);
		mu_segment_put(segment);
	}
}

struct mu_segment *mu_segment_find(struct mu_job *job, u64 first, u32 last)
{
	unsigned long number = first;
	struct mu_segment *segment;

	if (first > last)
		return NULL;
	xa_lock(&job->segments);
	segment = xa_find(&job->segments, &number, last, XA_PRESENT);
	if (segment)
		kref_get(&segment->ref);
	xa_unlock(&job->segments);
	return segment;
}

struct mu_segment *mu_segment_at(struct mu_job *job, u64 offset)
{
	u64 number = offset >> MU_WINDOW_SHIFT;
	struct mu_segment *segment = mu_segment_find(job, number, min_t(u64, number, U32_MAX));

	if (!segment || mu_offset_in_window(offset) >> PAGE_SHIFT < segment->nr_pages)
		return segment;
	mu_segment_put(segment);
	return NULL;
}

static bool is_valid(const struct mu_job *job, u32 number, u64 bytes)
{
	if (mu_segment_type(number) == MU_SEGMENT_UNIT)
		return mu_unit_is_valid(job, number, bytes);
	return mu_segment_type(number) == MU_SEGMENT_ATOMIC && mu_atomic_pages_are_valid(bytes);
}

static int add_unless_full(struct mu_job *job, const struct mu_segment_alloc *alloc)
{
	bool is_final = alloc->flags & MU_SEGMENT_F_FINAL;
	int err;

	if (is_final && job->is_full)
		return -EDQUOT;
	err = PTR_ERR_OR_ZERO(mu_segment_add(job, alloc->segment, alloc->bytes));
	if (is_final && (err == -EDQUOT || err == -ENOMEM))
		job->is_full = true;
	return err;
}

int mu_segment_alloc_ioctl(struct mu_task *task, void *args)
{
	const struct mu_segment_alloc *alloc = args;
	struct mu_job *job = task->job;
	struct mu_segment *segment;
	int err;

	if (alloc->reserved)
		return -EOPNOTSUPP;
	if (!is_valid(job, alloc->segment, alloc->bytes))
		return -EINVAL;
	if (mutex_lock_killable(&job->alloc_lock))
		return -EINTR;
	segment = xa_load(&job->segments, alloc->segment);
	if (segment)
		err = segment->bytes == alloc->bytes ? 0 : -EEXIST;
	else
		err = add_unless_full(job, alloc);
	mutex_unlock(&job->alloc_lock);
	return err;
}

int mu_segment_free_ioctl(struct mu_task *task, void *args)
{
	const struct mu_segment_free *range = args;
	struct mu_job *job = task->job;

	/* Number 0 is the status segment. */
	if (!range->first || range->first > range->last)
		return -EINVAL;
	if (mutex_lock_killable(&job->alloc_lock))
		return -EINTR;
	mu_segments_remove(job, range->first, range->last);
	mutex_unlock(&job->alloc_lock);
	/* Nobody could wake those who sleep in the segments any more. */
	mu_wake_all_sleepers(job);
	return 0;
}

/* Called for each copy of a mapping, by fork, split or move. */
static void segment_vm_open(struct vm_area_struct *vma)
{
	struct mu_segment *segment = vma->vm_private_data;

	kref_get(&segment->ref);
}

static void segment_vm_close(struct vm_area_struct *vma)
{
	mu_segment_put(vma->vm_private_data);
}

static vm_fault_t segment_vm_fault(struct vm_fault *vmf)
{
	struct mu_segment *segment = vmf->vma->vm_private_data;
	u64 index = vmf->pgoff - (mu_segment_offset(segment->number) >> PAGE_SHIFT);

	if (index >= segment->nr_pages)
		return VM_FAULT_SIGBUS;
	vmf->page = segment->pages[index];
	get_page(vmf->page);
	return 0;
}

static const struct vm_operations_struct segment_vm_ops = {
	.open = segment_vm_open,
	.close = segment_vm_close,
	.fault = segment_vm_fault,
};

int mu_segment_mmap(struct mu_job *job, struct vm_area_struct *vma)
{
	u64 offset = (u64)vma->vm_pgoff << PAGE_SHIFT;
	struct mu_segment *segment;

	if (!(vma->vm_flags & VM_MAYSHARE) || vma->vm_flags & VM_EXEC)
		return -EINVAL;
	segment = mu_segment_at(job, offset);
	if (!segment)
		return -ENOENT;
	if (vma_pages(vma) > segment->nr_pages - (mu_offset_in_window(offset) >> PAGE_SHIFT)) {
		mu_segment_put(segment);
		return -EINVAL;
	}
	mu_vm_flags_mod(vma, VM_DONTEXPAND | VM_DONTDUMP, VM_MAYEXEC);
	vma->vm_private_data = segment;
	vma->vm_ops = &segment_vm_ops;
	return 0;
}
