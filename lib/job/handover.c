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
 * The giver talks to a few callers at a time, however large the job. When others are waiting, it
 * drops one who has had PATIENCE_MS; a taker who was merely slow calls again.
 */
enum { CALLERS_MAX = 32, PATIENCE_MS = 100, ATTEMPTS_MAX = 1000, RETRY_MS = 10 };

enum { POLL_STOP, POLL_LISTENER, POLL_CALLERS };

struct giver {
	const struct handover_ticket *ticket;
	const struct handover_files *files;
	unsigned int capacity; /* below CALLERS_MAX if descriptors ran out */
	unsigned int nr_callers;
	struct caller {
		int fd;
		int64_t deadline_ms;
	} callers[CALLERS_MAX]; /* oldest first */
};

/* One byte, and the descriptors beside it. */
struct parcel {
	struct msghdr header;
	struct iovec vector;
	char byte;
	_Alignas(struct cmsghdr) char control[CMSG_SPACE(HANDOVER_MAX_FILES * sizeof(int))];
};

static void parcel_init(struct parcel *parcel, unsigned int nr_files)
{
	memset(parcel, 0, sizeof(*parcel));
	parcel->vector = (struct iovec){ &parcel->byte, 1 };
	parcel->header.msg_iov = &parcel->vector;
	parcel->header.msg_iovlen = 1;
	parcel->header.msg_control = parcel->control;
	parcel->header.msg_controllen = CMSG_LEN(nr_files * sizeof(int));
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
	struct parcel parcel;
	struct cmsghdr *rights;

	parcel_init(&parcel, files->count);
	rights = (struct cmsghdr *)parcel.control;
	rights->cmsg_level = SOL_SOCKET;
	rights->cmsg_type = SCM_RIGHTS;
	rights->cmsg_len = parcel.header.msg_controllen;
	memcpy(CMSG_DATA(rights), files->fds, files->count * sizeof(int));
	return sendmsg(fd, &parcel.header, MSG_NOSIGNAL) == 1;
}

static void drop_caller(struct giver *giver, unsigned int index)
{
	close(giver->callers[index].fd);
	giver->nr_callers--;
	for (; index < giver->nr_callers; index++)
		giver->callers[index] = giver->callers[index + 1];
}

/*
 * A caller who has been served keeps its place until it hangs up. That bounds the descriptors in
 * flight, which the kernel counts against RLIMIT_NOFILE.
 */
static void answer_caller(struct giver *giver, unsigned int index)
{
	int fd = giver->callers[index].fd;

	if (!receive_token(fd, giver->ticket) || !send_files(fd, giver->files))
		drop_caller(giver, index);
}

static int admit_caller(struct giver *giver, int listener)
{
	int fd;

	if (giver->nr_callers == giver->capacity)
		drop_caller(giver, 0);
	fd = fd_above_stdio(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
	if (fd >= 0 && peer_is_same_user(fd))
		giver->callers[giver->nr_callers++] = (struct caller){ fd, now_ms() + PATIENCE_MS };
	else if (fd >= 0)
		close(fd);
	else if ((errno == EMFILE || errno == ENFILE) && giver->nr_callers)
		giver->capacity = giver->nr_callers;
	else if (errno != EAGAIN && errno != EINTR && errno != ECONNABORTED)
		return fail_errno("accept another task's connection");
	return 0;
}

static int64_t ms_until_room(const struct giver *giver)
{
	return giver->nr_callers < giver->capacity ? 0 : giver->callers[0].deadline_ms - now_ms();
}

/* Returns 0 to go on, 1 to stop, or a negative errno. */
static int serve_once(struct giver *giver, int listener, int stop_fd)
{
	struct pollfd polled[POLL_CALLERS + CALLERS_MAX];
	unsigned int nr_callers = giver->nr_callers;
	int wait_ms = (int)ms_until_room(giver);

	polled[POLL_STOP] = (struct pollfd){ stop_fd, POLLIN, 0 };
	polled[POLL_LISTENER] = (struct pollfd){ wait_ms > 0 ? -1 : listener, POLLIN, 0 };
	for (unsigned int i = 0; i < nr_callers; i++)
		polled[POLL_CALLERS + i] = (struct pollfd){ giver->callers[i].fd, POLLIN, 0 };
	if (poll(polled, POLL_CALLERS + nr_callers, wait_ms > 0 ? wait_ms : -1) < 0)
		return errno == EINTR ? 0 : fail_errno("wait for the other tasks");
	if (polled[POLL_STOP].revents)
		return 1;

	/* Backwards, since dropping a caller moves the later ones. */
	while (nr_callers--)
		if (polled[POLL_CALLERS + nr_callers].revents)
			answer_caller(giver, nr_callers);
	return polled[POLL_LISTENER].revents ? admit_caller(giver, listener) : 0;
}

int handover_serve(int listener, const struct handover_ticket *ticket,
		   const struct handover_files *files, int stop_fd)
{
	struct giver giver = { .ticket = ticket, .files = files, .capacity = CALLERS_MAX };
	int result = 0;

	while (!result)
		result = serve_once(&giver, listener, stop_fd);
	while (giver.nr_callers)
		drop_caller(&giver, giver.nr_callers - 1);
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

/* -EAGAIN if the giver hung up first. */
static int receive_files(int fd, struct handover_files *files)
{
	struct parcel parcel;
	struct cmsghdr *rights;
	bool complete;

	parcel_init(&parcel, HANDOVER_MAX_FILES);
	if (TEMP_FAILURE_RETRY(recvmsg(fd, &parcel.header, MSG_CMSG_CLOEXEC)) <= 0)
		return -EAGAIN;
	rights = CMSG_FIRSTHDR(&parcel.header);
	files->count = 0;
	if (rights && rights->cmsg_type == SCM_RIGHTS) {
		files->count = (rights->cmsg_len - CMSG_LEN(0)) / sizeof(int);
		memcpy(files->fds, CMSG_DATA(rights), files->count * sizeof(int));
	}
	complete = files->count && !(parcel.header.msg_flags & MSG_CTRUNC);
	for (unsigned int i = 0; i < files->count; i++) {
		files->fds[i] = fd_above_stdio(files->fds[i]);
		complete &= files->fds[i] >= 0;
	}
	if (complete)
		return 0;
	handover_close(files);
	return fail(-EMFILE, "cannot receive the job's files: too many open files");
}

static int call_giver(int fd, const struct handover_ticket *ticket, struct handover_files *files)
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

int handover_take(const struct handover_ticket *ticket, struct handover_files *files)
{
	for (int attempt = 0; attempt < ATTEMPTS_MAX; attempt++) {
		int fd = fd_above_stdio(socket(AF_UNIX, SOCK_SEQPACKET | SOCK_CLOEXEC, 0));
		int err;

		if (fd < 0)
			return fail_errno("open a socket to the node's first task");
		err = call_giver(fd, ticket, files);
		close(fd);
		if (err != -EAGAIN)
			return err;
		poll(NULL, 0, RETRY_MS);
	}
	return fail(-EACCES, "the node's first task keeps refusing to hand over the job's files");
}
