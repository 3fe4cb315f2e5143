// SPDX-License-Identifier: MIT
/* Geometries so large that a member's cell in a stage is a word or two. Only the root ever calls. */
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

enum { MOST_MEMBERS = 4096, NR_TASKS = MOST_MEMBERS / MAX_CONTEXTS + 1 };

static pami_result_t start_scatterv(size_t size)
{
	static pami_endpoint_t members[MOST_MEMBERS + 1];
	static size_t counts[MOST_MEMBERS + 1], displacements[MOST_MEMBERS + 1];
	static char source[100], target[100];
	pami_xfer_t xfer = { .cmd.xfer_scatterv = { 0, source, PAMI_TYPE_BYTE, counts,
						    displacements, target, PAMI_TYPE_BYTE,
						    sizeof(target) } };
	pami_geometry_t geometry;

	for (size_t i = 0; i < size; i++) {
		members[i] = endpoint_of(i % NR_TASKS, i / NR_TASKS);
		counts[i] = sizeof(source);
	}
	CHECK_OK(PAMI_Geometry_create_endpointlist(task.client, NULL, 0, &geometry, size, members,
						   size, task.context, NULL, NULL));
	CHECK_OK(PAMIX_Geometry_algorithm(geometry, PAMI_XFER_SCATTERV, "", &xfer.algorithm));
	return PAMI_Collective(task.context, &xfer);
}

JOB_TEST(a_cell_has_room_for_its_note_and_for_data, NR_TASKS)
{
	task_start(1);
	if (task.id != 0)
		return;
	CHECK_OK(start_scatterv(MOST_MEMBERS));
	CHECK_RESULT(start_scatterv(MOST_MEMBERS + 1), PAMI_ENOMEM);
	check_error_says("too many: a scatterv or an alltoallv takes 4096");
}

JOB_TEST_MAIN
