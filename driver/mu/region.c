// SPDX-License-Identifier: GPL-2.0
/*
 * Regions: pages of one task, pinned so that another can map them.
 *
 * A region is a file, and each mapping holds that file. So the pages stay pinned until the last
 * mapping is gone, in whatever order tasks unmap, close and exit; and the release, being a
 * file's, runs with no mmap lock held. Nothing is ever revoked: when the owner's mapping changes,
 * a notifier only sets a word that tells the importer to let go, and wakes the importer's engine.
 */
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/hugetlb.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "driver/compat.h"
#include "driver/mu/pins.h"
#include "driver/mu/region.h"
#include "driver/mu/wake.h"
#include "driver/segment.h"
#include "driver/trace.h"

#define PAGES_PER_PIN	512
#define PAGES_PER_FAULT 64

/* Pinning may itself replace pages, once. More than that is the owner at work. */
#define PIN_ATTEMPTS 4

/* A pin takes 1024 references of a small page, and the budget counts that page only once. */
#define MAX_PAGE_REFERENCES (INT_MAX / 4)

struct region {
	struct mmu_interval_notifier notifier; /* inserted if .watched */
	bool watched;
	bool writable;
	long copies_left; /* see count_copies() */
	struct mu_segment *stale_segment;
	u32 *stale;
	struct mu_job *job;
	u32 importer;
	struct mm_struct *importer_mm; /* whose VmPin shows the region, once it is complete */
	unsigned long start, nr_pages, nr_pinned;
	struct page *pages[];
};

static bool mark_stale(struct mmu_interval_notifier *notifier,
		       const struct mmu_notifier_range *range, unsigned long sequence)
{
	struct region *region = container_of(notifier, struct region, notifier);
	struct mu_task_status *importer = &region->job->status->tasks[region->importer];

	mmu_interval_set_seq(notifier, sequence);
	/* STALE, pairs with the importer's load: a full barrier, before the owner's pages change. */
	if (xchg(region->stale, 1))
		return true;
	/* COUNT STALE, pairs with the ARM of the engine: it sees the count, or we see its bell. */
	atomic_fetch_inc((atomic_t *)&importer->stale_regions);
	mu_wake_engine(region->job, region->importer);
	return true;
}

static const struct mmu_interval_notifier_ops region_notifier_ops = { .invalidate = mark_stale };

/* Regions of the same pages would otherwise take kernel memory for nothing. */
static unsigned long own_pages(unsigned long nr_pages)
{
	return DIV_ROUND_UP(sizeof(struct region) + nr_pages * sizeof(struct page *), PAGE_SIZE);
}

static void show_pins(struct region *region, long nr_pages)
{
	atomic64_add(nr_pages, &region->importer_mm->pinned_vm);
	atomic64_add(nr_pages * PAGE_SIZE, &region->job->pinned_bytes);
}

static void unpin(struct region *region)
{
	while (region->nr_pinned) {
		unsigned long count = min_t(unsigned long, region->nr_pinned, PAGES_PER_PIN);

		region->nr_pinned -= count;
		mu_pins_uncharge(region->job->account, region->pages + region->nr_pinned, count);
		unpin_user_pages_dirty_lock(region->pages + region->nr_pinned, count,
					    region->writable);
		cond_resched();
	}
}

static void destroy_region(struct region *region)
{
	if (region->watched)
		mmu_interval_notifier_remove(&region->notifier);
	unpin(region);
	if (region->importer_mm) {
		show_pins(region, -region->nr_pages);
		mmdrop(region->importer_mm);
	}
	if (region->stale_segment)
		mu_segment_put(region->stale_segment);
	mu_account_uncharge(region->job->account, MU_BUDGET_PINS, own_pages(region->nr_pages));
	mu_job_put(region->job);
	kvfree(region);
}

/* A file system must be told before its pages are written, and these stores would bypass it. */
static bool is_plain_memory(struct page *page)
{
	struct folio *folio = page_folio(page);

	return folio_test_anon(folio) || folio_test_swapbacked(folio) || folio_test_hugetlb(folio);
}

static long pin_pages(struct mm_struct *mm, unsigned long start, unsigned long count,
		      unsigned int flags, struct page **pages)
{
	int locked = 1;
	long pinned;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	/* Linux 6.1 takes a long-term pin only if it may keep the lock throughout. */
	pinned = mu_pin_remote(mm, start, count, flags, pages,
			       flags & FOLL_LONGTERM ? NULL : &locked);
	if (locked)
		mmap_read_unlock(mm);
	return pinned;
}

/*
 * A long-term pin in a private mapping gives its owner a copy of each page that was a file's, or
 * untouched. A thrifty region allows a window's worth of those, and an eighth of its pages.
 */
static int count_copies(struct region *region, struct page **pages, long count)
{
	long i;

	for (i = 0; i < count; i++)
		region->copies_left -= !folio_test_anon(page_folio(pages[i]));
	return region->copies_left < 0 ? -EFAULT : 0;
}

static bool may_keep(const struct region *region, struct page *page)
{
	return page_count(page) < MAX_PAGE_REFERENCES &&
	       (!region->writable || is_plain_memory(page));
}

static int pin_chunk(struct region *region, struct mm_struct *mm)
{
	unsigned long count = min_t(unsigned long, region->nr_pages - region->nr_pinned,
				    PAGES_PER_PIN);
	unsigned long start = region->start + (region->nr_pinned << PAGE_SHIFT);
	unsigned int flags = region->writable ? FOLL_WRITE : 0;
	struct page **pages = region->pages + region->nr_pinned;
	long i, pinned;
	int err = 0;

	/* A passing pin first, whose faults can be killed and leave the owner's mmap lock free. */
	pinned = pin_pages(mm, start, count, flags, pages);
	if (pinned > 0) {
		err = count_copies(region, pages, pinned);
		unpin_user_pages(pages, pinned);
		if (err)
			return err;
		pinned = pin_pages(mm, start, pinned, flags | FOLL_LONGTERM, pages);
	}
	if (pinned <= 0)
		return pinned == -ENOMEM ? -ENOMEM : -EFAULT;
	for (i = 0; i < pinned; i++)
		if (!may_keep(region, pages[i]))
			err = -EFAULT;
	if (!err)
		err = mu_pins_charge(region->job->account, pages, pinned);
	if (err)
		unpin_user_pages(pages, pinned);
	else
		region->nr_pinned += pinned;
	return err;
}

static int pin(struct region *region, struct mm_struct *mm)
{
	int attempt, err = 0;

	for (attempt = 0; attempt < PIN_ATTEMPTS; attempt++) {
		unsigned long sequence;

		WRITE_ONCE(*region->stale, 0);
		smp_mb(); /* pairs with STALE: a change after read_begin() leaves the word set */
		sequence = mmu_interval_read_begin(&region->notifier);
		while (!err && region->nr_pinned < region->nr_pages) {
			err = fatal_signal_pending(current) ? -EINTR : pin_chunk(region, mm);
			cond_resched();
		}
		/* No lock is needed: a change that this misses sets the stale word. */
		if (err || !mmu_interval_read_retry(&region->notifier, sequence))
			return err;
		unpin(region);
	}
	return -EAGAIN;
}

/* Widens the range to whole pages, and to its window as far as the same mappings go. */
static int widen(struct mm_struct *mm, struct mu_region_attach *attach, bool *is_private)
{
	u64 window = max_t(u64, attach->window, PAGE_SIZE);
	u64 last = attach->address + attach->bytes - 1;
	struct vm_area_struct *first_vma, *last_vma;
	int err = -EFAULT;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	first_vma = vma_lookup(mm, attach->address);
	last_vma = vma_lookup(mm, last);
	if (first_vma && last_vma) {
		attach->out_address = max_t(u64, round_down(attach->address, window),
					    first_vma->vm_start);
		attach->out_bytes = min_t(u64, round_up(last + 1, window), last_vma->vm_end) -
				    attach->out_address;
		*is_private = !(first_vma->vm_flags & last_vma->vm_flags & VM_MAYSHARE);
		err = 0;
	}
	mmap_read_unlock(mm);
	return err;
}

static int fill_region(struct region *region, struct mm_struct *mm, u64 stale_offset)
{
	int err;

	region->stale_segment = mu_segment_at(region->job, stale_offset);
	if (!region->stale_segment)
		return -ENOENT;
	region->stale = region->stale_segment->memory + mu_offset_in_window(stale_offset);
	err = mmu_interval_notifier_insert(&region->notifier, mm, region->start,
					   region->nr_pages << PAGE_SHIFT, &region_notifier_ops);
	region->watched = !err;
	if (!err)
		err = pin(region, mm);
	if (err)
		return err;
	mmgrab(current->mm);
	region->importer_mm = current->mm;
	show_pins(region, region->nr_pages);
	return 0;
}

static struct region *allocate_region(struct mu_task *importer, unsigned long nr_pages)
{
	struct mu_job *job = importer->job;
	struct region *region;

	/* The first test saves pinning a budget's worth, only to be refused. */
	if (nr_pages << PAGE_SHIFT > mu_account_limit_bytes(MU_BUDGET_PINS) ||
	    mu_account_charge(job->account, MU_BUDGET_PINS, own_pages(nr_pages)))
		return ERR_PTR(-EDQUOT);
	region = kvzalloc(struct_size(region, pages, nr_pages), GFP_KERNEL_ACCOUNT);
	if (!region) {
		mu_account_uncharge(job->account, MU_BUDGET_PINS, own_pages(nr_pages));
		return ERR_PTR(-ENOMEM);
	}
	kref_get(&job->ref);
	region->job = job;
	region->importer = importer->number;
	region->nr_pages = nr_pages;
	return region;
}

static struct region *create_region(struct mu_task *importer, struct mm_struct *mm,
				    struct mu_region_attach *attach)
{
	struct region *region;
	bool is_private;
	int err = widen(mm, attach, &is_private);

	if (err)
		return ERR_PTR(err);
	region = allocate_region(importer, attach->out_bytes >> PAGE_SHIFT);
	if (IS_ERR(region))
		return region;
	region->start = attach->out_address;
	region->writable = attach->flags & MU_REGION_F_WRITE;
	region->copies_left = LONG_MAX;
	if (is_private && attach->flags & MU_REGION_F_THRIFTY)
		region->copies_left = (attach->window >> PAGE_SHIFT) + region->nr_pages / 8;
	err = fill_region(region, mm, attach->stale_offset);
	if (!err)
		return region;
	destroy_region(region);
	return ERR_PTR(err);
}

/* Maps the pages that follow too, since a region is mostly copied from end to end. */
static vm_fault_t region_vm_fault(struct vm_fault *vmf)
{
	struct vm_area_struct *vma = vmf->vma;
	struct region *region = vma->vm_file->private_data;
	unsigned long i, address = vmf->address;
	vm_fault_t result;

	if (vmf->pgoff >= region->nr_pages)
		return VM_FAULT_SIGBUS;
	result = vmf_insert_pfn(vma, address, page_to_pfn(region->pages[vmf->pgoff]));
	for (i = 1; i < PAGES_PER_FAULT && result == VM_FAULT_NOPAGE; i++) {
		address += PAGE_SIZE;
		if (address >= vma->vm_end || vmf->pgoff + i >= region->nr_pages ||
		    IS_ALIGNED(address, PMD_SIZE) ||
		    vmf_insert_pfn(vma, address, page_to_pfn(region->pages[vmf->pgoff + i])) !=
			    result)
			break;
	}
	return result;
}

static const struct vm_operations_struct region_vm_ops = { .fault = region_vm_fault };

static int region_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct region *region = file->private_data;

	if (!(vma->vm_flags & VM_SHARED) || vma->vm_flags & VM_EXEC ||
	    vma->vm_pgoff >= region->nr_pages || vma_pages(vma) > region->nr_pages - vma->vm_pgoff)
		return -EINVAL;
	/* Pages pinned for reading may be the page cache, or the zero page. */
	if (!region->writable && vma->vm_flags & VM_WRITE)
		return -EACCES;
	mu_vm_flags_mod(vma, VM_PFNMAP | VM_IO | VM_DONTCOPY | VM_DONTEXPAND | VM_DONTDUMP,
			VM_MAYEXEC | (region->writable ? 0 : VM_MAYWRITE));
	vma->vm_ops = &region_vm_ops;
	return 0;
}

static int region_release(struct inode *inode, struct file *file)
{
	destroy_region(file->private_data);
	return 0;
}

static const struct file_operations region_fops = {
	.owner = THIS_MODULE,
	.mmap = region_mmap,
	.release = region_release,
};

static int check_attach(const struct mu_job *job, const struct mu_region_attach *attach)
{
	if (attach->task >= job->nr_tasks || !attach->bytes ||
	    attach->bytes > MU_REGION_MAX_BYTES ||
	    attach->address + attach->bytes < attach->address ||
	    attach->window > MU_REGION_MAX_WINDOW || attach->window & (attach->window - 1) ||
	    !IS_ALIGNED(attach->stale_offset, sizeof(u32)))
		return -EINVAL;
	return 0;
}

static int open_region(struct mu_task *importer, struct mu_region_attach *attach)
{
	struct mm_struct *mm = mu_task_get_mm(importer->job, attach->task);
	struct region *region;
	int fd;

	if (IS_ERR(mm))
		return PTR_ERR(mm);
	region = create_region(importer, mm, attach);
	mmput(mm);
	if (IS_ERR(region))
		return PTR_ERR(region);
	fd = anon_inode_getfd("[softmu-region]", &region_fops, region, O_RDWR | O_CLOEXEC);
	if (fd < 0)
		destroy_region(region);
	return fd;
}

int mu_region_attach_ioctl(struct mu_task *task, void *args)
{
	struct mu_region_attach *attach = args;
	int fd = check_attach(task->job, attach);

	if (fd)
		return fd;
	fd = open_region(task, attach);
	if (fd == -EDQUOT) {
		atomic64_inc(&task->job->pin_refusals);
		atomic64_inc(&task->job->account->pin_refusals);
	}
	trace_mu_region_attach(task, attach, min(fd, 0));
	return fd;
}
