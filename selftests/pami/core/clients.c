// SPDX-License-Identifier: MIT
/* Clients that work side by side in one process, with the same dispatch and geometry ids. */
#include <pthread.h>
#include <softmu/layout.h>

#include "selftests/support/job.h"
#include "selftests/support/pattern.h"
#include "selftests/support/task.h"

enum { NR_TENANTS = 3, DISPATCH = 7, GEOMETRY_ID = 42, BURST = 6 };

/* Above the immediate limit. */
#define LONG_BYTES (40 * KIB)
/* Enough to fill a reception FIFO and a lane. */
#define OVERFLOW (3 * MU_FIFO_SLOTS)

/* A client, whose tasks each send to the next. All its data shows its mark. */
static struct tenant {
	size_t mark;
	pami_client_t client;
	pami_context_t context;
	pami_geometry_t team;
	pami_algorithm_t allreduce[2]; /* on the world, and on the team */
	size_t sent, announced, received;
	size_t started, finished; /* all else that has a callback */
	uint64_t term, sums[2];
	size_t rounds;
	char outbox[LONG_BYTES];
} tenants[NR_TENANTS];

struct envelope {
	size_t mark;
	size_t number;
};

/* One for each long message, since the next may land before this one's callback has run. */
struct inbox {
	struct tenant *tenant;
	char data[LONG_BYTES];
};

#define TENANT_UNTIL(tenant, condition) ADVANCEV_UNTIL(&(tenant)->context, 1, condition)

static void landed(pami_context_t context, void *cookie, pami_result_t result)
{
	struct inbox *inbox = cookie;
	struct tenant *tenant = inbox->tenant;

	CHECK_OK(result);
	CHECK(context == tenant->context);
	CHECK(pattern_matches(inbox->data, LONG_BYTES, tenant->mark));
	free(inbox);
	tenant->received++;
}

static void receive(pami_context_t context, void *cookie, const void *header, size_t header_bytes,
		    const void *data, size_t data_bytes, pami_endpoint_t origin, pami_recv_t *recv)
{
	const struct envelope *envelope = header;
	struct tenant *tenant = cookie;

	CHECK(context == tenant->context);
	CHECK_EQ(envelope->mark, tenant->mark);
	CHECK_EQ(envelope->number, tenant->announced++);
	if (recv) {
		struct inbox *inbox = allocate(sizeof(*inbox));

		inbox->tenant = tenant;
		*recv = (pami_recv_t){ inbox, landed, inbox->data, .type = PAMI_TYPE_BYTE };
	} else {
		tenant->received++;
	}
}

static pami_endpoint_t next_task(void)
{
	return (task.id + 1) % task.nr_tasks;
}

static void send_short(struct tenant *tenant, size_t count)
{
	while (count--) {
		struct envelope envelope = { tenant->mark, tenant->sent++ };

		CHECK_OK(send_header(tenant->context, next_task(), DISPATCH, &envelope,
				     sizeof(envelope)));
	}
}

/* One at a time, so its header can have one home. */
static void send_long(struct tenant *tenant)
{
	static struct envelope envelopes[NR_TENANTS];
	struct envelope *envelope = &envelopes[tenant - tenants];
	pami_send_t message = {
		.send.header = { envelope, sizeof(*envelope) },
		.send.data = { tenant->outbox, LONG_BYTES },
		.send.dispatch = DISPATCH,
		.send.dest = next_task(),
	};

	*envelope = (struct envelope){ tenant->mark, tenant->sent++ };
	CHECK_OK(PAMI_Send(tenant->context, &message));
}

static void start_fence(struct tenant *tenant)
{
	tenant->started++;
	CHECK_OK(PAMI_Fence_all(tenant->context, count_event, &tenant->finished));
}

static bool is_settled(const struct tenant *tenant)
{
	return tenant->finished == tenant->started && tenant->received >= tenant->sent;
}

/* The teams have one id, and each client lists the tasks in another order. */
static void form_team(struct tenant *tenant)
{
	pami_task_t members[8];
	pami_geometry_t world;

	for (size_t i = 0; i < task.nr_tasks; i++)
		members[i] = (i + tenant->mark) % task.nr_tasks;
	CHECK_OK(PAMI_Geometry_world(tenant->client, &world));
	tenant->started++;
	CHECK_OK(PAMI_Geometry_create_tasklist(tenant->client, 0, NULL, 0, &tenant->team,
					       tenant->mark % 2 ? world : PAMI_GEOMETRY_NULL,
					       GEOMETRY_ID, members, task.nr_tasks, tenant->context,
					       count_event, &tenant->finished));
	TENANT_UNTIL(tenant, tenant->finished == tenant->started);
	tenant->allreduce[0] = first_algorithm(tenant->client, PAMI_XFER_ALLREDUCE);
	CHECK_OK(PAMI_Geometry_algorithms_query(tenant->team, PAMI_XFER_ALLREDUCE,
						&tenant->allreduce[1], NULL, 1, NULL, NULL, 0));
}

static void move_in(struct tenant *tenant, size_t mark)
{
	char name[32];

	memset(tenant, 0, sizeof(*tenant));
	tenant->mark = mark;
	pattern_fill(tenant->outbox, LONG_BYTES, mark);
	snprintf(name, sizeof(name), "tenant %td", tenant - tenants);
	CHECK_OK(PAMI_Client_create(name, &tenant->client, NULL, 0));
	CHECK_OK(PAMI_Context_createv(tenant->client, NULL, 0, &tenant->context, 1));
	set_handler(tenant->context, DISPATCH, receive, tenant, NO_HINTS);
	form_team(tenant);
}

/* The barrier keeps it from leaving while a peer still waits for it. */
static void move_out(struct tenant *tenant)
{
	pami_xfer_t barrier = { .cb_done = count_event, .cookie = &tenant->finished };

	barrier.algorithm = first_algorithm(tenant->client, PAMI_XFER_BARRIER);
	tenant->started++;
	CHECK_OK(PAMI_Collective(tenant->context, &barrier));
	TENANT_UNTIL(tenant, is_settled(tenant));
	CHECK_EQ(tenant->received, tenant->sent);
	CHECK_OK(PAMI_Context_destroyv(&tenant->context, 1));
	CHECK_OK(PAMI_Client_destroy(&tenant->client));
}

static void start_sum(struct tenant *tenant, size_t geometry)
{
	uint64_t *sum = &tenant->sums[geometry];
	pami_xfer_t xfer = {
		.cb_done = count_event,
		.cookie = &tenant->finished,
		.algorithm = tenant->allreduce[geometry],
		.cmd.xfer_allreduce = {
			.sndbuf = (char *)&tenant->term, .stype = PAMI_TYPE_UNSIGNED_LONG_LONG,
			.rcvbuf = (char *)sum, .rtype = PAMI_TYPE_UNSIGNED_LONG_LONG,
			.stypecount = 1, .rtypecount = 1, .op = PAMI_DATA_SUM,
		},
	};

	tenant->started++;
	CHECK_OK(PAMI_Collective(tenant->context, &xfer));
}

/* Messages, a collective on each geometry, and a fence, all in flight together. */
static void start_round(struct tenant *tenant)
{
	tenant->term = tenant->mark << 32 | ++tenant->rounds;
	send_short(tenant, BURST);
	send_long(tenant);
	start_sum(tenant, 0);
	start_sum(tenant, 1);
	start_fence(tenant);
}

static void check_round(const struct tenant *tenant)
{
	CHECK_EQ(tenant->sums[0], task.nr_tasks * tenant->term);
	CHECK_EQ(tenant->sums[1], task.nr_tasks * tenant->term);
}

/* Advances this client alone. */
static void finish_round(struct tenant *tenant)
{
	TENANT_UNTIL(tenant, is_settled(tenant));
	check_round(tenant);
}

static void work(struct tenant *tenant, size_t rounds)
{
	while (rounds--) {
		start_round(tenant);
		finish_round(tenant);
	}
}

/* Each task starts the clients' rounds in an order of its own. */
JOB_TEST(clients_work_side_by_side, 3)
{
	pami_context_t contexts[NR_TENANTS];
	struct rng rng;

	task_start(1);
	rng = rng_for(task.id);
	for (size_t i = 0; i < NR_TENANTS; i++) {
		move_in(&tenants[i], i);
		contexts[i] = tenants[i].context;
	}
	for (size_t round = 0; round < scaled(100); round++) {
		size_t first = rng_below(&rng, NR_TENANTS);

		for (size_t i = 0; i < NR_TENANTS; i++)
			start_round(&tenants[(first + i) % NR_TENANTS]);
		for (size_t i = 0; i < NR_TENANTS; i++) {
			ADVANCEV_UNTIL(contexts, NR_TENANTS, is_settled(&tenants[i]));
			check_round(&tenants[i]);
		}
	}
	for (size_t i = 0; i < NR_TENANTS; i++)
		move_out(&tenants[i]);
	task_finish();
}

static void *live(void *argument)
{
	struct tenant *tenant = argument;
	size_t index = tenant - tenants;

	/* The first has one long life, while the others come and go. */
	for (size_t life = 0; life < (index ? 3 : 1); life++) {
		move_in(tenant, life * NR_TENANTS + index);
		work(tenant, scaled(index ? 10 : 60));
		move_out(tenant);
	}
	return NULL;
}

JOB_TEST(each_client_can_have_a_thread, 2)
{
	pthread_t threads[NR_TENANTS];

	task_start(1);
	for (size_t i = 0; i < NR_TENANTS; i++)
		CHECK_EQ(pthread_create(&threads[i], NULL, live, &tenants[i]), 0);
	for (size_t i = 0; i < NR_TENANTS; i++)
		CHECK_EQ(pthread_join(threads[i], NULL), 0);
	task_finish();
}

static void start_two(void)
{
	task_start(1);
	move_in(&tenants[0], 0);
	move_in(&tenants[1], 1);
}

static void note_result(pami_context_t context, void *cookie, pami_result_t result)
{
	*(pami_result_t *)cookie = result;
}

/* Task 1 leaves one client. That fails what task 0 awaits there, and nothing in the other. */
JOB_TEST(a_destroyed_client_takes_nothing_of_another_with_it, 2)
{
	struct tenant *leaver = &tenants[0], *stayer = &tenants[1];
	pami_result_t result = PAMI_EAGAIN;
	pami_xfer_t barrier = { .cb_done = note_result, .cookie = &result };

	start_two();
	start_round(stayer);
	if (task.id == 0) {
		barrier.algorithm = first_algorithm(leaver->client, PAMI_XFER_BARRIER);
		CHECK_OK(PAMI_Collective(leaver->context, &barrier));
	}
	task_barrier();
	if (task.id == 0) {
		TENANT_UNTIL(leaver, result != PAMI_EAGAIN);
		CHECK_EQ(result, PAMI_ERROR);
	}
	CHECK_OK(PAMI_Context_destroyv(&leaver->context, 1));
	CHECK_OK(PAMI_Client_destroy(&leaver->client));
	finish_round(stayer);
	work(stayer, scaled(30));
	move_out(stayer);
	task_finish();
}

/* Nobody advances the jammed client: its queues, its fence and its collectives all wait. */
JOB_TEST(a_congested_client_holds_up_no_other, 2)
{
	struct tenant *jammed = &tenants[0], *clear = &tenants[1];
	size_t finished;

	start_two();
	task_barrier();
	finished = jammed->finished;
	send_short(jammed, OVERFLOW);
	start_round(jammed);
	work(clear, scaled(50));
	move_out(clear);
	CHECK_EQ(jammed->announced, 0);
	CHECK_EQ(jammed->finished, finished);
	finish_round(jammed);
	move_out(jammed);
	task_finish();
}

JOB_TEST_MAIN
