// SPDX-License-Identifier: MIT
/* Shared memory comes back when its last user has gone, also by death; and who backs it is chosen. */
#include <signal.h>
#include <sys/resource.h>
#include <unistd.h>

#include "lib/mu/shm/node.h"
#include "lib/mu/shm/node_lock.h"
#include "lib/pami/private.h"
#include "selftests/support/job.h"
#include "selftests/support/task.h"
#include "selftests/support/usage.h"

enum { SURVIVOR, VICTIM, NR_GEOMETRIES = 50 };

static pami_geometry_t geometries[NR_GEOMETRIES];
static size_t events;

/* An operation on a geometry with a dead member ends with an error. */
static void count_end(pami_context_t context, void *cookie, pami_result_t result)
{
	events++;
}

static void await_events(size_t count)
{
	ADVANCE_UNTIL(events == count);
	events = 0;
}

static void create_all(size_t nr_members)
{
	for (int i = 0; i < NR_GEOMETRIES; i++)
		CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, &geometries[i],
						       NULL, 1 + i,
						       (pami_task_t[]){ SURVIVOR, VICTIM },
						       nr_members, task.context, count_end, NULL));
	await_events(NR_GEOMETRIES);
}

static void destroy_all(void)
{
	for (int i = 0; i < NR_GEOMETRIES; i++)
		CHECK_OK(PAMI_Geometry_destroy(task.client, &geometries[i], task.context, count_end,
					       NULL));
	await_events(NR_GEOMETRIES);
}

static void lose_victim(void)
{
	task_barrier();
	if (task.id == VICTIM)
		raise(SIGKILL);
	ADVANCE_UNTIL(mu_task_has_ended(VICTIM));
}

/* After this the registry's tables are there, and no shared area is in use. */
static size_t bytes_at_rest(void)
{
	if (task.id == SURVIVOR) {
		create_all(1);
		destroy_all();
	}
	return memfd_bytes("softmu-job");
}

static size_t start(void)
{
	size_t bytes;

	task_start(1);
	task_barrier();
	bytes = bytes_at_rest();
	task_barrier();
	return bytes;
}

#define OUTLIVING_TEST(name)                             \
	TEST(name)                                       \
	{                                                \
		ASSERT_TRUE(job_outlives_one(#name, 2, "")); \
	}                                                \
	JOB_BODY(name)

OUTLIVING_TEST(a_member_dies_before_the_other_leaves)
{
	size_t before = start();

	create_all(2);
	lose_victim();
	destroy_all();
	CHECK_EQ(memfd_bytes("softmu-job"), before);
	job_vouch();
}

OUTLIVING_TEST(a_member_dies_after_the_other_has_left)
{
	size_t before = start();

	create_all(2);
	if (task.id == SURVIVOR)
		destroy_all();
	CHECK(memfd_bytes("softmu-job") > before);
	lose_victim();
	CHECK_EQ(bytes_at_rest(), before);
	job_vouch();
}

OUTLIVING_TEST(a_member_dies_before_it_comes)
{
	size_t before = start();

	lose_victim();
	for (int round = 0; round < 3; round++) {
		create_all(2);
		destroy_all();
		CHECK_EQ(memfd_bytes("softmu-job"), before);
	}
	job_vouch();
}

/* The lock holds the victim up between its departure and its closing of the domain. */
NODE_TEST(a_member_destroys_its_client_before_it_comes, 2)
{
	size_t before = start();
	pami_client_t other;

	if (task.id == SURVIVOR) {
		/* After any departure, a creation looks at its members' presence. */
		CHECK_OK(PAMI_Client_create("other", &other, NULL, 0));
		CHECK_OK(PAMI_Client_destroy(&other));
		before = bytes_at_rest();
		mu_node_lock();
	}
	task_barrier();
	if (task.id == VICTIM) {
		task_stop();
		COMPUTE_UNTIL(mu_task_has_ended(SURVIVOR));
		return;
	}
	create_all(2);
	destroy_all();
	task_linger();
	CHECK(bytes_at_rest() > before);
	mu_node_unlock();
	COMPUTE_UNTIL(bytes_at_rest() <= before);
}

TEST(closing_the_descriptor_of_the_lock_ends_the_job)
{
	ASSERT_EQ(1, job_run("close_the_heap", 1, NULL));
}

JOB_BODY(close_the_heap)
{
	task_start(1);
	for (int fd = 3; fd < 100; fd++) {
		char path[32], target[64] = "";

		snprintf(path, sizeof(path), "/proc/self/fd/%d", fd);
		if (readlink(path, target, sizeof(target) - 1) > 0 && strstr(target, "softmu-heap"))
			close(fd);
	}
	mu_node_lock();
}

static size_t bytes_in_use(void)
{
	size_t bytes;

	create_all(1);
	bytes = memfd_bytes("softmu-job");
	destroy_all();
	return bytes;
}

/* The first area still has a place for the dead member. If it is freed twice, two will share it. */
OUTLIVING_TEST(an_id_comes_back_before_its_area_is_left)
{
	size_t before;

	start();
	lose_victim();
	before = bytes_in_use();
	for (int round = 0; round < 2; round++) {
		CHECK_OK(PAMI_Geometry_create_tasklist(task.client, 0, NULL, 0, geometries, NULL, 1,
						       (pami_task_t[]){ SURVIVOR, VICTIM }, 2,
						       task.context, count_end, NULL));
		await_events(1 + round);
		CHECK_OK(PAMI_Geometry_destroy(task.client, geometries, task.context, count_end,
					       NULL));
	}
	await_events(1);
	CHECK_EQ(bytes_in_use(), before);
	job_vouch();
}

/* A node has 255 domains. */
OUTLIVING_TEST(clients_do_not_wait_for_the_dead_to_destroy_them)
{
	size_t before = start();
	pami_client_t client;

	lose_victim();
	for (int round = 0; round < 300; round++) {
		CHECK_OK(PAMI_Client_create("again", &client, NULL, 0));
		CHECK_OK(PAMI_Client_destroy(&client));
	}
	CHECK_EQ(memfd_bytes("softmu-job"), before);
	job_vouch();
}

JOB_TEST(each_task_backs_its_own_part, 2)
{
	char *memory = NULL;

	task_start(1);
	if (task.id == 0)
		CHECK_OK(softmu_memory_alloc_unbacked(3 * MIB, (void **)&memory));
	memory = task_address_in(0, memory);
	if (task.id == 1) {
		CHECK_EQ(memfd_bytes("softmu-heap"), 0);
		CHECK_OK(softmu_memory_back(0, memory + MIB, 2 * MIB));
		CHECK_EQ(memfd_bytes("softmu-heap"), 2 * MIB);
		CHECK_RESULT(softmu_memory_back(0, memory + MIB, 3 * MIB), PAMI_INVAL);
	}
	task_finish();
}

/* Task 1 has found the arena, and waits for the lock to learn where it lies, when task 0 frees it. */
NODE_TEST(an_arena_closes_while_a_neighbour_maps_it, 2)
{
	char *memory = NULL;

	set_limit(RLIMIT_FSIZE, 256 * MIB);
	task_start(1);
	if (task.id == 0)
		CHECK_OK(PAMIX_Memory_alloc(task.client, 8 * MIB, (void **)&memory));
	memory = task_address_in(0, memory);
	task_barrier();
	if (task.id == 0)
		mu_node_lock();
	task_barrier();
	if (task.id == 0) {
		nap_ns(100 * NSEC_PER_MSEC);
		CHECK_OK(PAMIX_Memory_free(task.client, memory));
		mu_node_unlock();
	} else {
		PAMIX_Memory_map(task.client, 0, memory, 1);
	}
	task_barrier();
	if (task.id == 0)
		CHECK_OK(PAMIX_Memory_alloc(task.client, 16 * MIB, (void **)&memory));
	CHECK(PAMIX_Memory_map(task.client, 0, task_address_in(0, memory), 16 * MIB));
	task_finish();
}

JOB_TEST_MAIN
