// SPDX-License-Identifier: MIT
/* Up to a limit of Documentation/limits.md a call works, and past it the refusal names the limit. */
#include <sys/mman.h>
#include <unistd.h>

#include "selftests/support/mpi_job.h"

static void check_refused(int code, int class, const char *words)
{
	CHECK_CLASS(class, code);
	check_text_has(code, words);
}

MPI_TEST(tags, 1)
{
	const int most = (1 << 30) - 1;
	MPI_Status status;
	MPI_Group group;
	MPI_Comm comm;

	return_errors();
	CHECK(!MPI_Sendrecv(NULL, 0, MPI_INT, 0, most, NULL, 0, MPI_INT, 0, MPI_ANY_TAG,
			    MPI_COMM_WORLD, &status));
	CHECK_EQ(status.MPI_TAG, most);
	check_refused(MPI_Send(NULL, 0, MPI_INT, 0, most + 1, MPI_COMM_WORLD), MPI_ERR_TAG,
		      "0 to 1073741823");
	MPI_Comm_group(MPI_COMM_WORLD, &group);
	check_refused(MPI_Comm_create_group(MPI_COMM_WORLD, group, most + 1, &comm), MPI_ERR_TAG,
		      "0 to 1073741823");
	MPI_Group_free(&group);
}

/* Each level has a byte beside the level below, at a distance that folds with nothing. */
static int nest(MPI_Datatype *type, int level)
{
	MPI_Datatype inner = *type;
	int code = MPI_Type_create_struct(2, (int[]){ 1, 2 + level % 3 }, (MPI_Aint[]){ 9, 0 },
					  (MPI_Datatype[]){ inner, MPI_BYTE }, type);

	if (level > 1)
		MPI_Type_free(&inner);
	return code ?: MPI_Type_commit(type);
}

MPI_TEST(nesting_of_datatypes, 1)
{
	MPI_Datatype type = MPI_BYTE;

	return_errors();
	for (int level = 1; level <= 256; level++)
		CHECK_EQ(nest(&type, level), MPI_SUCCESS);
	check_refused(nest(&type, 257), MPI_ERR_ARG, "more than 256 deep");
}

JOB_BODY(init)
{
	CHECK(dup2((int)strtol(getenv("WORDS_FD") ?: "-1", NULL, 10), STDERR_FILENO) >= 0);
	MPI_Init(NULL, NULL);
	MPI_Finalize();
}

TEST(init_names_a_wrong_value_and_a_misspelt_setting)
{
	int file = memfd_create("stderr", 0);
	char environment[96], text[1024] = "";

	snprintf(environment, sizeof(environment),
		 "WORDS_FD=%d SOFTMU_YEILD=on SOFTMU_IMMEDIATE_MAX=64k", file);
	ASSERT_EQ(MPI_ERR_ARG, job_run("init", 1, environment));
	ASSERT_LT(0, pread(file, text, sizeof(text) - 1, 0));
	EXPECT_NE(NULL, strstr(text, "did you mean SOFTMU_YIELD?"));
	EXPECT_NE(NULL,
		  strstr(text, "SOFTMU_IMMEDIATE_MAX=\"64k\" is not valid: use 128 to 16384"));
}

JOB_TEST_MAIN
