/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel interfaces that have moved. Each HAVE_ name comes from a file in probes/. */
#ifndef SOFTMU_COMPAT_H
#define SOFTMU_COMPAT_H

#include <linux/mm.h>
#include <linux/workqueue.h>

#ifndef HAVE_PERCPU_WQ
#define system_percpu_wq system_wq
#endif

#ifndef HAVE_FOLIOS
/* Before folios, the head page stood for a compound page. */
struct folio {
	struct page page;
};

#define page_folio(page)	     ((struct folio *)compound_head(page))
#define folio_nr_pages(folio)	     ((long)compound_nr(&(folio)->page))
#define folio_pfn(folio)	     page_to_pfn(&(folio)->page)
#define folio_test_anon(folio)	     PageAnon(&(folio)->page)
#define folio_test_swapbacked(folio) PageSwapBacked(&(folio)->page)
#define folio_test_hugetlb(folio)    PageHuge(&(folio)->page)
#endif

static inline void mu_vm_flags_mod(struct vm_area_struct *vma, unsigned long set,
				   unsigned long clear)
{
#ifdef HAVE_VM_FLAGS_MOD
	vm_flags_mod(vma, set, clear);
#else
	vma->vm_flags = (vma->vm_flags | set) & ~clear;
#endif
}

static inline long mu_pin_remote(struct mm_struct *mm, unsigned long start, unsigned long nr_pages,
				 unsigned int flags, struct page **pages, int *locked)
{
#ifdef HAVE_PIN_WITHOUT_VMAS
	return pin_user_pages_remote(mm, start, nr_pages, flags, pages, locked);
#else
	return pin_user_pages_remote(mm, start, nr_pages, flags, pages, NULL, locked);
#endif
}

#endif
