// SPDX-License-Identifier: MIT
/* Opening and closing a domain, and mapping the units of its members. */
#include "lib/mu/shm/domain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/mu/fifo/fifo.h"
#include "lib/mu/progress/drain.h"
#include "lib/mu/remote/remote.h"
#include "lib/mu/shm/bell.h"
#include "lib/mu/shm/node_lock.h"
#include "lib/mu/shm/registry.h"
#include "lib/util/error.h"

#define UNIT_OFFSET(member) offsetof(struct mu_unit_pages, member)

/* All bounds are multiples of 64 KiB, and so of any page size. */
static const struct {
	uint32_t start, end;
} part_bounds[MU_NR_PARTS] = {
	[MU_PART_FRONT] = { 0, UNIT_OFFSET(slots[MU_FIFO_LANE]) },
	[MU_PART_LANE_SLOTS] = { UNIT_OFFSET(slots[MU_FIFO_LANE]), UNIT_OFFSET(spill) },
	[MU_PART_SPILL] = { UNIT_OFFSET(spill),
			    UNIT_OFFSET(spill[MU_RECEPTION_LINES + MU_SERVICE_LINES]) },
	[MU_PART_LANE_SPILL] = { UNIT_OFFSET(spill[MU_RECEPTION_LINES + MU_SERVICE_LINES]),
				 sizeof(struct mu_unit_pages) },
};

static size_t part_bytes(enum mu_unit_part part)
{
	return part_bounds[part].end - part_bounds[part].start;
}

static size_t member_table_bytes(void)
{
	return sizeof(struct mu_member_table) +
	       mu_node.job.nr_local_ranks * sizeof(struct mu_member);
}

/* The directory counts the tasks that leave. The member table also shows those that ended first. */
static void leave(struct mu_domain *domain)
{
	uint32_t nr_closed = 0;

	mu_node_lock();
	if (domain->member_table) {
		domain->member_table->members[mu_node.job.local_rank].closed = true;
		while (nr_closed < mu_node.job.nr_local_ranks && mu_has_closed(domain, nr_closed))
			nr_closed++;
	}
	mu_directory_leave_domain(domain->number, nr_closed == mu_node.job.nr_local_ranks);
	mu_node_unlock();
	if (domain->member_table)
		munmap(domain->member_table, member_table_bytes());
}

int mu_domain_open(struct mu_domain *domain, const char *name)
{
	int number = mu_directory_enter_domain(name);

	if (number < 0)
		return number;
	*domain = (struct mu_domain){ .number = number, .lock = PTHREAD_MUTEX_INITIALIZER };
	domain->member_table = mu_atomic_open(number, 0, member_table_bytes(), name);
	if (domain->member_table && !(mu_spans_nodes() && mu_remote_open_domain(domain, name)))
		return 0;
	leave(domain);
	return -ENOMEM;
}

void mu_set_presence(struct mu_domain *domain, enum mu_presence presence)
{
	/* DEPART, pairs with mu_presence(): our packets are published before we are seen to go. */
	if (xchg(&domain->member_table->members[mu_node.job.local_rank].presence, presence) !=
		    presence &&
	    mu_spans_nodes())
		mu_remote_tell_presence(domain, presence);
}

static void unmap_units(struct mu_unit_mapping *row)
{
	for (uint32_t local_rank = 0; row && local_rank < mu_node.job.nr_local_ranks; local_rank++)
		for (int part = 0; part < MU_NR_PARTS; part++)
			if (row[local_rank].parts[part])
				munmap(row[local_rank].parts[part], part_bytes(part));
	free(row);
}

void mu_domain_close(struct mu_domain *domain)
{
	mu_set_presence(domain, MU_LEFT);
	if (mu_spans_nodes())
		mu_remote_close_domain(domain);
	for (int index = 0; index < MU_MAX_UNITS; index++)
		unmap_units(domain->mapped[index]);
	mu_registry_close(domain);
	leave(domain);
	/* Announce last, since each announcement causes only one search for abandoned areas. */
	mu_announce_exit();
}

static struct mu_unit_mapping *mapping_of(struct mu_domain *domain, uint32_t endpoint)
{
	struct mu_unit_mapping **row = &domain->mapped[mu_endpoint_index(endpoint)];

	if (!*row)
		*row = calloc(mu_node.job.nr_local_ranks, sizeof(**row));
	if (!*row)
		return fail(NULL, "out of memory");
	return &(*row)[mu_local_rank(mu_endpoint_task(endpoint))];
}

static bool back_unit(struct mu_domain *domain, uint32_t endpoint, uint32_t segment)
{
	const struct mu_member *owner =
		&domain->member_table->members[mu_local_rank(mu_endpoint_task(endpoint))];

	return READ_ONCE(owner->units) >> mu_endpoint_index(endpoint) & 1 ||
	       !mu_segment_alloc(segment, sizeof(struct mu_unit_pages));
}

static void map_whole(struct mu_unit_mapping *mapping, uint32_t segment)
{
	uint8_t *pages = mu_segment_map(segment, 0, sizeof(struct mu_unit_pages));

	for (int part = 0; pages && part < MU_NR_PARTS; part++)
		mapping->parts[part] = pages + part_bounds[part].start;
}

/* Maps @part of a unit. Returns the address of the unit's byte at @offset, or NULL. */
static void *map_part(struct mu_domain *domain, uint32_t endpoint, enum mu_unit_part part,
		      size_t offset)
{
	uint32_t segment = mu_unit_segment(domain->number, mu_endpoint_on_node(endpoint));
	struct mu_unit_mapping *mapping = mapping_of(domain, endpoint);

	if (!mapping || (!mapping->parts[MU_PART_FRONT] && !back_unit(domain, endpoint, segment)))
		return NULL;
	if (!mapping->parts[part] && mu_endpoint_task(endpoint) == mu_node.job.task)
		map_whole(mapping, segment);
	else if (!mapping->parts[part])
		mapping->parts[part] = mu_segment_map(segment, part_bounds[part].start,
						      part_bytes(part));
	return mapping->parts[part] ? mapping->parts[part] + (offset - part_bounds[part].start) :
				      NULL;
}

struct mu_unit_pages *mu_domain_map(struct mu_domain *domain, uint32_t endpoint)
{
	return map_part(domain, endpoint, MU_PART_FRONT, 0);
}

bool mu_domain_map_fifo(struct mu_domain *domain, uint32_t endpoint, uint32_t number,
			struct mu_fifo *fifo)
{
	struct mu_unit_pages *pages = mu_domain_map(domain, endpoint);
	bool is_lane = number >= MU_FIFO_LANE;

	if (!pages)
		return false;
	*fifo = mu_fifo_at(pages, number);
	fifo->slots = map_part(domain, endpoint, is_lane ? MU_PART_LANE_SLOTS : MU_PART_FRONT,
			       (uint8_t *)fifo->slots - (uint8_t *)pages);
	fifo->spill = map_part(domain, endpoint, is_lane ? MU_PART_LANE_SPILL : MU_PART_SPILL,
			       fifo->spill - (uint8_t *)pages);
	return fifo->slots && fifo->spill;
}

void mu_domain_wake_unit(struct mu_domain *domain, uint32_t endpoint)
{
	uint32_t segment = mu_unit_segment(domain->number, mu_endpoint_on_node(endpoint));
	struct mu_unit_pages *pages;

	pthread_mutex_lock(&domain->lock);
	pages = mu_domain_map(domain, endpoint);
	pthread_mutex_unlock(&domain->lock);
	if (pages)
		mu_wake_unit(pages, &segment);
}
