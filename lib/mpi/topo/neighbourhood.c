// SPDX-License-Identifier: MIT
/*
 * The neighbourhood collectives: a message along each edge. Repeated edges of a graph match in
 * their order. On a grid, one rank may be the neighbour on both sides, so a tag tells the
 * direction: what is sent upwards is received from below. A grid lists the lower neighbour of each
 * dimension first.
 */
#include "lib/mpi/coll/collective.h"
#include "lib/mpi/coll/exchange.h"
#include "lib/mpi/topo/topology.h"

int coll_neighbour(struct blocks *send, struct blocks *receive, struct comm *comm,
		   struct request **request, const char *call)
{
	struct neighbours edges;
	struct exchange exchange;
	int err = topology_neighbours(comm, &edges);

	err = err ?: blocks_check(send, edges.nr_destinations) ?:
	      blocks_check(receive, edges.nr_sources);
	if (!err && edges.nr_destinations && edges.nr_sources)
		err = check_apart(block_at(send, 0), block_at(receive, 0));
	if (err)
		return err;

	/* All at once: no order of edges is known in which every rank could wait for some first. */
	exchange_begin(&exchange, comm,
		       edges.nr_sources > edges.nr_destinations ? edges.nr_sources :
								  edges.nr_destinations,
		       request);
	for (int i = 0; i < edges.nr_sources; i++)
		exchange_receive(&exchange, edges.sources[i], edges.is_cartesian && i % 2 == 0,
				 block_at(receive, i));
	for (int i = 0; i < edges.nr_destinations; i++)
		exchange_send(&exchange, edges.destinations[i], edges.is_cartesian && i % 2 == 1,
			      block_at(send, i));
	return exchange_run(&exchange, NULL, call);
}
