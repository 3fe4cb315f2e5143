// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/sched/mm.h>
#include <linux/slab.h>

#include "driver/dumpable.h"
#include "driver/ioctl.h"
#include "driver/mu/wake.h"
#include "driver/netlink.h"
#include "driver/segment.h"
#include "driver/task.h"
#include "driver/trace.h"

/* Whether a task has exited or died is all that its status is believed on; a lie harms no one. */
static void record_end(struct mu_job *job, u32 number)
{
	u32 *shared_state = &job->status->tasks[number].state;
	bool died = READ_ONCE(*shared_state) != MU_TASK_EXITED;
	enum mu_task_state state = died ? MU_TASK_DEAD : MU_TASK_EXITED;

	WRITE_ONCE(*shared_state, state);
	/* DEPART, pairs with a task's load-acquire of the same word. */
	smp_store_release(&job->status->tasks[number].ended, 1);
	/* ANNOUNCE, pairs with a sleeper's ARM: it sees the count, or we see its bell. */
	atomic_fetch_inc((atomic_t *)&job->status->departures);
	WRITE_ONCE(job->members[number].state, state);
	job->members[number].task = NULL;
	job->nr_dead += died;
}

static void announce_end(const struct mu_task *task)
{
	enum mu_task_state state = task->job->members[task->number].state; /* final by now */

	trace_mu_task_end(task, state);
	mu_netlink_announce(task, state);
}

static void end_task(struct mu_task *task)
{
	struct mu_job *job = task->job;
	bool running;

	mutex_lock(&job->lock);
	running = job->members[task->number].task == task;
	if (running)
		record_end(job, task->number);
	mutex_unlock(&job->lock);
	if (!running)
		return;
	mu_wake_everyone(job);
	announce_end(task);
}

/* The file's release comes too late for this, since a child may hold the file. */
static void address_space_gone(struct mmu_notifier *notifier, struct mm_struct *mm)
{
	end_task(container_of(notifier, struct mu_task, notifier));
}

static const struct mmu_notifier_ops task_notifier_ops = { .release = address_space_gone };

static void destroy_task(struct mu_task *task)
{
	/* Ends the task if its address space lives on, and waits for a release in progress. */
	mmu_notifier_unregister(&task->notifier, task->mm);
	cancel_delayed_work_sync(&task->second_look);
	put_pid(task->pid);
	mu_job_put(task->job);
	kfree(task);
}

static struct mu_task *create_task(struct mu_job *job, u32 number)
{
	struct mu_task *task = kzalloc(sizeof(*task), GFP_KERNEL_ACCOUNT);
	int err;

	if (!task)
		return ERR_PTR(-ENOMEM);
	task->job = job;
	task->number = number;
	task->mm = current->mm;
	task->notifier.ops = &task_notifier_ops;
	get_task_comm(task->name, current);
	mu_wake_init_task(task);
	err = mmu_notifier_register(&task->notifier, task->mm);
	if (err) {
		kfree(task);
		/* Any signal interrupts that, and nothing has been done yet. */
		return ERR_PTR(err == -EINTR ? -ERESTARTNOINTR : err);
	}
	task->pid = get_pid(task_tgid(current));
	kref_get(&job->ref);
	return task;
}

static int task_release(struct inode *inode, struct file *file)
{
	destroy_task(file->private_data);
	return 0;
}

static int task_mmap(struct file *file, struct vm_area_struct *vma)
{
	struct mu_task *task = file->private_data;

	return mu_task_is_caller(task) ? mu_segment_mmap(task->job, vma) : -EPERM;
}

static const struct file_operations task_fops = {
	.owner = THIS_MODULE,
	.release = task_release,
	.mmap = task_mmap,
	.poll = mu_task_poll,
	.unlocked_ioctl = mu_task_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

static int take_number(struct mu_task *task)
{
	struct mu_job *job = task->job;
	struct mu_member *member = &job->members[task->number];
	struct mu_task_status *status = &job->status->tasks[task->number];
	int err = -EBUSY;

	mutex_lock(&job->lock);
	if (member->state == MU_TASK_ABSENT) {
		WRITE_ONCE(member->state, MU_TASK_RUNNING);
		member->task = task;
		status->pid = task_tgid_vnr(current);
		memcpy(status->name, task->name, sizeof(status->name));
		WRITE_ONCE(status->state, MU_TASK_RUNNING);
		err = 0;
	}
	mutex_unlock(&job->lock);
	return err;
}

/* The task becomes visible only when nothing more can fail. */
static struct file *open_task(struct mu_job *job, u32 number)
{
	struct mu_task *task = create_task(job, number);
	struct file *file;
	int err;

	if (IS_ERR(task))
		return ERR_CAST(task);
	file = anon_inode_getfile("[softmu-task]", &task_fops, task, O_RDWR);
	if (IS_ERR(file)) {
		destroy_task(task);
		return file;
	}
	err = take_number(task);
	if (!err)
		return file;
	fput(file);
	return ERR_PTR(err);
}

int mu_task_join(struct mu_job *job, const struct mu_task_join *args)
{
	struct file *file;
	int fd;

	if (args->reserved)
		return -EOPNOTSUPP;
	if (!mu_job_admits_caller(job))
		return -EPERM;
	if (args->task >= job->nr_tasks)
		return -EINVAL;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		return fd;
	file = open_task(job, args->task);
	if (IS_ERR(file)) {
		put_unused_fd(fd);
		return PTR_ERR(file);
	}
	/* Until its file is installed the task cannot end, so its events are in order. */
	trace_mu_task_join(file->private_data, MU_TASK_RUNNING);
	mu_netlink_announce(file->private_data, MU_TASK_RUNNING);
	fd_install(fd, file);
	return fd;
}

bool mu_task_is_caller(const struct mu_task *task)
{
	return current->mm == task->mm;
}

struct mm_struct *mu_task_get_mm(struct mu_job *job, u32 number)
{
	struct mm_struct *mm = NULL;
	struct mu_task *task;
	int err = 0;

	mutex_lock(&job->lock);
	task = mu_job_member(job, number)->task;
	if (task && mmget_not_zero(task->mm)) {
		mm = task->mm;
		if (mm != current->mm)
			err = mu_check_dumpable(mm, task->pid);
	}
	mutex_unlock(&job->lock);
	if (!mm)
		return ERR_PTR(-ESRCH);
	if (!err)
		return mm;
	mmput(mm);
	return ERR_PTR(err);
}
