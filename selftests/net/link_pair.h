/* SPDX-License-Identifier: MIT */
/* Two processes that each open a link plug-in, and play its caller. */
#ifndef SELFTESTS_NET_LINK_PAIR_H
#define SELFTESTS_NET_LINK_PAIR_H

#include <arpa/inet.h>
#include <dlfcn.h>
#include <errno.h>
#include <poll.h>
#include <sched.h>
#include <stdarg.h>
#include <sys/prctl.h>
#include <time.h>

#include "lib/net/link.h"
#include "selftests/support/job.h"
#include "selftests/support/pattern.h"

#define PATIENCE_SECONDS 30

struct connection {
	struct link_peer *peer; /* NULL once closed */
	bool broken;
};

static const struct link_ops *ops;
static struct link_limits limits;
static char complaint[512];
static int side, other_fd; /* side is 0 or 1 */
static bool polling;
static unsigned int nr_received, nr_done, nr_failed;
static void (*on_frame)(const void *frame, size_t bytes);

static void received(const void *frame, size_t bytes)
{
	CHECK(polling);
	CHECK_EQ((uintptr_t)frame % 8, 0);
	if (on_frame)
		on_frame(frame, bytes);
	nr_received++;
}

/* Every cookie is the connection. */
static void rdma_done(void *cookie, bool succeeded)
{
	CHECK(polling && ((struct connection *)cookie)->peer);
	nr_done += succeeded;
	nr_failed += !succeeded;
}

static void hang_up(struct connection *connection)
{
	if (connection->peer)
		ops->peer_close(connection->peer);
	connection->peer = NULL;
}

static void broken(void *owner)
{
	struct connection *connection = owner;

	CHECK(polling && connection->peer);
	connection->broken = true;
	hang_up(connection);
}

static int __attribute__((format(printf, 2, 3))) complain(int err, const char *format, ...)
{
	va_list args;

	va_start(args, format);
	vsnprintf(complaint, sizeof(complaint), format, args);
	va_end(args);
	return err;
}

static int must(int err)
{
	if (err && err != -EAGAIN) {
		fprintf(stderr, "side %d: %s (%d)\n", side, complaint, err);
		exit(1);
	}
	return err;
}

static int open_link(const char *device)
{
	static struct sockaddr_in address = { .sin_family = AF_INET };
	static struct link_host host = {
		.received = received,
		.rdma_done = rdma_done,
		.broken = broken,
		.fail = complain,
		.address = (struct sockaddr *)&address,
	};

	address.sin_addr.s_addr = htonl(INADDR_LOOPBACK);
	host.device = device;
	return ops->open(&host, &limits);
}

static int step(void)
{
	int count;

	polling = true;
	count = ops->poll();
	polling = false;
	CHECK(count >= 0);
	if (!count)
		sched_yield();
	return count;
}

#define POLL_UNTIL(condition)								\
	for (time_t began = time(NULL); !(condition); step())				\
		CHECK(time(NULL) < began + PATIENCE_SECONDS)

static bool readable(int fd, int milliseconds)
{
	return poll(&(struct pollfd){ .fd = fd, .events = POLLIN }, 1, milliseconds) == 1;
}

static void tell(const void *data, size_t bytes)
{
	CHECK_EQ(write(other_fd, data, bytes), bytes);
}

/* Without a call of poll(). */
static void hear(void *data, size_t bytes)
{
	CHECK(readable(other_fd, PATIENCE_SECONDS * 1000));
	CHECK_EQ(read(other_fd, data, bytes), bytes);
}

/* The link is polled meanwhile, since the other side may need that to get here. */
static void swap(void *data, size_t bytes)
{
	tell(data, bytes);
	POLL_UNTIL(readable(other_fd, 0));
	hear(data, bytes);
}

static void meet(void)
{
	swap(&(char){ 0 }, 1);
}

/* Unlike after meet(), the other side is then sure to have made its last call of poll(). */
static void stop_polling(void)
{
	tell("", 1);
	hear(&(char){ 0 }, 1);
}

static void dial(struct connection *connection)
{
	struct link_card card;

	*connection = (struct connection){ 0 };
	CHECK(!must(ops->peer_open(connection, &card, &connection->peer)));
	swap(&card, sizeof(card));
	CHECK(!must(ops->peer_connect(connection->peer, &card)));
	meet();
}

static bool try_send(struct connection *connection, size_t bytes, uint64_t seed)
{
	void *frame;

	CHECK(connection->peer);
	frame = ops->reserve(connection->peer, bytes);
	if (!frame)
		return false;
	CHECK_EQ((uintptr_t)frame % 8, 0);
	pattern_fill(frame, bytes, seed);
	return !must(ops->send(connection->peer, bytes));
}

/* Runs @body on both sides, connected once. */
static void run_pair(void (*body)(struct connection *first))
{
	struct connection first;
	int fds[2], status;
	pid_t child;

	CHECK(!socketpair(AF_UNIX, SOCK_SEQPACKET, 0, fds));
	child = fork();
	CHECK(child >= 0);
	side = !child;
	if (!child)
		prctl(PR_SET_PDEATHSIG, SIGKILL);
	other_fd = fds[side];
	close(fds[!side]);

	CHECK(!must(open_link(getenv("SOFTMU_NET_DEVICE") ?: "")));
	CHECK(*limits.name && limits.nr_receives);
	dial(&first);
	body(&first);
	meet();
	hang_up(&first);
	ops->close();
	if (!child)
		exit(0);
	CHECK_EQ(waitpid(child, &status, 0), child);
	CHECK_EQ(status, 0);
}

#define PAIR_TEST(name)									\
	static void pair_##name(struct connection *first);				\
	TEST(name)									\
	{										\
		run_pair(pair_##name);							\
	}										\
	static void pair_##name(struct connection *first)

static int link_test_main(int argc, char **argv, const char *name)
{
	char relative[64];
	const char *path;
	void *plug_in;

	snprintf(relative, sizeof(relative), "lib/softmu/%s.so", name);
	path = build_path(relative);
	if (access(path, F_OK))
		ksft_exit_skip("%s was not built\n", path);
	plug_in = dlopen(path, RTLD_NOW | RTLD_LOCAL);
	if (!plug_in)
		ksft_exit_fail_msg("%s\n", dlerror());
	ops = dlsym(plug_in, "softmu_link");
	CHECK(ops && ops->abi_version == LINK_ABI_VERSION);
	/* As libpami does before it loads libfabric. */
	setenv("FI_AV_REMOVE_CLEANUP", "1", 1);
	setenv("FI_OFI_RXM_EAGER_LIMIT", "36928", 1);
	/* Providers are loaded here once, rather than in every test. */
	if (!open_link(""))
		ops->close();
	return test_harness_run(argc, argv);
}

#endif
