// SPDX-License-Identifier: MIT
/* mu-stat watch: a report for each interval, in place on a terminal and appended elsewhere. */
#include <stdio.h>
#include <stdlib.h>
#include <sys/ioctl.h>
#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tools/mu-stat/activity.h"
#include "tools/mu-stat/commands.h"
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/list.h"

#define ROW_START    "%-10s %7s %9s %5s %7s %7s"
#define CLEAR_SCREEN "\033[H\033[J"

/* A job's title, headings, total, the count of rows left out, and a blank line. */
enum { LINES_AROUND_ROWS = 5 };

static void write_row(const struct unit_activity *row)
{
	json_begin_object(NULL);
	if (row->task) {
		json_number("task", row->task->number);
	} else {
		json_number("client", row->domain->number);
		json_number("task", mu_endpoint_task(row->unit->endpoint));
		json_number("context", mu_endpoint_index(row->unit->endpoint));
	}
	json_traffic(&row->traffic);
	json_end_object();
}

static void write_job(const struct job_view *job, const struct snapshot *before)
{
	struct activity activity;

	activity_measure(&activity, job, before);
	json_begin_object(NULL);
	json_job_identity(job);
	json_traffic(&activity.total);
	json_begin_array("contexts");
	if (job->summary) {
		json_end_array();
		json_begin_array("tasks");
	}
	for (size_t i = 0; i < activity.nr_units; i++)
		write_row(&activity.units[i]);
	json_end_array();
	json_end_object();
	activity_free(&activity);
}

static void write_report(const struct snapshot *before, const struct snapshot *now)
{
	json_begin_document();
	json_real("seconds", now->seconds - before->seconds);
	json_begin_array("jobs");
	for (size_t i = 0; i < now->nr_jobs; i++)
		write_job(&now->jobs[i], before);
	json_end_array();
	json_end_document();
}

static void print_row(const char *client, const char *context, const struct traffic *traffic,
		      double seconds)
{
	printf(ROW_START, client, context, count_text((double)traffic->packets / seconds).chars,
	       text_of("%.0f%%", 100 * traffic->fill).chars, count_text(traffic->backlog).chars,
	       count_text((double)traffic->stalls / seconds).chars);
	for (int route = 0; route < NR_ROUTES; route++)
		printf(" %9s", size_text((double)traffic->bytes[route] / seconds).chars);
	putchar('\n');
}

static void print_job(const struct job_view *job, const struct snapshot *before, double seconds,
		      size_t most_rows)
{
	struct activity activity;

	activity_measure(&activity, job, before);
	if (activity.nr_units > most_rows)
		activity_sort_busiest_first(&activity);
	printf("%s, per second\n", job_title(job).chars);
	printf(ROW_START " %9s %9s %9s %9s %9s\n", "CLIENT", "CONTEXT", "PACKETS", "FILL",
	       "BACKLOG", "STALLS", "LANE", "FIFO", "STREAMED", "REGION", "DOORBELL");
	for (size_t i = 0; i < MIN(activity.nr_units, most_rows); i++) {
		const struct unit_activity *row = &activity.units[i];

		if (row->task)
			print_row("*", text_of("%u.*", row->task->number).chars, &row->traffic,
				  seconds);
		else
			print_row(shortened(row->domain->name, 10).chars,
				  endpoint_text(row->unit->endpoint).chars, &row->traffic, seconds);
	}
	if (activity.nr_units > most_rows)
		printf("... and %zu quieter %s\n", activity.nr_units - most_rows,
		       job->summary ? "tasks" : "contexts");
	print_row("total", "", &activity.total, seconds);
	putchar('\n');
	activity_free(&activity);
}

/* 0 if the output is not a screen that can be redrawn. */
static size_t screen_lines(void)
{
	struct winsize size;

	return ioctl(STDOUT_FILENO, TIOCGWINSZ, &size) ? 0 : size.ws_row;
}

static void print_report(const struct snapshot *before, const struct snapshot *now)
{
	size_t lines = screen_lines(), most_rows = SIZE_MAX;

	if (lines) {
		size_t share = (lines - 1) / MAX(now->nr_jobs, 1);

		most_rows = MAX(share, LINES_AROUND_ROWS + 1) - LINES_AROUND_ROWS;
		fputs(CLEAR_SCREEN, stdout);
	}
	if (!now->nr_jobs)
		puts(NO_JOB_LINE);
	for (size_t i = 0; i < now->nr_jobs; i++)
		print_job(&now->jobs[i], before, now->seconds - before->seconds, most_rows);
}

static void sleep_for(double seconds)
{
	struct timespec time = { .tv_sec = (time_t)seconds };

	time.tv_nsec = (long)((seconds - (double)time.tv_sec) * 1e9);
	nanosleep(&time, NULL);
}

int watch_command(const struct options *options)
{
	struct snapshot before, now;

	snapshot_take(&before, &options->filter, SNAPSHOT_CLOSE_FILES);
	if (options->filter.by_job)
		snapshot_require_match(&before, &options->filter);
	for (uint64_t done = 0; !options->nr_reports || done < options->nr_reports; done++) {
		sleep_for(options->interval_seconds);
		snapshot_take(&now, &options->filter, SNAPSHOT_CLOSE_FILES);
		/* A job that was asked for by its id will not come back. */
		if (options->filter.by_job && !now.nr_jobs)
			break;
		if (options->json)
			write_report(&before, &now);
		else
			print_report(&before, &now);
		flush_output();
		snapshot_free(&before);
		before = now;
	}
	snapshot_free(&before);
	return EXIT_SUCCESS;
}
