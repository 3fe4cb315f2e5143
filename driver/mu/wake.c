// SPDX-License-Identifier: GPL-2.0
#include <linux/hash.h>
#include <linux/hrtimer.h>
#include <linux/sched/signal.h>

#include "driver/compat.h"
#include "driver/mu/unit.h"
#include "driver/mu/wake.h"
#include "driver/trace.h"

struct sleeper {
	struct wait_queue_entry entry;
	u64 offset;
};

static wait_queue_head_t *sleepers_at(struct mu_job *job, u64 offset)
{
	return &job->sleepers[hash_64(offset, MU_SLEEPER_HASH_BITS)];
}

/* @key points to an offset, or is NULL to wake every sleeper. */
static int wake_if_at(struct wait_queue_entry *entry, unsigned int mode, int flags, void *key)
{
	if (key && *(u64 *)key != container_of(entry, struct sleeper, entry)->offset)
		return 0;
	return autoremove_wake_function(entry, mode, flags, NULL);
}

static void wake_at(struct mu_job *job, u64 offset)
{
	__wake_up(sleepers_at(job, offset), TASK_INTERRUPTIBLE, 0, &offset);
}

void mu_wake_all_sleepers(struct mu_job *job)
{
	unsigned int i;

	for (i = 0; i < ARRAY_SIZE(job->sleepers); i++)
		wake_up_interruptible_all(&job->sleepers[i]);
}

static u64 bell_offset(const struct mu_segment *unit)
{
	return mu_segment_offset(unit->number) + offsetof(struct mu_unit_pages, control.bell);
}

void mu_wake_engine(struct mu_job *job, u32 task)
{
	u32 *bell = &job->status->tasks[task].engine_bell;

	if (xchg(bell, MU_ENGINE_AWAKE))
		wake_at(job, (void *)bell - (void *)job->status);
}

void mu_ring_unit(struct mu_job *job, struct mu_segment *unit)
{
	u32 *bell = &mu_unit_pages(unit)->control.bell;
	u32 task = mu_unit_task(unit), sleepers;

	smp_mb(); /* pairs with a sleeper's ARM: it sees our work, or we see its bell */
	sleepers = READ_ONCE(*bell) ? xchg(bell, 0) : 0;
	if (sleepers & MU_BELL_SLEEPER)
		wake_at(job, bell_offset(unit));
	if (sleepers & MU_BELL_POLLER)
		wake_up_interruptible(&job->members[task].pollers);
	if (sleepers & MU_BELL_RELAY)
		mu_wake_engine(job, task);
}

void mu_wake_everyone(struct mu_job *job)
{
	struct mu_segment *unit;
	u32 task;

	mutex_lock(&job->lock);
	for (task = 0; task < job->nr_tasks; task++) {
		list_for_each_entry(unit, &job->members[task].units, unit_link)
			mu_ring_unit(job, unit);
		mu_wake_engine(job, task);
		wake_up_interruptible(&job->members[task].pollers);
	}
	mutex_unlock(&job->lock);
	/* The task may have died between clearing a bell and waking its sleeper. */
	mu_wake_all_sleepers(job);
}

/* Has poll() look again by itself, for a packet that was in a store buffer the first time. */
static void look_again(struct work_struct *work)
{
	struct mu_task *task = container_of(to_delayed_work(work), struct mu_task, second_look);

	wake_up_interruptible(&task->job->members[task->number].pollers);
}

void mu_wake_init_task(struct mu_task *task)
{
	INIT_DELAYED_WORK(&task->second_look, look_again);
}

/* Returns whether the bell was not set before. */
static bool arm(struct mu_segment *unit)
{
	atomic_t *bell = (atomic_t *)&mu_unit_pages(unit)->control.bell;

	/* ARM, pairs with a sender's load of the bell: the operation is a full barrier. */
	return !(atomic_fetch_or(MU_BELL_POLLER, bell) & MU_BELL_POLLER);
}

__poll_t mu_task_poll(struct file *file, poll_table *table)
{
	struct mu_task *task = file->private_data;
	struct mu_job *job = task->job;
	struct mu_member *member = &job->members[task->number];
	struct mu_segment *unit;
	bool newly_armed = false;
	__poll_t events = 0;

	poll_wait(file, &member->pollers, table);
	mutex_lock(&job->lock);
	list_for_each_entry(unit, &member->units, unit_link) {
		newly_armed |= arm(unit);
		if (mu_unit_has_packet(unit))
			events |= EPOLLIN | EPOLLRDNORM;
	}
	if (job->nr_dead)
		events |= EPOLLPRI;
	mutex_unlock(&job->lock);
	/* Two ticks, since the first may be due at once. */
	if (newly_armed)
		mod_delayed_work(system_percpu_wq, &task->second_look, 2);
	return events;
}

/* Sleeps once. Testing the word again would swallow a wake-up if another thread had set it anew. */
static int sleep_at(struct mu_job *job, struct mu_segment *segment, const struct mu_wait *wait)
{
	const u32 *word = segment->memory + mu_offset_in_window(wait->offset);
	wait_queue_head_t *sleepers = sleepers_at(job, wait->offset);
	struct sleeper sleeper = { .offset = wait->offset };
	ktime_t timeout = wait->timeout_ns;
	int err = 0;

	init_wait(&sleeper.entry);
	sleeper.entry.func = wake_if_at;
	prepare_to_wait(sleepers, &sleeper.entry, TASK_INTERRUPTIBLE);
	if (xa_load(&job->segments, segment->number) != segment)
		err = -ENOENT;
	else if (READ_ONCE(*word) != wait->expected)
		err = 0;
	else if (!schedule_hrtimeout_range(timeout < 0 ? NULL : &timeout, current->timer_slack_ns,
					   HRTIMER_MODE_REL))
		err = -ETIMEDOUT;
	else if (signal_pending(current))
		err = -EINTR;
	finish_wait(sleepers, &sleeper.entry);
	return err;
}

int mu_wait_ioctl(struct mu_task *task, void *args)
{
	const struct mu_wait *wait = args;
	struct mu_segment *segment;
	int err;

	if (wait->reserved)
		return -EOPNOTSUPP;
	if (!IS_ALIGNED(wait->offset, sizeof(u32)))
		return -EINVAL;
	segment = mu_segment_at(task->job, wait->offset);
	if (!segment)
		return -ENOENT;
	err = sleep_at(task->job, segment, wait);
	trace_mu_wait(task, wait->offset, err);
	mu_segment_put(segment);
	return err;
}

int mu_wake_ioctl(struct mu_task *task, void *args)
{
	const struct mu_wake *wake = args;
	struct mu_job *job = task->job;
	struct mu_segment *segment = mu_segment_at(job, wake->offset);

	if (!segment)
		return -ENOENT;
	trace_mu_wake(task, wake->offset, 0);
	wake_at(job, wake->offset);
	if (mu_segment_type(segment->number) == MU_SEGMENT_UNIT &&
	    wake->offset == bell_offset(segment))
		wake_up_interruptible(&job->members[mu_unit_task(segment)].pollers);
	mu_segment_put(segment);
	return 0;
}
