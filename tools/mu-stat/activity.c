// SPDX-License-Identifier: MIT
#include "tools/mu-stat/activity.h"

#include <sys/param.h>

#include "tools/mu-stat/array.h"

static const struct unit_view unused_unit;

const char *route_name(int route)
{
	if (route >= ROUTE_COPIED)
		return path_name(route - ROUTE_COPIED);
	return route == ROUTE_LANE ? "lane" : "fifo";
}

static const struct domain_view *earlier_domain(const struct snapshot *before,
						const struct job_view *job, uint32_t number)
{
	for (size_t i = 0; i < before->nr_jobs; i++) {
		const struct job_view *old = &before->jobs[i];

		if (!is_same_job(old, job))
			continue;
		for (size_t domain = 0; domain < old->nr_domains; domain++) {
			if (old->domains[domain].number == number)
				return &old->domains[domain];
		}
	}
	return NULL;
}

static int compare_segments(const void *left, const void *right)
{
	const struct unit_view *a = left, *b = right;

	return (a->segment > b->segment) - (a->segment < b->segment);
}

static const struct unit_view *earlier_unit(const struct domain_view *old,
					    const struct unit_view *unit)
{
	const struct unit_view *found = NULL;

	if (old && old->nr_units)
		found = bsearch(unit, old->units, old->nr_units, sizeof(*unit), compare_segments);
	return found ? found : &unused_unit;
}

/* A counter that fell belongs to a new unit in an old one's place. */
static uint64_t growth(uint64_t before, uint64_t now)
{
	return now < before ? now : now - before;
}

static double fifo_fill(const struct fifo_view *fifo, uint32_t number)
{
	return MAX((double)fifo->waiting / MU_FIFO_SLOTS,
		   (double)fifo->waiting_lines / mu_fifo_lines(number));
}

static void add_traffic(struct traffic *traffic, const struct unit_view *before,
			const struct unit_view *now)
{
	for (uint32_t number = 0; number < MU_NR_FIFOS; number++) {
		const struct fifo_view *old = &before->fifos[number], *fifo = &now->fifos[number];

		traffic->packets += growth(old->packets, fifo->packets);
		traffic->stalls += growth(old->stalls, fifo->stalls);
		traffic->waiting += fifo->waiting;
		traffic->fill = MAX(traffic->fill, fifo_fill(fifo, number));
		/* A service FIFO's bytes are the streamed ones, which their sender counts. */
		if (number != MU_FIFO_SERVICE)
			traffic->bytes[number >= MU_FIFO_LANE ? ROUTE_LANE : ROUTE_FIFO] +=
				growth(old->bytes, fifo->bytes);
	}
	for (int path = 0; path < MU_NR_PATHS; path++)
		traffic->bytes[ROUTE_COPIED + path] += growth(before->copied[path],
							      now->copied[path]);
	traffic->backlog += now->injection.backlog;
}

void traffic_add_unit(struct traffic *traffic, const struct unit_view *unit)
{
	add_traffic(traffic, &unused_unit, unit);
}

static const struct traffic *earlier_totals(const struct snapshot *before,
					    const struct job_view *job, size_t index)
{
	static const struct traffic unused;

	for (size_t i = 0; i < before->nr_jobs; i++) {
		const struct job_view *old = &before->jobs[i];

		if (old->summary && old->id == job->id && index < old->nr_tasks)
			return &old->tasks[index].totals;
	}
	return &unused;
}

/* A sum that fell has lost a unit, which hides what the others did. */
static uint64_t sum_growth(uint64_t before, uint64_t now)
{
	return now < before ? 0 : now - before;
}

static void add_totals(struct traffic *traffic, const struct traffic *before,
		       const struct traffic *now)
{
	traffic->packets += sum_growth(before->packets, now->packets);
	traffic->stalls += sum_growth(before->stalls, now->stalls);
	for (int route = 0; route < NR_ROUTES; route++)
		traffic->bytes[route] += sum_growth(before->bytes[route], now->bytes[route]);
	traffic->waiting += now->waiting;
	traffic->backlog += now->backlog;
	traffic->fill = MAX(traffic->fill, now->fill);
}

static void measure_tasks(struct activity *activity, const struct job_view *job,
			  const struct snapshot *before)
{
	for (size_t i = 0; i < job->nr_tasks; i++) {
		const struct traffic *old = earlier_totals(before, job, i);
		struct unit_activity row = { .task = &job->tasks[i] };

		add_totals(&row.traffic, old, &row.task->totals);
		add_totals(&activity->total, old, &row.task->totals);
		*array_append(activity->units, activity->nr_units) = row;
	}
}

void activity_measure(struct activity *activity, const struct job_view *job,
		      const struct snapshot *before)
{
	*activity = (struct activity){ 0 };
	if (job->summary)
		measure_tasks(activity, job, before);
	for (size_t d = 0; d < job->nr_domains; d++) {
		const struct domain_view *domain = &job->domains[d];
		const struct domain_view *old_domain = earlier_domain(before, job, domain->number);

		for (size_t u = 0; u < domain->nr_units; u++) {
			struct unit_activity row = { .domain = domain, .unit = &domain->units[u] };
			const struct unit_view *old = earlier_unit(old_domain, row.unit);

			add_traffic(&row.traffic, old, row.unit);
			add_traffic(&activity->total, old, row.unit);
			*array_append(activity->units, activity->nr_units) = row;
		}
	}
}

/* Every packet takes a cache line, however empty it is. A stuck context counts as busy too. */
static double busyness(const struct traffic *traffic)
{
	double bytes = (double)(traffic->packets + traffic->waiting + traffic->backlog) *
		       MU_LINE_BYTES;

	for (int route = 0; route < NR_ROUTES; route++)
		bytes += (double)traffic->bytes[route];
	return bytes;
}

static int compare_busyness(const void *left, const void *right)
{
	const struct unit_activity *a = left, *b = right;
	double lead = busyness(&a->traffic) - busyness(&b->traffic);

	if (lead == 0 && a->task)
		return (a->task > b->task) - (a->task < b->task);
	if (lead == 0)
		return compare_segments(a->unit, b->unit);
	return lead > 0 ? -1 : 1;
}

void activity_sort_busiest_first(struct activity *activity)
{
	if (activity->nr_units)
		qsort(activity->units, activity->nr_units, sizeof(*activity->units),
		      compare_busyness);
}

void activity_free(struct activity *activity)
{
	free(activity->units);
}
