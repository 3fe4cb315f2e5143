// SPDX-License-Identifier: MIT
/* A geometry's life: its own members, its shared pages, and its entry in the client's tree. */
#include "lib/pami/core/geometry.h"

#include <errno.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/mman.h>

#include "lib/mu/shm/registry.h"
#include "lib/pami/coll/collective.h"
#include "lib/pami/core/client.h"

_Static_assert(sizeof(struct geometry) <= GEOMETRY_BYTES, "a geometry outgrew its pool");

pami_geometry_t PAMI_GEOMETRY_NULL;

struct handle_pool geometry_pool = { .lock = PTHREAD_MUTEX_INITIALIZER };

struct geometry *geometry_of(pami_geometry_t handle, const char *call)
{
	struct geometry *geometry = geometry_around((uintptr_t)handle);

	return geometry && geometry == handle ? geometry :
						refuse(NULL, call, "%p is not a geometry", handle);
}

static int by_id(const void *left, const void *right)
{
	const struct geometry *a = left, *b = right;

	return (a->id > b->id) - (a->id < b->id) ?:
	       (int)(a->key >> KEY_TAG_SHIFT) - (int)(b->key >> KEY_TAG_SHIFT);
}

struct geometry *geometry_find(struct client *client, uint32_t id, uint64_t key)
{
	struct geometry wanted = { .id = id, .key = key }, **found, *geometry;

	pthread_mutex_lock(&client->lock);
	found = tfind(&wanted, &client->geometries, by_id);
	geometry = found && (*found)->key == key ? *found : NULL;
	pthread_mutex_unlock(&client->lock);
	return geometry;
}

static size_t pages_bytes(const struct geometry *geometry)
{
	size_t member_bytes = sizeof(struct member_pages) + NR_FLAGS * SHORT_BYTES;

	return sizeof(struct geometry_pages) + geometry->members.size * member_bytes;
}

/* A segment holds a header, and two bounce buffers for each member and for the result. */
#define MAX_BOUNCE_MEMBERS ((uint32_t)(mu_segment_offset(1) / BOUNCE_SIZE / 2) - 2)

static size_t bounce_area_bytes(const struct geometry *geometry)
{
	return sizeof(struct mu_atomic_header) +
	       2 * (geometry->members.size + (size_t)1) * BOUNCE_SIZE;
}

int geometry_map_bounce(struct geometry *geometry)
{
	size_t bytes = bounce_area_bytes(geometry);
	uint8_t *bounce_area, *none = NULL;

	if (geometry->members.size > MAX_BOUNCE_MEMBERS)
		return fail(-ENOMEM, "%u members are too many: a collective of this size takes %u",
			    geometry->members.size, MAX_BOUNCE_MEMBERS);
	bounce_area = mu_area_open(&geometry->client->domain, geometry->area, 1, bytes, "stages");
	if (!bounce_area)
		return -ENOMEM;
	/* Pairs with geometry_need_bounce(), in another member's thread. */
	if (!try_cmpxchg(&geometry->bounce_area, &none, bounce_area))
		munmap(bounce_area, bytes);
	return 0;
}

static int add_own_members(struct geometry *geometry)
{
	const struct member_list *members = &geometry->members;
	uint32_t ranks[MAX_CONTEXTS], count = 0;

	for (uint32_t index = 0; index < (members->one_context ? 1 : MAX_CONTEXTS); index++) {
		ranks[count] = members_rank(members, mu_endpoint(mu_node.job.task, index));
		count += ranks[count] != NO_RANK;
	}
	geometry->own_members = aligned_alloc(_Alignof(struct member),
					      count * sizeof(struct member));
	if (!geometry->own_members)
		return fail(-ENOMEM, "out of memory");
	for (uint32_t i = 0; i < count; i++)
		geometry->own_members[i] = (struct member){
			.rank = ranks[i],
			.size = members->size,
			.bounce_steps = { -1, -1 },
			.full_steps = { -1, -1 },
			.geometry = geometry,
		};
	geometry->nr_own_members = count;
	return 0;
}

static uint32_t task_at(const void *members, uint32_t rank)
{
	return members_task(members, rank);
}

static int attach_shared_area(struct geometry *geometry)
{
	struct mu_domain *domain = &geometry->client->domain;
	char name[MU_NAME_BYTES] = "world geometry";
	struct mu_area_request entry = {
		.key = geometry->key,
		.nr_members = geometry->members.size,
		.nr_joining = geometry->nr_own_members,
		.bytes = pages_bytes(geometry),
		.zeroed_bytes = offsetof(struct geometry_pages, members) +
				geometry->members.size * sizeof(struct member_pages),
		.name = name,
		.task_at = task_at,
		.cookie = &geometry->members,
	};
	int area = MU_COMMON_AREA;
	struct mu_mapping segments[MU_AREA_SEGMENTS] = { 0 };

	if (geometry->id) {
		snprintf(name, sizeof(name), "geometry %u", geometry->id);
		area = mu_area_join(domain, &entry, segments);
	} else {
		segments[0].pages = mu_area_open(domain, area, 0, entry.bytes, name);
	}
	if (!segments[0].pages)
		return area < 0 ? area : -ENOMEM;
	geometry->area = area;
	geometry->pages = segments[0].pages;
	geometry->bounce_area = segments[1].pages;
	for (uint32_t i = 0; i < geometry->nr_own_members; i++)
		geometry->own_members[i].pages = geometry->pages;
	return 0;
}

/* Takes over @members. Returns NULL for lack of memory. */
static struct geometry *create(struct client *client, uint32_t id, struct member_list *members,
			       uint64_t key)
{
	struct geometry *geometry = pool_get(&geometry_pool, GEOMETRY_BYTES);

	if (!geometry) {
		members_free(members);
		return NULL;
	}
	geometry->client = client;
	geometry->id = id;
	geometry->key = key;
	geometry->refcount = 1;
	geometry->optimized = true;
	geometry->members = *members;
	if (!add_own_members(geometry))
		return geometry;
	geometry_put(geometry);
	return NULL;
}

static int add_nodes(struct geometry *geometry)
{
	struct member_list local;

	geometry->nodes = nodes_create(&geometry->members);
	if (!geometry->nodes || members_on_node(&geometry->members, &local))
		return -ENOMEM;
	geometry->nodes->local = create(geometry->client, geometry->id, &local, geometry->key);
	return geometry->nodes->local ? 0 : -ENOMEM;
}

static int register_geometry(struct geometry *geometry)
{
	struct client *client = geometry->client;
	struct geometry **found = tsearch(geometry, &client->geometries, by_id);
	int err;

	if (!found)
		return fail(-ENOMEM, "out of memory");
	if (*found != geometry)
		return fail(-EINVAL, "this task is already in a geometry of id %u", geometry->id);
	err = attach_shared_area(geometry_on_node(geometry));
	if (err)
		tdelete(geometry, &client->geometries, by_id);
	else if (geometry->nodes)
		nodes_open(geometry);
	return err;
}

int geometry_open(struct client *client, uint32_t id, struct member_list *members, uint64_t key,
		  struct geometry **result)
{
	struct geometry *geometry = create(client, id, members, key);
	int err;

	if (!geometry)
		return -ENOMEM;
	err = members_span_nodes(&geometry->members) ? add_nodes(geometry) : 0;
	if (!err) {
		pthread_mutex_lock(&client->lock);
		err = register_geometry(geometry);
		pthread_mutex_unlock(&client->lock);
	}
	if (err)
		geometry_put(geometry);
	else
		*result = geometry;
	return err;
}

void geometry_retire(struct geometry *geometry)
{
	struct client *client = geometry->client;

	pthread_mutex_lock(&client->lock);
	WRITE_ONCE(geometry->destroyed, true);
	tdelete(geometry, &client->geometries, by_id);
	pthread_mutex_unlock(&client->lock);
}

struct geometry *geometry_get(struct geometry *geometry)
{
	atomic_add(&geometry->refcount, 1);
	return geometry;
}

/* The pages outlast each member that has gone, since others may have yet to read its last step. */
static void detach_shared_area(struct geometry *geometry)
{
	struct mu_mapping bounce = { geometry->bounce_area, bounce_area_bytes(geometry) };

	if (geometry->id) {
		mu_area_leave(&geometry->client->domain, geometry->area, geometry->pages, bounce);
		return;
	}
	if (bounce.pages)
		munmap(bounce.pages, bounce.bytes);
	munmap(geometry->pages, pages_bytes(geometry));
}

static void free_geometry(struct geometry *geometry)
{
	for (uint32_t i = 0; i < geometry->nr_own_members; i++)
		member_free(&geometry->own_members[i]);
	if (geometry->pages)
		detach_shared_area(geometry);
	members_free(&geometry->members);
	free(geometry->own_members);
	free(geometry->nodes);
	pool_put(&geometry_pool, &geometry->pooled);
}

void geometry_put(struct geometry *geometry)
{
	if (!geometry || atomic_sub(&geometry->refcount, 1) != 1)
		return;
	if (geometry->nodes)
		mu_subject_close(&geometry->client->domain, &geometry->nodes->subject);
	if (geometry->nodes && geometry->nodes->local)
		free_geometry(geometry->nodes->local);
	free_geometry(geometry);
}

static void put_listed(void *geometry)
{
	geometry_put(geometry);
}

void geometries_close(struct client *client)
{
	tdestroy(client->geometries, put_listed);
}
