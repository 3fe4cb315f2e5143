// SPDX-License-Identifier: MIT
/* What the driver does for an ordinary user with stock limits, and that it harms nothing. */
#include <malloc.h>
#include <pthread.h>

#include "selftests/driver/parameters.h"
#include "selftests/support/mpi_job.h"
#include "selftests/support/usage.h"

#define KIB	   1024L
#define MIB	   (KIB * KIB)
#define ROUNDS	   20
#define HUGE_PAGES "/sys/kernel/mm/transparent_hugepage/enabled"

static int stat_program; /* the user may not be able to reach the build */

static void run_as_user(gid_t group, void (*body)(void))
{
	stat_program = open(build_path("bin/mu-stat"), O_RDONLY);
	CHECK(stat_program >= 0);
	become_user_of(group, 8 * MIB);
	mpi_job_run(MPI_THREAD_SINGLE, body);
}

#define mu_stat(...) run_mu_stat((char *const[]){ "mu-stat", __VA_ARGS__, NULL })

static const char *run_mu_stat(char *const arguments[])
{
	static char text[1 << 20];
	int output = memfd_create("output", 0);
	pid_t child = vfork(); /* NOLINT: fork() would make regions stale. */

	if (!child) {
		dup2(output, STDOUT_FILENO); /* NOLINT: the child has its own descriptors. */
		fexecve(stat_program, arguments, environ);
		_exit(127);
	}
	CHECK(WIFEXITED(reap(child)));
	memset(text, 0, sizeof(text));
	CHECK(pread(output, text, sizeof(text) - 1, 0) > 0);
	close(output);
	return text;
}

static void check_says(const char *text, const char *part)
{
	if (!strstr(text, part))
		fprintf(stderr, "wanted: %s\nin: %s", part, text);
	CHECK(strstr(text, part));
}

/* Collective. */
static void check_list_says(const char *part)
{
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank)
		check_says(mu_stat("list"), part);
	MPI_Barrier(MPI_COMM_WORLD);
}

static void mark(int *words, long bytes, int value)
{
	for (long i = 0; i < bytes / (long)sizeof(int); i += KIB)
		words[i] = value;
}

static void check_marks(const int *words, long bytes, int value)
{
	for (long i = 0; i < bytes / (long)sizeof(int); i += KIB)
		CHECK_EQ(words[i], value);
}

static void exchange(int *out, int *in, long bytes, int round)
{
	int next = (rank + 1) % size, last = (rank + size - 1) % size;

	mark(out, bytes, round + rank);
	MPI_Sendrecv(out, (int)bytes, MPI_BYTE, next, 0, in, (int)bytes, MPI_BYTE, last, 0,
		     MPI_COMM_WORLD, MPI_STATUS_IGNORE);
	check_marks(in, bytes, round + last);
}

static void reduce(int *out, int *in, long bytes, int round)
{
	mark(out, bytes, round + rank);
	MPI_Allreduce(out, in, (int)(bytes / 4), MPI_INT, MPI_MAX, MPI_COMM_WORLD);
	check_marks(in, bytes, round + size - 1);
}

static MPI_Win window;

static void put(int *out, int *in, long bytes, int round)
{
	mark(out, bytes, round + rank);
	MPI_Win_fence(0, window);
	MPI_Put(out, (int)bytes, MPI_BYTE, (rank + 1) % size, 0, (int)bytes, MPI_BYTE, window);
	MPI_Win_fence(0, window);
	check_marks(in, bytes, round + (rank + size - 1) % size);
}

static bool is_wanted(const char *name)
{
	return !strcmp(getenv("PATTERN") ?: "", name);
}

static void repeat_and_count(void)
{
	long bytes = strtol(getenv("KIB") ?: "", NULL, 10) * KIB;
	int *out = calloc(1, bytes), *in = calloc(1, bytes);

	CHECK(out && in);
	MPI_Win_create(in, bytes, 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	for (int round = 0; round < ROUNDS; round++)
		(is_wanted("put")    ? put :
		 is_wanted("reduce") ? reduce :
				       exchange)(out, in, bytes, round);
	MPI_Barrier(MPI_COMM_WORLD);
	if (!rank) {
		const char *text = mu_stat("--json"), *field = "\"copied_once\":";
		double share;

		check_says(text, "\"refusals\":0,");
		share = strtod(strstr(text, field) + strlen(field), NULL);
		printf("%d ranks, %s of %ld KiB: %.1f%% copied once\n", size, getenv("PATTERN"),
		       bytes / KIB, 100 * share);
		CHECK(share >= 0.9);
	}
	MPI_Win_free(&window);
	free(out);
	free(in);
}

JOB_BODY(one_copy)
{
	run_as_user(ADMITTED_GROUP, repeat_and_count);
}

static void count_copies(int nr_ranks, const char *pattern, long kib)
{
	char settings[128];

	/* Ranks that yield ring the doorbell, which would hide a lack of regions. */
	snprintf(settings, sizeof(settings), "SOFTMU_YIELD=%s PATTERN=%s KIB=%ld",
		 nr_ranks > 2 ? "on" : "off", pattern, kib);
	CHECK_EQ(job_run("one_copy", nr_ranks, settings), 0);
}

static void count_all_patterns(bool has_huge_pages)
{
	static const char *const patterns[] = { "exchange", "reduce", "put" };

	for (size_t i = 0; i < COUNT_OF(patterns); i++) {
		count_copies(2, patterns[i], has_huge_pages ? 4 * KIB : 64);
		if (!soaking())
			continue;
		count_copies(2, patterns[i], 64 * KIB);
		count_copies(8, patterns[i], 4 * KIB);
	}
	if (!has_huge_pages)
		count_copies(soaking() ? 8 : 4, "exchange", 256);
}

TEST(nine_tenths_of_large_transfers_are_copied_once)
{
	CHECK_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
	count_all_patterns(false);
}

TEST(on_huge_pages_too)
{
	if (access(HUGE_PAGES, F_OK) || !strstr(read_text(HUGE_PAGES), "[always]"))
		SKIP(return, "this kernel does not give huge pages unasked");
	count_all_patterns(true);
}

static void free_and_compute(void)
{
	int *out, *in;

	mallopt(M_MMAP_THRESHOLD, MIB);
	out = calloc(4, MIB);
	in = calloc(4, MIB);
	CHECK(out && in);
	for (int round = 0; round < 3; round++) {
		exchange(out, in, 4 * MIB, round);
		reduce(out, in, 4 * MIB, round);
	}
	CHECK(status_bytes("VmPin") >= 4 * MIB);
	check_list_says("with 0 refused");
	free(out);
	free(in);
	/* No rank calls MPI meanwhile. */
	for (int tries = 0; tries < 3000 && driver_info().out_pinned_bytes; tries++)
		usleep(10000);
	CHECK_EQ(driver_info().out_pinned_bytes, 0);
	CHECK_EQ(status_bytes("VmPin"), 0);
}

JOB_TEST_WITH(freed_memory_comes_back_while_ranks_compute, 2, "SOFTMU_YIELD=off")
{
	run_as_user(ADMITTED_GROUP, free_and_compute);
}

/* A change of protection makes a region stale and leaves its pages, so copies must not notice. */
static void *disturb(void *memory)
{
	for (;;) {
		CHECK_EQ(mprotect(memory, PAGE, PROT_READ), 0);
		CHECK_EQ(mprotect(memory, PAGE, PROT_READ | PROT_WRITE), 0);
		usleep(3000);
	}
	return NULL;
}

static void copy_while_regions_go_stale(void)
{
	char *memory = aligned_alloc(256 * KIB, 256 * KIB);
	long *word = (long *)(memory + 2 * PAGE), one = 1, old;
	int nr_adds = soaking() ? 1000000 : 5000;
	pthread_t thread;

	CHECK(memory);
	*word = 0;
	MPI_Win_create(word, sizeof(*word), 1, MPI_INFO_NULL, MPI_COMM_WORLD, &window);
	CHECK_EQ(pthread_create(&thread, NULL, disturb, memory), 0);
	MPI_Win_lock_all(0, window);
	for (int i = 0; i < nr_adds; i++) {
		MPI_Fetch_and_op(&one, &old, MPI_LONG, !rank, 0, MPI_SUM, window);
		MPI_Win_flush(!rank, window);
		CHECK_EQ(old, i);
	}
	MPI_Win_unlock_all(window);
	MPI_Win_free(&window);
	CHECK_EQ(*word, nr_adds);
}

JOB_TEST(the_engine_drops_no_region_that_is_in_use, 2)
{
	run_as_user(ADMITTED_GROUP, copy_while_regions_go_stale);
}

static void wait_for_each_other(void)
{
	check_list_says("(driver, 3 tasks)");
	check_list_says("Client 1 \"SoftMU MPI\"");
	if (rank) {
		MPI_Recv(NULL, 0, MPI_INT, MPI_ANY_SOURCE, 77, MPI_COMM_WORLD, MPI_STATUS_IGNORE);
		return;
	}
	MPI_Send(NULL, 0, MPI_INT, 1, 77, MPI_COMM_WORLD);
	for (int tries = 0; tries < 300 && !strstr(mu_stat("waits"), "77"); tries++)
		usleep(100000);
	check_says(mu_stat("waits"), "MPI_Recv");
	check_says(mu_stat("dump", "1", "reception"), "(driver, 3 tasks)");
	MPI_Send(NULL, 0, MPI_INT, 2, 77, MPI_COMM_WORLD);
}

JOB_TEST(a_user_inspects_their_own_job_in_full, 3)
{
	run_as_user(ADMITTED_GROUP, wait_for_each_other);
}

static void work_and_sleep(void)
{
	int *out = calloc(1, 256 * KIB), *in = calloc(1, 256 * KIB);
	MPI_Comm comms[8];

	CHECK(out && in);
	for (int i = 0; i < (int)COUNT_OF(comms); i++) {
		MPI_Comm_dup(MPI_COMM_WORLD, &comms[i]);
		MPI_Allreduce(out, in, 8 * KIB, MPI_INT, MPI_MAX, comms[i]);
		usleep(rank ? 0 : 20000);
		exchange(out, in, 256 * KIB, i);
	}
	check_list_says(getenv("EXPECTED"));
	check_list_says("stages");
	for (size_t i = 0; i < COUNT_OF(comms); i++)
		MPI_Comm_free(&comms[i]);
	free(out);
	free(in);
}

JOB_BODY(works)
{
	run_as_user(getenv("STRANGER") ? ADMITTED_GROUP + 1 : ADMITTED_GROUP, work_and_sleep);
}

static void run_on_either_backing(void)
{
	CHECK_EQ(job_run("works", 2, "SOFTMU_BACKING=auto EXPECTED=(embedded,"), 0);
	CHECK_EQ(job_run("works", 2, "SOFTMU_BACKING=driver EXPECTED=(driver,"), 0);
}

static void run_on_the_driver(void)
{
	CHECK_EQ(job_run("works", 2, "SOFTMU_BACKING=auto EXPECTED=(driver,"), 0);
}

TEST(a_job_runs_however_little_the_driver_has_left)
{
	with_parameter(PARAMETERS "max_user_mib", "3", run_on_either_backing);
	with_parameter(PARAMETERS "max_user_mib", "5", run_on_the_driver);
	with_parameter(PARAMETERS "max_total_mib", "1", run_on_the_driver);
	with_parameter(PARAMETERS "max_user_pinned_mib", "0", run_on_the_driver);
}

TEST(auto_keeps_a_user_who_is_not_admitted_off_the_driver)
{
	CHECK_EQ(setenv("STRANGER", "1", 1), 0);
	run_on_either_backing();
}

static void change_user_and_work(void)
{
	int *out = calloc(1, 256 * KIB), *in = calloc(1, 256 * KIB);

	CHECK(out && in);
	CHECK_EQ(seteuid(OTHER_USER), 0);
	for (int round = 0; round < 3; round++)
		reduce(out, in, 256 * KIB, round);
	exchange(out, in, 256 * KIB, 0);
	free(out);
	free(in);
}

JOB_TEST(ranks_may_change_their_user, 2)
{
	mpi_job_run(MPI_THREAD_SINGLE, change_user_and_work);
}

JOB_TEST_MAIN
