// SPDX-License-Identifier: MIT
/* Bad arguments and lost processes end the job, with words that say why. */
#include <pthread.h>
#include <signal.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "selftests/armci/world.h"

static int catch_stderr(void)
{
	int file = memfd_create("stderr", 0);

	CHECK(file >= 0);
	return file;
}

static void check_last_words(int file, const char *words)
{
	char text[512] = "";

	CHECK(pread(file, text, sizeof(text) - 1, 0) >= 0);
	if (!strstr(text, words))
		printf("\"%s\" lacks \"%s\"\n", text, words);
	CHECK(strstr(text, words));
	close(file);
}

/* Returns true in a child, which has to fail with @words. */
static bool in_doomed_child(const char *words)
{
	int file = catch_stderr(), status;
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child)
		return dup2(file, STDERR_FILENO) >= 0;
	CHECK_EQ(waitpid(child, &status, 0), child);
	check_last_words(file, words);
	CHECK(WIFEXITED(status) && WEXITSTATUS(status));
	return false;
}

#define CHECK_FATAL(words, call) (in_doomed_child(words) ? ((void)(call), _exit(0)) : (void)0)

static int x[4];

static void bad_transfers(void)
{
	int huge[] = { 1 << 30, 1 << 30, 1 << 30 };

	CHECK_FATAL("ARMCI_Put: proc is 1, and there are 1", ARMCI_Put(x, x, 4, 1));
	CHECK_FATAL("bytes is -4", ARMCI_Get(x, x, -4, 0));
	CHECK_FATAL("src is NULL", ARMCI_Get(NULL, x, 4, 0));
	CHECK_FATAL("levels is 9", ARMCI_PutS(x, x, x, x, x, 9, 0));
	CHECK_FATAL("count[1] is -1", ARMCI_GetS(x, x, x, x, (int[]){ 4, -1 }, 1, 0));
	CHECK_FATAL("strides is NULL", ARMCI_PutS(x, NULL, x, x, x, 1, 0));
	CHECK_FATAL("more than any memory", ARMCI_PutS(x, x, x, x, huge, 2, 0));
	CHECK_FATAL("segments is NULL", ARMCI_PutV(&(armci_giov_t){ NULL, NULL, 4, 1 }, 1, 0));
	CHECK_FATAL("type is 6", ARMCI_Acc(6, x, x, x, 4, 0));
	CHECK_FATAL("scale is NULL", ARMCI_Acc(ARMCI_ACC_INT, NULL, x, x, 4, 0));
	CHECK_FATAL("elements of 8", ARMCI_Acc(ARMCI_ACC_DBL, x, x, x, 12, 0));
	CHECK_FATAL("op is 4", ARMCI_Rmw(4, x, x, 1, 0));
	CHECK_FATAL("handle is NULL", ARMCI_Wait(NULL));
}

static void bad_mutexes(void)
{
	CHECK_FATAL("no mutexes", ARMCI_Lock(0, 0));
	CHECK_EQ(ARMCI_Create_mutexes(2), 0);
	CHECK_FATAL("mutexes already", ARMCI_Create_mutexes(1));
	CHECK_FATAL("mutex is 2", ARMCI_Lock(2, 0));
	ARMCI_Lock(0, 0);
	CHECK_FATAL("holds mutex 0", ARMCI_Lock(0, 0));
	CHECK_FATAL("does not hold mutex 1", ARMCI_Unlock(1, 0));
}

static void bad_groups(void)
{
	ARMCI_Group group;
	void *at;

	CHECK_FATAL("listed twice", ARMCI_Group_create(2, x, &group));
	CHECK_FATAL("a rank is 1", ARMCI_Group_create(1, (int[]){ 1 }, &group));
	ARMCI_Group_create(0, NULL, &group);
	CHECK_FATAL("not in the group", ARMCI_Malloc_group(&at, 1, &group));
	ARMCI_Group_set_default(&group);
	CHECK_FATAL("not in the default group", ARMCI_Barrier());
	ARMCI_Group_free(&group);
	CHECK_FATAL("does not exist", armci_msg_group_barrier(&group));
	CHECK_FATAL("bytes is -1", ARMCI_Malloc(&at, -1));
	CHECK_FATAL("root is 3", armci_msg_bcast(x, 4, 3));
	CHECK_FATAL("unknown", armci_msg_igop(x, 1, "mean"));
	CHECK_FATAL("takes integers", armci_msg_fgop((float[]){ 1 }, 1, "or"));
	CHECK_FATAL("scope is 7", armci_msg_gop_scope(7, x, 1, "+", ARMCI_INT));
	CHECK_FATAL("id is 1", armci_domain_nprocs(ARMCI_DOMAIN_SMP, 1));
}

NODE_TEST(bad_arguments, 1)
{
	CHECK_FATAL("ARMCI_Barrier: ARMCI is not initialised", ARMCI_Barrier());
	CHECK_FATAL("MPI is not initialised", ARMCI_Init_mpi_comm(MPI_COMM_WORLD));
	CHECK_EQ(ARMCI_Init(), 0);
	bad_transfers();
	bad_mutexes();
	bad_groups();
	CHECK_FATAL("ARMCI_Error: no luck (256)", ARMCI_Error("no luck", 256));
	CHECK_EQ(ARMCI_Finalize(), 0);
}

/* In a task: the file to which the test wants last words written. */
static int words_file(void)
{
	return (int)strtol(getenv("WORDS_FD") ?: "-1", NULL, 10);
}

JOB_BODY(wrong_setting)
{
	CHECK(dup2(words_file(), STDERR_FILENO) >= 0);
	CHECK_EQ(setenv("SOFTMU_ENGINE", "maybe", 1), 0);
	ARMCI_Init();
}

TEST(a_wrong_setting_is_named)
{
	int file = catch_stderr();
	char environment[32];

	snprintf(environment, sizeof(environment), "WORDS_FD=%d", file);
	ASSERT_EQ(1, job_run("wrong_setting", 1, environment));
	check_last_words(file, "SOFTMU_ENGINE=\"maybe\" is not valid: use on or off");
}

static void *read_a_line(void *stream)
{
	char line[8];

	return fgets(line, sizeof(line), stream) ? stream : NULL;
}

/* Process 1 waits in a barrier, and a thread of process 0 for a line that never comes. */
JOB_BODY(error_beside_a_reader)
{
	pthread_t thread;
	FILE *stream;
	int ends[2];

	CHECK_EQ(ARMCI_Init(), 0);
	if (armci_msg_me())
		ARMCI_Barrier();
	CHECK_EQ(pipe(ends), 0);
	stream = fdopen(ends[0], "r");
	CHECK(stream);
	CHECK_EQ(pthread_create(&thread, NULL, read_a_line, stream), 0);
	for (; !ftrylockfile(stream); usleep(1000))
		funlockfile(stream);
	ARMCI_Error("no luck", 5);
}

TEST(an_error_waits_for_no_thread)
{
	ASSERT_EQ(5, job_run("error_beside_a_reader", 2, NULL));
}

enum { VICTIM = 1, VICTIM_STATUS = 7 };

/* The victim holds a mutex. The others write their last words to a file of the test's. */
JOB_BODY(death)
{
	CHECK_EQ(ARMCI_Init(), 0);
	learn_world();
	CHECK(dup2(words_file(), STDERR_FILENO) >= 0);
	CHECK_EQ(ARMCI_Create_mutexes(1), 0);
	if (me == VICTIM)
		ARMCI_Lock(0, 0);
	ARMCI_Barrier();
	if (me == VICTIM) {
		usleep(50000);
		kill(getpid(), SIGKILL);
	}
	ARMCI_Lock(0, 0);
}

TEST(death)
{
	int file = catch_stderr();
	char environment[32];

	snprintf(environment, sizeof(environment), "WORDS_FD=%d", file);
	ASSERT_EQ(128 + SIGKILL, job_run_with("--keep-going", "death", 2, environment));
	check_last_words(file, "ARMCI_Lock: task 1 has died");
}

/* Like a script around a program, the victim's process ends only some time after its task. */
JOB_BODY(slow_death)
{
	int file = words_file();
	bool is_victim = strtol(getenv("PMI_RANK") ?: "0", NULL, 10) == VICTIM;

	if (is_victim && fork()) {
		while (!pread(file, &(char){ 0 }, 1, 0))
			usleep(1000);
		usleep(50000);
		_exit(VICTIM_STATUS);
	}
	job_body_death();
}

TEST(the_job_has_the_status_of_the_task_that_died_first)
{
	int file = catch_stderr();
	char environment[32];

	snprintf(environment, sizeof(environment), "WORDS_FD=%d", file);
	ASSERT_EQ(VICTIM_STATUS, job_run("slow_death", 2, environment));
	check_last_words(file, "task 1 has died");
}

JOB_TEST_MAIN
