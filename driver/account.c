// SPDX-License-Identifier: GPL-2.0
#include <linux/list.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/mutex.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "driver/account.h"

static unsigned int max_user_mib;
module_param(max_user_mib, uint, 0644);
MODULE_PARM_DESC(max_user_mib, "MiB that one user's jobs may hold (default: a quarter of RAM)");

/* One person may command many user ids, through user namespaces. */
static unsigned int max_total_mib;
module_param(max_total_mib, uint, 0644);
MODULE_PARM_DESC(max_total_mib, "MiB that all jobs together may hold (default: half of RAM)");

/* It exists while its user holds pages. */
struct account {
	struct list_head link;
	kuid_t user;
	unsigned long nr_pages;
};

static unsigned long total_pages;
static LIST_HEAD(accounts);
static DEFINE_MUTEX(accounts_lock);

void mu_account_init(void)
{
	if (!max_user_mib)
		max_user_mib = totalram_pages() / 4 / (SZ_1M / PAGE_SIZE);
	if (!max_total_mib)
		max_total_mib = totalram_pages() / 2 / (SZ_1M / PAGE_SIZE);
}

u64 mu_account_limit_bytes(void)
{
	return (u64)READ_ONCE(max_user_mib) * SZ_1M;
}

static struct account *find_account(kuid_t user)
{
	struct account *account;

	list_for_each_entry(account, &accounts, link)
		if (uid_eq(account->user, user))
			return account;
	return NULL;
}

static int charge(kuid_t user, unsigned long nr_pages)
{
	struct account *account = find_account(user);

	if ((account ? account->nr_pages : 0) + nr_pages > mu_account_limit_bytes() >> PAGE_SHIFT)
		return -EDQUOT;
	if (total_pages + nr_pages > (u64)READ_ONCE(max_total_mib) * (SZ_1M / PAGE_SIZE))
		return -EDQUOT;
	if (!account) {
		account = kzalloc(sizeof(*account), GFP_KERNEL);
		if (!account)
			return -ENOMEM;
		account->user = user;
		list_add(&account->link, &accounts);
	}
	account->nr_pages += nr_pages;
	total_pages += nr_pages;
	return 0;
}

int mu_account_charge(kuid_t user, unsigned long nr_pages)
{
	int err;

	mutex_lock(&accounts_lock);
	err = charge(user, nr_pages);
	mutex_unlock(&accounts_lock);
	return err;
}

void mu_account_uncharge(kuid_t user, unsigned long nr_pages)
{
	struct account *account;

	mutex_lock(&accounts_lock);
	account = find_account(user);
	account->nr_pages -= nr_pages;
	total_pages -= nr_pages;
	if (!account->nr_pages) {
		list_del(&account->link);
		kfree(account);
	}
	mutex_unlock(&accounts_lock);
}

u64 mu_account_bytes(kuid_t user)
{
	struct account *account;
	u64 nr_pages;

	mutex_lock(&accounts_lock);
	account = find_account(user);
	nr_pages = account ? account->nr_pages : 0;
	mutex_unlock(&accounts_lock);
	return nr_pages << PAGE_SHIFT;
}
