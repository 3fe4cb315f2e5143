// SPDX-License-Identifier: MIT
/* mu-stat events: a line for each task of the driver that joins, exits or dies. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>
#include <time.h>

#include "tools/mu-stat/commands.h"
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/netlink.h"

#define EVENT_ROW "%-12s  %-5s %8s %5s %10s %10s  %-16s %s\n"

struct follower {
	const struct options *options;
	uint64_t nr_shown;
	bool begun;
};

/* NULL for what a later driver may add. */
static const char *event_name(uint8_t command)
{
	if (command == MU_NL_EVENT_JOIN)
		return "join";
	if (command == MU_NL_EVENT_EXIT)
		return "exit";
	return command == MU_NL_EVENT_DEATH ? "death" : NULL;
}

static struct text field(const struct message *event, enum mu_nl_attribute type)
{
	return text_of("%" PRIu64, event->numbers[type]);
}

static void write_event(const struct message *event, const struct timespec *now)
{
	json_begin_document();
	json_real("time", (double)now->tv_sec + (double)now->tv_nsec / 1e9);
	json_string("event", event_name(event->command));
	json_begin_object("job");
	json_string("id", field(event, MU_NL_ATTR_JOB_ID).chars);
	json_string("name", event->job_name.chars);
	json_number("uid", event->numbers[MU_NL_ATTR_UID]);
	json_end_object();
	json_number("task", event->numbers[MU_NL_ATTR_TASK]);
	json_number("pid", event->numbers[MU_NL_ATTR_PID]);
	json_string("name", event->task_name.chars);
	json_end_document();
}

static void print_event(const struct message *event, const struct timespec *now)
{
	struct tm local = { 0 };
	struct text time;

	localtime_r(&now->tv_sec, &local);
	time = text_of("%02d:%02d:%02d.%03ld", local.tm_hour, local.tm_min, local.tm_sec,
		       now->tv_nsec / 1000000);
	printf(EVENT_ROW, time.chars, event_name(event->command),
	       field(event, MU_NL_ATTR_JOB_ID).chars, field(event, MU_NL_ATTR_TASK).chars,
	       field(event, MU_NL_ATTR_PID).chars, field(event, MU_NL_ATTR_UID).chars,
	       shortened(event->task_name, 16).chars, shortened(event->job_name, 48).chars);
}

/* The headings say that the subscription holds. An event can overtake its acknowledgement. */
static void begin(struct follower *follower)
{
	if (!follower->begun && !follower->options->json)
		printf(EVENT_ROW, "TIME", "EVENT", "JOB", "TASK", "PID", "UID", "NAME", "JOB-NAME");
	follower->begun = true;
}

static void show_event(const struct message *event, void *argument)
{
	struct follower *follower = argument;
	const struct filter *filter = &follower->options->filter;
	struct timespec now;

	if (!event_name(event->command) ||
	    (filter->by_job && filter->job != event->numbers[MU_NL_ATTR_JOB_ID]) ||
	    (filter->by_task && filter->task != event->numbers[MU_NL_ATTR_TASK]))
		return;
	begin(follower);
	clock_gettime(CLOCK_REALTIME, &now);
	if (follower->options->json)
		write_event(event, &now);
	else
		print_event(event, &now);
	follower->nr_shown++;
}

static const char *explain(int error)
{
	if (error == -NLE_OBJ_NOTFOUND)
		return "the driver is not loaded, and embedded jobs send none";
	if (error == -NLE_NODEV)
		return "the driver was unloaded";
	return error == -NLE_BUSY ? "too many programs follow them already" : nl_geterror(error);
}

static int follow(struct netlink *netlink, const struct options *options)
{
	struct follower follower = { .options = options };
	int error;

	netlink->visit = show_event;
	netlink->argument = &follower;
	error = netlink_subscribe(netlink);
	while (!error && (!options->nr_reports || follower.nr_shown < options->nr_reports)) {
		begin(&follower);
		flush_output();
		error = netlink_receive(netlink);
		if (error == -NLE_NOMEM) {
			warnx("some events were lost");
			error = 0;
		}
	}
	netlink->argument = NULL;
	return error;
}

int events_command(const struct options *options)
{
	struct netlink netlink;
	int error = netlink_open(&netlink);

	if (!error) {
		error = follow(&netlink, options);
		netlink_close(&netlink);
	}
	if (error)
		warnx("cannot follow events: %s", explain(error));
	return error ? EXIT_FAILURE : EXIT_SUCCESS;
}
