// SPDX-License-Identifier: MIT
/* A bad argument gets the right code and a text that names the call, and does no harm. */
#include <pthread.h>

#include "selftests/support/job.h"
#include "selftests/support/task.h"

enum { GOOD_ID, SHORT_HEADER_ID, ALWAYS_IMMEDIATE_ID, UNREGISTERED_ID, NO_SUCH_ID = 100000 };

#define NO_SUCH_TASK 1
#define NO_SUCH_CONTEXT (MAX_CONTEXTS << 23)
#define NO_SUCH_NAME ((pami_attribute_name_t)999)

static char buffer[64 * KIB] __attribute__((aligned(8)));
static size_t callbacks, complaints;

/* Goes on after a mistake, so that one run shows them all. */
static void check_refusal(pami_result_t result, pami_result_t wanted, const char *call, int line)
{
	size_t name_length = strcspn(call, "(");
	char text[512] = "";

	PAMI_Error_text(text, sizeof(text));
	if (result == wanted && memmem(text, strlen(text), call, name_length) &&
	    strlen(text) > name_length + 4)
		return;
	fprintf(stderr, "# line %d: %s gave %d and \"%s\"\n", line, call, result, text);
	complaints++;
}

#define REFUSED_WITH(wanted, call) check_refusal(call, wanted, #call, __LINE__)
#define REFUSED(call) check_refusal(call, PAMI_INVAL, #call, __LINE__)

/* Calls @function with a copy, named bad, of the parameters @good that @change has spoilt. */
#define REFUSED_IF(function, good, change)				\
	do {								\
		__typeof__(good) bad = (good);				\
									\
		(change);						\
		REFUSED(function(task.context, &bad));			\
	} while (0)

#define REFUSED_NULLS(function, good)					\
	do {								\
		REFUSED(function(NULL, &(good)));			\
		REFUSED(function(task.context, NULL));			\
	} while (0)

static void start(void)
{
	task_start(1);
	set_handler(task.context, GOOD_ID, count_message, &callbacks, NO_HINTS);
}

/* Only the calls that were good have had any effect, and the context still works. */
static void finish(size_t good_callbacks)
{
	ADVANCE_UNTIL(callbacks >= good_callbacks);
	task_linger();
	CHECK_EQ(callbacks, good_callbacks);
	CHECK_EQ(complaints, 0);
	task_finish();
}

TEST(clients)
{
	pami_configuration_t query[] = { { .name = NO_SUCH_NAME },
					 { .name = PAMI_CLIENT_NUM_TASKS } };
	pami_client_t client = NULL;

	start();
	REFUSED(PAMI_Client_create(NULL, &client, NULL, 0));
	REFUSED(PAMI_Client_create("other", NULL, NULL, 0));
	REFUSED(PAMI_Client_destroy(NULL));
	REFUSED(PAMI_Client_destroy(&client));
	REFUSED(PAMI_Client_query(NULL, &query[1], 1));
	REFUSED(PAMI_Client_query(task.client, NULL, 1));
	REFUSED(PAMI_Client_query(task.client, query, 2));
	EXPECT_EQ(1, query[1].value.intval);
	REFUSED(PAMI_Client_update(NULL, &query[1], 1));
	REFUSED(PAMI_Client_update(task.client, NULL, 1));
	REFUSED(PAMI_Client_update(task.client, &query[1], 1));
	finish(0);
}

TEST(creating_and_querying_contexts)
{
	pami_configuration_t unknown = { .name = PAMI_CLIENT_TASK_ID };
	pami_configuration_t read_only = { .name = PAMI_CONTEXT_DISPATCH_ID_MAX };
	pami_context_t contexts[MAX_CONTEXTS + 1] = { NULL };

	task_start(0);
	REFUSED(PAMI_Context_createv(NULL, NULL, 0, contexts, 1));
	REFUSED(PAMI_Context_createv(task.client, NULL, 0, NULL, 1));
	REFUSED(PAMI_Context_createv(task.client, NULL, 0, contexts, MAX_CONTEXTS + 1));
	REFUSED(PAMI_Context_destroyv(NULL, 1));
	REFUSED(PAMI_Context_destroyv(contexts, 1));
	task_create_contexts(1);
	REFUSED(PAMI_Context_query(NULL, &read_only, 1));
	REFUSED(PAMI_Context_query(task.context, NULL, 1));
	REFUSED(PAMI_Context_query(task.context, &unknown, 1));
	REFUSED(PAMI_Context_update(NULL, &read_only, 1));
	REFUSED(PAMI_Context_update(task.context, &read_only, 1));
	finish(0);
}

static pami_result_t count_work(pami_context_t context, void *cookie)
{
	callbacks++;
	return PAMI_SUCCESS;
}

TEST(using_contexts)
{
	pami_context_t none = NULL;
	pami_work_t work;

	start();
	REFUSED(PAMI_Context_post(NULL, &work, count_work, NULL));
	REFUSED(PAMI_Context_post(task.context, NULL, count_work, NULL));
	REFUSED(PAMI_Context_post(task.context, &work, NULL, NULL));
	REFUSED(PAMI_Context_advance(NULL, 1));
	REFUSED(PAMI_Context_advancev(NULL, 1, 1));
	REFUSED(PAMI_Context_advancev(&none, 1, 1));
	REFUSED(PAMI_Context_trylock_advancev(NULL, 1, 1));
	REFUSED(PAMI_Context_trylock_advancev(&none, 1, 1));
	REFUSED(PAMI_Context_lock(NULL));
	REFUSED(PAMI_Context_trylock(NULL));
	REFUSED(PAMI_Context_unlock(NULL));
	finish(0);
}

TEST(endpoints_and_fences)
{
	pami_endpoint_t endpoint = 0;
	pami_task_t id;
	size_t offset;

	start();
	REFUSED(PAMI_Endpoint_create(NULL, 0, 0, &endpoint));
	REFUSED(PAMI_Endpoint_create(task.client, NO_SUCH_TASK, 0, &endpoint));
	REFUSED(PAMI_Endpoint_create(task.client, 0, MAX_CONTEXTS, &endpoint));
	REFUSED(PAMI_Endpoint_create(task.client, 0, 0, NULL));
	REFUSED(PAMI_Endpoint_query(0, NULL, &offset));
	REFUSED(PAMI_Endpoint_query(0, &id, NULL));
	REFUSED(PAMI_Purge(NULL, &endpoint, 1));
	REFUSED(PAMI_Resume(NULL, &endpoint, 1));
	REFUSED(PAMI_Fence_begin(NULL));
	REFUSED(PAMI_Fence_end(NULL));
	REFUSED(PAMI_Fence_all(NULL, count_event, &callbacks));
	REFUSED(PAMI_Fence_endpoint(NULL, count_event, &callbacks, 0));
	REFUSED(PAMI_Fence_endpoint(task.context, count_event, &callbacks, NO_SUCH_TASK));
	finish(0);
}

TEST(dispatches)
{
	pami_dispatch_callback_function handler = { .p2p = count_message }, none = { NULL };
	pami_dispatch_hint_t contrary = { .buffer_registered = PAMI_HINT_ENABLE,
					  .use_rdma = PAMI_HINT_DISABLE };
	pami_configuration_t limit = { .name = PAMI_DISPATCH_SEND_IMMEDIATE_MAX };
	pami_configuration_t unknown = { .name = NO_SUCH_NAME };
	pami_configuration_t last = { .name = PAMI_CONTEXT_DISPATCH_ID_MAX };

	start();
	CHECK_OK(PAMI_Context_query(task.context, &last, 1));
	REFUSED(PAMI_Dispatch_set(NULL, GOOD_ID, handler, NULL, NO_HINTS));
	REFUSED(PAMI_Dispatch_set(task.context, last.value.intval + 1, handler, NULL, NO_HINTS));
	REFUSED(PAMI_Dispatch_set(task.context, GOOD_ID, none, NULL, NO_HINTS));
	REFUSED(PAMI_Dispatch_set(task.context, GOOD_ID, handler, NULL, contrary));
	REFUSED(PAMI_Dispatch_query(NULL, GOOD_ID, &limit, 1));
	REFUSED(PAMI_Dispatch_query(task.context, NO_SUCH_ID, &limit, 1));
	REFUSED(PAMI_Dispatch_query(task.context, GOOD_ID, NULL, 1));
	REFUSED(PAMI_Dispatch_query(task.context, GOOD_ID, &unknown, 1));
	REFUSED(PAMI_Dispatch_update(NULL, GOOD_ID, &limit, 1));
	REFUSED(PAMI_Dispatch_update(task.context, GOOD_ID, &limit, 1));
	CHECK_OK(send_header(task.context, 0, GOOD_ID, NULL, 0));
	finish(1);
}

TEST(immediate_sends)
{
	pami_send_immediate_t send = { { buffer, 8 }, { buffer, 8 }, .dispatch = GOOD_ID };
	size_t limit;

	start();
	limit = dispatch_attribute(task.context, GOOD_ID, PAMI_DISPATCH_SEND_IMMEDIATE_MAX);
	/* Good ones first: a path that is warm must check as much as a cold one. */
	for (int i = 0; i < 100; i++)
		CHECK_OK(PAMI_Send_immediate(task.context, &send));
	ADVANCE_UNTIL(callbacks == 100);
	REFUSED_NULLS(PAMI_Send_immediate, send);
	REFUSED_IF(PAMI_Send_immediate, send, bad.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Send_immediate, send, bad.dest = NO_SUCH_CONTEXT);
	REFUSED_IF(PAMI_Send_immediate, send, bad.dest = PAMI_ENDPOINT_NULL);
	REFUSED_IF(PAMI_Send_immediate, send, bad.dispatch = UNREGISTERED_ID);
	REFUSED_IF(PAMI_Send_immediate, send, bad.dispatch = NO_SUCH_ID);
	REFUSED_IF(PAMI_Send_immediate, send, bad.header.iov_base = NULL);
	REFUSED_IF(PAMI_Send_immediate, send, bad.data.iov_base = NULL);
	REFUSED_IF(PAMI_Send_immediate, send, bad.header.iov_len = limit - 7);
	REFUSED_IF(PAMI_Send_immediate, send, bad.data.iov_len = limit - 7);
	REFUSED_IF(PAMI_Send_immediate, send, bad.header.iov_len = SIZE_MAX);
	REFUSED_IF(PAMI_Send_immediate, send, bad.data.iov_len = SIZE_MAX);
	finish(100);
}

TEST(sends)
{
	pami_dispatch_hint_t short_header = { .long_header = PAMI_HINT_DISABLE };
	pami_dispatch_hint_t immediate = { .recv_immediate = PAMI_HINT_ENABLE };
	pami_send_t send = { { { buffer, 8 }, { buffer, 8 }, .dispatch = GOOD_ID },
			     { &callbacks, count_event, count_event } };
	size_t limit;

	start();
	set_handler(task.context, SHORT_HEADER_ID, count_message, &callbacks, short_header);
	set_handler(task.context, ALWAYS_IMMEDIATE_ID, count_message, &callbacks, immediate);
	limit = dispatch_attribute(task.context, GOOD_ID, PAMI_DISPATCH_RECV_IMMEDIATE_MAX);
	CHECK_OK(PAMI_Send(task.context, &send));
	REFUSED_NULLS(PAMI_Send, send);
	REFUSED_IF(PAMI_Send, send, bad.send.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Send, send, bad.send.dest = NO_SUCH_CONTEXT);
	REFUSED_IF(PAMI_Send, send, bad.send.dispatch = UNREGISTERED_ID);
	REFUSED_IF(PAMI_Send, send, bad.send.dispatch = NO_SUCH_ID);
	REFUSED_IF(PAMI_Send, send, bad.send.header.iov_base = NULL);
	REFUSED_IF(PAMI_Send, send, bad.send.data.iov_base = NULL);
	REFUSED_IF(PAMI_Send, send, bad.send.data = ((struct iovec){ NULL, MIB }));
	send.send.dispatch = SHORT_HEADER_ID;
	REFUSED_IF(PAMI_Send, send, bad.send.header.iov_len = limit + 1);
	send.send.dispatch = ALWAYS_IMMEDIATE_ID;
	REFUSED_IF(PAMI_Send, send, bad.send.data.iov_len = limit - 7);
	finish(3);
}

static const pami_rma_t good_rma = { .bytes = 8, .cookie = &callbacks, .done_fn = count_event };

TEST(put_and_get)
{
	pami_put_simple_t put = { good_rma, .addr = { buffer, buffer + 8 } };
	pami_get_simple_t get = { good_rma, .addr = { buffer + 16, buffer + 24 } };

	start();
	CHECK_OK(PAMI_Put(task.context, &put));
	REFUSED_NULLS(PAMI_Put, put);
	REFUSED_IF(PAMI_Put, put, bad.rma.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Put, put, bad.addr.local = NULL);
	REFUSED_IF(PAMI_Put, put, bad.addr.remote = NULL);
	CHECK_OK(PAMI_Get(task.context, &get));
	REFUSED_NULLS(PAMI_Get, get);
	REFUSED_IF(PAMI_Get, get, bad.rma.dest = NO_SUCH_CONTEXT);
	REFUSED_IF(PAMI_Get, get, bad.addr.local = NULL);
	REFUSED_IF(PAMI_Get, get, bad.addr.remote = NULL);
	finish(2);
}

TEST(regions)
{
	pami_memregion_t region;
	pami_rput_simple_t put = { good_rma, .rdma = { { &region, 0 }, { &region, 8 } } };
	pami_rget_simple_t get = { good_rma, .rdma = { { &region, 16 }, { &region, 24 } } };
	size_t granted;

	start();
	REFUSED(PAMI_Memregion_create(NULL, buffer, 32, &granted, &region));
	REFUSED(PAMI_Memregion_create(task.context, buffer, 32, &granted, NULL));
	CHECK_OK(PAMI_Memregion_create(task.context, buffer, 32, &granted, &region));
	REFUSED(PAMI_Memregion_destroy(NULL, &region));
	REFUSED(PAMI_Memregion_destroy(task.context, NULL));
	CHECK_OK(PAMI_Rput(task.context, &put));
	REFUSED_NULLS(PAMI_Rput, put);
	REFUSED_IF(PAMI_Rput, put, bad.rma.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Rput, put, bad.rdma.local.mr = NULL);
	REFUSED_IF(PAMI_Rput, put, bad.rdma.remote.mr = NULL);
	CHECK_OK(PAMI_Rget(task.context, &get));
	REFUSED_NULLS(PAMI_Rget, get);
	REFUSED_IF(PAMI_Rget, get, bad.rma.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Rget, get, bad.rdma.local.mr = NULL);
	REFUSED_IF(PAMI_Rget, get, bad.rdma.remote.mr = NULL);
	finish(2);
}

TEST(read_modify_write)
{
	pami_rmw_t rmw = {
		.cookie = &callbacks, .done_fn = count_event,
		.local = buffer, .remote = buffer + 8, .value = buffer + 16, .test = buffer + 24,
		.operation = PAMI_ATOMIC_FETCH_COMPARE_ADD, .type = PAMI_TYPE_SIGNED_LONG_LONG,
	};

	start();
	CHECK_OK(PAMI_Rmw(task.context, &rmw));
	REFUSED_NULLS(PAMI_Rmw, rmw);
	REFUSED_IF(PAMI_Rmw, rmw, bad.dest = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Rmw, rmw, bad.local = NULL);
	REFUSED_IF(PAMI_Rmw, rmw, bad.remote = NULL);
	REFUSED_IF(PAMI_Rmw, rmw, bad.remote = buffer + 4);
	REFUSED_IF(PAMI_Rmw, rmw, bad.value = NULL);
	REFUSED_IF(PAMI_Rmw, rmw, bad.test = NULL);
	REFUSED_IF(PAMI_Rmw, rmw, bad.operation = 0);
	REFUSED_IF(PAMI_Rmw, rmw, bad.operation = PAMI_ATOMIC_COMPARE);
	REFUSED_IF(PAMI_Rmw, rmw, bad.operation = PAMI_ATOMIC_FETCH | PAMI_ATOMIC_COMPARE);
	REFUSED_IF(PAMI_Rmw, rmw, bad.operation = PAMI_ATOMIC_FETCH_COMPARE_XOR + 1);
	REFUSED_IF(PAMI_Rmw, rmw, bad.type = NULL);
	REFUSED_IF(PAMI_Rmw, rmw, bad.type = PAMI_TYPE_DOUBLE);
	REFUSED_IF(PAMI_Rmw, rmw, bad.type = PAMI_TYPE_SIGNED_SHORT);
	finish(1);
}

TEST(geometries)
{
	pami_algorithm_t algorithm;
	pami_geometry_t world;
	size_t counts[2];

	start();
	REFUSED(PAMI_Geometry_world(NULL, &world));
	REFUSED(PAMI_Geometry_world(task.client, NULL));
	CHECK_OK(PAMI_Geometry_world(task.client, &world));
	REFUSED(PAMI_Geometry_algorithms_num(NULL, PAMI_XFER_BARRIER, counts));
	REFUSED(PAMI_Geometry_algorithms_num(world, PAMI_XFER_COUNT, counts));
	REFUSED(PAMI_Geometry_algorithms_num(world, PAMI_XFER_BARRIER, NULL));
	REFUSED(PAMI_Geometry_algorithms_query(NULL, PAMI_XFER_BARRIER, &algorithm, NULL, 1, NULL,
					       NULL, 0));
	REFUSED(PAMI_Geometry_algorithms_query(world, PAMI_XFER_COUNT, &algorithm, NULL, 1, NULL,
					       NULL, 0));
	REFUSED(PAMI_Geometry_algorithms_query(world, PAMI_XFER_BARRIER, NULL, NULL, 1, NULL, NULL,
					       0));
	finish(0);
}

TEST(barrier_and_broadcast)
{
	pami_xfer_t xfer = { count_event, &callbacks,
			     .cmd.xfer_broadcast = { 0, buffer, PAMI_TYPE_DOUBLE, 1 } };

	task_start(2);
	xfer.algorithm = task.broadcast;
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	REFUSED_NULLS(PAMI_Collective, xfer);
	REFUSED(PAMI_Collective(task.contexts[1], &xfer));
	REFUSED_IF(PAMI_Collective, xfer, bad.algorithm = PAMI_ALGORITHM_NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_broadcast.root = NO_SUCH_TASK);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_broadcast.root = endpoint_of(0, 1));
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_broadcast.buf = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_broadcast.type = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_broadcast.typecount = SIZE_MAX / 8 + 2);
	finish(1);
}

TEST(allreduce)
{
	pami_xfer_t xfer = { count_event, &callbacks,
			     .cmd.xfer_allreduce = { buffer, PAMI_TYPE_DOUBLE, 2, buffer + 64,
						     PAMI_TYPE_DOUBLE, 2, PAMI_DATA_SUM, NULL,
						     0 } };

	start();
	xfer.algorithm = task.allreduce;
	CHECK_OK(PAMI_Collective(task.context, &xfer));
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.sndbuf = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.rcvbuf = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.stype = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.rtype = NULL);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.rtypecount = 1);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.op = PAMI_DATA_BXOR);
	REFUSED_IF(PAMI_Collective, xfer, bad.cmd.xfer_allreduce.op = PAMI_DATA_MAXLOC);
	finish(1);
}

TEST(extensions)
{
	pami_extension_t extension;
	uint64_t *words, own;

	start();
	REFUSED_WITH(PAMI_UNIMPL, PAMI_Extension_open(task.client, "EXT_none", &extension));
	REFUSED_WITH(PAMI_UNIMPL, PAMI_Extension_open(task.client, "bgq_l2atomic", &extension));
	REFUSED(PAMI_Extension_open(task.client, NULL, &extension));
	REFUSED(PAMI_Extension_open(task.client, "EXT_bgq_l2atomic", NULL));
	REFUSED(PAMI_Extension_close(NULL));
	CHECK_OK(PAMI_Extension_open(task.client, "EXT_bgq_l2atomic", &extension));
	EXPECT_EQ(NULL, PAMI_Extension_symbol(NULL, "node_free"));
	EXPECT_EQ(NULL, PAMI_Extension_symbol(extension, NULL));
	CHECK_OK(PAMI_Extension_close(extension));
	REFUSED(PAMIX_L2_alloc(NULL, "key", 1, &words));
	REFUSED(PAMIX_L2_alloc(task.client, NULL, 1, &words));
	REFUSED(PAMIX_L2_alloc(task.client, "key", 1, NULL));
	EXPECT_NE(PAMI_SUCCESS, PAMIX_L2_alloc(task.client, "key", SIZE_MAX / 8 + 2, &words));
	CHECK_OK(PAMIX_L2_alloc(task.client, "key", 1, &words));
	REFUSED(PAMIX_L2_free(NULL, words));
	REFUSED(PAMIX_L2_free(task.client, &own));
	CHECK_OK(PAMIX_L2_free(task.client, words));
	REFUSED(PAMIX_L2_free(task.client, words));
	finish(0);
}

static void *fail_differently(void *unused)
{
	REFUSED(PAMI_Context_unlock(NULL));
	return NULL;
}

TEST(the_error_text_is_the_threads_own_and_fits_its_buffer)
{
	pami_result_t result = PAMI_Context_advance(NULL, 1);
	char text[512], cut[] = "xxxxxxxx";
	pthread_t other;
	size_t length;

	ASSERT_EQ(0, pthread_create(&other, NULL, fail_differently, NULL));
	ASSERT_EQ(0, pthread_join(other, NULL));
	check_refusal(result, PAMI_INVAL, "PAMI_Context_advance()", __LINE__);
	EXPECT_EQ(0, complaints);
	length = PAMI_Error_text(text, sizeof(text));
	EXPECT_EQ(strlen(text), length);
	EXPECT_EQ(4, PAMI_Error_text(cut, 5));
	EXPECT_EQ(0, memcmp(cut, text, 4));
	EXPECT_EQ(0, memcmp(cut + 4, "\0xxx", 5));
	EXPECT_EQ(0, PAMI_Error_text(NULL, 0));
}

JOB_TEST_MAIN
