// SPDX-License-Identifier: MIT
/* The calls that create, query, update and destroy geometries. */
#include <errno.h>
#include <stdlib.h>

#include "lib/pami/core/attributes.h"
#include "lib/pami/core/client.h"
#include "lib/pami/geometry/pending.h"
#include "lib/pami/private.h"
#include "lib/util/hash.h"

/* What the three ways to create a geometry have in common. */
struct creation {
	pami_client_t client;
	const pami_configuration_t *attributes;
	size_t nr_attributes;
	pami_geometry_t *geometry;
	pami_geometry_t parent;
	uint32_t id;
	size_t context_offset;
	pami_context_t context;
	pami_event_function done_fn;
	void *cookie;
	const char *call;

	/* The members: one of the lists, with .count items. */
	const pami_geometry_range_t *slices;
	const pami_task_t *tasks;
	const pami_endpoint_t *endpoints;
	size_t count;
};

static struct context *context_in(pami_client_t client, pami_context_t handle, const char *call)
{
	struct context *context = client_of(client, call) ? context_of(handle, call) : NULL;

	if (context && context->client != client)
		return refuse(NULL, call, "the context belongs to another client");
	return context;
}

static struct geometry *geometry_in(const struct client *client, pami_geometry_t handle,
				    const char *call)
{
	struct geometry *geometry = geometry_of(handle, call);

	if (geometry && geometry->client != client)
		return refuse(NULL, call, "the geometry belongs to another client");
	return geometry;
}

/* Item @i of the list, as a range of endpoints. */
static pami_geometry_range_t item_of(const struct creation *creation, size_t i)
{
	const uint32_t *single = creation->tasks ?: creation->endpoints;

	return single ? (pami_geometry_range_t){ single[i], single[i] } : creation->slices[i];
}

static int64_t count_entries(const struct creation *creation)
{
	size_t most = (size_t)mu_node.job.nr_tasks * (creation->endpoints ? MAX_CONTEXTS : 1);
	size_t total = 0;

	if (!creation->count || !(creation->slices || creation->tasks || creation->endpoints))
		return fail(-EINVAL, "the list of members is empty");
	for (size_t i = 0; i < creation->count && total <= most; i++) {
		pami_geometry_range_t item = item_of(creation, i);
		uint32_t task = creation->endpoints ? mu_endpoint_task(item.hi) : item.hi;

		if (item.lo > item.hi)
			return fail(-EINVAL, "slice %zu runs back, from %u to %u", i, item.lo,
				    item.hi);
		if (task >= mu_node.job.nr_tasks || mu_endpoint_index(item.hi) >= MAX_CONTEXTS)
			return fail(-EINVAL,
				    "item %zu names %#x, which is not in this job of %u tasks", i,
				    item.hi, mu_node.job.nr_tasks);
		total += item.hi - item.lo + (size_t)1;
	}
	return total <= most ? (int64_t)total : fail(-EINVAL, "some member is listed twice");
}

static uint32_t count_contexts(const struct client *client)
{
	uint32_t count = 0;

	while (count < MAX_CONTEXTS && client->contexts[count] && client->contexts[count]->magic)
		count++;
	return count;
}

static bool is_tagged(const struct creation *creation)
{
	return creation->nr_attributes && creation->attributes->name == SOFTMU_GEOMETRY_TAG;
}

/* Disjoint groups may share an id, as may successive ones. So the key hashes the members too. */
static int list_members(const struct creation *creation, struct member_list *members, uint64_t *key)
{
	bool all = creation->context_offset == PAMI_ALL_CONTEXTS;
	uint32_t offset = all ? 0 : mu_endpoint(0, creation->context_offset);
	int64_t count = count_entries(creation);
	uint32_t *entries = count > 0 ? malloc(count * sizeof(*entries)) : NULL, *next = entries;

	if (!entries)
		return count < 0 ? (int)count : fail(-ENOMEM, "out of memory");
	for (size_t i = 0; i < creation->count; i++) {
		pami_geometry_range_t item = item_of(creation, i);

		for (uint32_t entry = item.lo; entry <= item.hi; entry++)
			*next++ = offset + entry;
	}
	*key = fnv1a_hash(fnv1a_hash(FNV1A_START, &creation->id, sizeof(creation->id)), entries,
			  count * sizeof(*entries)) >>
	       (64 - KEY_TAG_SHIFT);
	if (is_tagged(creation))
		*key |= (uint64_t)creation->attributes->value.intval << KEY_TAG_SHIFT;
	return members_init(members, entries, count, all ? count_contexts(creation->client) : 1);
}

static bool has_this_task(const struct member_list *members)
{
	for (uint32_t index = 0; index < MAX_CONTEXTS; index++)
		if (members_rank(members, mu_endpoint(mu_node.job.task, index)) != NO_RANK)
			return true;
	return false;
}

/* Leaves *@geometry NULL if this task is no member. */
static int join(const struct creation *creation, struct geometry **geometry)
{
	struct member_list members;
	uint64_t key;
	int err;

	if (!creation->id)
		return fail(-EINVAL, "id 0 is the world's");
	err = list_members(creation, &members, &key);
	if (err)
		return err;
	if (has_this_task(&members))
		return geometry_open(creation->client, creation->id, &members, key, geometry);
	members_free(&members);
	return 0;
}

static void apply_attributes(struct geometry *geometry, const pami_configuration_t *attributes,
			     size_t count)
{
	for (size_t i = 0; i < count; i++)
		if (attributes[i].name == PAMI_GEOMETRY_OPTIMIZE)
			WRITE_ONCE(geometry->optimized, attributes[i].value.intval != 0);
}

static pami_result_t create(const struct creation *creation)
{
	const char *call = creation->call;
	struct context *context = context_in(creation->client, creation->context, call);
	struct geometry *geometry = NULL;
	struct geometry_op *op;
	int err;

	if (!context || (creation->parent && !geometry_in(context->client, creation->parent, call)))
		return PAMI_INVAL;
	if (creation->nr_attributes && !creation->attributes)
		return invalid(call, "configuration is NULL");
	if (!creation->geometry && !creation->parent)
		return invalid(call, "geometry is NULL, and with no parent only members call");
	if (creation->context_offset >= MAX_CONTEXTS &&
	    creation->context_offset != PAMI_ALL_CONTEXTS)
		return invalid(call, "context offset %zu is not below %d", creation->context_offset,
			       MAX_CONTEXTS);
	op = geometry_op_create(creation->done_fn, creation->cookie, call);
	if (!op)
		return PAMI_ENOMEM;
	err = creation->geometry ? join(creation, &geometry) : 0;
	if (err) {
		free(op);
		return result_of(err, call);
	}
	if (geometry)
		apply_attributes(geometry, creation->attributes, creation->nr_attributes);
	if (creation->geometry)
		*creation->geometry = geometry;
	op->is_tagged = is_tagged(creation);
	geometry_op_start(context, op, geometry, creation->parent);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Geometry_create_taskrange(pami_client_t client, size_t context_offset,
					     pami_configuration_t configuration[],
					     size_t num_configs, pami_geometry_t *geometry,
					     pami_geometry_t parent, unsigned int id,
					     pami_geometry_range_t *slices, size_t slice_count,
					     pami_context_t context, pami_event_function fn,
					     void *cookie)
{
	return create(&(struct creation){ client, configuration, num_configs, geometry, parent, id,
					  context_offset, context, fn, cookie, __func__,
					  .slices = slices, .count = slice_count });
}

pami_result_t PAMI_Geometry_create_tasklist(pami_client_t client, size_t context_offset,
					    pami_configuration_t configuration[],
					    size_t num_configs, pami_geometry_t *geometry,
					    pami_geometry_t parent, unsigned int id,
					    pami_task_t *tasks, size_t task_count,
					    pami_context_t context, pami_event_function fn,
					    void *cookie)
{
	return create(&(struct creation){ client, configuration, num_configs, geometry, parent, id,
					  context_offset, context, fn, cookie, __func__,
					  .tasks = tasks, .count = task_count });
}

pami_result_t PAMI_Geometry_create_endpointlist(pami_client_t client,
						pami_configuration_t configuration[],
						size_t num_configs, pami_geometry_t *geometry,
						unsigned int id, pami_endpoint_t *endpoints,
						size_t endpoint_count, pami_context_t context,
						pami_event_function fn, void *cookie)
{
	return create(&(struct creation){ client, configuration, num_configs, geometry, NULL, id, 0,
					  context, fn, cookie, __func__, .endpoints = endpoints,
					  .count = endpoint_count });
}

pami_result_t PAMI_Geometry_destroy(pami_client_t client, pami_geometry_t *handle,
				    pami_context_t context, pami_event_function fn, void *cookie)
{
	struct geometry *geometry;
	struct geometry_op *op;

	if (!context_in(client, context, __func__))
		return PAMI_INVAL;
	if (!handle)
		return invalid(__func__, "the pointer to the geometry is NULL");
	geometry = geometry_in(client, *handle, __func__);
	if (!geometry)
		return PAMI_INVAL;
	if (!geometry->id)
		return invalid(__func__, "the world cannot be destroyed");
	op = geometry_op_create(fn, cookie, __func__);
	if (!op)
		return PAMI_ENOMEM;
	geometry_retire(geometry);
	op->to_leave = geometry;
	((struct context *)context)->deferred |=
		DEFERRED_REPLAY; /* to refuse waiting invitations */
	geometry_op_start(context, op, NULL, NULL);
	*handle = NULL;
	return PAMI_SUCCESS;
}

pami_result_t softmu_geometry_withdraw(pami_context_t context, pami_geometry_t geometry,
				       bool lacks_memory)
{
	struct geometry_op *op = geometry_op_create(NULL, NULL, __func__);

	if (!op)
		return PAMI_ENOMEM;
	op->to_leave = geometry_get(geometry);
	op->lacks_memory = lacks_memory;
	geometry_op_start(context, op, NULL, NULL);
	geometry_ops_advance(context); /* the caller may not advance again for long */
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Geometry_update(pami_geometry_t handle, pami_configuration_t configuration[],
				   size_t num_configs, pami_context_t context,
				   pami_event_function fn, void *cookie)
{
	struct geometry *geometry = geometry_of(handle, __func__);
	struct geometry_op *op;

	if (!geometry || !context_in(geometry->client, context, __func__))
		return PAMI_INVAL;
	if (num_configs && !configuration)
		return invalid(__func__, "configuration is NULL");
	for (size_t i = 0; i < num_configs; i++)
		if (configuration[i].name != PAMI_GEOMETRY_OPTIMIZE)
			return invalid(__func__, "attribute %d cannot be changed",
				       configuration[i].name);
	op = geometry_op_create(fn, cookie, __func__);
	if (!op)
		return PAMI_ENOMEM;
	apply_attributes(geometry, configuration, num_configs);
	geometry_op_start(context, op, geometry, NULL);
	return PAMI_SUCCESS;
}

pami_result_t PAMI_Geometry_world(pami_client_t handle, pami_geometry_t *world)
{
	struct client *client = client_of(handle, __func__);

	if (!client)
		return PAMI_INVAL;
	if (!world)
		return invalid(__func__, "world is NULL");
	*world = client->world;
	return PAMI_SUCCESS;
}

static bool geometry_attribute(const void *object, int name, pami_attribute_value_t *value)
{
	const struct geometry *geometry = object;

	return name == PAMI_GEOMETRY_OPTIMIZE &&
	       set_value(&value->intval, READ_ONCE(geometry->optimized));
}

pami_result_t PAMI_Geometry_query(pami_geometry_t geometry, pami_configuration_t wanted[],
				  size_t count)
{
	return query_attributes(geometry_of(geometry, __func__), geometry_attribute, wanted, count,
				__func__);
}
