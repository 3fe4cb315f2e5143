/* SPDX-License-Identifier: GPL-2.0 */
/*
 * Limits on the pages that jobs hold, by user and in all, since those cannot be swapped.
 *
 * A user whom the administrator has admitted has the driver's own budgets. Anybody else is charged
 * to RLIMIT_MEMLOCK as well, and so can hold no more than without the driver.
 */
#ifndef SOFTMU_ACCOUNT_H
#define SOFTMU_ACCOUNT_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/uidgid.h>
#include <linux/xarray.h>
#include <softmu/ioctl.h>

enum mu_budget { MU_BUDGET_SEGMENTS, MU_BUDGET_PINS, MU_NR_BUDGETS };

/* References are held by jobs and segments. */
struct mu_account {
	struct kref ref;
	struct list_head link;
	kuid_t user;
	const struct cred *limited; /* whose locked memory it counts as, or NULL if admitted */
	unsigned long nr_pages[MU_NR_BUDGETS];
	atomic64_t pin_refusals;

	/* See mu/pins.c. */
	struct mutex folios_lock;
	struct xarray folios;
};

void mu_account_init(void);

/* Returns the caller's account with a reference, or NULL for lack of memory. */
struct mu_account *mu_account_open(void);
void mu_account_put(struct mu_account *account);

static inline struct mu_account *mu_account_get(struct mu_account *account)
{
	kref_get(&account->ref);
	return account;
}

/* Returns 0 or -EDQUOT. */
int mu_account_charge(struct mu_account *account, enum mu_budget budget, unsigned long nr_pages);
void mu_account_uncharge(struct mu_account *account, enum mu_budget budget, unsigned long nr_pages);

u64 mu_account_bytes(const struct mu_account *account, enum mu_budget budget);
u64 mu_account_limit_bytes(enum mu_budget budget);

/* Fills in what concerns the caller's account. */
void mu_account_describe(struct mu_info *info);

#endif
