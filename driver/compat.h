/* SPDX-License-Identifier: GPL-2.0 */
/* Kernel interfaces that have moved. Each HAVE_ name comes from a file in probes/. */
#ifndef SOFTMU_COMPAT_H
#define SOFTMU_COMPAT_H

#include <linux/mm.h>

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
