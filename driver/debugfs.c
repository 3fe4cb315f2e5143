// SPDX-License-Identifier: GPL-2.0
/* softmu/JOB/{tasks,pins,fifos,atomics} are text, and softmu/JOB/memory is the job's file. */
#include <linux/ctype.h>
#include <linux/debugfs.h>
#include <linux/module.h>

#include "driver/atomic/pages.h"
#include "driver/debugfs.h"
#include "driver/inspect.h"
#include "driver/mu/counters.h"
#include "driver/mu/unit.h"
#include "driver/task.h"

static struct dentry *root;

void mu_show_name(struct seq_file *out, const char *name, size_t size)
{
	size_t i;

	seq_putc(out, '"');
	for (i = 0; i < size; i++) {
		u8 byte = READ_ONCE(name[i]);

		if (!byte)
			break;
		if (isascii(byte) && isprint(byte) && byte != '"' && byte != '\\')
			seq_putc(out, byte);
		else
			seq_printf(out, "\\x%02x", byte);
	}
	seq_puts(out, "\"\n");
}

static int tasks_show(struct seq_file *out, void *unused)
{
	static const char *const states[] = { "absent", "running", "exited", "dead" };
	struct mu_job *job = out->private;
	u32 number;

	seq_printf(out, "job %llu user %u tasks %u name ", job->id,
		   from_kuid_munged(seq_user_ns(out), job->user), job->nr_tasks);
	mu_show_name(out, job->name, sizeof(job->name));
	mutex_lock(&job->lock);
	for (number = 0; number < job->nr_tasks; number++) {
		const struct mu_task *task = job->members[number].task;

		seq_printf(out, "task %u %s", number, states[job->members[number].state]);
		if (task) {
			seq_printf(out, " pid %d name ", pid_vnr(task->pid));
			mu_show_name(out, task->name, sizeof(task->name));
		} else {
			seq_putc(out, '\n');
		}
	}
	mutex_unlock(&job->lock);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(tasks);

static int pins_show(struct seq_file *out, void *unused)
{
	struct mu_job *job = out->private;
	u64 copied[MU_NR_PATHS], once, all;

	seq_printf(out, "job pinned %lld refusals %lld\n", atomic64_read(&job->pinned_bytes),
		   atomic64_read(&job->pin_refusals));
	seq_printf(out, "user pinned %llu refusals %lld budget %llu admitted %s\n",
		   mu_account_bytes(job->account, MU_BUDGET_PINS),
		   atomic64_read(&job->account->pin_refusals),
		   mu_account_limit_bytes(MU_BUDGET_PINS), job->account->limited ? "no" : "yes");
	mu_counters_sum_copied(job, copied);
	once = copied[MU_PATH_REGION] + copied[MU_PATH_DOORBELL];
	all = once + copied[MU_PATH_STREAMED];
	seq_printf(out, "copied %llu once %llu percent %llu\n", all, once,
		   all ? 100 * once / all : 0);
	return 0;
}
DEFINE_SHOW_ATTRIBUTE(pins);

/* A position in these listings is a segment's number; the iterator holds a reference. */
static void *listing_start(struct seq_file *out, loff_t *position)
{
	struct mu_segment *segment = mu_segment_find(out->private, *position, U32_MAX);

	if (segment)
		*position = segment->number;
	return segment;
}

static void *listing_next(struct seq_file *out, void *segment, loff_t *position)
{
	mu_segment_put(segment);
	++*position;
	return listing_start(out, position);
}

static void listing_stop(struct seq_file *out, void *segment)
{
	if (segment)
		mu_segment_put(segment);
}

static int fifos_show(struct seq_file *out, void *item)
{
	const struct mu_segment *segment = item;

	if (mu_segment_type(segment->number) == MU_SEGMENT_UNIT)
		mu_unit_show(out, segment);
	return 0;
}

static const struct seq_operations fifos_sops = {
	.start = listing_start,
	.next = listing_next,
	.stop = listing_stop,
	.show = fifos_show,
};
DEFINE_SEQ_ATTRIBUTE(fifos);

static int atomics_show(struct seq_file *out, void *item)
{
	const struct mu_segment *segment = item;

	if (mu_segment_type(segment->number) == MU_SEGMENT_ATOMIC)
		mu_atomic_pages_show(out, segment);
	return 0;
}

static const struct seq_operations atomics_sops = {
	.start = listing_start,
	.next = listing_next,
	.stop = listing_stop,
	.show = atomics_show,
};
DEFINE_SEQ_ATTRIBUTE(atomics);

void mu_debugfs_add_job(struct mu_job *job)
{
	char name[24];

	snprintf(name, sizeof(name), "%llu", job->id);
	job->debugfs = debugfs_create_dir(name, root);
	debugfs_create_file("tasks", 0400, job->debugfs, job, &tasks_fops);
	debugfs_create_file("pins", 0400, job->debugfs, job, &pins_fops);
	debugfs_create_file("fifos", 0400, job->debugfs, job, &fifos_fops);
	debugfs_create_file("atomics", 0400, job->debugfs, job, &atomics_fops);
	debugfs_create_file("memory", 0400, job->debugfs, job, &mu_memory_fops);
}

void mu_debugfs_remove_job(struct mu_job *job)
{
	debugfs_remove(job->debugfs);
}

void mu_debugfs_init(void)
{
	root = debugfs_create_dir("softmu", NULL);
}

void mu_debugfs_exit(void)
{
	debugfs_remove(root);
}
