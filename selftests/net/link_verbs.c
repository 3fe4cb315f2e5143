// SPDX-License-Identifier: MIT
/* What only the verbs link promises. selftests/vm/nodes.sh runs this on a guest's rxe0. */
#include <linux/capability.h>
#include <sys/resource.h>
#include <sys/syscall.h>

#include "selftests/net/link_pair.h"

static void expect_refusal(const char *device, int err, const char *words)
{
	CHECK_EQ(open_link(device), err);
	CHECK(strstr(complaint, words));
}

TEST(the_user_may_name_the_port)
{
	CHECK(!must(open_link("")));
	/* GID 0 is link-local, and the worst. */
	CHECK(strncmp(limits.name, "rxe0:1:", 7) == 0 && strcmp(limits.name, "rxe0:1:0") != 0);
	ops->close();

	CHECK(!must(open_link("rxe0:1:0")));
	CHECK(strcmp(limits.name, "rxe0:1:0") == 0);
	ops->close();

	expect_refusal("rxe", -ENODEV, "no such device");
	expect_refusal("rxe0:2", -ENODEV, "no such port");
	expect_refusal("rxe0:1:200", -ENODEV, "no such GID");
	expect_refusal("rxe0:", -EINVAL, "NAME[:PORT");
	expect_refusal("rxe0:1:256", -EINVAL, "NAME[:PORT");
	expect_refusal("rxe0:1:0:0", -EINVAL, "NAME[:PORT");
}

static void limit_locking(rlim_t bytes)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[_LINUX_CAPABILITY_U32S_3] = { 0 };

	CHECK(!setrlimit(RLIMIT_MEMLOCK, &(struct rlimit){ bytes, bytes }));
	CHECK(!syscall(SYS_capset, &header, none));
}

/* A frame of this size completes by itself, and only once it has found a receive buffer. */
static void deliver(struct connection *connection, uint32_t count)
{
	time_t deadline = time(NULL) + PATIENCE_SECONDS;

	for (uint32_t i = 0; i < count; i++) {
		CHECK(try_send(connection, 2000, i));
		while (!step())
			CHECK(time(NULL) < deadline);
	}
	tell("", 1);
}

static void fill_receive_queue(struct connection *connection)
{
	nr_received = 0;
	stop_polling();
	if (side) {
		hear(&(char){ 0 }, 1);
		POLL_UNTIL(nr_received == limits.nr_receives);
		return;
	}
	deliver(connection, limits.nr_receives);
}

static void use_small_pool(struct connection *first)
{
	unsigned int sent = 0;

	CHECK(limits.nr_receives < 16);
	fill_receive_queue(first);
	meet();
	while (try_send(first, LINK_FRAME_BYTES, 0))
		sent++;
	CHECK(sent && sent < limits.nr_receives);
	POLL_UNTIL(try_send(first, LINK_FRAME_BYTES, 0));
}

TEST(the_pool_fits_the_limit_on_locked_memory)
{
	limit_locking(1 << 20);
	run_pair(use_small_pool);
	limit_locking(64 << 10);
	expect_refusal("", -ENOMEM, "'ulimit -l' is 64 KiB");
}

PAIR_TEST(a_closed_peer_returns_its_receive_buffers)
{
	struct connection second;

	dial(&second);
	stop_polling();
	if (side)
		hear(&(char){ 0 }, 1);
	else
		deliver(&second, 40);
	hang_up(&second);
	CHECK(!step() && !nr_received);
	fill_receive_queue(first);
}

PAIR_TEST(a_foreign_card_is_refused)
{
	struct link_card own, foreign = { { 1, 2, 3 } };
	struct link_peer *peer;

	CHECK(!must(ops->peer_open(NULL, &own, &peer)));
	CHECK_EQ(ops->peer_connect(peer, &foreign), -EPROTO);
	ops->peer_close(peer);
}

/* The retries take eight seconds. */
PAIR_TEST(a_silent_peer_breaks_the_connection)
{
	if (side)
		hang_up(first);
	meet();
	if (side) {
		/* Asleep, rather than polling all that time. */
		CHECK(readable(other_fd, PATIENCE_SECONDS * 1000));
		return;
	}
	CHECK(try_send(first, 8, 0));
	while (!first->broken) {
		int fd = ops->arm();

		CHECK(fd == -EAGAIN || readable(fd, PATIENCE_SECONDS * 1000));
		step();
	}
	CHECK(strstr(complaint, "retry"));
}

int main(int argc, char **argv)
{
	return link_test_main(argc, argv, "verbs");
}
