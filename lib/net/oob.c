// SPDX-License-Identifier: MIT
/*
 * The out-of-band TCP sockets, which carry records. Anyone can connect, so unauthenticated sockets
 * are limited in number, and closed unless their first record is a valid hello.
 */
#include <errno.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <unistd.h>

#include "lib/net/connection.h"
#include "lib/util/error.h"
#include "lib/util/fd.h"
#include "lib/util/socket.h"

#define MAX_UNAUTHENTICATED 256
#define BATCH		    32

enum { MAIN_PORT, CHECK_PORT, NR_LISTENERS };

static int listeners[NR_LISTENERS] = { -1, -1 }, poller = -1;
static struct oob_socket *sockets; /* newest first; closed ones stay until the batch is over */
static bool any_closed;

static int new_socket(const struct net_card *card)
{
	return fd_above_stdio(
		socket(card->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

static int watch(int operation, int fd, uint32_t events, struct oob_socket *oob)
{
	return epoll_ctl(poller, operation, fd, &(struct epoll_event){ events, { .ptr = oob } });
}

static in_port_t *port_of(struct net_card *card)
{
	return card->address.any.sa_family == AF_INET ? &card->address.v4.sin_port :
							&card->address.v6.sin6_port;
}

/* Fills in @card's port. */
static bool listen_at(struct net_card *card, int *fd)
{
	socklen_t bytes = address_bytes(&card->address.any);

	*fd = new_socket(card);
	/* Edge-triggered, so that we do not spin on a client when we are out of descriptors. */
	return *fd >= 0 && !bind(*fd, &card->address.any, bytes) && !listen(*fd, SOMAXCONN) &&
	       !getsockname(*fd, &card->address.any, &bytes) &&
	       !watch(EPOLL_CTL_ADD, *fd, EPOLLIN | EPOLLET, NULL);
}

int oob_init(void)
{
	struct net_card check_card = net.card;

	poller = fd_above_stdio(epoll_create1(EPOLL_CLOEXEC));
	if (poller < 0 || !listen_at(&net.card, &listeners[MAIN_PORT]) ||
	    !listen_at(&check_card, &listeners[CHECK_PORT]))
		return fail(-errno, "cannot listen for other nodes: %s", strerror(errno));
	net.card.check_port = *port_of(&check_card);
	fd_reserve_open();
	return poller;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* The peer's kernel answers the keepalives, so a task that is merely stopped is not given up. */
static struct oob_socket *add_socket(int fd, uint32_t events)
{
	int milliseconds = (int)(net.timeout_ns / 1000000),
	    keepalive_seconds = milliseconds / 4000 ?: 1;
	struct oob_socket *oob = calloc(1, sizeof(*oob));

	if (!oob || watch(EPOLL_CTL_ADD, fd, events, oob)) {
		free(oob);
		close(fd);
		return NULL;
	}
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, keepalive_seconds);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, keepalive_seconds);
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, milliseconds);
	oob->fd = fd;
	oob->next = sockets;
	sockets = oob;
	return oob;
}

static bool start_connect(int fd, const struct net_card *card)
{
	return !connect(fd, &card->address.any, address_bytes(&card->address.any)) ||
	       errno == EINPROGRESS;
}

/* Returns the errno of a nonblocking connect, or 0 if it has succeeded or is still under way. */
static int connect_error(int fd)
{
	socklen_t bytes = sizeof(int);
	int err = 0;

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &bytes) ? errno : err;
}

int port_check_start(const struct net_card *card)
{
	struct net_card check_card = *card;
	int fd = new_socket(card);

	*port_of(&check_card) = card->check_port;
	if (fd >= 0 && !start_connect(fd, &check_card))
		port_check_end(&fd);
	return fd;
}

bool port_check_end(int *fd)
{
	bool refused;

	if (*fd < 0)
		return false;
	refused = connect_error(*fd) == ECONNREFUSED;
	close(*fd);
	*fd = -1;
	return refused;
}

struct oob_socket *oob_connect(const struct net_card *card, int *err)
{
	int fd = new_socket(card);
	struct oob_socket *oob = fd < 0 ? NULL : add_socket(fd, EPOLLOUT);

	if (oob && start_connect(fd, card))
		return oob;
	*err = errno;
	oob_close(oob);
	return NULL;
}

void oob_close(struct oob_socket *oob)
{
	if (!oob || oob->fd < 0)
		return;
	epoll_ctl(poller, EPOLL_CTL_DEL, oob->fd, NULL);
	close(oob->fd);
	fd_reserve_open();
	if (oob->conn)
		oob->conn->oob = NULL;
	oob->fd = -1;
	any_closed = true;
}

/* Every record but a few answers something, so a socket's buffer is never full. */
bool oob_send(struct oob_socket *oob, const struct oob_record *record)
{
	return oob &&
	       socket_send(oob->fd, record, sizeof(*record), MSG_NOSIGNAL) == sizeof(*record);
}

/* Closes the oldest unauthenticated sockets. A task of the job that loses one connects again. */
static void limit_unauthenticated(void)
{
	unsigned int count = 0;

	for (struct oob_socket *oob = sockets; oob; oob = oob->next)
		if (oob->fd >= 0 && !oob->conn && ++count > MAX_UNAUTHENTICATED) {
			net_count(rejected, 1);
			oob_close(oob);
		}
}

static void read_records(struct oob_socket *oob)
{
	while (oob->fd >= 0) {
		ssize_t got = socket_receive(oob->fd, (char *)&oob->record + oob->filled,
					     sizeof(oob->record) - oob->filled, 0);
		struct connection *conn = oob->conn;
		int err = got ? errno : ECONNRESET;

		if (got < 0 && (err == EAGAIN || err == EINTR))
			return;
		if (got <= 0) {
			oob_close(oob);
			if (conn)
				conn_lost(conn, err);
			return;
		}
		oob->filled += got;
		if (oob->filled == sizeof(oob->record)) {
			oob->filled = 0;
			conn_handle_record(oob);
		}
	}
}

static int accept_one(int listener)
{
	return fd_above_stdio(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

/* Tells a client that we are out of descriptors. It would take silence for a stop, and hang. */
static void refuse_for_shortage(int listener)
{
	struct pollfd incoming = { .fd = listener, .events = POLLIN };
	uint64_t shortage = poll(&incoming, 1, 0) == 1 ? fd_shortage() : 0;
	struct oob_socket *oob;
	int fd;

	/* accept() fails for lack of a descriptor whether or not a client is waiting. */
	net.accept_pending |= !!incoming.revents;
	if (!shortage || !fd_reserve_release())
		return;
	fd = accept_one(listener);
	oob = fd < 0 ? NULL : add_socket(fd, EPOLLIN);
	if (oob) {
		oob->shortage = shortage;
		read_records(oob);
		oob_close(oob); /* if its hello is yet to come, the client connects again */
	}
	fd_reserve_open();
}

static void accept_from(int listener)
{
	for (;;) {
		int fd = accept_one(listener);
		struct oob_socket *oob = fd < 0 ? NULL : add_socket(fd, EPOLLIN);

		if (fd < 0 && errno == EMFILE) {
			refuse_for_shortage(listener);
			return;
		}
		if (fd < 0 && errno != ECONNABORTED && errno != EINTR) {
			net.accept_pending |= errno != EAGAIN;
			return;
		}
		if (oob)
			read_records(oob);
		if (oob && oob->fd >= 0 && !oob->conn)
			limit_unauthenticated();
	}
}

static void accept_all(void)
{
	net.accept_pending = false;
	for (int i = 0; i < NR_LISTENERS; i++)
		accept_from(listeners[i]);
}

static void finish_connect(struct oob_socket *oob)
{
	int err = connect_error(oob->fd);

	if (!err && watch(EPOLL_CTL_MOD, oob->fd, EPOLLIN, oob))
		err = errno;
	conn_connect_done(oob->conn, err);
}

static void free_closed(void)
{
	for (struct oob_socket **pprev = &sockets; any_closed && *pprev;) {
		struct oob_socket *oob = *pprev;

		if (oob->fd >= 0) {
			pprev = &oob->next;
			continue;
		}
		*pprev = oob->next;
		free(oob);
	}
	any_closed = false;
}

void oob_progress(void)
{
	struct epoll_event events[BATCH];
	int count = epoll_wait(poller, events, BATCH, 0);

	for (int i = 0; i < count; i++) {
		struct oob_socket *oob = events[i].data.ptr;

		if (!oob)
			accept_all();
		else if (oob->fd >= 0 && oob->conn && oob->conn->state == CONN_CONNECTING)
			finish_connect(oob);
		else
			read_records(oob);
	}
	if (net.accept_pending)
		accept_all();
	free_closed();
}

void oob_close_in_child(void)
{
	for (int i = 0; i < NR_LISTENERS; i++) {
		if (listeners[i] >= 0)
			close(listeners[i]);
		listeners[i] = -1;
	}
	for (struct oob_socket *oob = sockets; oob; oob = oob->next)
		if (oob->fd >= 0)
			close(oob->fd);
	sockets = NULL;
}
