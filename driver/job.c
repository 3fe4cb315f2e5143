// SPDX-License-Identifier: GPL-2.0
#include <linux/cred.h>
#include <linux/mm.h>
#include <linux/random.h>
#include <linux/sched/signal.h>
#include <linux/slab.h>

#include "driver/debugfs.h"
#include "driver/job.h"
#include "driver/segment.h"
#include "driver/trace.h"

static atomic64_t last_job_id;

/* By id. An entry holds no reference: a job leaves before it is freed. */
static DEFINE_XARRAY(jobs);

static void describe_job(struct mu_job *job)
{
	struct mu_status *status = job->status;

	status->magic = MU_MAGIC;
	status->abi_version = MU_ABI_VERSION;
	status->backing = MU_BACKING_DRIVER;
	status->nr_tasks = job->nr_tasks;
	status->job_id = job->id;
	memcpy(status->name, job->name, sizeof(status->name));
}

static void init_job(struct mu_job *job, const struct mu_job_create *args)
{
	unsigned int i;

	kref_init(&job->ref);
	job->id = atomic64_inc_return(&last_job_id);
	get_random_bytes(job->key, sizeof(job->key));
	job->user = current_euid();
	job->creator = get_pid(task_tgid(current));
	job->nr_tasks = args->nr_tasks;
	memcpy(job->name, args->name, strnlen(args->name, sizeof(job->name) - 1));
	mutex_init(&job->alloc_lock);
	mutex_init(&job->lock);
	xa_init_flags(&job->segments, XA_FLAGS_ACCOUNT);
	for (i = 0; i < ARRAY_SIZE(job->sleepers); i++)
		init_waitqueue_head(&job->sleepers[i]);
	for (i = 0; i < job->nr_tasks; i++) {
		INIT_LIST_HEAD(&job->members[i].units);
		init_waitqueue_head(&job->members[i].pollers);
	}
}

struct mu_job *mu_job_create(struct mu_job_create *args)
{
	struct mu_segment *status;
	struct mu_job *job;
	int err;

	if (args->abi_version != MU_ABI_VERSION)
		return ERR_PTR(-EPROTO);
	if (!args->nr_tasks || args->nr_tasks > MU_MAX_TASKS)
		return ERR_PTR(-EINVAL);
	job = kvzalloc(struct_size(job, members, args->nr_tasks), GFP_KERNEL_ACCOUNT);
	if (!job)
		return ERR_PTR(-ENOMEM);
	job->account = mu_account_open();
	if (!job->account) {
		kvfree(job);
		return ERR_PTR(-ENOMEM);
	}
	init_job(job, args);
	trace_mu_job_create(job);

	/* Never freed before the job, so .status needs no reference of its own. */
	status = mu_segment_add(job, 0, mu_status_bytes(job->nr_tasks));
	if (IS_ERR(status)) {
		mu_job_put(job);
		return ERR_CAST(status);
	}
	job->status = status->memory;
	describe_job(job);
	err = xa_insert(&jobs, job->id, job, GFP_KERNEL);
	if (err) {
		mu_job_put(job);
		return ERR_PTR(err);
	}
	mu_debugfs_add_job(job);
	args->out_job_id = job->id;
	memcpy(args->out_key, job->key, sizeof(args->out_key));
	return job;
}

static void release_job(struct kref *ref)
{
	struct mu_job *job = container_of(ref, struct mu_job, ref);

	xa_erase(&jobs, job->id);
	mu_debugfs_remove_job(job);
	mu_segments_remove(job, 0, U32_MAX);
	xa_destroy(&job->segments);
	trace_mu_job_release(job);
	put_pid(job->creator);
	mu_account_put(job->account);
	kvfree(job);
}

void mu_job_put(struct mu_job *job)
{
	kref_put(&job->ref, release_job);
}

struct mu_job *mu_job_find(unsigned long *id, unsigned long last,
			   bool (*test)(const struct mu_job *job, const void *data),
			   const void *data)
{
	for (;; ++*id) {
		struct mu_job *job;
		bool taken;

		xa_lock(&jobs);
		job = xa_find(&jobs, id, last, XA_PRESENT);
		taken = job && test(job, data) && kref_get_unless_zero(&job->ref);
		xa_unlock(&jobs);
		if (taken)
			return job;
		if (!job || *id == last)
			return NULL;
		cond_resched();
	}
}

bool mu_job_admits_caller(const struct mu_job *job)
{
	const struct cred *cred = current_cred();

	return uid_eq(cred->uid, job->user) && uid_eq(cred->euid, job->user) &&
	       uid_eq(cred->suid, job->user);
}
