// SPDX-License-Identifier: MIT
/* The hand-over of a file, with callers who have no business there. */
#include <errno.h>
#include <fcntl.h>
#include <stddef.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <sys/wait.h>
#include <unistd.h>

#include "lib/job/handover.h"
#include "lib/util/error.h"
#include "selftests/support/job.h"

enum { FILE_SIZE = 12345, NR_SILENT = 100, OTHER_USER = 54321 };

struct giver {
	struct handover_ticket ticket;
	pid_t pid;
	int stop_fd;
};

/* Leaves the process room for just @room more descriptors. */
static void limit_files(int room)
{
	int lowest_free = dup(STDERR_FILENO);
	struct rlimit limit;

	CHECK(lowest_free >= 0 && !close(lowest_free) && !getrlimit(RLIMIT_NOFILE, &limit));
	limit.rlim_cur = lowest_free + room;
	CHECK_EQ(setrlimit(RLIMIT_NOFILE, &limit), 0);
}

static struct giver start_giver(int room)
{
	struct giver giver;
	int listener = handover_listen(&giver.ticket);
	int file = memfd_create("gift", 0);
	int stop[2];

	CHECK(listener >= 0 && file >= 0 && !ftruncate(file, FILE_SIZE) && !pipe(stop));
	giver.stop_fd = stop[1];
	giver.pid = fork();
	CHECK(giver.pid >= 0);
	if (!giver.pid) {
		close(stop[1]);
		limit_files(room);
		_exit(-handover_serve(listener, &giver.ticket,
				      &(struct handover_files){ 2, { file, file } }, stop[0]));
	}
	close(listener);
	close(file);
	close(stop[0]);
	return giver;
}

/* Returns what handover_serve() did. */
static int stop_giver(const struct giver *giver)
{
	int status;

	close(giver->stop_fd);
	CHECK(waitpid(giver->pid, &status, 0) == giver->pid && WIFEXITED(status));
	return -WEXITSTATUS(status);
}

static int call(const struct giver *giver)
{
	struct sockaddr_un address = { .sun_family = AF_UNIX };
	size_t length = strlen(giver->ticket.socket_name);
	int fd = socket(AF_UNIX, SOCK_SEQPACKET, 0);

	CHECK(fd >= 0);
	memcpy(address.sun_path + 1, giver->ticket.socket_name, length);
	length += offsetof(struct sockaddr_un, sun_path) + 1;
	CHECK_EQ(connect(fd, (struct sockaddr *)&address, length), 0);
	return fd;
}

static bool is_answered(const struct giver *giver, const void *token, size_t size)
{
	int fd = call(giver);
	bool answered;
	char byte;

	answered = send(fd, token, size, MSG_NOSIGNAL) >= 0 && recv(fd, &byte, 1, 0) > 0;
	close(fd);
	return answered;
}

static void check_taking_works(const struct giver *giver)
{
	struct handover_files files;
	int file;

	CHECK_EQ(handover_receive(&giver->ticket, &files), 0);
	CHECK_EQ(files.count, 2);
	close(files.fds[0]);
	file = files.fds[1];
	CHECK_EQ(lseek(file, 0, SEEK_END), FILE_SIZE);
	CHECK_EQ(fcntl(file, F_GETFD), FD_CLOEXEC);
	close(file);
}

TEST(tickets_differ)
{
	struct handover_ticket first, second;

	ASSERT_GE(handover_listen(&first), 0);
	ASSERT_GE(handover_listen(&second), 0);
	EXPECT_STRNE(first.socket_name, second.socket_name);
	EXPECT_NE(0, memcmp(first.token, second.token, sizeof(first.token)));
}

TEST(only_the_exact_token_is_answered)
{
	struct giver giver = start_giver(64);
	size_t size = sizeof(giver.ticket.token);
	unsigned char token[64] = { 0 };

	memcpy(token, giver.ticket.token, size);
	EXPECT_FALSE(is_answered(&giver, token, 0));
	EXPECT_FALSE(is_answered(&giver, token, size - 1));
	EXPECT_FALSE(is_answered(&giver, token, size + 1));
	for (size_t i = 0; i < size; i++) {
		token[i] ^= 1;
		EXPECT_FALSE(is_answered(&giver, token, size));
		token[i] ^= 1;
	}
	EXPECT_TRUE(is_answered(&giver, token, size));
	check_taking_works(&giver);
	EXPECT_EQ(0, stop_giver(&giver));
}

TEST(silent_and_vanishing_callers_harm_nothing)
{
	struct giver giver = start_giver(64);

	for (int i = 0; i < NR_SILENT; i++) {
		int fd = call(&giver);

		send(fd, giver.ticket.token, sizeof(giver.ticket.token), MSG_NOSIGNAL);
		close(fd);
	}
	for (int i = 0; i < NR_SILENT; i++)
		call(&giver);
	check_taking_works(&giver);
	EXPECT_EQ(0, stop_giver(&giver));
}

TEST(one_spare_descriptor_is_enough)
{
	struct giver giver = start_giver(1);

	call(&giver);
	for (int i = 0; i < 50; i++)
		check_taking_works(&giver);
	EXPECT_EQ(0, stop_giver(&giver));
}

TEST(a_giver_without_descriptors_leaves_nobody_waiting)
{
	struct giver giver = start_giver(0);

	EXPECT_LT(handover_receive(&giver.ticket, &(struct handover_files){ 0 }), 0);
	EXPECT_EQ(-EMFILE, stop_giver(&giver));
}

TEST(a_taker_without_descriptors_is_told)
{
	struct giver giver = start_giver(64);

	limit_files(1);
	EXPECT_EQ(-EMFILE, handover_receive(&giver.ticket, &(struct handover_files){ 0 }));
	EXPECT_EQ(0, stop_giver(&giver));
}

TEST(a_giver_out_of_reach_is_named)
{
	struct giver giver = start_giver(64);

	ASSERT_EQ(0, stop_giver(&giver));
	snprintf(giver.ticket.host, sizeof(giver.ticket.host), "elsewhere");
	EXPECT_EQ(-EHOSTUNREACH, handover_receive(&giver.ticket, &(struct handover_files){ 0 }));
	EXPECT_NE(NULL, strstr(error_text(), "first task on host elsewhere"));
}

TEST(both_sides_refuse_another_user)
{
	struct giver giver = start_giver(64);

	if (seteuid(OTHER_USER)) {
		stop_giver(&giver);
		SKIP(return, "needs root");
	}
	EXPECT_FALSE(is_answered(&giver, giver.ticket.token, sizeof(giver.ticket.token)));
	EXPECT_EQ(-EACCES, handover_receive(&giver.ticket, &(struct handover_files){ 0 }));
	EXPECT_NE(NULL, strstr(error_text(), "another user"));
	ASSERT_EQ(0, seteuid(0));
	EXPECT_EQ(0, stop_giver(&giver));
}

TEST_HARNESS_MAIN
