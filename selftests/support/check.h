/* SPDX-License-Identifier: MIT */
/* Checks for code that runs outside the harness: a job's tasks, their threads and callbacks. */
#ifndef SELFTESTS_SUPPORT_CHECK_H
#define SELFTESTS_SUPPORT_CHECK_H

#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>

#define CHECK(condition)								\
	do {										\
		if (!(condition)) {							\
			fprintf(stderr, "%s:%d: failed: %s\n", __FILE__, __LINE__,	\
				#condition);						\
			exit(1);							\
		}									\
	} while (0)

#define CHECK_EQ(a, b) check_equal((long long)(a), (long long)(b), #a, #b, __FILE__, __LINE__)

static inline void check_equal(long long a, long long b, const char *a_text, const char *b_text,
			       const char *file, int line)
{
	if (a == b)
		return;
	fprintf(stderr, "%s:%d: failed: %s == %s: %lld (%#llx) is not %lld (%#llx)\n", file, line,
		a_text, b_text, a, (unsigned long long)a, b, (unsigned long long)b);
	exit(1);
}

#define JOB_WORDS_BYTES (4 << 20) /* of the file in SELFTEST_WORDS */

/* If jobs are to span nodes, a value for mu-run's --fake-nodes or a list of hosts; or NULL. */
static inline const char *test_nodes(void)
{
	const char *nodes = getenv("SELFTEST_NODES");

	return nodes && *nodes ? nodes : NULL;
}

/* The program that runs ours, if they are built for another machine; or NULL. */
static inline const char *test_emulator(void)
{
	const char *emulator = getenv("SELFTEST_EMULATOR");

	return emulator && *emulator ? emulator : NULL;
}

static inline bool soak_is_asked_for(void)
{
	const char *soak = getenv("SELFTEST_SOAK");

	return soak && *soak == '1';
}

/* Whether long tests run in full. Across nodes that would take hours. */
static inline bool soaking(void)
{
	return soak_is_asked_for() && !getenv("SELFTEST_NODES");
}

/* For work that would take hours in a guest and tell no more. */
static inline bool soaking_natively(void)
{
	return soaking() && !getenv("MU_VM_MODULE");
}

#endif
