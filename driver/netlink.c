// SPDX-License-Identifier: GPL-2.0
#include <linux/module.h>
#include <linux/pid_namespace.h>
#include <net/genetlink.h>
#include <net/sock.h>
#include <softmu/netlink.h>

#include "driver/mu/counters.h"
#include "driver/netlink.h"
#include "driver/segment.h"
#include "driver/subscribers.h"

/* Room for a job's attributes and a task's. */
#define EVENT_BYTES 160

/* Holds no reference between two parts of a dump, so an idle reader keeps no job alive. */
struct dump {
	struct mu_viewer viewer;
	unsigned long job_id;
	u32 task;
};

struct event {
	const struct mu_task *task;
	enum mu_task_state state;
	enum mu_nl_command command;
};

static struct genl_family family;

static bool is_seen(const struct mu_job *job, const void *viewer)
{
	return mu_viewer_sees(viewer, task_active_pid_ns(current), job);
}

static struct mu_job *find_job(struct dump *dump, unsigned long last)
{
	return mu_job_find(&dump->job_id, last, is_seen, &dump->viewer);
}

/* Each put_ function returns true if the message had no room. */
static bool put_u64(struct sk_buff *skb, enum mu_nl_attribute type, u64 value)
{
	return nla_put_u64_64bit(skb, type, value, MU_NL_ATTR_PAD);
}

static bool put_job(struct sk_buff *skb, const struct mu_job *job, struct user_namespace *user_ns)
{
	return put_u64(skb, MU_NL_ATTR_JOB_ID, job->id) ||
	       nla_put_string(skb, MU_NL_ATTR_JOB_NAME, job->name) ||
	       nla_put_u32(skb, MU_NL_ATTR_UID, from_kuid_munged(user_ns, job->user));
}

static bool put_state(struct sk_buff *skb, u32 number, enum mu_task_state state)
{
	return nla_put_u32(skb, MU_NL_ATTR_TASK, number) ||
	       nla_put_u32(skb, MU_NL_ATTR_STATE, state);
}

static bool put_process(struct sk_buff *skb, const struct mu_task *task,
			struct pid_namespace *pid_ns)
{
	return nla_put_u32(skb, MU_NL_ATTR_PID, pid_nr_ns(task->pid, pid_ns)) ||
	       nla_put_string(skb, MU_NL_ATTR_TASK_NAME, task->name);
}

static bool put_member(struct sk_buff *skb, struct mu_job *job, u32 number)
{
	const struct mu_member *member = &job->members[number];
	bool full;

	mutex_lock(&job->lock);
	full = put_state(skb, number, member->state) ||
	       (member->task && put_process(skb, member->task, task_active_pid_ns(current)));
	mutex_unlock(&job->lock);
	return full;
}

static bool put_copied(struct sk_buff *skb, const u64 copied[MU_NR_PATHS])
{
	return put_u64(skb, MU_NL_ATTR_STREAMED_BYTES, copied[MU_PATH_STREAMED]) ||
	       put_u64(skb, MU_NL_ATTR_REGION_BYTES, copied[MU_PATH_REGION]) ||
	       put_u64(skb, MU_NL_ATTR_DOORBELL_BYTES, copied[MU_PATH_DOORBELL]);
}

static bool put_pins(struct sk_buff *skb, struct mu_job *job)
{
	u64 copied[MU_NR_PATHS];

	mu_counters_sum_copied(job, copied);
	return put_u64(skb, MU_NL_ATTR_PINNED_BYTES, atomic64_read(&job->pinned_bytes)) ||
	       put_u64(skb, MU_NL_ATTR_PIN_REFUSALS, atomic64_read(&job->pin_refusals)) ||
	       put_u64(skb, MU_NL_ATTR_USER_PINNED_BYTES,
		       mu_account_bytes(job->account, MU_BUDGET_PINS)) ||
	       put_u64(skb, MU_NL_ATTR_PIN_LIMIT_BYTES, mu_account_limit_bytes(MU_BUDGET_PINS)) ||
	       put_copied(skb, copied);
}

static bool put_counters(struct sk_buff *skb, struct mu_job *job, u32 number)
{
	struct mu_counters sum;

	mu_counters_read(job, number, &sum);
	return put_u64(skb, MU_NL_ATTR_LANE_PACKETS, sum.packets[MU_FIFO_LANE]) ||
	       put_u64(skb, MU_NL_ATTR_FIFO_PACKETS, sum.packets[MU_FIFO_RECEPTION]) ||
	       put_u64(skb, MU_NL_ATTR_SERVICE_PACKETS, sum.packets[MU_FIFO_SERVICE]) ||
	       put_u64(skb, MU_NL_ATTR_LANE_BYTES, sum.bytes[MU_FIFO_LANE]) ||
	       put_u64(skb, MU_NL_ATTR_FIFO_BYTES, sum.bytes[MU_FIFO_RECEPTION]) ||
	       put_copied(skb, sum.copied) || put_u64(skb, MU_NL_ATTR_STALLS, sum.stalls) ||
	       put_u64(skb, MU_NL_ATTR_WAITING, sum.waiting) ||
	       put_u64(skb, MU_NL_ATTR_BACKLOG, sum.backlog) ||
	       put_u64(skb, MU_NL_ATTR_FILL, sum.fill);
}

static u64 shared_bytes(struct mu_job *job)
{
	struct mu_segment *segment;
	u64 next = 0, bytes = 0;

	while ((segment = mu_segment_find(job, next, U32_MAX))) {
		bytes += segment->bytes;
		next = segment->number + 1ULL;
		mu_segment_put(segment);
		cond_resched();
	}
	return bytes;
}

static struct dump *dump_of(struct netlink_callback *cb)
{
	BUILD_BUG_ON(sizeof(struct dump) > sizeof(cb->ctx));
	return (struct dump *)cb->ctx;
}

static void *begin_entry(struct sk_buff *skb, struct netlink_callback *cb, u8 command)
{
	return genlmsg_put(skb, NETLINK_CB(cb->skb).portid, cb->nlh->nlmsg_seq, &family,
			   NLM_F_MULTI, command);
}

/* Returns whether the entry was kept. */
static bool end_entry(struct sk_buff *skb, void *header, bool full)
{
	if (full)
		genlmsg_cancel(skb, header);
	else
		genlmsg_end(skb, header);
	return !full;
}

static bool write_job(struct sk_buff *skb, struct netlink_callback *cb, struct mu_job *job)
{
	void *header = begin_entry(skb, cb, MU_NL_CMD_GET_JOBS);
	bool full = !header || put_job(skb, job, sk_user_ns(NETLINK_CB(cb->skb).sk)) ||
		    nla_put_u32(skb, MU_NL_ATTR_NR_TASKS, job->nr_tasks) ||
		    put_u64(skb, MU_NL_ATTR_SHARED_BYTES, shared_bytes(job)) || put_pins(skb, job);

	return end_entry(skb, header, full);
}

static bool write_task(struct sk_buff *skb, struct netlink_callback *cb, struct mu_job *job,
		       u32 number)
{
	void *header = begin_entry(skb, cb, MU_NL_CMD_GET_TASKS);
	bool full = !header || put_u64(skb, MU_NL_ATTR_JOB_ID, job->id) ||
		    put_member(skb, job, number) || put_counters(skb, job, number);

	return end_entry(skb, header, full);
}

static int start_jobs(struct netlink_callback *cb)
{
	*dump_of(cb) = (struct dump){ .viewer = mu_viewer_of(cb->skb) };
	return 0;
}

static int dump_jobs(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump *dump = dump_of(cb);
	struct mu_job *job;

	for (; (job = find_job(dump, ULONG_MAX)); dump->job_id++) {
		bool written = write_job(skb, cb, job);

		mu_job_put(job);
		if (!written)
			break;
	}
	return skb->len;
}

static const struct nla_policy tasks_policy[MU_NL_ATTR_JOB_ID + 1] = {
	[MU_NL_ATTR_JOB_ID] = { .type = NLA_U64 },
};

static int start_tasks(struct netlink_callback *cb)
{
	/* The policy has been applied, but where its result lies differs between kernels. */
	const struct nlattr *id = nlmsg_find_attr(cb->nlh, GENL_HDRLEN, MU_NL_ATTR_JOB_ID);
	struct dump *dump = dump_of(cb);
	struct mu_job *job;

	if (!id)
		return -EINVAL;
	*dump = (struct dump){ .viewer = mu_viewer_of(cb->skb), .job_id = nla_get_u64(id) };
	job = find_job(dump, dump->job_id);
	if (!job)
		return -ENOENT;
	mu_job_put(job);
	return 0;
}

static int dump_tasks(struct sk_buff *skb, struct netlink_callback *cb)
{
	struct dump *dump = dump_of(cb);
	struct mu_job *job = find_job(dump, dump->job_id);

	if (!job)
		return -ENOENT;
	while (dump->task < job->nr_tasks && write_task(skb, cb, job, dump->task)) {
		dump->task++;
		cond_resched();
	}
	mu_job_put(job);
	return skb->len;
}

static int subscribe(struct sk_buff *request, struct genl_info *info)
{
	return mu_subscribers_add(request);
}

static struct sk_buff *write_event(const void *data, struct user_namespace *user_ns,
				   struct pid_namespace *pid_ns)
{
	struct sk_buff *skb = genlmsg_new(EVENT_BYTES, GFP_NOWAIT | __GFP_NOWARN);
	const struct event *event = data;
	void *header;

	if (!skb)
		return NULL;
	header = genlmsg_put(skb, 0, 0, &family, 0, event->command);
	if (!header || put_job(skb, event->task->job, user_ns) ||
	    put_state(skb, event->task->number, event->state) ||
	    put_process(skb, event->task, pid_ns)) {
		nlmsg_free(skb);
		return NULL;
	}
	genlmsg_end(skb, header);
	return skb;
}

void mu_netlink_announce(const struct mu_task *task, enum mu_task_state state)
{
	static const enum mu_nl_command commands[] = {
		[MU_TASK_RUNNING] = MU_NL_EVENT_JOIN,
		[MU_TASK_EXITED] = MU_NL_EVENT_EXIT,
		[MU_TASK_DEAD] = MU_NL_EVENT_DEATH,
	};
	struct event event = { .task = task, .state = state, .command = commands[state] };

	mu_subscribers_send(task->job, write_event, &event);
}

static const struct genl_ops operations[] = {
	{ .cmd = MU_NL_CMD_GET_JOBS, .start = start_jobs, .dumpit = dump_jobs },
	{
		.cmd = MU_NL_CMD_GET_TASKS,
		.start = start_tasks,
		.dumpit = dump_tasks,
		.policy = tasks_policy,
		.maxattr = ARRAY_SIZE(tasks_policy) - 1,
	},
	{ .cmd = MU_NL_CMD_SUBSCRIBE, .doit = subscribe },
};

static struct genl_family family __ro_after_init = {
	.name = MU_NL_FAMILY,
	.version = MU_NL_VERSION,
	.netnsok = true,
	.parallel_ops = true, /* a large job must not hold up other families */
	.ops = operations,
	.n_ops = ARRAY_SIZE(operations),
	.module = THIS_MODULE,
};

int mu_netlink_init(void)
{
	int err = mu_subscribers_init();

	if (err)
		return err;
	err = genl_register_family(&family);
	if (err)
		mu_subscribers_exit();
	return err;
}

void mu_netlink_exit(void)
{
	genl_unregister_family(&family);
	mu_subscribers_exit();
}
