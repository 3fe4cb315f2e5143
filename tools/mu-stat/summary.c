// SPDX-License-Identifier: MIT
#include "tools/mu-stat/summary.h"

#include "tools/mu-stat/array.h"

struct collector {
	const struct filter *filter;
	struct job_view *jobs, *current;
	size_t nr_jobs;
};

static void add_job(const struct message *message, void *argument)
{
	struct collector *collector = argument;
	const uint64_t *numbers = message->numbers;

	if (collector->filter->by_job && collector->filter->job != numbers[MU_NL_ATTR_JOB_ID])
		return;
	*array_append(collector->jobs, collector->nr_jobs) = (struct job_view){
		.id = numbers[MU_NL_ATTR_JOB_ID],
		.backing = MU_BACKING_DRIVER,
		.summary = true,
		.name = message->job_name,
		.size = numbers[MU_NL_ATTR_NR_TASKS],
		.shared_bytes = numbers[MU_NL_ATTR_SHARED_BYTES],
		.copied = { [MU_PATH_STREAMED] = numbers[MU_NL_ATTR_STREAMED_BYTES],
			    [MU_PATH_REGION] = numbers[MU_NL_ATTR_REGION_BYTES],
			    [MU_PATH_DOORBELL] = numbers[MU_NL_ATTR_DOORBELL_BYTES] },
		.pins = { .known = true,
			  .bytes = numbers[MU_NL_ATTR_PINNED_BYTES],
			  .refusals = numbers[MU_NL_ATTR_PIN_REFUSALS],
			  .user_bytes = numbers[MU_NL_ATTR_USER_PINNED_BYTES],
			  .limit_bytes = numbers[MU_NL_ATTR_PIN_LIMIT_BYTES] },
		.file.fd = -1,
	};
}

static struct traffic totals_of(const uint64_t *numbers)
{
	struct traffic totals = {
		.packets = numbers[MU_NL_ATTR_LANE_PACKETS] + numbers[MU_NL_ATTR_FIFO_PACKETS] +
			   numbers[MU_NL_ATTR_SERVICE_PACKETS],
		.stalls = numbers[MU_NL_ATTR_STALLS],
		.waiting = numbers[MU_NL_ATTR_WAITING],
		.backlog = numbers[MU_NL_ATTR_BACKLOG],
		.fill = (double)numbers[MU_NL_ATTR_FILL] / MU_NL_FILL_FULL,
	};

	totals.bytes[ROUTE_LANE] = numbers[MU_NL_ATTR_LANE_BYTES];
	totals.bytes[ROUTE_FIFO] = numbers[MU_NL_ATTR_FIFO_BYTES];
	totals.bytes[ROUTE_COPIED + MU_PATH_STREAMED] = numbers[MU_NL_ATTR_STREAMED_BYTES];
	totals.bytes[ROUTE_COPIED + MU_PATH_REGION] = numbers[MU_NL_ATTR_REGION_BYTES];
	totals.bytes[ROUTE_COPIED + MU_PATH_DOORBELL] = numbers[MU_NL_ATTR_DOORBELL_BYTES];
	return totals;
}

static void add_task(const struct message *message, void *argument)
{
	const struct collector *collector = argument;
	const uint64_t *numbers = message->numbers;
	struct job_view *job = collector->current;

	if (collector->filter->by_task && collector->filter->task != numbers[MU_NL_ATTR_TASK])
		return;
	*array_append(job->tasks, job->nr_tasks) = (struct task_view){
		.number = numbers[MU_NL_ATTR_TASK],
		.pid = numbers[MU_NL_ATTR_PID],
		.state = numbers[MU_NL_ATTR_STATE],
		.name = message->task_name,
		.totals = totals_of(numbers),
	};
}

size_t summary_list_jobs(struct netlink *netlink, const struct filter *filter,
			 struct job_view **jobs)
{
	struct collector collector = { .filter = filter };

	netlink->visit = add_job;
	netlink->argument = &collector;
	netlink_dump_jobs(netlink);
	netlink->argument = NULL;
	*jobs = collector.jobs;
	return collector.nr_jobs;
}

bool summary_add_tasks(struct netlink *netlink, struct job_view *job, const struct filter *filter)
{
	struct collector collector = { .filter = filter, .current = job };
	int error;

	netlink->visit = add_task;
	netlink->argument = &collector;
	error = netlink_dump_tasks(netlink, job->id);
	netlink->argument = NULL;
	/* A job that ends meanwhile leaves no tasks, or too few. */
	if (!error && job->nr_tasks == (filter->by_task ? 1 : job->size))
		return true;
	free(job->tasks);
	return false;
}
