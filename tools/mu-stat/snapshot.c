// SPDX-License-Identifier: MIT
#include "tools/mu-stat/snapshot.h"

#include <sys/param.h>
#include <time.h>
#include <unistd.h>

#include "tools/mu-stat/activity.h"
#include "tools/mu-stat/array.h"
#include "tools/mu-stat/discover.h"
#include "tools/mu-stat/job_file.h"
#include "tools/mu-stat/summary.h"

struct collector {
	struct snapshot *snapshot;
	const struct filter *filter;
	enum snapshot_files files;
	uint64_t *driver_ids; /* of the jobs that were found, wanted or not */
	size_t nr_driver_ids;
};

uint32_t ring_distance(uint32_t head, uint32_t tail, uint32_t size)
{
	/* The two are not read at one instant, so a busy head can pass the tail that we saw. */
	return (int32_t)(tail - head) < 0 ? 0 : MIN(tail - head, size);
}

static bool wants_task(const struct filter *filter, uint32_t task)
{
	return !filter->by_task || filter->task == task;
}

static bool wants_domain(const struct filter *filter, const struct domain_view *domain)
{
	uint64_t number;

	if (!filter->client)
		return true;
	if (parse_number(filter->client, MU_MAX_DOMAINS - 1, &number))
		return number == domain->number;
	return name_matches(&domain->name, filter->client);
}

static struct fifo_view view_fifo(const struct mu_unit_control *control, uint32_t fifo)
{
	const struct mu_ring *ring = &control->rings[fifo];
	uint32_t owner = fifo >= MU_FIFO_LANE ? control->lane_owner[fifo - MU_FIFO_LANE] : 0;

	return (struct fifo_view){
		.head = ring->head.slot,
		.tail = ring->tail.slot,
		.waiting = ring_distance(ring->head.slot, ring->tail.slot, MU_FIFO_SLOTS),
		.waiting_lines = ring_distance(ring->head.line, ring->tail.line,
					       mu_fifo_lines(fifo)),
		.packets = ring->packets,
		.bytes = ring->bytes,
		.stalls = ring->stalls,
		.owned = owner != 0,
		.owner = owner - 1,
	};
}

static struct injection_view view_injection(const struct mu_injection *injection)
{
	return (struct injection_view){
		.claim = injection->claim,
		.head = injection->head,
		.tail = injection->tail,
		.waiting = ring_distance(injection->head, injection->tail, MU_INJECTION_SLOTS),
		.backlog = injection->backlog,
		.executed = injection->executed,
		.failed = injection->failed,
	};
}

static void read_unit(struct unit_view *unit, const struct job_file *file, uint32_t segment)
{
	struct mu_unit_control control;

	job_file_read(file, mu_segment_offset(segment), &control, sizeof(control));
	unit->segment = segment;
	unit->endpoint = mu_unit_endpoint(segment);
	unit->state = control.state;
	unit->injection = view_injection(&control.injection);
	for (uint32_t fifo = 0; fifo < MU_NR_FIFOS; fifo++)
		unit->fifos[fifo] = view_fifo(&control, fifo);
	for (int role = 0; role < MU_NR_ROLES; role++) {
		for (int path = 0; path < MU_NR_PATHS; path++)
			unit->copied[path] += control.senders[role].copied[path];
	}
}

/* Segments come in order, so a domain's are all together. */
static struct domain_view *domain_of(struct job_view *job, uint32_t segment)
{
	uint32_t number = mu_segment_domain(segment);

	if (!job->nr_domains || job->domains[job->nr_domains - 1].number != number)
		array_append(job->domains, job->nr_domains)->number = number;
	return &job->domains[job->nr_domains - 1];
}

static void add_unit(struct job_view *job, const struct job_file *file, uint32_t segment,
		     const struct filter *filter)
{
	uint32_t task = mu_endpoint_task(mu_unit_endpoint(segment));
	struct unit_view unit = { 0 };
	struct domain_view *domain;

	if (task >= job->size)
		return;
	domain = domain_of(job, segment);
	job->shared_bytes += sizeof(struct mu_unit_pages);
	read_unit(&unit, file, segment);
	for (int path = 0; path < MU_NR_PATHS; path++)
		job->copied[path] += unit.copied[path];
	if (!wants_task(filter, task))
		return;
	*array_append(domain->units, domain->nr_units) = unit;
	traffic_add_unit(&job->tasks[filter->by_task ? 0 : task].totals, &unit);
}

static void add_atomic(struct job_view *job, const struct job_file *file, uint32_t segment)
{
	struct domain_view *domain = domain_of(job, segment);
	struct atomic_view *atomic = array_append(domain->atomics, domain->nr_atomics);
	struct mu_atomic_header header;

	job_file_read(file, mu_segment_offset(segment), &header, sizeof(header));
	atomic->segment = segment;
	atomic->name = escaped_name(header.name, sizeof(header.name));
	atomic->bytes = MAX(sizeof(header), MIN(header.bytes, 1ULL << MU_WINDOW_SHIFT));
	atomic->nr_words = (atomic->bytes - sizeof(header)) / sizeof(uint64_t);
	job->shared_bytes += atomic->bytes;
	if (domain->number && !mu_segment_id(segment))
		domain->name = atomic->name;
}

static void add_tasks(struct job_view *job, const struct job_file *file,
		      const struct filter *filter)
{
	job->shared_bytes += mu_status_bytes(job->size);
	for (uint32_t number = 0; number < job->size; number++) {
		struct mu_task_status status;

		if (!wants_task(filter, number))
			continue;
		job_file_read(file, offsetof(struct mu_status, tasks) + number * sizeof(status),
			      &status, sizeof(status));
		*array_append(job->tasks, job->nr_tasks) = (struct task_view){
			.number = number,
			.pid = status.pid,
			.state = status.state,
			.engine_bell = status.engine_bell,
			.engine_rings = status.engine_rings,
			.name = escaped_name(status.name, sizeof(status.name)),
			.link = escaped_name(status.traffic.link, sizeof(status.traffic.link)),
			.in_job = status.number,
			.between = status.traffic,
		};
	}
}

static void free_domain(struct domain_view *domain)
{
	free(domain->units);
	free(domain->atomics);
}

static void add_domains(struct job_view *job, const struct job_file *file,
			const struct filter *filter)
{
	size_t kept = 0;

	for (uint32_t segment = 0; job_file_next_segment(file, &segment);) {
		if (mu_segment_type(segment) == MU_SEGMENT_UNIT)
			add_unit(job, file, segment, filter);
		else if (mu_segment_type(segment) == MU_SEGMENT_ATOMIC)
			add_atomic(job, file, segment);
	}
	/* Only now are their names known. */
	for (size_t i = 0; i < job->nr_domains; i++) {
		if (wants_domain(filter, &job->domains[i]))
			job->domains[kept++] = job->domains[i];
		else
			free_domain(&job->domains[i]);
	}
	job->nr_domains = kept;
}

static void free_job(struct job_view *job)
{
	for (size_t i = 0; i < job->nr_domains; i++)
		free_domain(&job->domains[i]);
	free(job->domains);
	free(job->tasks);
	job_file_close(&job->file);
}

/* A watch takes many snapshots, and warns of each job once. */
static bool is_news(uint64_t id)
{
	static uint64_t *ids;
	static size_t nr_ids;

	for (size_t i = 0; i < nr_ids; i++)
		if (ids[i] == id)
			return false;
	*array_append(ids, nr_ids) = id;
	return true;
}

static bool understood(const struct mu_status *status, uint64_t id)
{
	if (status->magic == MU_MAGIC && status->abi_version == MU_ABI_VERSION)
		return true;
	/* With no magic yet, the job is being made. */
	if (!status->magic || !is_news(id))
		return false;
	if (status->magic != MU_MAGIC)
		warnx("job %" PRIu64 " is left out: its status page is damaged", id);
	else
		warnx("job %" PRIu64 " is left out: it has ABI version %u, and mu-stat reads %u",
		      id, status->abi_version, MU_ABI_VERSION);
	return false;
}

static void add_job(const struct found_job *found, void *argument)
{
	struct collector *collector = argument;
	const struct filter *filter = collector->filter;
	struct job_view job = { .inode = found->inode, .backing = found->backing };
	struct mu_status status;

	if (found->backing == MU_BACKING_DRIVER)
		*array_append(collector->driver_ids, collector->nr_driver_ids) = found->driver_id;
	job_file_open(&job.file, found->fd);
	if (found->overflow_fd >= 0)
		job_file_open_overflow(&job.file, found->overflow_fd);
	job_file_read(&job.file, 0, &status, sizeof(status));
	job.id = found->backing == MU_BACKING_DRIVER ? found->driver_id : status.job_id;
	if ((filter->by_job && filter->job != job.id) || !understood(&status, job.id)) {
		free_job(&job);
		return;
	}
	job.name = escaped_name(status.name, sizeof(status.name));
	job.size = MIN(status.nr_tasks, MU_MAX_TASKS);
	add_tasks(&job, &job.file, filter);
	add_domains(&job, &job.file, filter);
	if ((filter->by_task && !job.nr_tasks) || (filter->client && !job.nr_domains)) {
		free_job(&job);
		return;
	}
	if (collector->files != SNAPSHOT_KEEP_FILES)
		job_file_close(&job.file);
	*array_append(collector->snapshot->jobs, collector->snapshot->nr_jobs) = job;
}

static int compare_jobs(const void *left, const void *right)
{
	const struct job_view *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id);
}

static bool was_found(const struct collector *collector, uint64_t driver_id)
{
	for (size_t i = 0; i < collector->nr_driver_ids; i++)
		if (collector->driver_ids[i] == driver_id)
			return true;
	return false;
}

/* A summary stands in for a job's file, unless clients or packets are wanted. */
static void add_hidden_job(const struct collector *collector, struct netlink *netlink,
			   struct job_view *job)
{
	struct snapshot *snapshot = collector->snapshot;

	if (collector->filter->client || collector->files == SNAPSHOT_KEEP_FILES) {
		if (is_news(job->id))
			warnx("job %" PRIu64 " is left out: its pages are out of this user's reach",
			      job->id);
	} else if (summary_add_tasks(netlink, job, collector->filter)) {
		*array_append(snapshot->jobs, snapshot->nr_jobs) = *job;
	}
}

static void ask_driver(const struct collector *collector)
{
	struct snapshot *snapshot = collector->snapshot;
	struct job_view *jobs;
	struct netlink netlink;
	size_t nr_jobs;

	/* Asking for a family that is not there would have the kernel try to load it. */
	if (access("/sys/module/softmu", F_OK) || netlink_open(&netlink))
		return;
	nr_jobs = summary_list_jobs(&netlink, collector->filter, &jobs);
	for (struct job_view *job = jobs; job < jobs + nr_jobs; job++) {
		if (!was_found(collector, job->id))
			add_hidden_job(collector, &netlink, job);
		for (size_t i = 0; i < snapshot->nr_jobs; i++)
			if (is_same_job(&snapshot->jobs[i], job))
				snapshot->jobs[i].pins = job->pins;
	}
	free(jobs);
	netlink_close(&netlink);
}

void snapshot_take(struct snapshot *snapshot, const struct filter *filter,
		   enum snapshot_files files)
{
	struct collector collector = { .snapshot = snapshot, .filter = filter, .files = files };
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC, &now);
	*snapshot = (struct snapshot){ .seconds = (double)now.tv_sec + (double)now.tv_nsec / 1e9 };
	discover_jobs(add_job, &collector);
	ask_driver(&collector);
	free(collector.driver_ids);
	if (snapshot->nr_jobs)
		qsort(snapshot->jobs, snapshot->nr_jobs, sizeof(*snapshot->jobs), compare_jobs);
}

void snapshot_free(struct snapshot *snapshot)
{
	for (size_t i = 0; i < snapshot->nr_jobs; i++)
		free_job(&snapshot->jobs[i]);
	free(snapshot->jobs);
}

void snapshot_require_match(const struct snapshot *snapshot, const struct filter *filter)
{
	struct text job = { "" }, task = { "" }, client = { "" };

	if (snapshot->nr_jobs || !(filter->by_job || filter->by_task || filter->client))
		return;
	if (filter->by_job)
		job = text_of(" %" PRIu64, filter->job);
	if (filter->by_task)
		task = text_of(" with task %u", filter->task);
	if (filter->client)
		client = text_of(" %s client '%s'", filter->by_task ? "and" : "with",
				 escaped_name(filter->client, MU_NAME_BYTES).chars);
	errx(EXIT_FAILURE, "found no job%s%s%s", job.chars, task.chars, client.chars);
}
