/* SPDX-License-Identifier: MIT */
/* Runs mu-stat from a test. In these commands, $STAT is mu-stat held to the test's own job. */
#ifndef SELFTESTS_TOOLS_MU_STAT_H
#define SELFTESTS_TOOLS_MU_STAT_H

#include <string.h>
#include <unistd.h>

#include "selftests/support/job.h"

/* Fails if any part of the pipeline does. */
static inline FILE *start_command(const char *command)
{
	FILE *output;

	CHECK_EQ(setenv("COMMAND", command, 1), 0);
	CHECK_EQ(setenv("MU_STAT", build_path("bin/mu-stat"), 1), 0);
	output = popen("STAT=\"$MU_STAT --job $JOB\" bash -o pipefail -c \"$COMMAND\"", "r");
	CHECK(output);
	return output;
}

/* Without its last newline. It lasts until the next call. */
static inline const char *output_of(const char *command)
{
	static char text[8192];
	FILE *output = start_command(command);
	size_t length = fread(text, 1, sizeof(text) - 1, output);

	text[length - (length && text[length - 1] == '\n')] = '\0';
	if (pclose(output)) {
		fprintf(stderr, "failed: %s\n%s\n", command, text);
		exit(1);
	}
	return text;
}

/* Other jobs may be running: ours is the one whose first task is this process. */
static inline void find_own_job(void)
{
	char command[256];

	snprintf(command, sizeof(command),
		 "$MU_STAT --json | jq -er '.jobs[] | select(.tasks[0].pid == %d).id'", getpid());
	CHECK_EQ(setenv("JOB", output_of(command), 1), 0);
}

static inline void expect_output(const char *command, const char *expected)
{
	const char *output = output_of(command);

	if (!strcmp(output, expected))
		return;
	fprintf(stderr, "command:  %s\ngot:      %s\nexpected: %s\n", command, output, expected);
	exit(1);
}

/* @expected is jq's compact output, less the quotes. */
static inline void expect_json(const char *arguments, const char *filter, const char *expected)
{
	char command[1024];

	snprintf(command, sizeof(command), "$STAT --json %s | jq -c '%s' | tr -d '\"'", arguments,
		 filter);
	expect_output(command, expected);
}

/* The lines that match @pattern, with single spaces between their columns. */
static inline void expect_rows(const char *arguments, const char *pattern, const char *expected)
{
	char command[1024];

	snprintf(command, sizeof(command), "$STAT %s | sed -nE '/%s/ { s/ +/ /g; s/^ //; p }'",
		 arguments, pattern);
	expect_output(command, expected);
}

#endif
