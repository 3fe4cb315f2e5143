// SPDX-License-Identifier: MIT
/* mu-stat for a user whose job has no memfd, and mu-stat events. */
#include <sys/prctl.h>

#include "selftests/driver/process.h"
#include "selftests/driver/unit.h"

#define HOSTILE "a\"\n\033[2J"
#define ESCAPED "a\"\\x0a\\x1b[2J"
#define IN_JSON "\"a\\\"\\\\x0a\\\\x1b[2J\""

static int program;
static pid_t stat_pid;
static FILE *output; /* its standard output and error */
static char line[1024];

static void become_user(void)
{
	/* The user may not be able to reach the build. */
	program = open(build_path("bin/mu-stat"), O_RDONLY);
	CHECK(program >= 0);
	become(OTHER_USER);
	CHECK_EQ(prctl(PR_SET_NAME, HOSTILE), 0);
}

static void start_with(const char *const *arguments)
{
	int ends[2];

	CHECK_EQ(pipe2(ends, O_CLOEXEC), 0);
	stat_pid = spawn();
	if (!stat_pid) {
		prctl(PR_SET_PDEATHSIG, SIGKILL);
		dup2(ends[1], STDOUT_FILENO);
		dup2(ends[1], STDERR_FILENO);
		fexecve(program, (char *const *)arguments, environ);
		_exit(127);
	}
	close(ends[1]);
	output = fdopen(ends[0], "r");
	CHECK(output);
}

#define START(...) start_with((const char *const[]){ "mu-stat", __VA_ARGS__, NULL })

/* With single spaces between its columns. */
static void next_line(void)
{
	char *end = line;

	CHECK(fgets(line, sizeof(line), output));
	for (const char *at = line; *at; at++) {
		if (at[0] != ' ' || at[1] != ' ')
			*end++ = *at;
	}
	*end = '\0';
}

#define EXPECT_PART(...)							\
	do {									\
		char part[256];							\
										\
		snprintf(part, sizeof(part), __VA_ARGS__);			\
		if (!strstr(line, part))					\
			fprintf(stderr, "wanted: %s\nin: %s", part, line);	\
		CHECK(strstr(line, part));					\
	} while (0)

static void await_line(const char *part)
{
	do {
		next_line();
	} while (!strstr(line, part));
}

static void expect_end(void)
{
	CHECK_EQ(fgetc(output), EOF);
	CHECK_EQ(reap(stat_pid), 0);
	fclose(output);
}

static struct mu_unit_control *start_busy_task(void)
{
	struct mu_unit_control *control = &start_task(create_job(2), 1).unit->control;

	control->rings[MU_FIFO_LANE].packets = 3;
	control->rings[MU_FIFO_LANE].bytes = 10;
	control->rings[MU_FIFO_RECEPTION].bytes = 20;
	for (int path = 0; path < MU_NR_PATHS; path++)
		control->senders[MU_ROLE_OWNER].copied[path] = 30 + path;
	return control;
}

TEST(a_user_lists_their_own_job)
{
	create_job(5); /* root's */
	become_user();
	start_busy_task();
	START("--task", "1");
	next_line();
	EXPECT_PART("\"test\" (driver, 2 tasks): 1.8 MiB shared");
	await_line("TASK");
	next_line();
	EXPECT_PART(" 1 %d running 0 0 3 10 B 20 B 30 B 31 B 32 B %s\n", getpid(), ESCAPED);
	expect_end();

	START("--json");
	next_line();
	EXPECT_PART("\"task\":0,\"pid\":0,\"name\":\"\",\"state\":\"absent\"");
	EXPECT_PART("\"name\":%s,\"state\":\"running\",\"packets\":3,", IN_JSON);
	EXPECT_PART("{\"lane\":10,\"fifo\":20,\"streamed\":30,\"region\":31,\"doorbell\":32}");
	expect_end();
}

TEST(a_user_watches_their_own_job)
{
	struct mu_unit_control *control;

	become_user();
	control = start_busy_task();
	control->rings[MU_FIFO_RECEPTION].tail.slot = MU_FIFO_SLOTS / 2;
	START("watch", "-i", "0.01", "-n", "1");
	await_line("* 1.* 0 50% ");
	CHECK_EQ(reap(stat_pid), 0);

	START("watch", "--json", "--task", "1", "-i", "0.05", "-n", "200");
	next_line();
	EXPECT_PART("\"tasks\":[{\"task\":1,\"packets\":0,");
	control->rings[MU_FIFO_LANE].packets += 7;
	await_line("\"tasks\":[{\"task\":1,\"packets\":7,");
	kill(stat_pid, SIGKILL);
	reap(stat_pid);
}

TEST(events_are_followed)
{
	static const char *const events[] = { "join", "death", "join", "exit" };
	struct mu_status *status;
	int job, task;
	__u64 id;

	become_user();
	job = create_job(3);
	START("events", "--count", "4");
	await_line("EVENT");
	close(join(job, 0));
	task = join(job, 1);
	status = map_segment(task, 0, PAGE);
	id = status->job_id;
	status->tasks[1].state = MU_TASK_EXITED;
	CHECK_EQ(munmap(status, PAGE), 0);
	close(task);
	join(job, 2);
	for (int i = 0; i < 4; i++) {
		next_line();
		EXPECT_PART(" %s %llu %d %d %d %s test\n", events[i], id, i / 2, getpid(),
			    OTHER_USER, ESCAPED);
	}
	expect_end();
}

TEST(events_as_json)
{
	become_user();
	START("events", "--json", "--task", "1", "-n", "1");
	/* JSON has no headings to say when it listens. */
	for (int tries = 0; tries < 200 && !poll_events(fileno(output), 100); tries++) {
		int job = create_job(2);

		join(job, 0);
		join(job, 1);
	}
	next_line();
	EXPECT_PART("\"event\":\"join\",\"job\":{\"id\":\"");
	EXPECT_PART("\"name\":\"test\",\"uid\":%d},\"task\":1,\"pid\":%d,\"name\":%s}\n",
		    OTHER_USER, getpid(), IN_JSON);
	expect_end();
}

TEST_HARNESS_MAIN
