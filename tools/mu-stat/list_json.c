// SPDX-License-Identifier: MIT
#include "tools/mu-stat/activity.h"
#include "tools/mu-stat/json.h"
#include "tools/mu-stat/list.h"

void json_job_identity(const struct job_view *job)
{
	/* A string, since many readers round numbers above 2^53. */
	json_string("id", text_of("%" PRIu64, job->id).chars);
	json_string("name", job->name.chars);
	json_string("backing", backing_name(job->backing));
}

void json_traffic(const struct traffic *traffic)
{
	json_number("packets", traffic->packets);
	json_number("stalls", traffic->stalls);
	json_number("waiting", traffic->waiting);
	json_number("backlog", traffic->backlog);
	json_real("fill", traffic->fill);
	json_begin_object("bytes");
	for (int route = 0; route < NR_ROUTES; route++)
		json_number(route_name(route), traffic->bytes[route]);
	json_end_object();
}

static void write_link(const struct task_view *task)
{
	json_begin_object("link");
	json_string("name", task->link.chars);
	json_number("task_in_job", task->in_job);
	json_number("peers", task->between.contacts);
	json_number("frames_sent", task->between.frames_sent);
	json_number("bytes_sent", task->between.bytes_sent);
	json_number("frames_received", task->between.frames_received);
	json_number("bytes_received", task->between.bytes_received);
	json_number("rdma_bytes", task->between.rdma_bytes);
	json_number("rejected", task->between.rejected);
	json_end_object();
}

static void write_task(const struct task_view *task, bool summary)
{
	json_begin_object(NULL);
	json_number("task", task->number);
	json_number("pid", task->pid);
	json_string("name", task->name.chars);
	json_string("state", task_state_name(task->state).chars);
	json_traffic(&task->totals);
	if (!summary) {
		json_string("engine", engine_state_name(task->engine_bell).chars);
		json_number("engine_rings", task->engine_rings);
	}
	if (task->link.chars[0])
		write_link(task);
	json_end_object();
}

static void write_injection(const struct injection_view *fifo)
{
	json_begin_object("injection");
	json_number("slots", MU_INJECTION_SLOTS);
	json_number("head", fifo->head);
	json_number("tail", fifo->tail);
	json_number("waiting", fifo->waiting);
	json_number("backlog", fifo->backlog);
	json_number("executed", fifo->executed);
	json_number("failed", fifo->failed);
	json_string("claim", claim_name(fifo->claim).chars);
	json_end_object();
}

static void write_fifo(const char *key, const struct unit_view *unit, uint32_t number)
{
	const struct fifo_view *fifo = &unit->fifos[number];

	json_begin_object(key);
	json_number("slots", MU_FIFO_SLOTS);
	json_number("spill_bytes", mu_fifo_lines(number) * MU_LINE_BYTES);
	json_number("head", fifo->head);
	json_number("tail", fifo->tail);
	json_number("waiting", fifo->waiting);
	json_number("waiting_spill_bytes", fifo->waiting_lines * MU_LINE_BYTES);
	json_number("packets", fifo->packets);
	json_number("bytes", fifo->bytes);
	json_number("stalls", fifo->stalls);
	if (fifo->owned)
		json_endpoint("owner", fifo->owner);
	else if (number >= MU_FIFO_LANE)
		json_null("owner");
	json_end_object();
}

static void write_unit(const struct unit_view *unit)
{
	json_begin_object(NULL);
	json_number("task", mu_endpoint_task(unit->endpoint));
	json_number("context", mu_endpoint_index(unit->endpoint));
	json_string("state", unit_state_name(unit->state).chars);
	json_number("shared_bytes", sizeof(struct mu_unit_pages));
	json_begin_object("copied_bytes");
	for (int path = 0; path < MU_NR_PATHS; path++)
		json_number(path_name(path), unit->copied[path]);
	json_end_object();
	write_injection(&unit->injection);
	write_fifo("reception", unit, MU_FIFO_RECEPTION);
	write_fifo("service", unit, MU_FIFO_SERVICE);
	json_begin_array("lanes");
	for (uint32_t number = MU_FIFO_LANE; number < MU_NR_FIFOS; number++)
		write_fifo(NULL, unit, number);
	json_end_array();
	json_end_object();
}

static void write_atomic(const struct atomic_view *atomic)
{
	json_begin_object(NULL);
	json_number("id", mu_segment_id(atomic->segment));
	json_string("name", atomic->name.chars);
	json_number("words", atomic->nr_words);
	json_number("shared_bytes", atomic->bytes);
	json_end_object();
}

static void write_domain(const struct domain_view *domain)
{
	json_begin_object(NULL);
	json_number("client", domain->number);
	json_string("name", domain->name.chars);
	json_begin_array("contexts");
	for (size_t i = 0; i < domain->nr_units; i++)
		write_unit(&domain->units[i]);
	json_end_array();
	json_begin_array("atomics");
	for (size_t i = 0; i < domain->nr_atomics; i++)
		write_atomic(&domain->atomics[i]);
	json_end_array();
	json_end_object();
}

static void write_pins(const struct pins_view *pins)
{
	json_begin_object("pins");
	json_number("pinned_bytes", pins->bytes);
	json_number("refusals", pins->refusals);
	json_number("user_pinned_bytes", pins->user_bytes);
	json_number("pin_limit_bytes", pins->limit_bytes);
	json_end_object();
}

static void write_job(const struct job_view *job)
{
	json_begin_object(NULL);
	json_job_identity(job);
	json_number("size", job->size);
	json_number("shared_bytes", job->shared_bytes);
	if (copied_in_all(job))
		json_real("copied_once", (double)copied_once(job) / (double)copied_in_all(job));
	else
		json_null("copied_once");
	if (job->pins.known)
		write_pins(&job->pins);
	else
		json_null("pins");
	json_begin_array("tasks");
	for (size_t i = 0; i < job->nr_tasks; i++)
		write_task(&job->tasks[i], job->summary);
	json_end_array();
	json_begin_array("clients");
	for (size_t i = 0; i < job->nr_domains; i++)
		write_domain(&job->domains[i]);
	json_end_array();
	json_end_object();
}

void list_json(const struct snapshot *snapshot)
{
	json_begin_document();
	json_begin_array("jobs");
	for (size_t i = 0; i < snapshot->nr_jobs; i++)
		write_job(&snapshot->jobs[i]);
	json_end_array();
	json_end_document();
}
