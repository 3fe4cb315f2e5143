// SPDX-License-Identifier: MIT
#include "tools/mu-run/pmi_server.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/job/pmi_line.h"
#include "lib/util/base.h"
#include "tools/mu-run/kvs.h"

enum { EVENTS_MAX = 64 };

struct client {
	struct pmi_server *server;
	unsigned int task;
	unsigned int appnum;
	int fd;
	unsigned int nr_inits;
	bool in_barrier;
	bool has_aborted;
	struct pmi_input input;
};

struct pmi_server {
	int epoll_fd;
	struct kvs kvs;
	char mapping[MAPPING_TEXT_MAX];
	struct pmi_verdict verdict;
	const struct client *first_gone;
	unsigned int nr_in_barrier;
	unsigned int nr_tasks;
	struct client clients[];
};

/* Records the first reason to end the job; @format goes on from "task N ". */
__attribute__((format(printf, 3, 4))) static void blame(const struct client *client, int status,
							const char *format, ...)
{
	struct pmi_verdict *verdict = &client->server->verdict;
	va_list args;
	int length;

	if (verdict->status)
		return;
	verdict->status = status;
	verdict->task = client->task;
	length = snprintf(verdict->reason, sizeof(verdict->reason), "task %u ", client->task);
	va_start(args, format);
	vsnprintf(verdict->reason + length, sizeof(verdict->reason) - length, format, args);
	va_end(args);
}

static void disconnect(struct client *client)
{
	if (client->fd < 0)
		return;
	/* Closing is not enough while a task that has yet to exec holds a copy. */
	epoll_ctl(client->server->epoll_fd, EPOLL_CTL_DEL, client->fd, NULL);
	close(client->fd);
	client->fd = -1;
}

/* A client waits for each reply, so its socket has room. */
__attribute__((format(printf, 2, 3))) static void reply(struct client *client, const char *format,
							...)
{
	char text[PMI_LINE_MAX];
	va_list args;
	size_t length;

	if (client->fd < 0)
		return;
	va_start(args, format);
	vsnprintf(text, sizeof(text), format, args);
	va_end(args);
	length = strlen(text);
	text[length++] = '\n';
	if (send(client->fd, text, length, MSG_DONTWAIT | MSG_NOSIGNAL) < 0 && errno == EAGAIN) {
		blame(client, EXIT_FAILURE, "does not read the replies to its PMI requests");
		disconnect(client);
	}
}

static void serve_init(struct client *client, const struct pmi_line *request)
{
	bool supported = pmi_line_has(request, "pmi_version", "1");

	client->nr_inits += supported;
	reply(client, "cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=%d",
	      supported ? 0 : -1);
}

static void serve_get_maxes(struct client *client, const struct pmi_line *request)
{
	reply(client, "cmd=maxes kvsname_max=%d keylen_max=%d vallen_max=%d", PMI_KVS_NAME_MAX,
	      PMI_KEY_MAX, PMI_VALUE_MAX);
}

static void serve_get_appnum(struct client *client, const struct pmi_line *request)
{
	reply(client, "cmd=appnum appnum=%u", client->appnum);
}

static void serve_get_universe_size(struct client *client, const struct pmi_line *request)
{
	reply(client, "cmd=universe_size size=%u", client->server->nr_tasks);
}

/*
 * A script may run one parallel program after another: each gets a fresh store. MPICH derives
 * names of shared memory from the store's name, so that differs between live jobs too.
 */
static void serve_get_my_kvsname(struct client *client, const struct pmi_line *request)
{
	reply(client, "cmd=my_kvsname kvsname=mu-run-%d-%u", getpid(), client->nr_inits);
}

static void serve_put(struct client *client, const struct pmi_line *request)
{
	const char *store = pmi_line_value(request, "kvsname");
	const char *key = pmi_line_value(request, "key");
	const char *value = pmi_line_value(request, "value");

	if (!store || !key || !value)
		reply(client, "cmd=put_result rc=-1 msg=missing_field");
	else if (strlen(key) > PMI_KEY_MAX || strlen(value) > PMI_VALUE_MAX)
		reply(client, "cmd=put_result rc=-1 msg=too_long");
	else if (!kvs_put(&client->server->kvs, store, key, value))
		reply(client, "cmd=put_result rc=-1 msg=out_of_memory");
	else
		reply(client, "cmd=put_result rc=0 msg=success");
}

static void serve_get(struct client *client, const struct pmi_line *request)
{
	const char *store = pmi_line_value(request, "kvsname");
	const char *key = pmi_line_value(request, "key");
	const char *value = store && key ? kvs_get(&client->server->kvs, store, key) : NULL;

	if (value)
		reply(client, "cmd=get_result rc=0 msg=success value=%s", value);
	else if (pmi_line_has(request, "key", "PMI_process_mapping"))
		reply(client, "cmd=get_result rc=0 msg=success value=%s", client->server->mapping);
	else
		reply(client, "cmd=get_result rc=-1 msg=key_not_found value=unknown");
}

static void check_barrier_can_end(const struct pmi_server *server)
{
	if (server->first_gone && server->nr_in_barrier)
		blame(server->first_gone, EXIT_FAILURE,
		      "has exited, but other tasks wait for it in a PMI barrier");
}

static void serve_barrier_in(struct client *client, const struct pmi_line *request)
{
	struct pmi_server *server = client->server;

	if (client->in_barrier) {
		blame(client, EXIT_FAILURE, "entered a PMI barrier twice: %s",
		      "does it run two parallel programs at once?");
		return;
	}
	client->in_barrier = true;
	if (++server->nr_in_barrier < server->nr_tasks) {
		check_barrier_can_end(server);
		return;
	}
	server->nr_in_barrier = 0;
	for (unsigned int task = 0; task < server->nr_tasks; task++) {
		server->clients[task].in_barrier = false;
		reply(&server->clients[task], "cmd=barrier_out");
	}
}

static void serve_abort(struct client *client, const struct pmi_line *request)
{
	const char *message = pmi_line_value(request, "message");
	int code = EXIT_FAILURE;

	/* A task that gives up on a dead peer exits next, and --keep-going applies to that exit. */
	if (pmi_line_has(request, "cause", "loss"))
		return;
	client->has_aborted = true;
	pmi_parse_int(pmi_line_value(request, "exitcode"), &code);
	/* An exit status has eight bits, and an abort must not look like success. */
	blame(client, (code & 0xff) ?: EXIT_FAILURE, "aborted the job with code %d%s%s", code,
	      message ? ": " : "", message ?: "");
}

static const struct command {
	const char *name;
	void (*serve)(struct client *client, const struct pmi_line *request);
	const char *fixed_reply;
} commands[] = {
	{ "init", .serve = serve_init },
	{ "get_maxes", .serve = serve_get_maxes },
	{ "get_appnum", .serve = serve_get_appnum },
	{ "get_universe_size", .serve = serve_get_universe_size },
	{ "get_my_kvsname", .serve = serve_get_my_kvsname },
	{ "put", .serve = serve_put },
	{ "get", .serve = serve_get },
	{ "barrier_in", .serve = serve_barrier_in },
	{ "abort", .serve = serve_abort },
	{ "finalize", .fixed_reply = "cmd=finalize_ack" },
	{ "publish_name", .fixed_reply = "cmd=publish_result rc=1 msg=no_name_service" },
	{ "unpublish_name", .fixed_reply = "cmd=unpublish_result rc=1 msg=no_name_service" },
	{ "lookup_name", .fixed_reply = "cmd=lookup_result rc=1 msg=no_name_service" },
};

static void serve_request(struct client *client, const struct pmi_line *request)
{
	for (size_t i = 0; i < ARRAY_SIZE(commands); i++) {
		if (!pmi_line_has(request, "cmd", commands[i].name))
			continue;
		if (commands[i].serve)
			commands[i].serve(client, request);
		else
			reply(client, "%s", commands[i].fixed_reply);
		return;
	}
	blame(client, EXIT_FAILURE, "sent the PMI request %.64s=%.64s, which mu-run does not serve",
	      request->fields[0].key, request->fields[0].value);
}

/* Returns whether there may be more to read. */
static bool serve_client(struct client *client)
{
	struct pmi_input *input = &client->input;
	struct pmi_line request;
	ssize_t got;
	int err;

	if (client->fd < 0)
		return false;
	got = recv(client->fd, input->bytes + input->length, sizeof(input->bytes) - input->length,
		   MSG_DONTWAIT);
	if (got <= 0) {
		if (!got || errno != EAGAIN)
			disconnect(client);
		return false;
	}
	input->length += got;
	while (!(err = pmi_line_take(&request, input)))
		serve_request(client, &request);
	if (err == -EAGAIN)
		return true;
	blame(client, EXIT_FAILURE, "wrote something other than PMI-1 to the descriptor in PMI_FD");
	disconnect(client);
	return false;
}

void pmi_server_serve(struct pmi_server *server)
{
	struct epoll_event events[EVENTS_MAX];
	int nr_events = epoll_wait(server->epoll_fd, events, EVENTS_MAX, 0);

	for (int i = 0; i < nr_events; i++)
		serve_client(events[i].data.ptr);
}

void pmi_server_drain(struct pmi_server *server, unsigned int task)
{
	struct client *client = &server->clients[task];

	/* Or a child that the task left behind could keep us here for ever. */
	if (client->fd >= 0)
		shutdown(client->fd, SHUT_RD);
	while (serve_client(client))
		;
	disconnect(client);
}

void pmi_server_task_gone(struct pmi_server *server, unsigned int task)
{
	struct client *client = &server->clients[task];

	server->nr_in_barrier -= client->in_barrier;
	client->in_barrier = false;
	if (!server->first_gone)
		server->first_gone = client;
	check_barrier_can_end(server);
}

int pmi_server_connect(struct pmi_server *server, unsigned int task, unsigned int appnum)
{
	struct epoll_event event = { .events = EPOLLIN, .data.ptr = &server->clients[task] };
	int ends[2];

	if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends))
		return -1;
	if (epoll_ctl(server->epoll_fd, EPOLL_CTL_ADD, ends[0], &event)) {
		close(ends[0]);
		close(ends[1]);
		return -1;
	}
	server->clients[task].fd = ends[0];
	server->clients[task].appnum = appnum;
	return ends[1];
}

struct pmi_server *pmi_server_create(const struct nodes *nodes)
{
	unsigned int nr_tasks = nodes->nr_tasks;
	struct pmi_server *server = calloc(1, sizeof(*server) + nr_tasks * sizeof(struct client));

	if (!server)
		return NULL;
	server->epoll_fd = epoll_create1(EPOLL_CLOEXEC);
	if (server->epoll_fd < 0) {
		free(server);
		return NULL;
	}
	server->nr_tasks = nr_tasks;
	nodes_describe(nodes, server->mapping);
	for (unsigned int task = 0; task < nr_tasks; task++)
		server->clients[task] = (struct client){ .server = server, .task = task, .fd = -1 };
	return server;
}

void pmi_server_destroy(struct pmi_server *server)
{
	if (!server)
		return;
	for (unsigned int task = 0; task < server->nr_tasks; task++)
		disconnect(&server->clients[task]);
	close(server->epoll_fd);
	kvs_clear(&server->kvs);
	free(server);
}

int pmi_server_fd(const struct pmi_server *server)
{
	return server->epoll_fd;
}

bool pmi_server_has_aborted(const struct pmi_server *server, unsigned int task)
{
	return server->clients[task].has_aborted;
}

const struct pmi_verdict *pmi_server_verdict(const struct pmi_server *server)
{
	return &server->verdict;
}
