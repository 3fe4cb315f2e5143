// SPDX-License-Identifier: MIT
/* What the three kinds of topology share. */
#include "lib/mpi/topo/topology.h"

#include <stdlib.h>
#include <string.h>

#include "lib/mpi/comm/derive.h"

static size_t value_bytes(const struct topology *topology)
{
	size_t edges = (size_t)topology->sources.count + topology->destinations.count;

	return (edges + topology->own[0].count + topology->own[1].count) * sizeof(int);
}

struct topology *topology_create(const struct topology *shape)
{
	struct topology *made = malloc(sizeof(*made) + value_bytes(shape));

	if (!made)
		return NULL;
	*made = *shape;
	made->sources.at = made->values;
	made->destinations.at = made->sources.at + made->sources.count;
	made->own[0].at = made->destinations.at + made->destinations.count;
	made->own[1].at = made->own[0].at + made->own[0].count;
	return made;
}

int topology_copy(const struct topology *from, struct topology **to)
{
	*to = from ? topology_create(from) : NULL;
	if (*to)
		memcpy((*to)->values, from->values, value_bytes(from));
	return from && !*to ? fail_memory() : MPI_SUCCESS;
}

static const char *kind_name(int kind)
{
	if (kind == MPI_CART)
		return "Cartesian";
	return kind == MPI_GRAPH ? "graph" : "distributed graph";
}

int check_topology(const struct comm *comm, int kind)
{
	if (!comm->topology || comm->topology->kind != kind)
		return fail(MPI_ERR_TOPOLOGY, "comm has no %s topology", kind_name(kind));
	return MPI_SUCCESS;
}

int topology_neighbours(const struct comm *comm, struct neighbours *neighbours)
{
	const struct topology *topology = comm->topology;

	if (!topology)
		return fail(MPI_ERR_TOPOLOGY, "comm has no topology");
	*neighbours = (struct neighbours){
		.nr_sources = topology->sources.count,
		.nr_destinations = topology->destinations.count,
		.sources = topology->sources.at,
		.destinations = topology->destinations.at,
		.is_cartesian = topology->kind == MPI_CART,
	};
	return MPI_SUCCESS;
}

int topology_split(struct comm *parent, int color, int key, struct topology *topology,
		   struct comm **comm, const char *call)
{
	int err = topology || color == MPI_UNDEFINED ? MPI_SUCCESS : fail_memory();

	err = comm_split(parent, color, key, err, comm, call);
	if (*comm)
		(*comm)->topology = topology;
	else
		free(topology);
	return err;
}

int check_ranks(const int *ranks, int count, int limit, const char *name)
{
	if (count && !ranks)
		return fail(MPI_ERR_ARG, "%s is NULL", name);
	for (int i = 0; i < count; i++)
		if (ranks[i] < 0 || ranks[i] >= limit)
			return fail(MPI_ERR_RANK, "%s[%d] is %d of %d", name, i, ranks[i], limit);
	return MPI_SUCCESS;
}

void ints_fill(struct ints *ints, const int *from)
{
	for (int i = 0; i < ints->count; i++)
		ints->at[i] = from[i];
}

void ints_read(const struct ints *ints, int *to, int capacity)
{
	for (int i = 0; i < ints->count && i < capacity; i++)
		to[i] = ints->at[i];
}
