// SPDX-License-Identifier: MIT
/* The descriptor to sleep on, the device's asynchronous events, and failures. */
#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <sys/epoll.h>
#include <sys/eventfd.h>
#include <time.h>
#include <unistd.h>

#include "lib/net/verbs/verbs.h"
#include "lib/util/fd.h"

/* Looking for events is a system call, which poll() should seldom make. */
#define CHECK_INTERVAL_MS 100
#define LAST_RECEIVE_MS	  200
#define MAX_REPORTS	  16

enum event_source { SOURCE_CHANNEL, SOURCE_DEVICE, SOURCE_FAILURE, NR_SOURCES };

static struct events {
	int epoll_fd;
	int failure_fd; /* wakes a sleeper when another thread's call finds a failure */
	bool armed;
	bool last_receive_seen, last_receive_missed;
	int64_t next_check_ms;
} events = { .epoll_fd = -1, .failure_fd = -1 };

static int64_t coarse_ms(void)
{
	struct timespec now;

	clock_gettime(CLOCK_MONOTONIC_COARSE, &now);
	return now.tv_sec * 1000LL + now.tv_nsec / 1000000;
}

static bool watch(int fd, enum event_source source)
{
	struct epoll_event event = { .events = EPOLLIN, .data.u32 = source };

	return !fcntl(fd, F_SETFL, fcntl(fd, F_GETFL) | O_NONBLOCK) &&
	       !epoll_ctl(events.epoll_fd, EPOLL_CTL_ADD, fd, &event);
}

int event_open(void)
{
	events.epoll_fd = fd_above_stdio(epoll_create1(EPOLL_CLOEXEC));
	events.failure_fd = fd_above_stdio(eventfd(0, EFD_CLOEXEC));
	if (events.epoll_fd < 0 || events.failure_fd < 0 ||
	    !watch(verbs.channel->fd, SOURCE_CHANNEL) ||
	    !watch(verbs.port.context->async_fd, SOURCE_DEVICE) ||
	    !watch(events.failure_fd, SOURCE_FAILURE))
		return verbs_refused("be watched for events", errno);
	return 0;
}

void event_close(void)
{
	if (events.epoll_fd >= 0)
		close(events.epoll_fd);
	if (events.failure_fd >= 0)
		close(events.failure_fd);
	events = (struct events){ .epoll_fd = -1, .failure_fd = -1 };
}

void event_peer_failed(struct link_peer *peer, const char *reason)
{
	if (peer->failure)
		return;
	peer->failure = reason;
	verbs.nr_unreported++;
	eventfd_write(events.failure_fd, 1);
}

void event_device_failed(const char *reason)
{
	if (verbs.failure)
		return;
	verbs.failure = reason;
	for (struct link_peer *peer = verbs.peers; peer; peer = peer->next)
		event_peer_failed(peer, reason);
	/* A device that was removed stays readable. */
	epoll_ctl(events.epoll_fd, EPOLL_CTL_DEL, verbs.channel->fd, NULL);
	epoll_ctl(events.epoll_fd, EPOLL_CTL_DEL, verbs.port.context->async_fd, NULL);
}

int event_report(void)
{
	int count = 0;

	for (; verbs.nr_unreported && count < MAX_REPORTS; count++) {
		/* Search from the start each time, since broken() may close any peer. */
		struct link_peer *peer = verbs.peers;

		while (!peer->failure || peer->reported)
			peer = peer->next;
		peer->reported = true;
		verbs.nr_unreported--;
		verbs_fail(-EIO, "a connection has failed: %s", peer->failure);
		verbs.host->broken(peer->owner);
	}
	return count;
}

static void handle_queue_pair_event(struct link_peer *peer, enum ibv_event_type type)
{
	if (!peer)
		return;
	if (type == IBV_EVENT_QP_LAST_WQE_REACHED) {
		peer->receives_ended = true;
		events.last_receive_seen = true;
	}
	event_peer_failed(peer, ibv_event_type_str(type));
}

static void read_device_events(void)
{
	struct ibv_async_event event;

	while (!ibv_get_async_event(verbs.port.context, &event)) {
		switch (event.event_type) {
		case IBV_EVENT_QP_FATAL:
		case IBV_EVENT_QP_REQ_ERR:
		case IBV_EVENT_QP_ACCESS_ERR:
		case IBV_EVENT_QP_LAST_WQE_REACHED:
			handle_queue_pair_event(event.element.qp->qp_context, event.event_type);
			break;
		case IBV_EVENT_CQ_ERR:
		case IBV_EVENT_SRQ_ERR:
		case IBV_EVENT_DEVICE_FATAL:
			event_device_failed(ibv_event_type_str(event.event_type));
			break;
		default:
			/* A port that goes down may come back before the retries run out. */
			break;
		}
		/* Acknowledge at once: destroying the event's object would wait for this. */
		ibv_ack_async_event(&event);
	}
}

/* An idle poll() after arm() may have been woken by the device. */
void event_check(bool idle)
{
	int64_t now = coarse_ms();

	if (now < events.next_check_ms && !(idle && events.armed))
		return;
	events.next_check_ms = now + CHECK_INTERVAL_MS;
	events.armed = false;
	read_device_events();
}

/*
 * A stopped queue pair says when it has completed the last receive that it took, in far less than
 * a millisecond. Soft-RoCE in Linux 6.1 never does, and is waited for only once.
 */
void event_await_last_receive(struct link_peer *peer)
{
	struct pollfd device = { .fd = verbs.port.context->async_fd, .events = POLLIN };
	int64_t deadline = coarse_ms() + LAST_RECEIVE_MS;

	for (;;) {
		read_device_events();
		if (peer->receives_ended || verbs.failure ||
		    (events.last_receive_missed && !events.last_receive_seen))
			return;
		if (coarse_ms() >= deadline) {
			events.last_receive_missed = true;
			return;
		}
		poll(&device, 1, LAST_RECEIVE_MS / 10);
	}
}

static void clear(enum event_source source)
{
	struct ibv_cq *cq;
	eventfd_t count;
	void *context;

	if (source == SOURCE_DEVICE)
		read_device_events();
	else if (source == SOURCE_FAILURE)
		eventfd_read(events.failure_fd, &count);
	else
		while (!ibv_get_cq_event(verbs.channel, &cq, &context))
			ibv_ack_cq_events(cq, 1);
}

/* Returns the descriptor, which past events no longer make readable. */
int event_arm(void)
{
	struct epoll_event ready[NR_SOURCES];
	int count = epoll_wait(events.epoll_fd, ready, NR_SOURCES, 0);

	for (int i = 0; i < count; i++)
		clear(ready[i].data.u32);
	if (!verbs.failure && ibv_req_notify_cq(verbs.cq, 0))
		event_device_failed("the completion queue cannot be armed");
	events.armed = true;
	return events.epoll_fd;
}
