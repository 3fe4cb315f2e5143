// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/moduleparam.h>
#include <linux/sched/signal.h>
#include <linux/sched/user.h>
#include <linux/sizes.h>
#include <linux/slab.h>

#include "driver/account.h"

#define PAGES_PER_MIB (SZ_1M / PAGE_SIZE)

/* There are limits for all users together, since one person may command many user ids. */
struct budget {
	unsigned int user_mib, total_mib;
	unsigned long total_pages;
	unsigned long limited_pages; /* of those, held by users who are not admitted */
};

static struct budget budgets[MU_NR_BUDGETS];
module_param_named(max_user_mib, budgets[MU_BUDGET_SEGMENTS].user_mib, uint, 0644);
MODULE_PARM_DESC(max_user_mib, "MiB of segments for one user's jobs (default: a quarter of RAM)");
module_param_named(max_total_mib, budgets[MU_BUDGET_SEGMENTS].total_mib, uint, 0644);
MODULE_PARM_DESC(max_total_mib, "MiB of segments for all jobs together (default: half of RAM)");
module_param_named(max_user_pinned_mib, budgets[MU_BUDGET_PINS].user_mib, uint, 0644);
MODULE_PARM_DESC(max_user_pinned_mib, "MiB that one user may pin (default: an eighth of RAM)");
module_param_named(max_total_pinned_mib, budgets[MU_BUDGET_PINS].total_mib, uint, 0644);
MODULE_PARM_DESC(max_total_pinned_mib, "MiB that all users may pin (default: a quarter of RAM)");

static long gid = -1;
module_param(gid, long, 0644);
MODULE_PARM_DESC(gid, "The group whose jobs may go beyond RLIMIT_MEMLOCK (default: -1, none)");

/* The lock also guards all counts of pages. */
static LIST_HEAD(accounts);
static DEFINE_MUTEX(accounts_lock);

static void set_defaults(struct budget *budget, unsigned int users_share)
{
	if (!budget->user_mib)
		budget->user_mib = totalram_pages() / users_share / PAGES_PER_MIB;
	if (!budget->total_mib)
		budget->total_mib = 2 * totalram_pages() / users_share / PAGES_PER_MIB;
}

void mu_account_init(void)
{
	set_defaults(&budgets[MU_BUDGET_SEGMENTS], 4);
	set_defaults(&budgets[MU_BUDGET_PINS], 8);
}

/* Whoever may lock memory without limit gains nothing by being admitted. */
static bool caller_is_admitted(void)
{
	long group = READ_ONCE(gid);

	return (group >= 0 && group < U32_MAX && in_group_p(make_kgid(&init_user_ns, group))) ||
	       rlimit(RLIMIT_MEMLOCK) == RLIM_INFINITY ||
	       ns_capable_noaudit(&init_user_ns, CAP_IPC_LOCK);
}

static struct mu_account *find_account(bool admitted)
{
	const struct user_struct *locker = admitted ? NULL : current_user();
	struct mu_account *account;

	list_for_each_entry(account, &accounts, link)
		if (uid_eq(account->user, current_euid()) &&
		    (account->limited ? account->limited->user : NULL) == locker)
			return account;
	return NULL;
}

static struct mu_account *create_account(bool admitted)
{
	struct mu_account *account = kzalloc(sizeof(*account), GFP_KERNEL);

	if (!account)
		return NULL;
	kref_init(&account->ref);
	account->user = current_euid();
	/* Not every kernel lets a module hold a user_struct, but credentials hold one. */
	account->limited = admitted ? NULL : get_current_cred();
	mutex_init(&account->folios_lock);
	xa_init_flags(&account->folios, XA_FLAGS_ACCOUNT);
	list_add(&account->link, &accounts);
	return account;
}

struct mu_account *mu_account_open(void)
{
	bool admitted = caller_is_admitted();
	struct mu_account *account;

	mutex_lock(&accounts_lock);
	account = find_account(admitted);
	account = account ? mu_account_get(account) : create_account(admitted);
	mutex_unlock(&accounts_lock);
	return account;
}

static void release_account(struct kref *ref)
{
	struct mu_account *account = container_of(ref, struct mu_account, ref);

	list_del(&account->link);
	xa_destroy(&account->folios);
	if (account->limited)
		put_cred(account->limited);
	kfree(account);
}

void mu_account_put(struct mu_account *account)
{
	mutex_lock(&accounts_lock);
	kref_put(&account->ref, release_account);
	mutex_unlock(&accounts_lock);
}

/* io_uring and others count in the same word. */
static bool charge_locked_memory(struct user_struct *user, unsigned long nr_pages)
{
	unsigned long limit = rlimit(RLIMIT_MEMLOCK) >> PAGE_SHIFT;
	long locked = atomic_long_read(&user->locked_vm);

	do {
		if (locked + nr_pages > limit)
			return false;
	} while (!atomic_long_try_cmpxchg(&user->locked_vm, &locked, locked + nr_pages));
	return true;
}

/* Users who are not admitted share a quarter of the total, so that they cannot crowd out the rest. */
static bool has_room(const struct mu_account *account, enum mu_budget which, unsigned long nr_pages)
{
	const struct budget *budget = &budgets[which];
	unsigned long total = READ_ONCE(budget->total_mib) * PAGES_PER_MIB;

	return account->nr_pages[which] + nr_pages <= READ_ONCE(budget->user_mib) * PAGES_PER_MIB &&
	       budget->total_pages + nr_pages <= total &&
	       (!account->limited || budget->limited_pages + nr_pages <= total / 4);
}

static void count_pages(struct mu_account *account, enum mu_budget which, long change)
{
	WRITE_ONCE(account->nr_pages[which], account->nr_pages[which] + change);
	budgets[which].total_pages += change;
	if (account->limited)
		budgets[which].limited_pages += change;
}

int mu_account_charge(struct mu_account *account, enum mu_budget which, unsigned long nr_pages)
{
	bool granted;

	mutex_lock(&accounts_lock);
	granted = has_room(account, which, nr_pages) &&
		  (!account->limited || charge_locked_memory(account->limited->user, nr_pages));
	if (granted)
		count_pages(account, which, nr_pages);
	mutex_unlock(&accounts_lock);
	return granted ? 0 : -EDQUOT;
}

void mu_account_uncharge(struct mu_account *account, enum mu_budget which, unsigned long nr_pages)
{
	mutex_lock(&accounts_lock);
	count_pages(account, which, -nr_pages);
	if (account->limited)
		atomic_long_sub(nr_pages, &account->limited->user->locked_vm);
	mutex_unlock(&accounts_lock);
}

u64 mu_account_bytes(const struct mu_account *account, enum mu_budget which)
{
	return (u64)READ_ONCE(account->nr_pages[which]) << PAGE_SHIFT;
}

u64 mu_account_limit_bytes(enum mu_budget which)
{
	return (u64)READ_ONCE(budgets[which].user_mib) * SZ_1M;
}

void mu_account_describe(struct mu_info *info)
{
	bool admitted = caller_is_admitted();
	u64 most = admitted ? U64_MAX : rlimit(RLIMIT_MEMLOCK);
	const struct mu_account *account;

	info->out_admitted = admitted;
	info->out_user_limit_bytes = min(most, mu_account_limit_bytes(MU_BUDGET_SEGMENTS));
	info->out_pin_limit_bytes = min(most, mu_account_limit_bytes(MU_BUDGET_PINS));
	mutex_lock(&accounts_lock);
	account = find_account(admitted);
	info->out_user_bytes = account ? mu_account_bytes(account, MU_BUDGET_SEGMENTS) : 0;
	info->out_pinned_bytes = account ? mu_account_bytes(account, MU_BUDGET_PINS) : 0;
	info->out_pin_refusals = account ? atomic64_read(&account->pin_refusals) : 0;
	mutex_unlock(&accounts_lock);
}
