// SPDX-License-Identifier: MIT
#include "lib/pami/geometry.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/pami/attributes.h"
#include "lib/pami/client.h"
#include "lib/pami/collective.h"

#define WORLD_SEGMENT_ID 1

pami_geometry_t PAMI_GEOMETRY_NULL;
pami_algorithm_t PAMI_ALGORITHM_NULL;

static size_t pages_bytes(uint32_t size)
{
	return sizeof(struct geometry_pages) + size * sizeof(struct member_pages);
}

int geometry_open_world(struct geometry *world, struct mu_domain *domain)
{
	*world = (struct geometry){
		.domain = domain,
		.rank = mu_node.job.task,
		.size = mu_node.job.nr_tasks,
		.lost_task = -1,
		.algorithms = {
			[PAMI_XFER_BARRIER] = { &barrier_method },
			[PAMI_XFER_BROADCAST] = { &broadcast_method },
			[PAMI_XFER_ALLREDUCE] = { &allreduce_method },
		},
	};
	world->pages = mu_atomic_open(domain->number, WORLD_SEGMENT_ID, pages_bytes(world->size),
				      "world geometry");
	return world->pages ? 0 : -ENOMEM;
}

void geometry_close(struct geometry *geometry)
{
	collectives_free(geometry);
	munmap(geometry->pages, pages_bytes(geometry->size));
}

pami_result_t PAMI_Geometry_world(pami_client_t handle, pami_geometry_t *world)
{
	struct client *client = client_of(handle, __func__);

	if (!client)
		return PAMI_INVAL;
	if (!world)
		return invalid(__func__, "world is NULL");
	*world = &client->world;
	return PAMI_SUCCESS;
}

static bool geometry_attribute(const void *geometry, int name, pami_attribute_value_t *value)
{
	return name == PAMI_GEOMETRY_OPTIMIZE && answer(&value->intval, 1);
}

pami_result_t PAMI_Geometry_query(pami_geometry_t geometry, pami_configuration_t wanted[],
				  size_t count)
{
	return query_attributes(geometry_of(geometry, __func__), geometry_attribute, wanted, count,
				__func__);
}

static struct algorithm *algorithm_for(pami_geometry_t handle, pami_xfer_type_t kind,
				       const char *call)
{
	struct geometry *geometry = geometry_of(handle, call);

	if (!geometry)
		return NULL;
	if ((unsigned int)kind >= PAMI_XFER_COUNT)
		return refuse(NULL, call, "%d is not a kind of collective", kind);
	return &geometry->algorithms[kind];
}

pami_result_t PAMI_Geometry_algorithms_num(pami_geometry_t geometry, pami_xfer_type_t kind,
					   size_t *lengths)
{
	const struct algorithm *algorithm = algorithm_for(geometry, kind, __func__);

	if (!algorithm)
		return PAMI_INVAL;
	if (!lengths)
		return invalid(__func__, "lengths is NULL");
	lengths[0] = algorithm->method ? 1 : 0;
	lengths[1] = 0;
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Geometry_algorithms_query(pami_geometry_t geometry, pami_xfer_type_t kind,
					     pami_algorithm_t *always, pami_metadata_t *always_data,
					     size_t nr_always, pami_algorithm_t *conditional,
					     pami_metadata_t *conditional_data,
					     size_t nr_conditional)
{
	const struct algorithm *algorithm = algorithm_for(geometry, kind, __func__);

	if (!algorithm)
		return PAMI_INVAL;
	if (!nr_always)
		return PAMI_SUCCESS;
	if (!always)
		return invalid(__func__, "the array for algorithms is NULL");
	if (!algorithm->method)
		return refuse(PAMI_UNIMPL, __func__, "there is no algorithm for collective %d",
			      kind);
	always[0] = (uintptr_t)algorithm;
	if (always_data)
		always_data[0] = (pami_metadata_t){
			.name = (char *)algorithm->method->name,
			.version = 1,
			.range_hi = SIZE_MAX,
			.range_hi_perf = SIZE_MAX,
			.check_correct.values = { .alldtop = 1, .inplace = 1 },
		};
	return PAMI_SUCCESS;
}
