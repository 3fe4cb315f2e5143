// SPDX-License-Identifier: MIT
/* The handlers of active-message collectives. coll/collectives.c runs these at every job size. */
#include "selftests/support/am_collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { LATE_IDS = 100 };

static void step_second_context(void)
{
	PAMI_Context_advance(task.contexts[1], 1);
}

static void open_on_second_contexts(struct team *team, struct rng *common)
{
	pami_endpoint_t members[MAX_MEMBERS];
	pami_geometry_t geometry;
	size_t created = 0;

	shuffle_tasks(members, common);
	for (size_t i = 0; i < task.nr_tasks; i++)
		members[i] = endpoint_of(members[i], 1);
	CHECK_OK(PAMI_Geometry_create_endpointlist(task.client, NULL, 0, &geometry, 1, members,
						   task.nr_tasks, task.context, count_event,
						   &created));
	ADVANCE_UNTIL(created);
	CHECK(team_open(team, geometry, 1, members, task.nr_tasks, 0));
}

JOB_TEST(handlers_may_be_late_asleep_or_on_other_contexts, 3)
{
	struct team world, other;
	size_t messages = 0;

	task_start(2);
	team_open_world(&world);
	open_on_second_contexts(&other, &world.common);
	set_handler(task.context, 0, count_message, &messages, NO_HINTS);
	for (size_t i = 0; i < scaled(8); i++) {
		am_run_round(&world, 0, false, step_blocking);
		am_run_round(&other, 0, false, step_second_context);
		am_run_round(&world, LATE_IDS + 12 * i, true, step_epoll);
	}

	/* The ids of messages are apart from those of collectives. */
	CHECK_OK(send_header(task.context, task.id, 0, NULL, 0));
	ADVANCE_UNTIL(messages);
	CHECK_EQ(messages, 1);
	team_destroy(&other);
	task_finish();
}

JOB_TEST_MAIN
