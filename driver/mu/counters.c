// SPDX-License-Identifier: GPL-2.0
#include <softmu/netlink.h>

#include "driver/mu/counters.h"
#include "driver/mu/unit.h"

/* The two are not read at one instant, so a busy head can pass the tail that we saw. */
static u32 distance(u32 head, u32 tail, u32 size)
{
	return clamp_t(s32, tail - head, 0, size);
}

static void add_fifo(struct mu_counters *sum, const struct mu_ring *ring, u32 fifo)
{
	union mu_position head = { .word = READ_ONCE(ring->head.word) };
	union mu_position tail = { .word = READ_ONCE(ring->tail.word) };
	u32 slots = distance(head.slot, tail.slot, MU_FIFO_SLOTS);
	u32 lines = distance(head.line, tail.line, mu_fifo_lines(fifo));
	u32 kind = min_t(u32, fifo, MU_FIFO_LANE);

	sum->packets[kind] += READ_ONCE(ring->packets);
	sum->bytes[kind] += READ_ONCE(ring->bytes);
	sum->stalls += READ_ONCE(ring->stalls);
	sum->waiting += slots;
	sum->fill = max_t(u32, sum->fill, slots * MU_NL_FILL_FULL / MU_FIFO_SLOTS);
	sum->fill = max_t(u32, sum->fill, lines * MU_NL_FILL_FULL / mu_fifo_lines(fifo));
}

static void add_unit(struct mu_counters *sum, const struct mu_unit_control *control)
{
	u32 fifo, role, path;

	for (fifo = 0; fifo < MU_NR_FIFOS; fifo++)
		add_fifo(sum, &control->rings[fifo], fifo);
	for (role = 0; role < MU_NR_ROLES; role++)
		for (path = 0; path < MU_NR_PATHS; path++)
			sum->copied[path] += READ_ONCE(control->senders[role].copied[path]);
	sum->backlog += READ_ONCE(control->injection.backlog);
}

void mu_counters_read(struct mu_job *job, u32 task, struct mu_counters *sum)
{
	struct mu_segment *unit;

	memset(sum, 0, sizeof(*sum));
	mutex_lock(&job->lock);
	list_for_each_entry(unit, &job->members[task].units, unit_link)
		add_unit(sum, &mu_unit_pages(unit)->control);
	mutex_unlock(&job->lock);
}

void mu_counters_sum_copied(struct mu_job *job, u64 copied[MU_NR_PATHS])
{
	struct mu_counters counters;
	u32 task, path;

	memset(copied, 0, MU_NR_PATHS * sizeof(*copied));
	for (task = 0; task < job->nr_tasks; task++) {
		mu_counters_read(job, task, &counters);
		for (path = 0; path < MU_NR_PATHS; path++)
			copied[path] += counters.copied[path];
		cond_resched();
	}
}
