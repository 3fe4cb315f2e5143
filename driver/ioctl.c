// SPDX-License-Identifier: GPL-2.0
/* Copies each call's argument in and out, by the size-first rules of softmu/ioctl.h. */
#include <linux/nospec.h>
#include <linux/uaccess.h>

#include "driver/account.h"
#include "driver/inspect.h"
#include "driver/ioctl.h"
#include "driver/mu/doorbell.h"
#include "driver/mu/region.h"
#include "driver/mu/wake.h"
#include "driver/segment.h"
#include "driver/task.h"

union arguments {
	struct {
		u32 size;
		u32 flags;
	};
	struct mu_info info;
	struct mu_job_create job_create;
	struct mu_task_join task_join;
	struct mu_segment_alloc segment_alloc;
	struct mu_segment_free segment_free;
	struct mu_doorbell doorbell;
	struct mu_wait wait;
	struct mu_wake wake;
	struct mu_region_attach region_attach;
	struct mu_job_inspect job_inspect;
};

struct call {
	int (*on_device)(struct file *file, void *args);
	int (*on_task)(struct mu_task *task, void *args);
	u32 size, min_size;
	u32 known_flags;
	bool has_results;
	bool reaches_memory; /* of other tasks, which a task that has changed its user may not */
};

static int describe_driver(struct mu_info *info)
{
	info->out_abi_version = MU_ABI_VERSION;
	info->out_max_tasks = MU_MAX_TASKS;
	info->out_features = MU_FEATURE_BUDGETS;
	info->out_reserved = 0;
	mu_account_describe(info);
	return 0;
}

static int device_info(struct file *file, void *args)
{
	return describe_driver(args);
}

static int task_info(struct mu_task *task, void *args)
{
	return describe_driver(args);
}

static int create_job(struct file *file, void *args)
{
	struct mu_job *job;

	if (READ_ONCE(file->private_data))
		return -EBUSY;
	job = mu_job_create(args);
	if (IS_ERR(job))
		return PTR_ERR(job);
	/* INSTALL, pairs with the load in join_job(). */
	if (!cmpxchg(&file->private_data, NULL, job))
		return 0;
	mu_job_put(job);
	return -EBUSY;
}

static int join_job(struct file *file, void *args)
{
	/* Pairs with INSTALL in create_job(). */
	struct mu_job *job = smp_load_acquire(&file->private_data);

	return job ? mu_task_join(job, args) : -ENOTTY;
}

static int inspect_job(struct file *file, void *args)
{
	return mu_job_inspect(args);
}

/* @last is the final field that the call had when it was first published. */
#define CALL(command, type, last, ...)				\
	[(command) - MU_IOCTL_INFO] = {				\
		.size = sizeof(type),				\
		.min_size = offsetofend(type, last),		\
		__VA_ARGS__					\
	}

static const struct call calls[] = {
	CALL(MU_IOCTL_INFO, struct mu_info, out_user_bytes, .on_device = device_info,
	     .on_task = task_info, .has_results = true),
	CALL(MU_IOCTL_JOB_CREATE, struct mu_job_create, out_job_id, .on_device = create_job,
	     .has_results = true),
	CALL(MU_IOCTL_TASK_JOIN, struct mu_task_join, reserved, .on_device = join_job),
	CALL(MU_IOCTL_SEGMENT_ALLOC, struct mu_segment_alloc, bytes,
	     .on_task = mu_segment_alloc_ioctl, .known_flags = MU_SEGMENT_F_FINAL),
	CALL(MU_IOCTL_SEGMENT_FREE, struct mu_segment_free, last, .on_task = mu_segment_free_ioctl),
	CALL(MU_IOCTL_DOORBELL, struct mu_doorbell, limit, .on_task = mu_doorbell_ioctl,
	     .known_flags = MU_DOORBELL_F_CLAIMED, .reaches_memory = true),
	CALL(MU_IOCTL_WAIT, struct mu_wait, reserved, .on_task = mu_wait_ioctl),
	CALL(MU_IOCTL_WAKE, struct mu_wake, offset, .on_task = mu_wake_ioctl),
	CALL(MU_IOCTL_REGION_ATTACH, struct mu_region_attach, out_bytes,
	     .on_task = mu_region_attach_ioctl,
	     .known_flags = MU_REGION_F_WRITE | MU_REGION_F_THRIFTY,
	     .has_results = true, .reaches_memory = true),
	CALL(MU_IOCTL_JOB_INSPECT, struct mu_job_inspect, key, .on_device = inspect_job),
};

static const struct call *find_call(unsigned int command)
{
	unsigned int index = command - MU_IOCTL_INFO;

	if (index >= ARRAY_SIZE(calls))
		return NULL;
	return &calls[array_index_nospec(index, ARRAY_SIZE(calls))];
}

static int copy_arguments(const struct call *call, union arguments *args, void __user *from)
{
	u32 size;
	int err;

	if (get_user(size, (u32 __user *)from))
		return -EFAULT;
	if (size < call->min_size)
		return -EINVAL;
	if (size > PAGE_SIZE)
		return -E2BIG;
	err = copy_struct_from_user(args, call->size, from, size);
	if (err)
		return err;
	args->size = size; /* the value that was checked */
	return args->flags & ~call->known_flags ? -EOPNOTSUPP : 0;
}

static int copy_results(const struct call *call, const union arguments *args, void __user *to)
{
	if (!call->has_results)
		return 0;
	return copy_to_user(to, args, min(args->size, call->size)) ? -EFAULT : 0;
}

/* Exactly one of @device and @task is set. */
static long dispatch(struct file *device, struct mu_task *task, unsigned int command,
		     void __user *argument)
{
	const struct call *call = find_call(command);
	union arguments args;
	int result;

	if (!call || (task ? !call->on_task : !call->on_device))
		return -ENOTTY;
	if (task && !mu_task_is_caller(task))
		return -EPERM;
	if (call->reaches_memory && !mu_job_admits_caller(task->job))
		return -EPERM;
	result = copy_arguments(call, &args, argument);
	if (result)
		return result;
	/* A trial, or the call could make a job or a file that its caller never hears of. */
	if (copy_results(call, &args, argument))
		return -EFAULT;
	result = task ? call->on_task(task, &args) : call->on_device(device, &args);
	if (result < 0)
		return result;
	/* If the caller has taken the page away since, what was made stays until it exits. */
	return copy_results(call, &args, argument) ?: result;
}

long mu_device_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	return dispatch(file, NULL, command, (void __user *)argument);
}

long mu_task_ioctl(struct file *file, unsigned int command, unsigned long argument)
{
	return dispatch(NULL, file->private_data, command, (void __user *)argument);
}
