// SPDX-License-Identifier: MIT
#include "lib/mu/domain.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/job/error.h"
#include "lib/mu/departure.h"
#include "lib/mu/meeting.h"

static size_t roster_bytes(void)
{
	return sizeof(struct mu_roster) + mu_node.job.nr_tasks * sizeof(struct mu_member);
}

int mu_domain_open(struct mu_domain *domain, const char *name)
{
	int number = mu_directory_enter_domain(name);

	if (number < 0)
		return number;
	*domain = (struct mu_domain){ .number = number, .lock = PTHREAD_MUTEX_INITIALIZER };
	domain->roster = mu_atomic_open(number, 0, roster_bytes(), name);
	if (domain->roster)
		return 0;
	mu_directory_leave_domain(number);
	return -ENOMEM;
}

void mu_domain_close(struct mu_domain *domain)
{
	mu_set_presence(domain, MU_LEFT);
	mu_announce_departure();
	for (int index = 0; index < MU_MAX_UNITS; index++) {
		struct mu_unit_pages **row = domain->mapped[index];

		for (uint32_t task = 0; row && task < mu_node.job.nr_tasks; task++)
			if (row[task])
				munmap(row[task], sizeof(*row[task]));
		free(row);
	}
	mu_meetings_close(domain);
	munmap(domain->roster, roster_bytes());
	mu_directory_leave_domain(domain->number);
}

struct mu_unit_pages *mu_domain_map(struct mu_domain *domain, uint32_t endpoint)
{
	uint32_t task = mu_endpoint_task(endpoint), index = mu_endpoint_index(endpoint);
	uint32_t segment = mu_unit_segment(domain->number, endpoint);
	struct mu_unit_pages **row = domain->mapped[index];
	bool backed;

	if (!row) {
		row = calloc(mu_node.job.nr_tasks, sizeof(struct mu_unit_pages *));
		if (!row)
			return fail(NULL, "out of memory");
		domain->mapped[index] = row;
	}
	if (row[task])
		return row[task];
	backed = READ_ONCE(domain->roster->members[task].units) >> index & 1;
	if (backed || !mu_segment_alloc(segment, sizeof(struct mu_unit_pages)))
		row[task] = mu_segment_map(segment, sizeof(struct mu_unit_pages));
	return row[task];
}
