/* SPDX-License-Identifier: MIT */
/* Other processes: children that run a block, and peers that run functions on request. */
#ifndef SELFTESTS_DRIVER_PROCESS_H
#define SELFTESTS_DRIVER_PROCESS_H

#include <signal.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <sys/wait.h>

#include "selftests/driver/device.h"

#define OTHER_USER 4242

static inline pid_t spawn(void)
{
	pid_t pid = fork();

	CHECK(pid >= 0);
	return pid;
}

static inline int reap(pid_t pid)
{
	int status;

	CHECK_EQ(waitpid(pid, &status, 0), pid);
	return status;
}

/* Returns true in a new child, and false in the parent once that child has passed. */
static inline bool in_child(void)
{
	pid_t pid = spawn();

	if (pid)
		CHECK_EQ(reap(pid), 0);
	return !pid;
}

static inline void become(uid_t user)
{
	CHECK_EQ(setresuid(user, user, user), 0);
}

/* A peer is a fork, so static variables have the same addresses in it, and their own values. */
struct peer {
	pid_t pid;
	int socket;
};

struct request {
	long (*function)(long argument);
	long argument;
};

static inline struct peer start_peer(void)
{
	struct request request;
	int sockets[2];
	pid_t pid;

	CHECK_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0, sockets), 0);
	pid = spawn();
	close(sockets[!pid]);
	if (pid)
		return (struct peer){ pid, sockets[1] };
	while (read(sockets[0], &request, sizeof(request)) == sizeof(request)) {
		long result = request.function(request.argument);

		CHECK_EQ(write(sockets[0], &result, sizeof(result)), sizeof(result));
	}
	_exit(0);
}

static inline void peer_begin(struct peer peer, long (*function)(long), long argument)
{
	struct request request = { function, argument };

	CHECK_EQ(write(peer.socket, &request, sizeof(request)), sizeof(request));
}

static inline long peer_result(struct peer peer)
{
	long result;

	CHECK_EQ(read(peer.socket, &result, sizeof(result)), sizeof(result));
	return result;
}

static inline long peer_call(struct peer peer, long (*function)(long), long argument)
{
	peer_begin(peer, function, argument);
	return peer_result(peer);
}

static inline void kill_peer(struct peer peer)
{
	CHECK_EQ(kill(peer.pid, SIGKILL), 0);
	reap(peer.pid);
}

#endif
