// SPDX-License-Identifier: MIT
#include "lib/mu/domain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/job/error.h"
#include "lib/mu/departure.h"
#include "lib/mu/meeting.h"
#include "lib/mu/remote.h"

static size_t roster_bytes(void)
{
	return sizeof(struct mu_roster) + mu_node.job.nr_places * sizeof(struct mu_member);
}

int mu_domain_open(struct mu_domain *domain, const char *name)
{
	int number = mu_directory_enter_domain(name);

	if (number < 0)
		return number;
	*domain = (struct mu_domain){ .number = number, .lock = PTHREAD_MUTEX_INITIALIZER };
	domain->roster = mu_atomic_open(number, 0, roster_bytes(), name);
	if (domain->roster && !(mu_spans_nodes() && mu_remote_open_domain(domain, name)))
		return 0;
	if (domain->roster)
		munmap(domain->roster, roster_bytes());
	mu_directory_leave_domain(number);
	return -ENOMEM;
}

void mu_set_presence(struct mu_domain *domain, enum mu_presence presence)
{
	/* DEPART, pairs with mu_presence(): our packets are published before we are seen to go. */
	if (xchg(&domain->roster->members[mu_node.job.place].presence, presence) != presence &&
	    mu_spans_nodes())
		mu_remote_tell_presence(domain, presence);
}

void mu_domain_close(struct mu_domain *domain)
{
	mu_set_presence(domain, MU_LEFT);
	mu_announce_departure();
	if (mu_spans_nodes())
		mu_remote_close_domain(domain);
	for (int index = 0; index < MU_MAX_UNITS; index++) {
		struct mu_unit_pages **row = domain->mapped[index];

		for (uint32_t place = 0; row && place < mu_node.job.nr_places; place++)
			if (row[place])
				munmap(row[place], sizeof(*row[place]));
		free(row);
	}
	mu_meetings_close(domain);
	munmap(domain->roster, roster_bytes());
	mu_directory_leave_domain(domain->number);
}

struct mu_unit_pages *mu_domain_map(struct mu_domain *domain, uint32_t endpoint)
{
	uint32_t place = mu_place_of(mu_endpoint_task(endpoint)),
		 index = mu_endpoint_index(endpoint);
	uint32_t segment = mu_unit_segment(domain->number, mu_endpoint_on_node(endpoint));
	struct mu_unit_pages **row = domain->mapped[index];
	bool backed;

	if (!row) {
		row = calloc(mu_node.job.nr_places, sizeof(struct mu_unit_pages *));
		if (!row)
			return fail(NULL, "out of memory");
		domain->mapped[index] = row;
	}
	if (row[place])
		return row[place];
	backed = READ_ONCE(domain->roster->members[place].units) >> index & 1;
	if (backed || !mu_segment_alloc(segment, sizeof(struct mu_unit_pages)))
		row[place] = mu_segment_map(segment, sizeof(struct mu_unit_pages));
	return row[place];
}
