// SPDX-License-Identifier: MIT
/* A collective with a bad argument is refused with a reason, and leaves the geometry as it was. */
#include "selftests/support/collective_model.h"
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

static char from[64], to[64];
static size_t callbacks;

static pami_result_t start(pami_xfer_type_t kind, pami_collective_t cmd)
{
	pami_xfer_t xfer = { .cb_done = count_event, .cookie = &callbacks, .cmd = cmd };

	xfer.algorithm = first_algorithm(task.client, kind);
	return PAMI_Collective(task.context, &xfer);
}

/* Starts a copy, named bad, of the arguments @good that @change has spoilt. */
#define REFUSED_IF(kind, good, change)						\
	do {									\
		__typeof__(good) bad = (good);					\
		pami_collective_t cmd = { 0 };					\
										\
		(change);							\
		memcpy(&cmd, &bad, sizeof(bad));				\
		CHECK_RESULT(start(PAMI_XFER_##kind, cmd), PAMI_INVAL);		\
		check_error_says("PAMI_Collective");				\
	} while (0)

static void refuse_exchanges(void)
{
	pami_type_t type = PAMI_TYPE_SIGNED_INT;
	int ones[] = { 1, 1 }, negative[] = { 1, -1 }, places[] = { 0, 1 };
	pami_broadcast_t broadcast = { 0, from, type, 1 };
	pami_gather_t gather = { task.id, from, type, 1, to, type, 1 };
	pami_scatter_t scatter = { task.id, from, type, 1, to, type, 1 };
	pami_alltoallv_int_t alltoall = { from, type, ones, places, to, type, ones, places };

	REFUSED_IF(BROADCAST, broadcast, bad.root = 2);
	REFUSED_IF(BROADCAST, broadcast, bad.buf = NULL);
	REFUSED_IF(BROADCAST, broadcast, bad.buf = PAMI_IN_PLACE);
	REFUSED_IF(BROADCAST, broadcast, bad.type = PAMI_TYPE_NULL);
	REFUSED_IF(BROADCAST, broadcast, bad.typecount = SIZE_MAX / 4 + 2);
	REFUSED_IF(GATHER, gather, bad.root = PAMI_ENDPOINT_NULL);
	REFUSED_IF(GATHER, gather, bad.rcvbuf = NULL);
	REFUSED_IF(GATHER, gather, bad.rtypecount = 2);
	REFUSED_IF(GATHER, gather, (bad.root = !task.id, bad.sndbuf = PAMI_IN_PLACE));
	REFUSED_IF(SCATTER, scatter, bad.sndbuf = PAMI_IN_PLACE);
	REFUSED_IF(SCATTER, scatter, (bad.root = !task.id, bad.rcvbuf = PAMI_IN_PLACE));
	REFUSED_IF(ALLTOALLV_INT, alltoall, bad.stypecounts = NULL);
	REFUSED_IF(ALLTOALLV_INT, alltoall, bad.rdispls = NULL);
	REFUSED_IF(ALLTOALLV_INT, alltoall, bad.rtypecounts = negative);
}

static void ignore(void *target, void *source, size_t bytes, void *cookie)
{
}

static void refuse_reductions(void)
{
	pami_type_t type = PAMI_TYPE_SIGNED_INT;
	size_t ones[] = { 1, 1 }, huge[] = { SIZE_MAX, 2 }, uneven[] = { 3, 5 };
	pami_reduce_t reduce = { task.id, from, type, 1, to, type, 1, PAMI_DATA_SUM, NULL, 0 };
	pami_reduce_scatter_t scatter = { from, type, 2, to, type, ones, ignore, NULL, 0 };

	REFUSED_IF(REDUCE, reduce, bad.root = 2);
	REFUSED_IF(REDUCE, reduce, bad.rtypecount = 2);
	REFUSED_IF(REDUCE, reduce, bad.rcvbuf = PAMI_IN_PLACE);
	REFUSED_IF(REDUCE, reduce, (bad.root = !task.id, bad.sndbuf = PAMI_IN_PLACE));
	REFUSED_IF(REDUCE_SCATTER, scatter, bad.rcounts = NULL);
	REFUSED_IF(REDUCE_SCATTER, scatter, bad.rcounts = huge);
	REFUSED_IF(REDUCE_SCATTER, scatter, bad.stypecount = 1);
	REFUSED_IF(REDUCE_SCATTER, scatter, (bad.rtype = PAMI_TYPE_BYTE, bad.rcounts = uneven));
}

/* Task 1 names no buffer, and both it and the root hear of that. */
static void count_refusal(pami_context_t context, void *cookie, pami_result_t result)
{
	CHECK_RESULT(result, PAMI_INVAL);
	++*(size_t *)cookie;
}

static void give_badly(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, size_t bytes, pami_endpoint_t origin,
		       pami_geometry_t geometry, pami_recv_t *send)
{
	send->addr = task.id ? NULL : from;
	send->type = PAMI_TYPE_BYTE;
	send->local_fn = count_refusal;
	send->cookie = cookie;
}

static pami_result_t set_gatherer(pami_context_t context, pami_algorithm_t algorithm,
				  pami_dispatch_amgather_function handler, void *cookie)
{
	return PAMI_AMCollective_dispatch_set(
		context, algorithm, 0, (pami_dispatch_callback_function){ .amgather = handler },
		cookie, (pami_collective_hint_t){ 0 });
}

static void refuse_active_messages(void)
{
	pami_algorithm_t algorithm = first_algorithm(task.client, PAMI_XFER_AMGATHER);
	pami_amgather_t gather = { 0, from, 8, to, PAMI_TYPE_BYTE, 8 };
	size_t refusals = 0;

	CHECK_RESULT(set_gatherer(NULL, algorithm, give_badly, NULL), PAMI_INVAL);
	CHECK_RESULT(set_gatherer(task.context, task.barrier, give_badly, NULL), PAMI_INVAL);
	CHECK_RESULT(set_gatherer(task.context, algorithm, NULL, NULL), PAMI_INVAL);
	CHECK_OK(set_gatherer(task.context, algorithm, give_badly, &refusals));
	REFUSED_IF(AMGATHER, gather, bad.headers = NULL);
	REFUSED_IF(AMGATHER, gather, bad.rcvbuf = NULL);
	REFUSED_IF(AMGATHER, gather, bad.rtype = PAMI_TYPE_NULL);

	/* A member's mistake must not leave the root waiting. */
	if (task.id == 0)
		CHECK_OK(start(PAMI_XFER_AMGATHER, (pami_collective_t){ .xfer_amgather = gather }));
	ADVANCE_UNTIL(refusals);
}

JOB_TEST(bad_arguments_are_refused, 2)
{
	struct team world;

	task_start(1);
	team_open_world(&world);
	refuse_exchanges();
	refuse_reductions();
	refuse_active_messages();
	team_exercise(&world, 20, KIB);
	CHECK_EQ(callbacks, 0);
	team_close(&world);
	task_finish();
}

JOB_TEST_MAIN
