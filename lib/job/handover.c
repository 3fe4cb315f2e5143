// SPDX-License-Identifier: MIT
#include "lib/job/handover.h"

#include <errno.h>
#include <inttypes.h>
#include <poll.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdio.h>
#include <string.h>
#include <sys/random.h>
#include <sys/socket.h>
#include <sys/un.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"
#include "lib/util/secret.h"
#include "lib/util/socket.h"

/*
 * The server has a few clients at a time, however large the job. When others are waiting, it closes
 * a client that has had CLIENT_TIMEOUT_MS; a client that was merely slow connects again.
 */
enum { CLIENTS_MAX = 32, CLIENT_TIMEOUT_MS = 100, ATTEMPTS_MAX = 1000, RETRY_MS = 10 };

enum { POLL_STOP, POLL_LISTENER, POLL_CLIENTS };

struct handover_server {
	const struct handover_ticket *ticket;
	const struct handover_files *files;
	unsigned int capacity; /* below CLIENTS_MAX if descriptors ran out */
	unsigned int nr_clients;
	struct handover_client {
		int fd;
		int64_t deadline_ms;
	} clients[CLIENTS_MAX]; /* oldest first */
};

/* A message of one byte, with descriptors as its ancillary data. */
struct fd_message {
	struct msghdr header;
	struct iovec vector;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(HANDOVER_MAX_FILES * sizeof(int))];
};

static void fd_message_init(struct fd_message *message, unsigned int nr_files)
{
	memset(message, 0, sizeof(*message));
	message->vector = (struct iovec){ &message->byte, 1 };
	message->header.msg_iov = &message->vector;
	message->header.msg_iovlen = 1;
	message->header.msg_control = message->control;
	message->header.msg_controllen = CMSG_LEN(nr_files * sizeof(int));
}

static socklen_t ticket_address(const struct handover_ticket *ticket, struct sockaddr_un *address)
{
	size_t length = strnlen(ticket->socket_name, sizeof(ticket->socket_name));

	*address = (struct sockaddr_un){ .sun_family = AF_UNIX };
	memcpy(address->sun_path + 1, ticket->socket_name, length);
	return offsetof(struct sockaddr_un, sun_path) + 1 + length;
}

static bool peer_is_same_user(int fd)
{
	struct ucred peer;
	socklen_t size = sizeof(peer);

	return !getsockopt(fd, SOL_SOCKET, SO_PEERCRED, &peer, &size) && peer.uid == geteuid();
}

static int fail_errno(const char *action)
{
	int err = errno;

	error_record("cannot %s: %s", action, strerror(err));
	return err > 0 ? -err : -EIO;
}

static bool fill_random(void *bytes, size_t size)
{
	return TEMP_FAILURE_RETRY(getrandom(bytes, size, 0)) == (ssize_t)size;
}

int handover_listen(struct handover_ticket *ticket)
{
	struct sockaddr_un address;
	socklen_t address_size;
	uint64_t name[2];
	int fd, err;

	memset(ticket, 0, sizeof(*ticket));
	if (!fill_random(name, sizeof(name)) || !fill_random(ticket->token, sizeof(ticket->token)))
		return fail_errno("get random bytes");
	snprintf(ticket->socket_name, sizeof(ticket->socket_name),
		 "softmu-%016" PRIx64 "%016" PRIx64, name[0], name[1]);
	gethostname(ticket->host, sizeof(ticket->host) - 1);

	fd = fd_above_stdio(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
	if (fd < 0)
		return fail_errno("open a socket for the other tasks");
	address_size = ticket_address(ticket, &address);
	if (!bind(fd, (struct sockaddr *)&address, address_size) && !listen(fd, SOMAXCONN))
		return fd;
	err = fail_errno("listen for the other tasks");
	close(fd);
	return err;
}

static bool receive_token(int fd, const struct handover_ticket *ticket)
{
	uint8_t shown[sizeof(ticket->token)];

	return socket_receive(fd, shown, sizeof(shown), MSG_TRUNC) == sizeof(shown) &&
	       secret_matches(shown, ticket->token, sizeof(shown));
}

static bool send_files(int fd, const struct handover_files *files)
{
	struct fd_message message;
	struct cmsghdr *rights;

	fd_message_init(&message, files->count);
	rights = (struct cmsghdr *)message.control;
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = message.header.msg_controllen;
	memcpy(CMSG_DATA(rights), files->fds, files->count * sizeof(int));
	return sendmsg(fd, &message.header, MSG_NOSIGNAL) == 1;
}

static void close_client(struct handover_server *server, unsigned int index)
{
	close(server->clients[index].fd);
	server->nr_clients--;
	for (; index < server->nr_clients; index++)
		server->clients[index] = server->clients[index + 1];
}

/*
 * A client that has been served stays in .clients until it hangs up. That bounds the descriptors in
 * flight, which the kernel counts against RLIMIT_NOFILE.
 */
static void answer_client(struct handover_server *server, unsigned int index)
{
	int fd = server->clients[index].fd;

	if (!receive_token(fd, server->ticket) || !send_files(fd, server->files))
		close_client(server, index);
}

static int accept_client(struct handover_server *server, int listener)
{
	int fd;

	if (server->nr_clients == server->capacity)
		close_client(server, 0);
	fd = fd_above_stdio(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
	if (fd >= 0 && peer_is_same_user(fd))
		server->clients[server->nr_clients++] =
			(struct handover_client){ fd, now_ms() + CLIENT_TIMEOUT_MS };
	else if (fd >= 0)
		close(fd);
	else if ((errno == EMFILE || errno == ENFILE) && server->nr_clients)
		server->capacity = server->nr_clients;
	else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
		return fail_errno("accept another task's connection");
	return 0;
}

static int64_t ms_until_space(const struct handover_server *server)
{
	return server->nr_clients < server->capacity ? 0 :
						       server->clients[0].deadline_ms - now_ms();
}

/* Returns 0 to go on, 1 to stop, or a negative errno. */
static int serve_once(struct handover_server *server, int listener, int stop_fd)
{
	struct pollfd polled[POLL_CLIENTS + CLIENTS_MAX];
	unsigned int nr_clients = server->nr_clients;
	int wait_ms = (int)ms_until_space(server);

	polled[POLL_STOP] = (struct pollfd){ stop_fd, POLLIN, 0 };
	polled[POLL_LISTENER] = (struct pollfd){ wait_ms > 0 ? -1 : listener, POLLIN, 0 };
	for (unsigned int i = 0; i < nr_clients; i++)
		polled[POLL_CLIENTS + i] = (struct pollfd){ server->clients[i].fd, POLLIN, 0 };
	if (poll(polled, POLL_CLIENTS + nr_clients, wait_ms > 0 ? wait_ms : -1) < 0)
		return errno == EINTR ? 0 : fail_errno("wait for the other tasks");
	if (polled[POLL_STOP].revents)
		return 1;

	/* Go backwards, since closing a client moves the later ones. */
	while (nr_clients--)
		if (polled[POLL_CLIENTS + nr_clients].revents)
			answer_client(server, nr_clients);
	return polled[POLL_LISTENER].revents ? accept_client(server, listener) : 0;
}

int handover_serve(int listener, const struct handover_ticket *ticket,
		   const struct handover_files *files, int stop_fd)
{
	struct handover_server server = { .ticket = ticket,
					  .files = files,
					  .capacity = CLIENTS_MAX };
	int result = 0;

	while (!result)
		result = serve_once(&server, listener, stop_fd);
	while (server.nr_clients)
		close_client(&server, server.nr_clients - 1);
	return result < 0 ? result : 0;
}

static int fail_unreachable(const struct handover_ticket *ticket)
{
	char host[sizeof(ticket->host)] = "";

	gethostname(host, sizeof(host) - 1);
	return fail(-EHOSTUNREACH,
		    "from host %s, cannot reach the node's first task on host %.*s: %s", host,
		    (int)sizeof(host), ticket->host,
		    "the tasks of a node must run on one machine, in one network namespace");
}

void handover_close(struct handover_files *files)
{
	while (files->count)
		if (files->fds[--files->count] >= 0)
			close(files->fds[files->count]);
}

/* Returns -EAGAIN if the server hung up first. */
static int receive_files(int fd, struct handover_files *files)
{
	struct fd_message message;
	struct cmsghdr *rights;
	bool complete;

	fd_message_init(&message, HANDOVER_MAX_FILES);
	if (TEMP_FAILURE_RETRY(recvmsg(fd, &message.header, MSG_CMSG_CLOEXEC)) <= 0)
		return -EAGAIN;
	rights = CMSG_FIRSTHDR(&message.header);
	files->count = 0;
	if (rights && rights->cmsg_type == SCM_RIGHTS) {
		files->count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(files->fds, CMSG_DATA(rights), files->count * sizeof(int));
	}
	complete = files->count && !(message.header.msg_flags & MSG_CTRUNC);
	for (unsigned int i = 0; i < files->count; i++) {
		files->fds[i] = fd_above_stdio(files->fds[i]);
		complete &= files->fds[i] >= 0;
	}
	if (complete)
		return 0;
	handover_close(files);
	return fail(-EMFILE, "cannot receive the job's files: too many open files");
}

static int request_files(int fd, const struct handover_ticket *ticket, struct handover_files *files)
{
	struct sockaddr_un address;
	socklen_t address_size = ticket_address(ticket, &address);

	if (TEMP_FAILURE_RETRY(connect(fd, (struct sockaddr *)&address, address_size)))
		return errno == ECONNREFUSED ? fail_unreachable(ticket) :
					       fail_errno("call the node's first task");
	if (!peer_is_same_user(fd))
		return fail(-EACCES,
			    "the node's first task runs as another user; all need the same one");
	if (TEMP_FAILURE_RETRY(
		    socket_send(fd, ticket->token, sizeof(ticket->token), MSG_NOSIGNAL)) < 0)
		return -EAGAIN;
	return receive_files(fd, files);
}

int handover_receive(const struct handover_ticket *ticket, struct handover_files *files)
{
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		int fd = fd_above_stdio(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
		int err;

		if (fd < 0)
			return fail_errno("open a socket to the node's first task");
		err = request_files(fd, ticket, files);
		close(fd);
		if (err != -EAGAIN)
			return err;
		poll(NULL, 0, RETRY_MS);
	}
	return fail(-EACCES, "the node's first task keeps refusing to hand over the job's files");
}
