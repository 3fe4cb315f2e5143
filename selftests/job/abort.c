// SPDX-License-Identifier: MIT
/* abort_job() ends the process and saves what output it can, whatever its other threads do. */
#include "lib/job/abort.h"

#include <pthread.h>
#include <stdio_ext.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>
#include <wchar.h>

#include "lib/util/base.h"
#include "selftests/support/job.h"

#define MESSAGE "softmu: the end\n"

enum { STATUS = 42, LARGE = 1 << 20 };

/* The victim's standard output and error, and a file that it opens before any other. */
static int out, err, log_fd;

static bool holds(int fd, const char *expected)
{
	char text[64] = "";

	return pread(fd, text, sizeof(text) - 1, 0) >= 0 && !strcmp(text, expected);
}

static pid_t start_victim(void (*prepare)(void))
{
	static char buffer[BUFSIZ];
	pid_t victim;

	out = memfd_create("out", 0);
	err = memfd_create("err", 0);
	log_fd = memfd_create("log", 0);
	fflush(NULL);
	victim = fork();
	CHECK(victim >= 0);
	if (victim)
		return victim;
	alarm(60);
	CHECK(dup2(out, STDOUT_FILENO) >= 0 && dup2(err, STDERR_FILENO) >= 0);
	setvbuf(stdout, buffer, _IOFBF, sizeof(buffer));
	fputs("out", stdout);
	fputs("log", fdopen(log_fd, "w"));
	prepare();
	abort_job(STATUS, false, "the end");
}

static void check_end(pid_t victim, const char *expected_out, const char *expected_err)
{
	int status;

	CHECK_EQ(waitpid(victim, &status, 0), victim);
	CHECK_EQ(status, W_EXITCODE(STATUS, 0));
	CHECK(holds(out, expected_out) && holds(err, expected_err) && holds(log_fd, "log"));
}

/* Returns once a new thread that runs @body holds the lock of @stream. */
static void lock_in_thread(void *(*body)(void *), FILE *stream)
{
	pthread_t thread;

	CHECK(stream && !pthread_create(&thread, NULL, body, stream));
	while (!ftrylockfile(stream)) {
		funlockfile(stream);
		nap_ns(NSEC_PER_MSEC);
	}
}

/* Puts at @fd the end @which of a pipe whose other end nobody serves. */
static void plug(int fd, int which)
{
	int ends[2];

	CHECK(!pipe(ends) && dup2(ends[which], fd) == fd);
}

static void *read_a_line(void *stream)
{
	char line[8];

	CHECK(!fgets(line, sizeof(line), stream));
	return NULL;
}

static void read_stdin(void)
{
	plug(STDIN_FILENO, 0);
	lock_in_thread(read_a_line, stdin);
}

/* libc would come to this stream before those that have output. */
static void read_a_newer_stream(void)
{
	plug(STDIN_FILENO, 0);
	lock_in_thread(read_a_line, fdopen(STDIN_FILENO, "r"));
}

static void *flush_all(void *unused)
{
	fflush(NULL);
	return NULL;
}

static void block_the_list_of_streams(void)
{
	pthread_t thread;

	read_a_newer_stream();
	CHECK_EQ(pthread_create(&thread, NULL, flush_all, NULL), 0);
	nap_ns(50 * NSEC_PER_MSEC);
}

TEST(a_thread_is_reading)
{
	check_end(start_victim(read_stdin), "out", MESSAGE);
	check_end(start_victim(read_a_newer_stream), "out", MESSAGE);
	check_end(start_victim(block_the_list_of_streams), "out", MESSAGE);
}

static void *flood(void *stream)
{
	flockfile(stream);
	while (fputs("more", stream) != EOF)
		;
	return NULL;
}

static void flood_stdout(void)
{
	plug(STDOUT_FILENO, 1);
	lock_in_thread(flood, stdout);
}

static void flood_stderr(void)
{
	plug(STDERR_FILENO, 1);
	lock_in_thread(flood, stderr);
	nap_ns(50 * NSEC_PER_MSEC);
}

TEST(a_thread_is_blocked_writing)
{
	check_end(start_victim(flood_stdout), "", MESSAGE);
	check_end(start_victim(flood_stderr), "out", "");
}

static void *hold(void *stream)
{
	flockfile(stream);
	pause();
	return NULL;
}

/* It lets go only once the abort has flushed another stream, and so has met this lock. */
static void *hold_briefly(void *stream)
{
	flockfile(stream);
	while (!holds(log_fd, "log"))
		nap_ns(NSEC_PER_MSEC);
	nap_ns(10 * NSEC_PER_MSEC);
	funlockfile(stream);
	return NULL;
}

static void hold_locks(void)
{
	lock_in_thread(hold, stderr);
	lock_in_thread(hold_briefly, stdout);
}

static void hold_own_lock(void)
{
	flockfile(stdout);
}

TEST(locks_are_held)
{
	check_end(start_victim(hold_locks), "out", MESSAGE);
	check_end(start_victim(hold_own_lock), "out", MESSAGE);
}

static int channel[2];

/* The stream's buffer holds more than the pipe does. */
static void buffer_for_channel(void)
{
	static char buffer[2 * LARGE];
	FILE *stream = fdopen(channel[1], "w");

	close(channel[0]);
	CHECK(stream && !setvbuf(stream, buffer, _IOFBF, sizeof(buffer)));
	for (int i = 0; i < LARGE; i++)
		fputc(i % 251, stream);
	CHECK_EQ(__fpending(stream), LARGE);
}

TEST(a_pipe_gets_all_that_its_reader_takes)
{
	int count = 0, byte;
	FILE *reader;
	pid_t victim;

	ASSERT_EQ(0, pipe(channel));
	victim = start_victim(buffer_for_channel);
	close(channel[1]);
	reader = fdopen(channel[0], "r");
	while ((byte = getc(reader)) != EOF)
		CHECK_EQ(byte, count++ % 251);
	fclose(reader);
	EXPECT_EQ(LARGE, count);
	check_end(victim, "out", MESSAGE);
}

TEST(a_reader_is_stuck_or_gone)
{
	ASSERT_EQ(0, pipe(channel));
	check_end(start_victim(buffer_for_channel), "out", MESSAGE);
	close(channel[0]);
	check_end(start_victim(buffer_for_channel), "out", MESSAGE);
}

static void write_wide_and_cancel(void)
{
	FILE *wide = fdopen(err, "w");

	CHECK(wide && fputws(L"wide", wide) >= 0);
	CHECK_EQ(pthread_cancel(pthread_self()), 0);
}

TEST(a_wide_stream_and_a_cancelled_thread)
{
	check_end(start_victim(write_wide_and_cancel), "out", MESSAGE "wide");
}

TEST_HARNESS_MAIN
