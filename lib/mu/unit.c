// SPDX-License-Identifier: MIT
/* Opening and closing a unit. */
#include "lib/mu/fifo/unit.h"

#include <errno.h>
#include <stdlib.h>

#include "lib/mu/progress/engine.h"
#include "lib/mu/progress/sleep.h"
#include "lib/mu/remote/remote.h"
#include "lib/mu/xfer/inject.h"

int mu_unit_open(struct mu_unit *unit, struct mu_domain *domain, uint32_t index)
{
	uint32_t endpoint = mu_endpoint(mu_node.job.task, index);
	struct mu_unit_pages *pages;

	pthread_mutex_lock(&domain->lock);
	pages = mu_domain_map(domain, endpoint);
	pthread_mutex_unlock(&domain->lock);
	if (!pages)
		return -ENOMEM;
	*unit = (struct mu_unit){
		.pages = pages,
		.domain = domain,
		.endpoint = endpoint,
		.segment = mu_unit_segment(domain->number, mu_endpoint_on_node(endpoint)),
		.relay_fd = -1,
		.spans_nodes = mu_spans_nodes(),
		.nr_tasks = mu_node.job.nr_tasks,
		.reception = mu_fifo_at(pages, MU_FIFO_RECEPTION),
		.service = mu_fifo_at(pages, MU_FIFO_SERVICE),
	};
	WRITE_ONCE(pages->control.state, MU_UNIT_OPEN);
	atomic_or(&domain->member_table->members[mu_node.job.local_rank].units, UINT64_C(1)
											<< index);
	mu_engine_add(unit);
	if (mu_spans_nodes())
		mu_remote_open_unit(unit);
	return 0;
}

void mu_unit_halt(struct mu_unit *unit)
{
	mu_engine_remove(unit);
	if (mu_spans_nodes())
		mu_remote_close_unit(unit);
	WRITE_ONCE(unit->pages->control.state, MU_UNIT_CLOSED);
}

void mu_unit_close(struct mu_unit *unit)
{
	mu_sleep_close(unit);
	mu_regions_free(unit);
	mu_inject_discard(unit);
	mu_peers_free(unit);
}
