// SPDX-License-Identifier: GPL-2.0
#include <linux/mm.h>

long probe(struct mm_struct *mm);
long probe(struct mm_struct *mm)
{
	return pin_user_pages_remote(mm, 0, 0, 0, NULL, NULL);
}
