// SPDX-License-Identifier: MIT
/* Clients: their attributes, their independence of each other, and their coming and going. */
#include <sys/sysinfo.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"

enum { NAME_BYTES = 128, NR_CLIENTS = 4, MESSAGES_PER_CLIENT = 200 };

static size_t number(pami_attribute_name_t name)
{
	return task_attribute(name).intval;
}

static void check_who_we_are(size_t nr_tasks)
{
	const size_t *local_tasks = task_attribute(PAMI_CLIENT_LOCAL_TASKS).intarray;
	const char *own_name = task_attribute(PAMI_CLIENT_PROCESSOR_NAME).chararray;

	CHECK_EQ(task.nr_tasks, nr_tasks);
	CHECK_EQ(number(PAMI_CLIENT_NUM_LOCAL_TASKS), nr_tasks);
	CHECK_EQ(task_sum(UINT64_C(1) << task.id), (1 << nr_tasks) - 1);
	CHECK(own_name[0] && strlen(own_name) < NAME_BYTES);
	for (pami_task_t id = 0; id < nr_tasks; id++) {
		char name[NAME_BYTES] = "";

		CHECK_EQ(local_tasks[id], id);
		snprintf(name, sizeof(name), "%s", own_name);
		task_broadcast(id, name, sizeof(name));
		CHECK_EQ(strcmp(name, own_name) == 0, id == task.id);
	}
}

static void check_machine(void)
{
	const char *backing = task_attribute(PAMIX_CLIENT_BACKING).chararray;
	const char *chosen = getenv("SOFTMU_BACKING") ?: "auto";
	size_t mebibytes = (size_t)get_phys_pages() * getpagesize() / MIB;

	CHECK(!strcmp(backing, "driver") || !strcmp(backing, "embedded"));
	CHECK(!strcmp(chosen, "auto") || !strcmp(chosen, backing));
	CHECK_EQ(number(PAMI_CLIENT_NUM_CONTEXTS), MAX_CONTEXTS);
	CHECK(number(PAMI_CLIENT_CONST_CONTEXTS));
	CHECK_EQ(number(PAMI_CLIENT_MEMREGION_SIZE), sizeof(pami_memregion_t));
	CHECK_EQ(number(PAMI_CLIENT_MEM_SIZE), mebibytes);
	CHECK(number(PAMI_CLIENT_HWTHREADS_AVAILABLE) >= 1);
	CHECK(number(PAMI_CLIENT_HWTHREADS_AVAILABLE) <= (size_t)get_nprocs_conf());
	CHECK(number(PAMI_CLIENT_CLOCK_MHZ) > 0);
}

/* The ticks are read inside and outside two readings of the seconds, so delays do no harm. */
static void check_clocks(void)
{
	double ticks_per_second = 1e6 * number(PAMI_CLIENT_WTIMEBASE_MHZ);
	double tick = task_attribute(PAMI_CLIENT_WTICK).doubleval;
	unsigned long long outer = PAMI_Wtimebase(task.client), inner;
	double seconds = PAMI_Wtime(task.client);

	inner = PAMI_Wtimebase(NULL);
	usleep(20000);
	inner = PAMI_Wtimebase(NULL) - inner;
	seconds = PAMI_Wtime(NULL) - seconds;
	outer = PAMI_Wtimebase(task.client) - outer;
	CHECK(tick > 0 && tick <= 0.01);
	CHECK(seconds >= 0.019);
	CHECK(inner / ticks_per_second <= 1.1 * seconds &&
	      seconds <= 1.1 * outer / ticks_per_second);
}

static void check_endpoints(void)
{
	for (size_t i = 0; i < task.nr_tasks * MAX_CONTEXTS; i++) {
		pami_endpoint_t endpoint = endpoint_of(i / MAX_CONTEXTS, i % MAX_CONTEXTS);
		pami_task_t id;
		size_t offset;

		CHECK_EQ(endpoint, (i % MAX_CONTEXTS) << 23 | i / MAX_CONTEXTS);
		CHECK_OK(PAMI_Endpoint_query(endpoint, &id, &offset));
		CHECK_EQ(id * MAX_CONTEXTS + offset, i);
	}
}

NODE_TEST(attributes_describe_the_job, 3)
{
	task_start(1);
	check_who_we_are(3);
	check_machine();
	check_clocks();
	check_endpoints();
	task_finish();
}

TEST(a_program_started_alone_is_a_job_of_one)
{
	task_start(1);
	check_who_we_are(1);
	task_finish();
}

TEST(creation_skips_names_that_it_does_not_know)
{
	pami_configuration_t advice[] = {
		{ PAMI_GEOMETRY_OPTIMIZE, { 1 } },	{ PAMI_CLIENT_NONCONTIG, { 0 } },
		{ PAMI_CLIENT_MEMORY_OPTIMIZE, { 1 } }, { PAMI_CLIENT_CONST_CONTEXTS, { 1 } },
		{ PAMI_ATTRIBUTE_NAME_EXT + 16, { 1 } },
	};
	pami_context_t context;
	pami_client_t client;

	CHECK_OK(PAMI_Client_create("any name", &client, advice, ARRAY_LENGTH(advice)));
	CHECK_OK(PAMI_Context_createv(client, advice, ARRAY_LENGTH(advice), &context, 1));
	CHECK_OK(PAMI_Context_destroyv(&context, 1));
	CHECK_OK(PAMI_Client_destroy(&client));
	EXPECT_EQ(PAMI_CONTEXT_NULL, context);
	EXPECT_EQ(PAMI_CLIENT_NULL, client);
}

/* Messages carry the mark of the client that sent them. */
struct inbox {
	size_t mark;
	size_t received;
};

static void check_mark(pami_context_t context, void *cookie, const void *header,
		       size_t header_bytes, const void *data, size_t data_bytes,
		       pami_endpoint_t origin, pami_recv_t *recv)
{
	struct inbox *inbox = cookie;

	CHECK_EQ(*(const size_t *)header, inbox->mark);
	inbox->received++;
}

static struct guest_client {
	pami_client_t client;
	pami_context_t context;
	struct inbox inbox;
	size_t barriers;
} clients[NR_CLIENTS];

static void open_client(struct guest_client *guest, size_t mark)
{
	char name[64];

	/* The names differ only far from their start. */
	snprintf(name, sizeof(name), "one of several clients with rather long names: %zu", mark);
	CHECK_OK(PAMI_Client_create(name, &guest->client, NULL, 0));
	CHECK_OK(PAMI_Context_createv(guest->client, NULL, 0, &guest->context, 1));
	guest->inbox.mark = mark;
	set_handler(guest->context, 0, check_mark, &guest->inbox, NO_HINTS);
}

static void start_barrier(struct guest_client *guest)
{
	pami_xfer_t barrier = { .cb_done = count_event, .cookie = &guest->barriers };

	barrier.algorithm = first_algorithm(guest->client, PAMI_XFER_BARRIER);
	CHECK_OK(PAMI_Collective(guest->context, &barrier));
}

/* Advances this client alone, and is the end of it while the others live on. */
static void close_client(struct guest_client *guest)
{
	CHECK_EQ(guest->inbox.received + guest->barriers, 0);
	ADVANCEV_UNTIL(&guest->context, 1, guest->barriers);
	ADVANCEV_UNTIL(&guest->context, 1, guest->inbox.received == MESSAGES_PER_CLIENT);
	CHECK_OK(PAMI_Context_destroyv(&guest->context, 1));
	CHECK_OK(PAMI_Client_destroy(&guest->client));
}

JOB_TEST(clients_are_isolated, 2)
{
	task_start(1);
	for (size_t i = 0; i < NR_CLIENTS; i++)
		open_client(&clients[i], i);
	for (size_t i = 0; i < NR_CLIENTS * MESSAGES_PER_CLIENT; i++) {
		size_t mark = i % NR_CLIENTS;

		CHECK_OK(send_header(clients[mark].context, !task.id, 0, &mark, sizeof(mark)));
	}
	/* Opposite orders: barriers match within a client, not across clients. */
	for (size_t i = 0; i < NR_CLIENTS; i++)
		start_barrier(&clients[task.id ? i : NR_CLIENTS - 1 - i]);
	task_barrier();
	for (size_t i = 0; i < NR_CLIENTS; i++)
		close_client(&clients[i]);
	task_finish();
}

static size_t count_shared_mappings(void)
{
	FILE *maps = fopen("/proc/self/maps", "re");
	char line[4096];
	size_t count = 0;

	CHECK(maps);
	while (fgets(line, sizeof(line), maps))
		count += strstr(line, " rw-s ") != NULL;
	fclose(maps);
	return count;
}

/* Leaves a message unread, which the next client of the same name must not see. */
static void live_once(size_t life)
{
	struct inbox inbox = { .mark = life };
	pami_endpoint_t next;

	task_start(1 + life % 3);
	next = (task.id + 1) % task.nr_tasks;
	set_handler(task.context, 0, check_mark, &inbox, NO_HINTS);
	CHECK_OK(send_header(task.context, next, 0, &life, sizeof(life)));
	ADVANCE_UNTIL(inbox.received);
	CHECK_EQ(task_sum(life), life * task.nr_tasks);
	task_barrier();
	CHECK_OK(send_header(task.context, next, 0, &life, sizeof(life)));
	task_stop();
}

/* Natively, more lives than a job has domains. */
NODE_TEST(a_client_can_be_created_again_and_again, 3)
{
	size_t descriptors, mappings;

	live_once(0);
	descriptors = count_entries("/proc/self/fd");
	mappings = count_shared_mappings();
	for (size_t life = 1; life < scaled(300); life++)
		live_once(life);
	CHECK_EQ(count_entries("/proc/self/fd"), descriptors);
	CHECK_EQ(count_shared_mappings(), mappings);
}

JOB_TEST_MAIN
