// SPDX-License-Identifier: MIT
/* job_start() in made-up environments, and against a scripted launcher. */
#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/job/job.h"
#include "lib/mu/shm/node.h"
#include "lib/util/environment.h"
#include "lib/util/error.h"
#include "selftests/job/share_file.h"
#include "selftests/support/job.h"

#define HELLO "cmd=response_to_init rc=0\ncmd=my_kvsname kvsname=store\n"
#define APPNUM HELLO "cmd=appnum appnum=2\n"
#define ONE_NODE "cmd=get_result rc=0 value=(vector,(0,1,1))\n"
#define GREETING APPNUM ONE_NODE
#define NO_OBJECTION "cmd=barrier_out\ncmd=get_result rc=-1\n"

enum { LAUNCHER_FD = 50 };
#define TASK_1_OF_3 "PMI_FD=50 PMI_RANK=1 PMI_SIZE=3"

static void set_environment(const char *assignments)
{
	static char words[256];
	char *rest = words;

	clearenv();
	snprintf(words, sizeof(words), "%s", assignments);
	while (rest && *rest)
		CHECK_EQ(putenv(strsep(&rest, " ")), 0);
}

static bool is_alone(const char *environment)
{
	struct job job;
	int fd = STDERR_FILENO;

	set_environment(environment);
	return !job_start(&job) && job.task == 0 && job.nr_tasks == 1 && !share_file(&fd) &&
	       fd == STDERR_FILENO && job_agree(0) == 0 && job_agree(-EIO) == -EIO &&
	       job_appnum() == -1;
}

static bool is_refused(const char *environment, const char *explanation)
{
	struct job job;

	set_environment(environment);
	return job_start(&job) < 0 && strstr(error_text(), explanation);
}

TEST(a_lone_program_is_a_job_of_one)
{
	EXPECT_TRUE(is_alone(""));
	EXPECT_TRUE(is_alone("PMI_FD= PMI_PORT="));
	EXPECT_TRUE(is_alone("SLURM_JOB_ID=7 SLURM_NTASKS=64 SLURM_NPROCS=64 SLURM_PROCID=0"));
	EXPECT_TRUE(is_alone("SLURM_NTASKS=64 SLURM_STEP_NUM_TASKS=1 PMIX_RANK=0"));
	EXPECT_TRUE(is_alone("OMPI_COMM_WORLD_SIZE=1 PMIX_RANK=0 SLURM_STEP_NUM_TASKS=2"));
	EXPECT_TRUE(is_alone("PMI_FD=-1 PMI_RANK=2 PMI_SIZE=4 SLURM_STEP_NUM_TASKS=4"));
}

TEST(a_launcher_without_pmi_is_an_error_that_names_the_fix)
{
	EXPECT_TRUE(is_refused("SLURM_STEP_NUM_TASKS=4 SLURM_PROCID=0", "srun --mpi=pmix"));
	EXPECT_TRUE(is_refused("OMPI_COMM_WORLD_SIZE=2", "OMPI_COMM_WORLD_SIZE=2"));
	EXPECT_TRUE(is_refused("OMPI_COMM_WORLD_SIZE=2 SLURM_STEP_NUM_TASKS=1", "mu-run -n"));
	EXPECT_TRUE(is_refused("PMIX_RANK=0", "mu-run -n"));
	EXPECT_TRUE(is_refused("PMIX_RANK=1", "mu-run -n"));
	EXPECT_TRUE(is_refused("PMI_RANK=0 PMI_SIZE=2", "mu-run -n"));
}

TEST(broken_variables_are_named)
{
	EXPECT_TRUE(is_refused("PMI_FD=50", "PMI_RANK"));
	EXPECT_TRUE(is_refused("PMI_FD=50 PMI_RANK=2 PMI_SIZE=2", "PMI_RANK=2"));
	EXPECT_TRUE(is_refused("PMI_FD=x PMI_RANK=0 PMI_SIZE=2", "PMI_FD=x"));
	EXPECT_TRUE(is_refused(TASK_1_OF_3, "a wrapper must leave it open"));
	EXPECT_TRUE(is_refused("PMI_PORT=127.0.0.1 PMI_ID=0", "HOST:PORT"));
}

TEST(an_unrelated_descriptor_is_not_written_to)
{
	int pipe_ends[2], socket_ends[2];
	char byte;

	ASSERT_EQ(0, pipe2(pipe_ends, O_NONBLOCK));
	ASSERT_EQ(LAUNCHER_FD, dup2(pipe_ends[1], LAUNCHER_FD));
	EXPECT_TRUE(is_refused(TASK_1_OF_3, "does not lead to the launcher"));
	EXPECT_EQ(-1, read(pipe_ends[0], &byte, 1));

	ASSERT_EQ(0, socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, socket_ends));
	ASSERT_EQ(LAUNCHER_FD, dup2(socket_ends[1], LAUNCHER_FD));
	EXPECT_TRUE(is_refused(TASK_1_OF_3, "does not lead to the launcher"));
	EXPECT_EQ(-1, read(socket_ends[0], &byte, 1));
}

/*
 * Runs @task in a child whose launcher has said @script and no more; with NULL it is gone.
 * Checks the exit status, and returns what the child said.
 */
static const char *converse(const char *script, void (*task)(void), int expected_status)
{
	static char heard[4096];
	int ends[2], status;
	ssize_t length;
	pid_t pid;

	CHECK_EQ(socketpair(AF_UNIX, SOCK_STREAM | SOCK_NONBLOCK, 0, ends), 0);
	CHECK(!script || write(ends[0], script, strlen(script)) >= 0);
	CHECK_EQ(shutdown(ends[0], script ? SHUT_WR : SHUT_RDWR), 0);
	fflush(NULL);
	pid = fork();
	if (!pid) {
		CHECK_EQ(dup2(ends[1], LAUNCHER_FD), LAUNCHER_FD);
		set_environment(TASK_1_OF_3);
		task();
		exit(0);
	}
	CHECK(pid > 0 && waitpid(pid, &status, 0) == pid && WIFEXITED(status));
	CHECK_EQ(WEXITSTATUS(status), expected_status);
	length = read(ends[0], heard, sizeof(heard) - 1);
	heard[length > 0 ? length : 0] = '\0';
	close(ends[0]);
	close(ends[1]);
	return heard;
}

static void start_and_fail(void)
{
	struct job job;

	CHECK(job_start(&job) < 0);
	CHECK(strstr(error_text(), "launcher"));
}

TEST(a_bad_launcher_is_an_error)
{
	converse(NULL, start_and_fail, 0);
	converse("", start_and_fail, 0);
	converse("hello\n", start_and_fail, 0);
	converse("cmd=barrier_out\n", start_and_fail, 0);
	converse("cmd=response_to_init rc=-1\ncmd=my_kvsname kvsname=store\n", start_and_fail, 0);
	converse("cmd=response_to_init rc=0\ncmd=my_kvsname\n", start_and_fail, 0);
	converse(APPNUM "cmd=get_result rc=0 value=(vector,(0,1\n", start_and_fail, 0);
}

static void start_too_many(void)
{
	struct job job;

	CHECK_EQ(setenv("PMI_SIZE", "8388609", 1), 0);
	CHECK_EQ(job_start(&job), -E2BIG);
	CHECK(strstr(error_text(), "8388609 tasks, but a job has at most 8388608"));
}

static void crowd_a_node(void)
{
	CHECK(!setenv("PMI_RANK", "0", 1) && !setenv("PMI_SIZE", "4097", 1));
	CHECK_EQ(mu_node_start(), -EINVAL);
	CHECK(strstr(error_text(), "4097 tasks on one node; the limit is 4096"));
}

TEST(a_job_may_be_too_large)
{
	converse(APPNUM, start_too_many, 0);
	converse(GREETING NO_OBJECTION "cmd=put_result rc=0\n" NO_OBJECTION, crowd_a_node, 0);
}

static void start(void)
{
	struct job job;

	CHECK_EQ(job_start(&job), 0);
	CHECK(job.task == 1 && job.nr_tasks == 3);
	CHECK_EQ(fcntl(LAUNCHER_FD, F_GETFD), FD_CLOEXEC);
}

static void start_beside_task_2(void)
{
	struct job job;

	CHECK_EQ(job_start(&job), 0);
	CHECK(job.nr_nodes == 2 && job.node == 1 && job.local_rank == 0 && job.nr_local_ranks == 2);
}

#define BY_NAME "cmd=put_result rc=0\n" NO_OBJECTION NO_OBJECTION "cmd=get_result rc=0 value="

TEST(without_a_mapping_task_0_places_the_tasks)
{
	converse(APPNUM "cmd=get_result rc=-1\n" BY_NAME "010000000000000000000000\n",
		 start_beside_task_2, 0);
	converse(APPNUM "cmd=get_result rc=0 value=\n" BY_NAME "010000000000000000000000\n",
		 start_beside_task_2, 0);
	converse(APPNUM "cmd=get_result rc=-1\n" BY_NAME "ffffffff0000000000000000\n",
		 start_and_fail, 0);
}

static void exit_with_appnum(void)
{
	start();
	exit(10 + job_appnum());
}

/* Slurm always answers -1. */
TEST(the_launcher_says_which_program_this_is)
{
	converse(GREETING, exit_with_appnum, 12);
	converse(HELLO "cmd=appnum rc=0 appnum=-1\n" ONE_NODE, exit_with_appnum, 9);
	converse(HELLO "cmd=appnum rc=-1 appnum=0\n" ONE_NODE, exit_with_appnum, 9);
	converse(HELLO "cmd=appnum\n" ONE_NODE, exit_with_appnum, 9);
}

static void abort_with_status_7(void)
{
	start();
	job_abort(7, false);
}

static void abort_in_a_child(void)
{
	start();
	if (fork())
		CHECK(wait(NULL) > 0);
	else
		job_abort(7, false);
}

TEST(only_the_task_itself_aborts_the_job)
{
	EXPECT_NE(NULL,
		  strstr(converse(GREETING, abort_with_status_7, 0), "\ncmd=abort exitcode=7\n"));
	EXPECT_EQ(NULL, strstr(converse(GREETING, abort_in_a_child, 0), "abort"));
}

/* This is what a getenv() in another thread does, however slowly. */
static void start_under_a_reader(void)
{
	char **earlier = environ;

	start();
	CHECK(!strcmp(getenv("PMI_FD") ?: "", "-1") && environ == earlier);
	CHECK(environment_put("ONE=1") && environment_put("ON=2") && environment_put("ONE=3"));
	CHECK(!strcmp(earlier[2], "PMI_SIZE=3") && !earlier[3]);
	CHECK(!strcmp(environ[3] ?: "", "ONE=3") && !strcmp(environ[4], "ON=2") && !environ[5]);
	/* The program's own calls go on working. */
	CHECK(!setenv("TWO", "2", 1) && !unsetenv("ONE") && getenv("ON") && !getenv("ONE"));
	CHECK(!clearenv() && environment_put("ONE=1") && getenv("ONE"));
}

TEST(the_environment_changes_without_harm_to_its_readers)
{
	converse(GREETING, start_under_a_reader, 0);
}

static void finish_before_the_exit_handler(void)
{
	start();
	job_finish();
}

static void finish_after_the_exit_handler(void)
{
	CHECK_EQ(atexit(job_finish), 0);
	start();
}

static void finish_with_status_3(void)
{
	finish_after_the_exit_handler();
	exit(3);
}

TEST(only_a_clean_exit_finalizes)
{
	const char *script = GREETING "cmd=finalize_ack\n";

	EXPECT_NE(NULL, strstr(converse(script, finish_before_the_exit_handler, 0), "finalize"));
	EXPECT_NE(NULL, strstr(converse(script, finish_after_the_exit_handler, 0), "finalize"));
	EXPECT_EQ(NULL, strstr(converse(script, finish_with_status_3, 3), "finalize"));
	EXPECT_EQ(NULL, strstr(converse(script, start, 0), "finalize"));
}

static void agree_on_own_failure(void)
{
	start();
	CHECK_EQ(job_agree(fail(-ENOSPC, "full")), -ENOSPC);
	CHECK_EQ(strcmp(error_text(), "full"), 0);
}

TEST(a_refused_duplicate_key_does_not_skip_the_barrier)
{
	const char *script = GREETING "cmd=put_result rc=-1 msg=duplicate_key\ncmd=barrier_out\n";

	EXPECT_NE(NULL, strstr(converse(script, agree_on_own_failure, 0), "cmd=barrier_in"));
}

static void agree_on_garbage(void)
{
	start();
	CHECK_EQ(job_agree(0), -EPROTO);
}

TEST(a_garbled_value_is_an_error)
{
	converse(GREETING "cmd=barrier_out\ncmd=get_result rc=0 value=00\n", agree_on_garbage, 0);
	converse(GREETING "cmd=barrier_out\ncmd=get_result rc=0\n", agree_on_garbage, 0);
}

TEST_HARNESS_MAIN
