/* SPDX-License-Identifier: GPL-2.0 */
/* Tracepoints on the slow paths. They hold numbers only, never a name that a task chose. */
#undef TRACE_SYSTEM
#define TRACE_SYSTEM softmu

#if !defined(SOFTMU_TRACE_H) || defined(TRACE_HEADER_MULTI_READ)
#define SOFTMU_TRACE_H

#include <linux/tracepoint.h>

#include "driver/segment.h"
#include "driver/task.h"

/* clang-format off */
DECLARE_EVENT_CLASS(mu_job_class,
	TP_PROTO(const struct mu_job *job),
	TP_ARGS(job),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, uid)
		__field(u32, nr_tasks)
	),
	TP_fast_assign(
		__entry->job = job->id;
		__entry->uid = __kuid_val(job->user);
		__entry->nr_tasks = job->nr_tasks;
	),
	TP_printk("job=%llu uid=%u tasks=%u", __entry->job, __entry->uid, __entry->nr_tasks)
);

DEFINE_EVENT(mu_job_class, mu_job_create,
	TP_PROTO(const struct mu_job *job),
	TP_ARGS(job)
);

DEFINE_EVENT(mu_job_class, mu_job_release,
	TP_PROTO(const struct mu_job *job),
	TP_ARGS(job)
);

TRACE_DEFINE_ENUM(MU_TASK_RUNNING);
TRACE_DEFINE_ENUM(MU_TASK_EXITED);
TRACE_DEFINE_ENUM(MU_TASK_DEAD);

DECLARE_EVENT_CLASS(mu_task_class,
	TP_PROTO(const struct mu_task *task, u32 state),
	TP_ARGS(task, state),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, task)
		__field(pid_t, pid)
		__field(u32, state)
	),
	TP_fast_assign(
		__entry->job = task->job->id;
		__entry->task = task->number;
		__entry->pid = pid_nr(task->pid);
		__entry->state = state;
	),
	TP_printk("job=%llu task=%u pid=%d state=%s", __entry->job, __entry->task, __entry->pid,
		  __print_symbolic(__entry->state, { MU_TASK_RUNNING, "running" },
				   { MU_TASK_EXITED, "exited" }, { MU_TASK_DEAD, "dead" }))
);

DEFINE_EVENT(mu_task_class, mu_task_join,
	TP_PROTO(const struct mu_task *task, u32 state),
	TP_ARGS(task, state)
);

DEFINE_EVENT(mu_task_class, mu_task_end,
	TP_PROTO(const struct mu_task *task, u32 state),
	TP_ARGS(task, state)
);

DECLARE_EVENT_CLASS(mu_segment_class,
	TP_PROTO(const struct mu_job *job, const struct mu_segment *segment),
	TP_ARGS(job, segment),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u64, bytes)
		__field(u32, segment)
	),
	TP_fast_assign(
		__entry->job = job->id;
		__entry->bytes = segment->bytes;
		__entry->segment = segment->number;
	),
	TP_printk("job=%llu segment=0x%x bytes=%llu", __entry->job, __entry->segment,
		  __entry->bytes)
);

DEFINE_EVENT(mu_segment_class, mu_segment_alloc,
	TP_PROTO(const struct mu_job *job, const struct mu_segment *segment),
	TP_ARGS(job, segment)
);

DEFINE_EVENT(mu_segment_class, mu_segment_free,
	TP_PROTO(const struct mu_job *job, const struct mu_segment *segment),
	TP_ARGS(job, segment)
);

/* A call on a place in the job's file, and its result. */
DECLARE_EVENT_CLASS(mu_call_class,
	TP_PROTO(const struct mu_task *task, u64 offset, int result),
	TP_ARGS(task, offset, result),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u32, task)
		__field(u32, segment)
		__field(u32, offset)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->job = task->job->id;
		__entry->task = task->number;
		__entry->segment = offset >> MU_WINDOW_SHIFT;
		__entry->offset = mu_offset_in_window(offset);
		__entry->result = result;
	),
	TP_printk("job=%llu task=%u segment=0x%x offset=%u result=%d", __entry->job, __entry->task,
		  __entry->segment, __entry->offset, __entry->result)
);

DEFINE_EVENT(mu_call_class, mu_doorbell,
	TP_PROTO(const struct mu_task *task, u64 offset, int result),
	TP_ARGS(task, offset, result)
);

DEFINE_EVENT(mu_call_class, mu_wait,
	TP_PROTO(const struct mu_task *task, u64 offset, int result),
	TP_ARGS(task, offset, result)
);

DEFINE_EVENT(mu_call_class, mu_wake,
	TP_PROTO(const struct mu_task *task, u64 offset, int result),
	TP_ARGS(task, offset, result)
);

/* The range is the one asked for, and .pinned is what it was widened to. */
TRACE_EVENT(mu_region_attach,
	TP_PROTO(const struct mu_task *task, const struct mu_region_attach *attach, int result),
	TP_ARGS(task, attach, result),
	TP_STRUCT__entry(
		__field(u64, job)
		__field(u64, address)
		__field(u64, bytes)
		__field(u64, pinned)
		__field(u32, task)
		__field(u32, owner)
		__field(u32, flags)
		__field(int, result)
	),
	TP_fast_assign(
		__entry->job = task->job->id;
		__entry->address = attach->address;
		__entry->bytes = attach->bytes;
		__entry->pinned = result ? 0 : attach->out_bytes;
		__entry->task = task->number;
		__entry->owner = attach->task;
		__entry->flags = attach->flags;
		__entry->result = result;
	),
	TP_printk("job=%llu task=%u owner=%u address=0x%llx bytes=%llu flags=0x%x pinned=%llu result=%d",
		  __entry->job, __entry->task, __entry->owner, __entry->address, __entry->bytes,
		  __entry->flags, __entry->pinned, __entry->result)
);
/* clang-format on */

#endif

#undef TRACE_INCLUDE_PATH
#define TRACE_INCLUDE_PATH driver
#undef TRACE_INCLUDE_FILE
#define TRACE_INCLUDE_FILE trace
#include <trace/define_trace.h>
