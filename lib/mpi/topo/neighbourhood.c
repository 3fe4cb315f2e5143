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

static int send_tag(const struct neighbours *edges, int i)
{
	return edges->is_cartesian ? i % 2 : 0;
}

static int receive_tag(const struct neighbours *edges, int i)
{
	return edges->is_cartesian ? !(i % 2) : 0;
}

static int exchange_with_few(const struct neighbours *edges, const struct blocks *send,
			     const struct blocks *receive, struct comm *comm, const char *call)
{
	struct exchange exchange;

	exchange_init(&exchange);
	for (int i = 0; i < edges->nr_sources; i++)
		exchange_add(&exchange.receives, edges->sources[i], receive_tag(edges, i),
			     block_at(receive, i));
	for (int i = 0; i < edges->nr_destinations; i++)
		exchange_add(&exchange.sends, edges->destinations[i], send_tag(edges, i),
			     block_at(send, i));
	return exchange_run(&exchange, comm, NULL, call);
}

int coll_neighbour(struct blocks *send, struct blocks *receive, struct comm *comm,
		   struct request **request, const char *call)
{
	struct neighbours edges;
	struct schedule *sched;
	int err = topology_neighbours(comm, &edges);

	err = err ?: blocks_check(send, edges.nr_destinations) ?:
	      blocks_check(receive, edges.nr_sources);
	if (!err && edges.nr_destinations && edges.nr_sources)
		err = check_apart(block_at(send, 0), block_at(receive, 0));
	if (err)
		return err;
	if (!request && edges.nr_sources <= MAX_EXCHANGED && edges.nr_destinations <= MAX_EXCHANGED)
		return exchange_with_few(&edges, send, receive, comm, call);

	/* All at once: no order of edges is known in which every rank could wait for some first. */
	sched = schedule_create(comm);
	for (int i = 0; i < edges.nr_sources; i++)
		schedule_receive(sched, SIDE_LOCAL, edges.sources[i], receive_tag(&edges, i),
				 block_at(receive, i));
	for (int i = 0; i < edges.nr_destinations; i++)
		schedule_send(sched, SIDE_LOCAL, edges.destinations[i], send_tag(&edges, i),
			      block_at(send, i));
	return schedule_run(sched, request, call);
}
