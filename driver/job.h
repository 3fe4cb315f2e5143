/* SPDX-License-Identifier: GPL-2.0 */
/*
 * A job lives while a file does that leads to it: its own, a task's, a region's or an inspector's.
 *
 * Locks, outermost first: alloc_lock, a task's mmap lock, lock. Under .lock nothing allocates,
 * touches user memory or puts an mm, so an exiting address space can always take it.
 */
#ifndef SOFTMU_JOB_H
#define SOFTMU_JOB_H

#include <linux/kref.h>
#include <linux/mutex.h>
#include <linux/nospec.h>
#include <linux/uidgid.h>
#include <linux/wait.h>
#include <linux/workqueue.h>
#include <linux/xarray.h>
#include <softmu/ioctl.h>

#include "driver/account.h"

#define MU_SLEEPER_HASH_BITS 6

/* The driver's own record of one task number; the status segment only mirrors it. */
struct mu_member {
	enum mu_task_state state;
	struct mu_task *task;	/* while it runs */
	struct list_head units; /* of struct mu_segment */
	wait_queue_head_t pollers;
};

struct mu_job {
	struct kref ref;
	u64 id;
	u64 key[MU_KEY_WORDS];
	kuid_t user;
	struct mu_account *account;
	struct pid *creator; /* tells which PID namespaces can see the job */
	u32 nr_tasks;
	char name[MU_NAME_BYTES];
	struct mu_status *status;
	struct dentry *debugfs;

	atomic64_t pinned_bytes, pin_refusals; /* of its regions */

	struct mutex alloc_lock; /* serialises changes to .segments, and guards .is_full */
	bool is_full;		 /* see MU_SEGMENT_F_FINAL */
	struct xarray segments;	 /* by number; each entry holds a reference */

	wait_queue_head_t sleepers[1 << MU_SLEEPER_HASH_BITS]; /* by the offset that they wait at */

	struct mutex lock; /* guards what follows */
	u32 nr_dead;
	struct mu_member members[];
};

/* For a number that a task chose, once it is checked: a CPU may run ahead of the check. */
static inline struct mu_member *mu_job_member(struct mu_job *job, u32 number)
{
	return &job->members[array_index_nospec(number, job->nr_tasks)];
}

/* Fills in the results in @args. */
struct mu_job *mu_job_create(struct mu_job_create *args);
void mu_job_put(struct mu_job *job);

/* The first job from *@id to @last that passes @test, with a reference, or NULL. */
struct mu_job *mu_job_find(unsigned long *id, unsigned long last,
			   bool (*test)(const struct mu_job *job, const void *data),
			   const void *data);

/* Whether the calling process is the job's user, and nobody more. */
bool mu_job_admits_caller(const struct mu_job *job);

#endif
