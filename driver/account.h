/* SPDX-License-Identifier: GPL-2.0 */
/* Limits on the pages that jobs hold, by user and in all, since those cannot be swapped. */
#ifndef SOFTMU_ACCOUNT_H
#define SOFTMU_ACCOUNT_H

#include <linux/uidgid.h>

void mu_account_init(void);

/* Returns 0, -EDQUOT or -ENOMEM. */
int mu_account_charge(kuid_t user, unsigned long nr_pages);
void mu_account_uncharge(kuid_t user, unsigned long nr_pages);

u64 mu_account_bytes(kuid_t user);
u64 mu_account_limit_bytes(void);

#endif
