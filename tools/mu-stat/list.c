// SPDX-License-Identifier: MIT
#include "tools/mu-stat/list.h"

#include <stdio.h>
#include <stdlib.h>

#include "tools/mu-stat/commands.h"

#define TASK_ROW    "%7s %10s  %-8.8s %-7.7s %7s  %s\n"
#define SUMMARY_ROW "%7s %10s  %-8.8s %7s %7s %7s"
#define CONTEXT_ROW "%7s  %-8.8s %9s %7s %7s  %-7.7s %9s %9s %9s\n"
#define FIFO_ROW    "%7s  %-9s %5s %8s %10s %10s %7s %7s %8s %7s %11s\n"
#define LINK_ROW "%7s %10s %6s %7s %9s %7s %9s %9s %8s  %s\n"
#define ATOMIC_ROW  "%7s %10s %9s  %s\n"

struct text job_title(const struct job_view *job)
{
	return text_of("Job %" PRIu64 " \"%s\" (%s, %u task%s)", job->id,
		       shortened(job->name, MU_NAME_BYTES).chars, backing_name(job->backing),
		       job->size, job->size == 1 ? "" : "s");
}

struct text domain_title(const struct domain_view *domain)
{
	if (!domain->number)
		return text_of("Job-wide");
	return text_of("Client %u \"%s\"", domain->number,
		       shortened(domain->name, MU_NAME_BYTES).chars);
}

static void print_tasks(const struct job_view *job)
{
	printf("\n" TASK_ROW, "TASK", "PID", "STATE", "ENGINE", "RINGS", "NAME");
	for (size_t i = 0; i < job->nr_tasks; i++) {
		const struct task_view *task = &job->tasks[i];

		printf(TASK_ROW, text_of("%u", task->number).chars, text_of("%u", task->pid).chars,
		       task_state_name(task->state).chars,
		       task->state == MU_TASK_RUNNING ? engine_state_name(task->engine_bell).chars :
							"-",
		       count_text(task->engine_rings).chars, shortened(task->name, 48).chars);
	}
}

static void print_links(const struct job_view *job)
{
	bool titled = false;

	for (const struct task_view *task = job->tasks; task < job->tasks + job->nr_tasks; task++) {
		const struct mu_link_traffic *link = &task->between;

		if (!task->link.chars[0])
			continue;
		if (!titled)
			printf("\n" LINK_ROW, "TASK", "IN-JOB", "PEERS", "OUT", "SENT", "IN",
			       "RECEIVED", "RDMA", "REJECTED", "LINK");
		titled = true;
		printf(LINK_ROW, text_of("%u", task->number).chars,
		       text_of("%u", task->in_job).chars, count_text(link->contacts).chars,
		       count_text(link->frames_sent).chars, size_text(link->bytes_sent).chars,
		       count_text(link->frames_received).chars,
		       size_text(link->bytes_received).chars, size_text(link->rdma_bytes).chars,
		       count_text(link->rejected).chars, shortened(task->link, 18).chars);
	}
}

static void print_summary(const struct job_view *job)
{
	printf("\n" SUMMARY_ROW " %9s %9s %9s %9s %9s  NAME\n", "TASK", "PID", "STATE", "WAITING",
	       "BACKLOG", "PACKETS", "LANE", "FIFO", "STREAMED", "REGION", "DOORBELL");
	for (size_t i = 0; i < job->nr_tasks; i++) {
		const struct task_view *task = &job->tasks[i];

		printf(SUMMARY_ROW, text_of("%u", task->number).chars,
		       text_of("%u", task->pid).chars, task_state_name(task->state).chars,
		       count_text(task->totals.waiting).chars,
		       count_text(task->totals.backlog).chars,
		       count_text(task->totals.packets).chars);
		for (int route = 0; route < NR_ROUTES; route++)
			printf(" %9s", size_text(task->totals.bytes[route]).chars);
		printf("  %s\n", shortened(task->name, 48).chars);
	}
}

static void print_contexts(const struct domain_view *domain)
{
	printf(CONTEXT_ROW, "CONTEXT", "STATE", "SHARED", "BACKLOG", "FAILED", "CLAIM", "STREAMED",
	       "REGION", "DOORBELL");
	for (size_t i = 0; i < domain->nr_units; i++) {
		const struct unit_view *unit = &domain->units[i];

		printf(CONTEXT_ROW, endpoint_text(unit->endpoint).chars,
		       unit_state_name(unit->state).chars,
		       size_text(sizeof(struct mu_unit_pages)).chars,
		       count_text(unit->injection.backlog).chars,
		       count_text(unit->injection.failed).chars,
		       claim_name(unit->injection.claim).chars,
		       size_text(unit->copied[MU_PATH_STREAMED]).chars,
		       size_text(unit->copied[MU_PATH_REGION]).chars,
		       size_text(unit->copied[MU_PATH_DOORBELL]).chars);
	}
}

static void print_injection(const struct unit_view *unit)
{
	const struct injection_view *fifo = &unit->injection;

	printf(FIFO_ROW, endpoint_text(unit->endpoint).chars, "injection",
	       count_text(MU_INJECTION_SLOTS).chars, "-", text_of("%u", fifo->head).chars,
	       text_of("%u", fifo->tail).chars, count_text(fifo->waiting).chars,
	       count_text(fifo->executed).chars, "-", "-", "-");
}

static void print_fifo(const struct fifo_view *fifo, uint32_t number)
{
	printf(FIFO_ROW, "", fifo_name(number).chars, count_text(MU_FIFO_SLOTS).chars,
	       size_text(mu_fifo_lines(number) * MU_LINE_BYTES).chars,
	       text_of("%u", fifo->head).chars, text_of("%u", fifo->tail).chars,
	       count_text(fifo->waiting).chars, count_text(fifo->packets).chars,
	       size_text(fifo->bytes).chars, count_text(fifo->stalls).chars,
	       fifo->owned ? endpoint_text(fifo->owner).chars : "-");
}

static void print_fifos(const struct domain_view *domain, bool all)
{
	printf(FIFO_ROW, "CONTEXT", "FIFO", "SLOTS", "SPILL", "HEAD", "TAIL", "WAITING", "PACKETS",
	       "BYTES", "STALLS", "OWNER");
	for (size_t i = 0; i < domain->nr_units; i++) {
		print_injection(&domain->units[i]);
		for (uint32_t number = 0; number < MU_NR_FIFOS; number++) {
			const struct fifo_view *fifo = &domain->units[i].fifos[number];

			if (all || number < MU_FIFO_LANE || fifo->owned || fifo->waiting ||
			    fifo->packets)
				print_fifo(fifo, number);
		}
	}
}

static void print_atomics(const struct domain_view *domain)
{
	printf(ATOMIC_ROW, "ATOMIC", "WORDS", "SHARED", "NAME");
	for (size_t i = 0; i < domain->nr_atomics; i++) {
		const struct atomic_view *atomic = &domain->atomics[i];

		printf(ATOMIC_ROW, text_of("%u", mu_segment_id(atomic->segment)).chars,
		       text_of("%" PRIu64, atomic->nr_words).chars, size_text(atomic->bytes).chars,
		       shortened(atomic->name, 48).chars);
	}
}

static void print_domain(const struct domain_view *domain, bool all)
{
	printf("\n%s\n", domain_title(domain).chars);
	if (domain->nr_units) {
		print_contexts(domain);
		putchar('\n');
		print_fifos(domain, all);
	}
	if (domain->nr_units && domain->nr_atomics)
		putchar('\n');
	if (domain->nr_atomics)
		print_atomics(domain);
}

static void print_copies(const struct job_view *job)
{
	const struct pins_view *pins = &job->pins;

	if (copied_in_all(job))
		printf("Copied once: %.0f%% of %s\n",
		       100 * (double)copied_once(job) / (double)copied_in_all(job),
		       size_text(copied_in_all(job)).chars);
	if (pins->known)
		printf("Pinned: %s, with %s refused; its user has %s of a budget of %s\n",
		       size_text(pins->bytes).chars, count_text(pins->refusals).chars,
		       size_text(pins->user_bytes).chars, size_text(pins->limit_bytes).chars);
}

static void list_tables(const struct snapshot *snapshot, bool all)
{
	if (!snapshot->nr_jobs)
		puts(NO_JOB_LINE);
	for (size_t i = 0; i < snapshot->nr_jobs; i++) {
		const struct job_view *job = &snapshot->jobs[i];

		printf("%s%s: %s shared\n", i ? "\n" : "", job_title(job).chars,
		       size_text(job->shared_bytes).chars);
		print_copies(job);
		if (job->summary)
			print_summary(job);
		else
			print_tasks(job);
		print_links(job);
		for (size_t domain = 0; domain < job->nr_domains; domain++)
			print_domain(&job->domains[domain], all);
	}
}

int list_command(const struct options *options)
{
	struct snapshot snapshot;

	snapshot_take(&snapshot, &options->filter, SNAPSHOT_CLOSE_FILES);
	snapshot_require_match(&snapshot, &options->filter);
	if (options->json)
		list_json(&snapshot);
	else
		list_tables(&snapshot, options->all);
	snapshot_free(&snapshot);
	return EXIT_SUCCESS;
}
