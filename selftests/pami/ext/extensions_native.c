// SPDX-License-Identifier: MIT
/* The extensions that tell where tasks are, declared here as programs declare them. */
#include "selftests/support/job.h"
#include "selftests/support/waiting.h"

#define UNTOUCHED 77

struct torus_information {
	size_t dims;
	size_t *coord, *size, *torus;
};

static const struct torus_information *torus;
static pami_result_t (*task2torus)(pami_task_t task, size_t coordinates[]);
static pami_result_t (*torus2task)(size_t coordinates[], pami_task_t *task);

JOB_TEST(every_task_is_local_even_after_close, 2)
{
	pami_extension_t extension;
	uintptr_t stride, bitmask;
	const uint8_t *base;

	task_start(1);
	CHECK_OK(PAMI_Extension_open(task.client, "EXT_is_local_task", &extension));
	base = PAMI_Extension_symbol(extension, "base");
	stride = (uintptr_t)PAMI_Extension_symbol(extension, "Stride");
	bitmask = (uintptr_t)PAMI_Extension_symbol(extension, "BITMASK");
	/* Programs take a NULL symbol for a failure, whatever its type. */
	CHECK(base && stride && bitmask);
	CHECK(!PAMI_Extension_symbol(extension, "information"));
	CHECK_OK(PAMI_Extension_close(extension));
	task_finish();
	for (size_t id = 0; id < task.nr_tasks; id++)
		CHECK(base[id * stride] & bitmask);
}

static void open_torus(void)
{
	const struct torus_information *(*information)(void);
	pami_extension_t extension;

	CHECK_OK(PAMI_Extension_open(task.client, "EXT_torus_network", &extension));
	information = PAMI_Extension_symbol(extension, "information");
	task2torus = PAMI_Extension_symbol(extension, "task2torus");
	torus2task = PAMI_Extension_symbol(extension, "torus2task");
	CHECK(information && task2torus && torus2task);
	torus = information();
	CHECK_OK(PAMI_Extension_close(extension));
}

static void check_place(pami_task_t id, size_t expected[])
{
	size_t found[9], bytes = torus->dims * sizeof(size_t);
	pami_task_t back;

	found[torus->dims] = UNTOUCHED;
	CHECK_OK(task2torus(id, found));
	CHECK_EQ(memcmp(found, expected, bytes), 0);
	CHECK_EQ(found[torus->dims], UNTOUCHED);
	CHECK_OK(torus2task(expected, &back));
	CHECK_EQ(back, id);
	CHECK_EQ(memcmp(torus->coord, expected, bytes) == 0, id == task.id);
}

static void check_torus(size_t dims, const size_t sizes[])
{
	size_t odometer[8] = { 0 };

	task_start(1);
	open_torus();
	CHECK_EQ(torus->dims, dims);
	for (size_t axis = 0; axis < dims; axis++) {
		CHECK_EQ(torus->size[axis], sizes[axis]);
		CHECK_EQ(torus->torus[axis], 1);
	}
	for (pami_task_t id = 0; id < task.nr_tasks; id++) {
		check_place(id, odometer);
		for (size_t axis = dims; axis-- && ++odometer[axis] == sizes[axis];)
			odometer[axis] = 0;
	}
	task_finish();
}

JOB_TEST_WITH(the_tasks_of_a_node_are_the_last_axis, 3, "SOFTMU_TORUS=")
{
	check_torus(6, (size_t[]){ 1, 1, 1, 1, 1, 3 });
}

JOB_TEST_WITH(the_setting_gives_the_shape, 6, "SOFTMU_TORUS=1x3x1x1x1x1x1x2")
{
	check_torus(8, (size_t[]){ 1, 3, 1, 1, 1, 1, 1, 2 });
}

JOB_TEST_WITH(what_is_off_the_torus_is_refused, 2, "SOFTMU_TORUS=1x2")
{
	size_t coordinates[] = { UNTOUCHED, UNTOUCHED };
	pami_task_t id = UNTOUCHED;

	task_start(1);
	open_torus();
	CHECK_RESULT(task2torus(2, coordinates), PAMI_INVAL);
	check_error_says("no task 2 in a job of 2");
	CHECK_RESULT(task2torus(UINT32_MAX, coordinates), PAMI_INVAL);
	CHECK_RESULT(task2torus(0, NULL), PAMI_INVAL);
	CHECK_RESULT(torus2task((size_t[]){ 0, 2 }, &id), PAMI_INVAL);
	check_error_says("no coordinate 2 on axis 1, of size 2");
	CHECK_RESULT(torus2task((size_t[]){ 1, 0 }, &id), PAMI_INVAL);
	CHECK_RESULT(torus2task((size_t[]){ SIZE_MAX / 2 + 1, 0 }, &id), PAMI_INVAL);
	CHECK_RESULT(torus2task((size_t[]){ 0, 0 }, NULL), PAMI_INVAL);
	CHECK_RESULT(torus2task(NULL, &id), PAMI_INVAL);
	CHECK(id == UNTOUCHED && coordinates[0] == UNTOUCHED && coordinates[1] == UNTOUCHED);
	task_finish();
}

TEST(a_shape_of_another_size_fails_only_the_open)
{
	pami_extension_t extension = NULL;

	setenv("SOFTMU_TORUS", "4x4x2", 1);
	task_start(1);
	for (int attempt = 0; attempt < 2; attempt++) {
		CHECK_RESULT(PAMI_Extension_open(task.client, "EXT_torus_network", &extension),
			     PAMI_INVAL);
		check_error_says("SOFTMU_TORUS has room for 32 tasks, but the job has 1");
		CHECK(!extension);
	}
	task_finish();
}

TEST(a_malformed_shape_fails_the_client)
{
	setenv("SOFTMU_TORUS", "2x", 1);
	CHECK(PAMI_Client_create("selftest", &task.client, NULL, 0) != PAMI_SUCCESS);
	check_error_says("SOFTMU_TORUS=\"2x\" is not valid");
}

JOB_TEST_MAIN
