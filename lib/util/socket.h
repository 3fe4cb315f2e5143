/* SPDX-License-Identifier: MIT */
/* send() and recv() by other names: a program may define its own, which would get our calls. */
#ifndef LIB_UTIL_SOCKET_H
#define LIB_UTIL_SOCKET_H

#include <stddef.h>
#include <sys/socket.h>

static inline ssize_t socket_send(int fd, const void *data, size_t bytes, int flags)
{
	return sendto(fd, data, bytes, flags, NULL, 0);
}

static inline ssize_t socket_receive(int fd, void *data, size_t bytes, int flags)
{
	return recvfrom(fd, data, bytes, flags, NULL, NULL);
}

#endif
