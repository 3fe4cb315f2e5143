// SPDX-License-Identifier: MIT
/* Info objects, against an array of pairs. */
#include "selftests/support/mpi_job.h"
#include "selftests/support/random.h"

/* Of MPI-4, which mpi.h does not declare. */
int MPI_Info_get_string(MPI_Info info, const char *key, int *buflen, char *value, int *flag);
int MPI_Info_create_env(int argc, char *argv[], MPI_Info *info);

#define NR_KEYS	    12
#define VALUE_BYTES 20

struct model {
	int count;
	struct {
		char key[8], value[VALUE_BYTES];
	} pairs[NR_KEYS + 1];
};

static void check_value(MPI_Info info, const char *key, const char *expected)
{
	char value[MPI_MAX_INFO_VAL + 1];
	int flag;

	MPI_Info_get(info, key, MPI_MAX_INFO_VAL, value, &flag);
	CHECK_EQ(flag, !!expected);
	CHECK(!expected || !strcmp(value, expected));
}

static void check_truncation(MPI_Info info, const char *key, const char *whole, int room)
{
	char got[VALUE_BYTES + 2], expected[sizeof(got)];
	int length = room, flag;

	memset(expected, '#', sizeof(expected));
	snprintf(expected, room, "%s", whole);
	MPI_Info_get_string(info, key, &length, memset(got, '#', sizeof(got)), &flag);
	CHECK(flag && !memcmp(got, expected, sizeof(got)));
	CHECK_EQ(length, strlen(whole) + 1);
	if (room)
		MPI_Info_get(info, key, room - 1, memset(got, '#', sizeof(got)), &flag);
	CHECK(flag && !memcmp(got, expected, sizeof(got)));
	MPI_Info_get_valuelen(info, key, &length, &flag);
	CHECK_EQ(length, strlen(whole));
}

static void check_pairs(struct rng *rng, MPI_Info info, const struct model *model)
{
	char key[MPI_MAX_INFO_KEY + 1];
	int count;

	MPI_Info_get_nkeys(info, &count);
	CHECK_EQ(count, model->count);
	for (int i = 0; i < count; i++) {
		MPI_Info_get_nthkey(info, i, key);
		CHECK(!strcmp(key, model->pairs[i].key));
		check_truncation(info, key, model->pairs[i].value, rng_below(rng, VALUE_BYTES + 1));
	}
}

static void change(struct rng *rng, MPI_Info info, struct model *model)
{
	char *key = model->pairs[model->count].key, *value;
	int i = 0, length = rng_below(rng, VALUE_BYTES);

	snprintf(key, sizeof(model->pairs[0].key), "key%d", (uint8_t)rng_below(rng, NR_KEYS));
	while (strcmp(model->pairs[i].key, key) != 0)
		i++;
	if (i < model->count && rng_below(rng, 2)) {
		MPI_Info_delete(info, key);
		check_value(info, key, NULL);
		model->count--;
		memmove(&model->pairs[i], &model->pairs[i + 1],
			(model->count - i) * sizeof(model->pairs[0]));
		return;
	}
	value = model->pairs[i].value;
	for (int at = 0; at < length; at++)
		value[at] = ' ' + rng_below(rng, 95);
	value[length] = '\0';
	MPI_Info_set(info, key, value);
	model->count += i == model->count;
}

static void exercise(struct rng *rng, MPI_Info *info, struct model *model)
{
	for (int round = 0; round < 300; round++) {
		struct model before = *model;
		MPI_Info original = *info;

		MPI_Info_dup(original, info);
		change(rng, *info, model);
		check_pairs(rng, *info, model);
		check_pairs(rng, original, &before);
		MPI_Info_free(&original);
		CHECK_EQ(original, MPI_INFO_NULL);
	}
}

JOB_TEST(works_before_during_and_after_mpi, 2)
{
	struct model model = { 0 };
	struct rng rng;
	MPI_Info info;

	rng_seed(&rng, test_seed());
	MPI_Info_create(&info);
	exercise(&rng, &info, &model);
	check_value(MPI_INFO_ENV, "maxprocs", "2");
	check_value(MPI_INFO_ENV, "command", program_invocation_name);
	MPI_Init(NULL, NULL);
	exercise(&rng, &info, &model);
	check_value(MPI_INFO_ENV, "maxprocs", "2");
	MPI_Finalize();
	exercise(&rng, &info, &model);
	MPI_Info_free(&info);

	MPI_Info_create_env(3, (char *[]){ "solver", "-n", "4 5", NULL }, &info);
	check_value(info, "command", "solver");
	check_value(info, "argv", "-n 4 5");
	MPI_Info_free(&info);
}

/* The standard ABI's MPI_MAX_INFO_KEY counts the closing zero, and MPICH's does not. */
#define LONGEST_KEY 255

static void check_limits(MPI_Info info)
{
	char text[MPI_MAX_INFO_VAL + 2] = "";
	const char *end = text + MPI_MAX_INFO_VAL + 1;
	MPI_Info made;

	memset(text, 'x', MPI_MAX_INFO_VAL + 1);
	CHECK_CLASS(MPI_ERR_INFO_VALUE, MPI_Info_set(info, "key", text));
	CHECK_CLASS(MPI_ERR_INFO_KEY, MPI_Info_set(info, end - LONGEST_KEY - 1, "value"));
	CHECK_CLASS(MPI_SUCCESS, MPI_Info_set(info, end - LONGEST_KEY, text + 1));
	check_value(info, end - LONGEST_KEY, text + 1);

	MPI_Info_create_env(4, (char *[]){ "solver", text, text, text, NULL }, &made);
	check_value(made, "command", "solver");
	check_value(made, "argv", NULL);
	MPI_Info_free(&made);
}

MPI_TEST(refuses_bad_arguments, 1)
{
	MPI_Info info, stale = MPI_INFO_ENV;
	char text[MPI_MAX_INFO_KEY + 1];
	int got;

	return_errors();
	MPI_Info_create(&info);
	check_limits(info);
	CHECK_CLASS(MPI_ERR_INFO_KEY, MPI_Info_set(info, "", "value"));
	CHECK_CLASS(MPI_ERR_INFO_KEY, MPI_Info_set(info, NULL, "value"));
	CHECK_CLASS(MPI_ERR_INFO_VALUE, MPI_Info_set(info, "key", NULL));
	CHECK_CLASS(MPI_ERR_INFO_NOKEY, MPI_Info_delete(info, "key"));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Info_get(info, "key", -1, text, &got));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Info_get_nthkey(info, 1, text));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Info_get_nthkey(info, -1, text));
	CHECK_CLASS(MPI_ERR_ARG, MPI_Info_create(NULL));
	CHECK_CLASS(MPI_ERR_INFO, MPI_Info_get_nkeys(MPI_INFO_NULL, &got));
	CHECK_CLASS(MPI_ERR_INFO, MPI_Info_free(&stale));
	stale = info;
	MPI_Info_free(&info);
	CHECK_CLASS(MPI_ERR_INFO, MPI_Info_free(&stale));
}

JOB_TEST_MAIN
