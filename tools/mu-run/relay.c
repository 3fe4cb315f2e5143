// SPDX-License-Identifier: MIT
#include "tools/mu-run/relay.h"

#include <errno.h>
#include <poll.h>
#include <pthread.h>
#include <stdio.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/ioctl.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/stack_size.h"
#include "tools/mu-run/lines.h"
#include "tools/mu-run/report.h"

enum { READ_BYTES = 64 << 10, STACK_BYTES = 1 << 20 };

struct inlet {
	int fd;
	struct source source;
};

struct relay {
	pthread_t thread;
	enum labels labels;
	int socket; /* -1 once the keeper has gone */
	int epoll_fd;
	struct lines lines;
	bool has_reported;
	char bytes[READ_BYTES];
	struct epoll_event *events;
	size_t nr_inlets;
	struct inlet inlets[]; /* the keeper's, if it has one, is the first */
};

union control {
	struct cmsghdr header;
	char bytes[CMSG_SPACE(sizeof(int))];
};

static struct msghdr message_of(struct iovec *data, union control *control)
{
	return (struct msghdr){ .msg_iov = data,
				.msg_iovlen = 1,
				.msg_control = control,
				.msg_controllen = sizeof(*control) };
}

bool relay_send_pipe(int socket, struct pipe_owner owner, int pipe)
{
	struct iovec data = { &owner, sizeof(owner) };
	union control control = { .bytes = { 0 } };
	struct msghdr message = message_of(&data, &control);

	control.header.cmsg_len = CMSG_LEN(sizeof(pipe));
	control.header.cmsg_level = SOL_SOCKET;
	control.header.cmsg_type = SCM_RIGHTS;
	memcpy(CMSG_DATA(&control.header), &pipe, sizeof(pipe));
	return sendmsg(socket, &message, MSG_NOSIGNAL) >= 0;
}

static void close_inlet(struct relay *relay, struct inlet *inlet)
{
	if (inlet->fd < 0)
		return;
	epoll_ctl(relay->epoll_fd, EPOLL_CTL_DEL, inlet->fd, NULL);
	close(inlet->fd);
	inlet->fd = -1;
	lines_end_source(&relay->lines, &inlet->source);
}

/* Returns how many bytes there were. */
static ssize_t read_inlet(struct relay *relay, struct inlet *inlet)
{
	ssize_t got = inlet->fd < 0 ? 0 : read(inlet->fd, relay->bytes, sizeof(relay->bytes));

	if (got > 0)
		lines_write(&relay->lines, &inlet->source, relay->bytes, got);
	else if (!got || errno != EAGAIN)
		close_inlet(relay, inlet);
	return got;
}

static void add_inlet(struct relay *relay, struct pipe_owner owner, int fd)
{
	struct inlet *inlet = &relay->inlets[relay->nr_inlets++];
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = inlet };
	struct source *source = &inlet->source;

	inlet->fd = fd;
	source->may_prompt = owner.task == 0;
	source->is_urgent = owner.task == TASK_KEEPER;
	if (relay->labels == LABELS_HYDRA && owner.task != TASK_KEEPER)
		snprintf(source->label, sizeof(source->label), "[%d] ", owner.task);
	if (relay->labels == LABELS_OPEN_MPI && owner.task != TASK_KEEPER)
		snprintf(source->label, sizeof(source->label), "[1,%d]<std%s>:", owner.task,
			 owner.stream == STDOUT_FILENO ? "out" : "err");
	lines_add_source(&relay->lines, source);
	if (epoll_ctl(relay->epoll_fd, EPOLL_CTL_ADD, fd, &event)) {
		relay->lines.error = relay->lines.error ?: errno;
		close_inlet(relay, inlet);
	}
	if (!source->is_urgent)
		read_inlet(relay, inlet);
}

/* Returns whether there may be more. */
static bool receive_pipe(struct relay *relay)
{
	struct pipe_owner owner;
	struct iovec data = { &owner, sizeof(owner) };
	union control control;
	struct msghdr message = message_of(&data, &control);
	ssize_t got = recvmsg(relay->socket, &message, MSG_DONTWAIT);
	int fd;

	if (got > 0 && CMSG_FIRSTHDR(&message)) {
		memcpy(&fd, CMSG_DATA(&control.header), sizeof(fd));
		add_inlet(relay, owner, fd);
	} else if (got > 0) {
		relay->lines.error = relay->lines.error ?: EMFILE;
	} else if (!got || errno != EAGAIN) {
		close(relay->socket);
		relay->socket = -1;
	}
	return got > 0;
}

/*
 * If the reader has gone, the tasks learn it as they would without us, by SIGPIPE. A full disk need
 * not end a job whose results go elsewhere, but the job no longer counts as a success.
 */
static void heed_error(struct relay *relay)
{
	int error = relay->lines.error;

	if (error == EPIPE) {
		for (size_t i = 0; i < relay->nr_inlets; i++)
			close_inlet(relay, &relay->inlets[i]);
	} else if (error && !relay->has_reported) {
		report("some of the tasks' standard %s is lost: %s",
		       relay->lines.fd == STDOUT_FILENO ? "output" : "error", strerror(error));
		relay->has_reported = true;
	}
}

static void read_open_line(struct relay *relay, int timeout_ms)
{
	struct inlet *inlet = container_of(relay->lines.open, struct inlet, source);

	poll(&(struct pollfd){ .fd = inlet->fd, .events = POLLIN }, 1, timeout_ms);
	read_inlet(relay, inlet);
}

/* What the keeper says about a task comes after that task's last words. */
static void read_all(struct relay *relay, int timeout_ms)
{
	int count = epoll_wait(relay->epoll_fd, relay->events, (int)relay->nr_inlets + 1,
			       timeout_ms);
	struct inlet *keeper = NULL;

	for (int i = 0; i < count; i++) {
		struct inlet *inlet = relay->events[i].data.ptr;

		if (!inlet)
			while (receive_pipe(relay))
				;
		else if (inlet->source.is_urgent)
			keeper = inlet;
		else
			read_inlet(relay, inlet);
	}
	if (keeper)
		read_inlet(relay, keeper);
}

/* Only what is there now: a process beyond the keeper's reach could go on writing for ever. */
static void drain(struct relay *relay, struct inlet *inlet)
{
	ssize_t got;
	int left = 0;

	ioctl(inlet->fd, FIONREAD, &left);
	while (left > 0 && (got = read_inlet(relay, inlet)) > 0)
		left -= (int)got;
	close_inlet(relay, inlet);
}

static void *run(void *argument)
{
	struct relay *relay = argument;

	while (relay->socket >= 0) {
		int64_t due_ms = lines_tick(&relay->lines), left_ms = due_ms - now_ms();
		int timeout_ms = due_ms == NEVER ? -1 : left_ms > 0 ? (int)left_ms : 0;

		heed_error(relay);
		if (lines_are_full(&relay->lines))
			read_open_line(relay, timeout_ms);
		else
			read_all(relay, timeout_ms);
	}
	for (size_t i = relay->nr_inlets; i--;)
		drain(relay, &relay->inlets[i]);
	lines_finish(&relay->lines);
	heed_error(relay);
	return NULL;
}

static int start_thread(struct relay *relay)
{
	pthread_attr_t attributes;
	int err;

	/* The default follows ulimit -s, which users of Fortran raise to gigabytes. */
	pthread_attr_init(&attributes);
	set_usable_stack_size(&attributes, STACK_BYTES);
	err = pthread_create(&relay->thread, &attributes, run, relay);
	pthread_attr_destroy(&attributes);
	return err;
}

struct relay *relay_start(const struct options *options, int socket, int fd)
{
	size_t most_inlets = 2 * (size_t)options->nr_tasks + 1;
	struct relay *relay = calloc(1, sizeof(*relay) + most_inlets * sizeof(struct inlet));
	struct epoll_event event = { .events = EPOLLIN };

	if (!relay)
		give_up("out of memory");
	relay->labels = options->labels;
	relay->socket = socket;
	relay->events = calloc(most_inlets + 1, sizeof(struct epoll_event));
	relay->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	lines_init(&relay->lines, fd);
	if (!relay->events || relay->epoll_fd < 0 ||
	    epoll_ctl(relay->epoll_fd, EPOLL_CTL_ADD, socket, &event))
		give_up("cannot pass on the tasks' output: %m");
	errno = start_thread(relay);
	if (errno)
		give_up("cannot start a thread for the tasks' output: %m");
	return relay;
}

bool relay_join(struct relay *relay, int ms, bool *lost_output)
{
	struct timespec deadline;

	clock_gettime(CLOCK_REALTIME, &deadline);
	deadline =
		timespec_of(deadline.tv_sec * NSEC_PER_SEC + deadline.tv_nsec + ms * NSEC_PER_MSEC);
	if (pthread_timedjoin_np(relay->thread, NULL, &deadline))
		return false;
	*lost_output |= relay->has_reported;
	close(relay->epoll_fd);
	free(relay->events);
	free(relay);
	return true;
}
