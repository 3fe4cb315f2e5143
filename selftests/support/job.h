/* SPDX-License-Identifier: MIT */
/*
 * Tests whose body runs in every task of a job. The test program starts itself again under
 * mu-run, with the body's name as an argument.
 */
#ifndef SELFTESTS_SUPPORT_JOB_H
#define SELFTESTS_SUPPORT_JOB_H

#include "selftests/support/check.h"

/* Generous, since the guest is emulated. The harness's limit is a constant, and must fit a soak. */
#define JOB_SECONDS	(soak_is_asked_for() ? 1500 : 100)
#define TEST_SECONDS	3000

/* The harness defines global symbols, so only a program's own file may hold it. It is not C++. */
#if !defined(SELFTEST_SUPPORT) && !defined(__cplusplus)
#include <kselftest_harness.h>

#undef TEST_TIMEOUT_DEFAULT
#define TEST_TIMEOUT_DEFAULT TEST_SECONDS
#endif

#ifdef __cplusplus
extern "C" {
#endif

struct job_body {
	const char *name;
	void (*run)(void);
	struct job_body *next;
};

void job_body_register(struct job_body *body);

/* In a task that job_run() started, runs the body and exits. Otherwise returns. */
void job_body_dispatch(int argc, char **argv);

/*
 * Runs a body as a job, with "VAR=value VAR2=value" (or NULL) added to the environment, and shows
 * its output as TAP comments. Returns mu-run's exit status as a shell would, or JOB_TIMED_OUT.
 */
int job_run(const char *body_name, unsigned int nr_tasks, const char *environment);
#define JOB_TIMED_OUT (-1)

/* The same, with one more option for mu-run. */
int job_run_with(const char *option, const char *body_name, unsigned int nr_tasks,
		 const char *environment);

/* Whether one task died of SIGKILL, and all the others went on to call job_vouch(). */
bool job_outlives_one(const char *body_name, unsigned int nr_tasks, const char *settings);
void job_vouch(void);

/* For the jobs that this process starts. */
void job_keep_to_cpus(int count);

/* The path of a file in the build folder, such as "bin/mu-stat". It stays valid. */
const char *build_path(const char *relative);

#ifdef __cplusplus
}
#endif

#define JOB_BODY(name)									\
	static void job_body_##name(void);						\
	static void __attribute__((constructor)) job_register_##name(void)		\
	{										\
		static struct job_body body = { #name, job_body_##name, NULL };		\
											\
		job_body_register(&body);						\
	}										\
	static void job_body_##name(void)

#define JOB_TEST_WITH(name, nr_tasks, environment)					\
	TEST(name)									\
	{										\
		ASSERT_EQ(0, job_run(#name, nr_tasks, environment));			\
	}										\
	JOB_BODY(name)

#define JOB_TEST(name, nr_tasks) JOB_TEST_WITH(name, nr_tasks, NULL)

/* For what holds only within a node: its job is never split. */
#define NODE_TEST_WITH(name, nr_tasks, environment)					\
	TEST(name)									\
	{										\
		unsetenv("SELFTEST_NODES");						\
		ASSERT_EQ(0, job_run(#name, nr_tasks, environment));			\
	}										\
	JOB_BODY(name)

#define NODE_TEST(name, nr_tasks) NODE_TEST_WITH(name, nr_tasks, NULL)

#define JOB_TEST_MAIN									\
	int main(int argc, char **argv)							\
	{										\
		job_body_dispatch(argc, argv);						\
		return test_harness_run(argc, argv);					\
	}

#endif
