/* SPDX-License-Identifier: MIT */
/* A task's own IP sockets, for tests that play the network's part. */
#ifndef SELFTESTS_NET_SOCKETS_H
#define SELFTESTS_NET_SOCKETS_H

#include <linux/filter.h>
#include <netinet/in.h>
#include <sys/socket.h>

#include "selftests/support/check.h"

enum socket_kind {
	LISTENERS = 1,
	LINES = 2,	      /* a connection's own socket */
	DATA_CONNECTIONS = 4, /* libfabric's */
};

static inline bool has_option(int fd, int name)
{
	socklen_t bytes = sizeof(int);
	int value = 0;

	return !getsockopt(fd, SOL_SOCKET, name, &value, &bytes) && value;
}

static inline int kind_of_socket(int fd)
{
	struct sockaddr_storage address = { 0 };
	socklen_t bytes = sizeof(address);

	if (getsockname(fd, (struct sockaddr *)&address, &bytes) ||
	    (address.ss_family != AF_INET && address.ss_family != AF_INET6))
		return 0;
	if (has_option(fd, SO_ACCEPTCONN))
		return LISTENERS;
	return has_option(fd, SO_KEEPALIVE) ? LINES : DATA_CONNECTIONS;
}

/* Calls @visit, if there is one, for each socket of those @kinds. Returns how many. */
static inline int each_socket(int kinds, void (*visit)(int fd))
{
	int count = 0;

	for (int fd = 0; fd < 256; fd++) {
		if (!(kind_of_socket(fd) & kinds))
			continue;
		count++;
		if (visit)
			visit(fd);
	}
	return count;
}

/* The kernel drops whatever comes for it, as if the cable were cut. */
static inline void deafen(int fd)
{
	struct sock_fprog drop = { 1, &(struct sock_filter)BPF_STMT(BPF_RET | BPF_K, 0) };

	CHECK_EQ(setsockopt(fd, SOL_SOCKET, SO_ATTACH_FILTER, &drop, sizeof(drop)), 0);
}

#endif
