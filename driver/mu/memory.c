// SPDX-License-Identifier: GPL-2.0
#include <linux/highmem.h>
#include <linux/sched/signal.h>
#include <linux/uaccess.h>
#include <linux/uio.h>

#include "driver/compat.h"
#include "driver/mu/memory.h"

#define PAGES_PER_PIN 32

/* Moves one piece, which lies within a page of the other task, to or from @near. */
typedef int (*move_fn)(void *far, u64 near, size_t bytes);

/* After a fault copy_from_user() would fill the rest with zeros, which the source never held. */
static int move_from_caller(void *far, u64 near, size_t bytes)
{
	struct iovec source = { .iov_base = u64_to_user_ptr(near), .iov_len = bytes };
	struct iov_iter iter;

	if (!access_ok(source.iov_base, bytes))
		return -EFAULT;
	iov_iter_init(&iter, WRITE, &source, 1, bytes);
	return copy_from_iter(far, bytes, &iter) == bytes ? 0 : -EFAULT;
}

static int move_to_caller(void *far, u64 near, size_t bytes)
{
	return copy_to_user(u64_to_user_ptr(near), far, bytes) ? -EFAULT : 0;
}

static int move_to_kernel(void *far, u64 near, size_t bytes)
{
	memcpy((void *)(uintptr_t)near, far, bytes);
	return 0;
}

static int subtract(void *far, u64 amount, size_t bytes)
{
	/* COUNT, pairs with a task's load-acquire of the counter: a full barrier. */
	atomic64_fetch_sub(amount, far);
	return 0;
}

/* Returns how many pages, at least one, or an error. */
static long pin(struct mm_struct *mm, u64 address, u64 bytes, bool write, struct page **pages)
{
	u64 span = offset_in_page(address) + min_t(u64, bytes, PAGES_PER_PIN * PAGE_SIZE);
	unsigned long wanted = min_t(u64, DIV_ROUND_UP(span, PAGE_SIZE), PAGES_PER_PIN);
	int locked = 1;
	long pinned;

	if (mmap_read_lock_killable(mm))
		return -EINTR;
	pinned = mu_pin_remote(mm, address & PAGE_MASK, wanted, write ? FOLL_WRITE : 0, pages,
			       &locked);
	if (locked)
		mmap_read_unlock(mm);
	return pinned > 0 ? pinned : -EFAULT;
}

static int walk(struct mm_struct *mm, u64 far, u64 near, u64 bytes, bool write, move_fn move)
{
	struct page *pages[PAGES_PER_PIN];
	int err = far + bytes < far ? -EFAULT : 0;

	while (bytes && !err) {
		long i, pinned = pin(mm, far, bytes, write, pages);

		if (pinned < 0)
			return pinned;
		for (i = 0; i < pinned && !err; i++) {
			size_t piece = min_t(u64, bytes, PAGE_SIZE - offset_in_page(far));
			void *page = kmap_local_page(pages[i]);

			err = move(page + offset_in_page(far), near, piece);
			kunmap_local(page);
			if (write)
				flush_dcache_page(pages[i]);
			far += piece;
			near += piece;
			bytes -= piece;
		}
		unpin_user_pages_dirty_lock(pages, pinned, write);
		if (fatal_signal_pending(current))
			return -EINTR;
		cond_resched();
	}
	return err;
}

int mu_memory_copy(struct mm_struct *to_mm, u64 to, struct mm_struct *from_mm, u64 from, u64 bytes)
{
	if (from_mm == current->mm)
		return walk(to_mm, to, from, bytes, true, move_from_caller);
	return walk(from_mm, from, to, bytes, false, move_to_caller);
}

int mu_memory_read(void *to, struct mm_struct *mm, u64 from, size_t bytes)
{
	if (mm == current->mm)
		return move_from_caller(to, from, bytes);
	return walk(mm, from, (uintptr_t)to, bytes, false, move_to_kernel);
}

int mu_memory_count_down(struct mm_struct *mm, u64 counter, u64 amount)
{
	if (!IS_ALIGNED(counter, sizeof(u64)))
		return -EFAULT;
	return counter ? walk(mm, counter, amount, sizeof(u64), true, subtract) : 0;
}
