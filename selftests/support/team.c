// SPDX-License-Identifier: MIT
#include "selftests/support/team.h"

bool team_open(struct team *team, pami_geometry_t geometry, size_t offset,
	       const pami_endpoint_t *members, size_t size, uint64_t seed)
{
	pami_endpoint_t self = endpoint_of(task.id, offset);

	CHECK(size <= MAX_MEMBERS);
	*team = (struct team){
		.geometry = geometry,
		.context = task.contexts[offset],
		.size = size,
		.common = rng_for(seed),
		.own = rng_for(~(seed << 32 | self)),
	};
	memcpy(team->members, members, size * sizeof(*members));
	while (team->rank < size && members[team->rank] != self)
		team->rank++;
	return team->rank < size;
}

void team_open_world(struct team *team)
{
	pami_endpoint_t members[MAX_MEMBERS];

	CHECK(task.nr_tasks <= MAX_MEMBERS);
	for (pami_task_t id = 0; id < task.nr_tasks; id++)
		members[id] = id;
	CHECK(team_open(team, world_geometry(), 0, members, task.nr_tasks, task.nr_tasks));
	team->arrivals = task_shared_words(task.nr_tasks);
}

void team_close(struct team *team)
{
	for (size_t i = 0; i < ARRAY_LENGTH(team->kept); i++) {
		CHECK(!team->kept[i].busy);
		free(team->kept[i].start);
		team->kept[i] = (struct kept_memory){ 0 };
	}
}

void team_create(struct team *team, unsigned int id, pami_task_t *tasks, size_t size)
{
	pami_geometry_t geometry;
	size_t created = 0;

	CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometry,
					       PAMI_GEOMETRY_NULL, id, tasks, size, task.context,
					       count_event, &created));
	ADVANCE_UNTIL(created);
	CHECK(team_open(team, geometry, 0, tasks, size, id));
}

void team_destroy(struct team *team)
{
	size_t destroyed = 0;

	team_close(team);
	CHECK_OK(PAMI_Geometry_destroy(task.client, &team->geometry, team->context, count_event,
				       &destroyed));
	CHECK(team->geometry == PAMI_GEOMETRY_NULL && !destroyed);
	ADVANCEV_UNTIL(&team->context, 1, destroyed);
}

pami_geometry_t world_geometry(void)
{
	pami_geometry_t world;

	CHECK_OK(PAMI_Geometry_world(task.client, &world));
	return world;
}

size_t nr_algorithms(pami_geometry_t geometry, pami_xfer_type_t kind)
{
	size_t lengths[2];

	CHECK_OK(PAMI_Geometry_algorithms_num(geometry, kind, lengths));
	CHECK(lengths[0] >= 1 && lengths[0] <= MAX_ALGORITHMS);
	return lengths[0];
}

pami_algorithm_t algorithm_at(pami_geometry_t geometry, pami_xfer_type_t kind, size_t index)
{
	pami_algorithm_t algorithms[MAX_ALGORITHMS];
	size_t count = nr_algorithms(geometry, kind);

	CHECK_OK(PAMI_Geometry_algorithms_query(geometry, kind, algorithms, NULL, count, NULL, NULL,
						0));
	return algorithms[index % count];
}

void shuffle_tasks(pami_task_t *tasks, struct rng *rng)
{
	for (pami_task_t id = 0; id < task.nr_tasks; id++) {
		size_t other = rng_below(rng, id + 1);

		tasks[id] = other < id ? tasks[other] : id;
		tasks[other] = id;
	}
}
