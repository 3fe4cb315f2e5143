/* SPDX-License-Identifier: MIT */
/*
 * Tests whose tasks run under callgrind and ask it how many instructions a stretch of code took.
 * Unlike a time, that count does not grow when the machine is busy.
 */
#ifndef SELFTESTS_COST_INSTRUCTIONS_H
#define SELFTESTS_COST_INSTRUCTIONS_H

#include <limits.h>
#include <string.h>
#include <unistd.h>
#include <valgrind/callgrind.h>

#include "selftests/support/job.h"
#include "selftests/support/task.h"

/* Like job_run(). The profiles go to a temporary folder. */
static inline int job_run_counted(const char *body_name, unsigned int nr_tasks)
{
	char folder[] = "/tmp/softmu-profiles-XXXXXX";
	int status;

	CHECK(mkdtemp(folder));
	CHECK_EQ(setenv("PROFILES", folder, 1), 0);
	status = job_run(body_name, nr_tasks, NULL);
	CHECK_EQ(system("rm -r \"$PROFILES\""), 0);
	return status;
}

/* A task of job_run_counted() starts again, with the same two arguments. */
static inline void enter_callgrind(int argc, char **argv)
{
	if (argc != 3 || !getenv("PROFILES") || RUNNING_ON_VALGRIND)
		return;
	execlp("valgrind", "valgrind", "--quiet", "--tool=callgrind", "--vgdb=no",
	       "--callgrind-out-file=%q{PROFILES}/%p", argv[0], argv[1], argv[2], NULL);
	perror("valgrind");
	exit(1);
}

#define COUNTED_TEST_MAIN				\
	int main(int argc, char **argv)			\
	{						\
		enter_callgrind(argc, argv);		\
		job_body_dispatch(argc, argv);		\
		return test_harness_run(argc, argv);	\
	}

static inline void start_counting(void)
{
	CALLGRIND_ZERO_STATS;
}

static inline uint64_t read_next_profile(void)
{
	static unsigned int nr_profiles;
	char path[PATH_MAX], line[256];
	uint64_t total = 0;
	FILE *profile;

	snprintf(path, sizeof(path), "%s/%d.%u", getenv("PROFILES"), getpid(), ++nr_profiles);
	profile = fopen(path, "re");
	CHECK(profile);
	while (fgets(line, sizeof(line), profile))
		if (!strncmp(line, "totals:", strlen("totals:")))
			total = strtoull(line + strlen("totals:"), NULL, 10);
	fclose(profile);
	CHECK(total > 0);
	return total;
}

/* The instructions of all of this task's threads since start_counting(). */
static inline uint64_t stop_counting(void)
{
	CALLGRIND_DUMP_STATS;
	return read_next_profile();
}

/* Prints both figures, so that a test can show all of its counts before it fails. */
static inline bool is_within(const char *what, uint64_t instructions, uint64_t ceiling)
{
	printf("%s: %llu instructions, of at most %llu\n", what, (unsigned long long)instructions,
	       (unsigned long long)ceiling);
	return instructions <= ceiling;
}

#endif
