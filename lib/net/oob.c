// SPDX-License-Identifier: MIT
/* The sockets that carry records. Anyone can call, so strangers are few, brief and ignored. */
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

#define MAX_STRANGERS 256
#define BATCH	      32

enum { CALLS, WITNESS, NR_LISTENERS };

static int listeners[NR_LISTENERS] = { -1, -1 }, poller = -1;
static struct line *lines; /* newest first; closed ones stay until the batch is over */
static bool any_closed;

static int new_socket(const struct net_card *card)
{
	return fd_above_stdio(
		socket(card->address.any.sa_family, SOCK_STREAM | SOCK_CLOEXEC | SOCK_NONBLOCK, 0));
}

static int watch(int operation, int fd, uint32_t events, struct line *line)
{
	return epoll_ctl(poller, operation, fd, &(struct epoll_event){ events, { .ptr = line } });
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
	/* By edge, so that a call that finds us out of descriptors does not make us spin. */
	return *fd >= 0 && !bind(*fd, &card->address.any, bytes) && !listen(*fd, SOMAXCONN) &&
	       !getsockname(*fd, &card->address.any, &bytes) &&
	       !watch(EPOLL_CTL_ADD, *fd, EPOLLIN | EPOLLET, NULL);
}

int lines_open(void)
{
	struct net_card witness = net.card;

	poller = fd_above_stdio(epoll_create1(EPOLL_CLOEXEC));
	if (poller < 0 || !listen_at(&net.card, &listeners[CALLS]) ||
	    !listen_at(&witness, &listeners[WITNESS]))
		return fail(-errno, "cannot listen for other nodes: %s", strerror(errno));
	net.card.witness = *port_of(&witness);
	files_keep_spare();
	return poller;
}

static void set_option(int fd, int level, int name, int value)
{
	setsockopt(fd, level, name, &value, sizeof(value));
}

/* The other kernel answers the probes, so a task that is merely stopped is not given up. */
static struct line *add_line(int fd, uint32_t events)
{
	int milliseconds = (int)(net.timeout_ns / 1000000),
	    probe_seconds = milliseconds / 4000 ?: 1;
	struct line *line = calloc(1, sizeof(*line));

	if (!line || watch(EPOLL_CTL_ADD, fd, events, line)) {
		free(line);
		close(fd);
		return NULL;
	}
	set_option(fd, IPPROTO_TCP, TCP_NODELAY, 1);
	set_option(fd, SOL_SOCKET, SO_KEEPALIVE, 1);
	set_option(fd, IPPROTO_TCP, TCP_KEEPIDLE, probe_seconds);
	set_option(fd, IPPROTO_TCP, TCP_KEEPINTVL, probe_seconds);
	set_option(fd, IPPROTO_TCP, TCP_USER_TIMEOUT, milliseconds);
	line->fd = fd;
	line->next = lines;
	lines = line;
	return line;
}

static bool start_call(int fd, const struct net_card *card)
{
	return !connect(fd, &card->address.any, address_bytes(&card->address.any)) ||
	       errno == EINPROGRESS;
}

/* How a call has ended: 0 if well, or not yet. */
static int call_error(int fd)
{
	socklen_t bytes = sizeof(int);
	int err = 0;

	return getsockopt(fd, SOL_SOCKET, SO_ERROR, &err, &bytes) ? errno : err;
}

int probe_start(const struct net_card *card)
{
	struct net_card witness = *card;
	int fd = new_socket(card);

	*port_of(&witness) = card->witness;
	if (fd >= 0 && !start_call(fd, &witness))
		probe_end(&fd);
	return fd;
}

bool probe_end(int *probe)
{
	bool refused;

	if (*probe < 0)
		return false;
	refused = call_error(*probe) == ECONNREFUSED;
	close(*probe);
	*probe = -1;
	return refused;
}

struct line *line_dial(const struct net_card *card, int *err)
{
	int fd = new_socket(card);
	struct line *line = fd < 0 ? NULL : add_line(fd, EPOLLOUT);

	if (line && start_call(fd, card))
		return line;
	*err = errno;
	line_close(line);
	return NULL;
}

void line_close(struct line *line)
{
	if (!line || line->fd < 0)
		return;
	epoll_ctl(poller, EPOLL_CTL_DEL, line->fd, NULL);
	close(line->fd);
	files_keep_spare();
	if (line->contact)
		line->contact->line = NULL;
	line->fd = -1;
	any_closed = true;
}

/* Every record but a few answers something, so a socket's buffer is never full. */
bool line_send(struct line *line, const struct record *record)
{
	return line &&
	       socket_send(line->fd, record, sizeof(*record), MSG_NOSIGNAL) == sizeof(*record);
}

/* The oldest make way. A task of the job that is turned away so calls again. */
static void limit_strangers(void)
{
	unsigned int count = 0;

	for (struct line *line = lines; line; line = line->next)
		if (line->fd >= 0 && !line->contact && ++count > MAX_STRANGERS) {
			net_count(rejected, 1);
			line_close(line);
		}
}

static void read_records(struct line *line)
{
	while (line->fd >= 0) {
		ssize_t got = socket_receive(line->fd, (char *)&line->record + line->filled,
					     sizeof(line->record) - line->filled, 0);
		struct contact *contact = line->contact;
		int err = got ? errno : ECONNRESET;

		if (got < 0 && (err == EAGAIN || err == EINTR))
			return;
		if (got <= 0) {
			line_close(line);
			if (contact)
				contact_lost(contact, err);
			return;
		}
		line->filled += got;
		if (line->filled == sizeof(line->record)) {
			line->filled = 0;
			contact_take_record(line);
		}
	}
}

static int accept_one(int listener)
{
	return fd_above_stdio(accept4(listener, NULL, NULL, SOCK_CLOEXEC | SOCK_NONBLOCK));
}

/* The caller would take our silence for that of a stopped task, and wait for ever. */
static void refuse_for_shortage(int listener)
{
	struct pollfd call = { .fd = listener, .events = POLLIN };
	uint64_t shortage = poll(&call, 1, 0) == 1 ? files_shortage() : 0;
	struct line *line;
	int fd;

	/* accept() fails for lack of a descriptor whether or not there is a call. */
	net.calls_wait |= !!call.revents;
	if (!shortage || !files_give_spare())
		return;
	fd = accept_one(listener);
	line = fd < 0 ? NULL : add_line(fd, EPOLLIN);
	if (line) {
		line->shortage = shortage;
		read_records(line);
		line_close(line); /* if its hello is yet to come, it calls again */
	}
	files_keep_spare();
}

static void accept_from(int listener)
{
	for (;;) {
		int fd = accept_one(listener);
		struct line *line = fd < 0 ? NULL : add_line(fd, EPOLLIN);

		if (fd < 0 && errno == EMFILE) {
			refuse_for_shortage(listener);
			return;
		}
		if (fd < 0 && errno != ECONNABORTED && errno != EINTR) {
			net.calls_wait |= errno != EAGAIN;
			return;
		}
		if (line)
			read_records(line);
		if (line && line->fd >= 0 && !line->contact)
			limit_strangers();
	}
}

static void accept_calls(void)
{
	net.calls_wait = false;
	for (int i = 0; i < NR_LISTENERS; i++)
		accept_from(listeners[i]);
}

static void finish_dialing(struct line *line)
{
	int err = call_error(line->fd);

	if (!err && watch(EPOLL_CTL_MOD, line->fd, EPOLLIN, line))
		err = errno;
	contact_dialed(line->contact, err);
}

static void free_closed(void)
{
	for (struct line **link = &lines; any_closed && *link;) {
		struct line *line = *link;

		if (line->fd >= 0) {
			link = &line->next;
			continue;
		}
		*link = line->next;
		free(line);
	}
	any_closed = false;
}

void lines_serve(void)
{
	struct epoll_event events[BATCH];
	int count = epoll_wait(poller, events, BATCH, 0);

	for (int i = 0; i < count; i++) {
		struct line *line = events[i].data.ptr;

		if (!line)
			accept_calls();
		else if (line->fd >= 0 && line->contact && line->contact->state == CONTACT_DIALING)
			finish_dialing(line);
		else
			read_records(line);
	}
	if (net.calls_wait)
		accept_calls();
	free_closed();
}

void lines_forget(void)
{
	for (int i = 0; i < NR_LISTENERS; i++) {
		if (listeners[i] >= 0)
			close(listeners[i]);
		listeners[i] = -1;
	}
	for (struct line *line = lines; line; line = line->next)
		if (line->fd >= 0)
			close(line->fd);
	lines = NULL;
}
