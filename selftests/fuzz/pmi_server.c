// SPDX-License-Identifier: MIT
/*
 * Each line of the input is a task's digit and its request, which goes to mu-run's server through a
 * socket pair. Until the server gives a verdict, it answers as a list of puts and a set of waiters do.
 */
#include "tools/mu-run/pmi_server.h"

#include <errno.h>
#include <sys/socket.h>
#include <unistd.h>

#include "lib/job/pmi_line.h"
#include "lib/job/pmi_mapping.h"
#include "selftests/fuzz/fuzz.h"

#define NR_TASKS 3
#define MAX_PUTS 32

static const struct nodes nodes = { .nr_tasks = NR_TASKS, .nr_nodes = 2 };
static int fds[NR_TASKS];
static struct pmi_line stored[MAX_PUTS + 1]; /* and after them, the request in hand */
static size_t nr_stored;
static unsigned int waiting; /* a bit for each task in the barrier */

static bool take_reply(int task, struct pmi_line *reply)
{
	char text[2 * PMI_LINE_MAX];
	ssize_t got = recv(fds[task], text, sizeof(text), MSG_DONTWAIT);

	if (got <= 0)
		return false;
	CHECK(text[got - 1] == '\n' && !pmi_line_parse(reply, text, got - 1));
	return true;
}

static const char *stored_value(const struct pmi_line *request)
{
	for (size_t i = nr_stored; i--;)
		if (pmi_line_has(request, "kvsname", pmi_line_value(&stored[i], "kvsname")) &&
		    pmi_line_has(request, "key", pmi_line_value(&stored[i], "key")))
			return pmi_line_value(&stored[i], "value");
	return NULL;
}

static void check_get(const struct pmi_line *request, const struct pmi_line *reply)
{
	const char *value = stored_value(request);
	uint32_t hosts[NR_TASKS];

	if (value) {
		CHECK(pmi_line_has(reply, "rc", "0") && pmi_line_has(reply, "value", value));
	} else if (pmi_line_has(request, "key", "PMI_process_mapping")) {
		CHECK(pmi_mapping_parse(pmi_line_value(reply, "value"), hosts, NR_TASKS));
		for (int task = 0; task < NR_TASKS; task++)
			CHECK_EQ(hosts[task], nodes_node_of(&nodes, task));
	} else {
		CHECK(pmi_line_has(reply, "rc", "-1"));
	}
}

static void check_put(const struct pmi_line *request, const struct pmi_line *reply)
{
	const char *key = pmi_line_value(request, "key"), *value = pmi_line_value(request, "value");
	bool is_sound = pmi_line_value(request, "kvsname") && key && value &&
			strlen(key) <= PMI_KEY_MAX && strlen(value) <= PMI_VALUE_MAX;

	CHECK(pmi_line_has(reply, "rc", is_sound ? "0" : "-1"));
	nr_stored += is_sound;
}

static void check_replies(int asker, const struct pmi_line *request)
{
	bool enters = pmi_line_has(request, "cmd", "barrier_in");
	struct pmi_line reply;

	CHECK(!(waiting & enters << asker));
	waiting = (waiting | enters << asker) % ((1 << NR_TASKS) - 1);
	for (int task = 0; task < NR_TASKS; task++) {
		bool is_due = enters ? !waiting : task == asker;

		CHECK_EQ(take_reply(task, &reply), is_due);
		if (is_due)
			CHECK_EQ(pmi_line_has(&reply, "cmd", "barrier_out"), enters);
	}
	if (pmi_line_has(request, "cmd", "get"))
		check_get(request, &reply);
	else if (pmi_line_has(request, "cmd", "put"))
		check_put(request, &reply);
}

/* Returns whether the job goes on. */
static bool ask(struct pmi_server *server, int task, const char *text, size_t length)
{
	const struct pmi_verdict *verdict = pmi_server_verdict(server);
	struct pmi_line *request = &stored[nr_stored];
	int err = pmi_line_parse(request, text, length);

	CHECK_EQ(write(fds[task], text, length), length);
	CHECK_EQ(write(fds[task], "\n", 1), 1);
	pmi_server_serve(server);
	if (verdict->status) {
		CHECK(verdict->status > 0 && verdict->status < 256);
		CHECK(!strncmp(verdict->reason, "task ", 5) && verdict->reason[5] == '0' + task);
		return false;
	}
	CHECK(!err);
	if (pmi_line_has(request, "cmd", "abort")) {
		CHECK(pmi_line_has(request, "cause", "loss"));
		return true;
	}
	check_replies(task, request);
	return nr_stored < MAX_PUTS;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	const char *next = (const char *)data, *end = next + size, *newline;
	struct pmi_server *server = pmi_server_create(&nodes);

	CHECK(server);
	nr_stored = 0;
	waiting = 0;
	for (int task = 0; task < NR_TASKS; task++) {
		fds[task] = pmi_server_connect(server, task, 0);
		CHECK(fds[task] >= 0);
	}
	while (end - next > 1 && (newline = memchr(next + 1, '\n', end - next - 1)) &&
	       ask(server, (uint8_t)*next % NR_TASKS, next + 1, newline - next - 1))
		next = newline + 1;
	if (!pmi_server_verdict(server)->status) {
		/* One who is not in the barrier leaves. That ends the job if anybody waits. */
		pmi_server_task_gone(server, __builtin_ctz(~waiting));
		CHECK_EQ(!pmi_server_verdict(server)->status, !waiting);
	}
	for (int task = 0; task < NR_TASKS; task++) {
		close(fds[task]);
		pmi_server_drain(server, task);
	}
	pmi_server_destroy(server);
	return 0;
}
