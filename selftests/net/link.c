// SPDX-License-Identifier: MIT
/* What lib/net/link.h asks of every link. selftests/vm/nodes.sh runs this on verbs. */
#include <sys/mman.h>
#include <sys/resource.h>

#include "selftests/net/link_pair.h"

#define REGION_BYTES (1 << 20)

static const char *link_name(void)
{
	return getenv("SOFTMU_NET") ?: "ofi";
}

/* A stream's frames follow from their numbers, so the receiver knows what is due. */
static size_t (*size_of)(unsigned int number);

static void check_frame(const void *frame, size_t bytes)
{
	CHECK_EQ(bytes, size_of(nr_received));
	CHECK(pattern_matches(frame, bytes, nr_received));
}

static void expect_stream(size_t (*sizes)(unsigned int number))
{
	size_of = sizes;
	on_frame = check_frame;
	nr_received = 0;
	meet();
}

/* Both sides send @count frames. Meeting stands in for credits. */
static void trade(struct connection *connection, unsigned int count, size_t (*sizes)(unsigned int))
{
	expect_stream(sizes);
	for (unsigned int sent = 0; sent < count; meet()) {
		for (uint32_t i = 0; i < limits.nr_receives && sent < count; i++, sent++)
			POLL_UNTIL(try_send(connection, sizes(sent), sent));
		POLL_UNTIL(nr_received >= sent);
	}
	CHECK_EQ(nr_received, count);
}

static size_t any_size(unsigned int number)
{
	struct rng rng = rng_for(number);

	if (number < 1100)
		return number;
	return number % 16 ? random_size(&rng, LINK_FRAME_BYTES) : LINK_FRAME_BYTES - number % 3;
}

static size_t largest(unsigned int number)
{
	return LINK_FRAME_BYTES;
}

static size_t tiny(unsigned int number)
{
	return 8;
}

PAIR_TEST(frames_of_all_sizes_arrive_in_order)
{
	trade(first, 1400, any_size);
}

/* Side 0 uses all its credit while side 1 is busy elsewhere. */
static void overrun(struct connection *connection, size_t (*sizes)(unsigned int))
{
	unsigned int sent = 0;

	expect_stream(sizes);
	stop_polling();
	if (side) {
		hear(&sent, sizeof(sent));
		POLL_UNTIL(nr_received == limits.nr_receives);
	} else {
		while (sent < limits.nr_receives && try_send(connection, sizes(sent), sent))
			sent++;
		tell(&sent, sizeof(sent));
		for (; sent < limits.nr_receives; sent++)
			POLL_UNTIL(try_send(connection, sizes(sent), sent));
	}
	meet();
}

PAIR_TEST(room_runs_out_and_returns)
{
	overrun(first, tiny);
	overrun(first, largest);
}

/* Returns the descriptor once it is quiet, or -ENOTSUP. */
static int settle(void)
{
	int fd;

	POLL_UNTIL((fd = ops->arm()) == -ENOTSUP || (fd >= 0 && !readable(fd, 20)));
	return fd;
}

PAIR_TEST(a_sleeper_is_woken)
{
	int quiet;

	trade(first, 1, tiny);
	quiet = settle();
	if (quiet == -ENOTSUP)
		return;
	expect_stream(any_size);
	for (unsigned int i = 0; i < 200; i++) {
		if (!side)
			POLL_UNTIL(try_send(first, any_size(i), i));
		while (nr_received <= i) {
			int fd = ops->arm();

			CHECK(fd == -EAGAIN ||
			      (fd == quiet && readable(fd, PATIENCE_SECONDS * 1000)));
			step();
		}
		if (side)
			POLL_UNTIL(try_send(first, any_size(i), i));
	}
	meet();
	CHECK_EQ(settle(), quiet);
}

struct region {
	char *bytes;
	struct link_memory *memory;
	struct link_key remote; /* the other side's */
};

static void lend(struct region *region, struct connection *connection)
{
	CHECK(!must(
		ops->export_key(connection->peer, region->memory, region->bytes, &region->remote)));
	swap(&region->remote, sizeof(region->remote));
}

static struct region share(struct connection *connection, bool writable)
{
	struct region region = {
		.bytes = mmap(NULL, REGION_BYTES, PROT_READ | PROT_WRITE,
			      MAP_PRIVATE | MAP_ANONYMOUS, -1, 0),
	};

	CHECK(region.bytes != MAP_FAILED);
	pattern_fill(region.bytes, REGION_BYTES, side);
	CHECK(writable || !mprotect(region.bytes, REGION_BYTES, PROT_READ));
	CHECK(!must(ops->memory_open(region.bytes, REGION_BYTES, writable, &region.memory)));
	lend(&region, connection);
	return region;
}

static bool can_read(void)
{
	return limits.max_rdma_bytes && !limits.writes_only;
}

PAIR_TEST(rdma_goes_both_ways)
{
	static const size_t sizes[] = { 1, 8, 200, 4097, 70000, REGION_BYTES - 8 };
	struct region source = share(first, false), target = share(first, true);
	struct link_key inside = { target.remote.key, target.remote.address + 3 };

	for (unsigned int i = 0; i < ARRAY_SIZE(sizes) && sizes[i] <= limits.max_rdma_bytes; i++) {
		size_t bytes = sizes[i];

		memset(target.bytes, 0, bytes + 4);
		nr_done = 0;
		meet();
		POLL_UNTIL(!must(ops->write(first->peer, source.memory, source.bytes, inside, bytes,
					    first)));
		POLL_UNTIL(nr_done == 1);
		POLL_UNTIL(try_send(first, 8, 0));
		POLL_UNTIL(nr_received == i + 1);
		CHECK(pattern_matches(target.bytes + 3, bytes, !side));
		CHECK(!target.bytes[2] && !target.bytes[bytes + 3]);
		if (limits.writes_only)
			continue;

		memset(target.bytes, 0, bytes + 4);
		POLL_UNTIL(!must(ops->read(first->peer, target.memory, target.bytes + 1,
					   source.remote, bytes, first)));
		POLL_UNTIL(nr_done == 2);
		CHECK(pattern_matches(target.bytes + 1, bytes, !side));
		CHECK(!target.bytes[0] && !target.bytes[bytes + 1]);
	}
	/* More reads than any card has under way at once. */
	nr_done = 0;
	for (unsigned int i = 0; i < 300 && can_read(); i++)
		POLL_UNTIL(!must(ops->read(first->peer, target.memory, target.bytes + 8 * i,
					   source.remote, 8, first)));
	POLL_UNTIL(nr_done == 300 || !can_read());
	meet();
	ops->memory_close(source.memory);
	ops->memory_close(target.memory);
}

PAIR_TEST(a_forbidden_write_fails)
{
	struct region region = share(first, false);

	if (!side && limits.max_rdma_bytes) {
		POLL_UNTIL(!must(ops->write(first->peer, region.memory, region.bytes, region.remote,
					    4096, first)));
		POLL_UNTIL(nr_failed || first->broken);
		CHECK(!nr_done);
	}
	meet();
	CHECK(pattern_matches(region.bytes, REGION_BYTES, side));
	hang_up(first);
	ops->memory_close(region.memory);
}

static struct connection doomed;

static void close_doomed(const void *frame, size_t bytes)
{
	CHECK(doomed.peer);
	hang_up(&doomed);
}

/* Side 0 closes with RDMA under way and the other's frames unread; or in a callback. */
static void close_in_flight(struct region *region, bool in_callback)
{
	dial(&doomed);
	lend(region, &doomed);
	trade(&doomed, 1, tiny);
	on_frame = side ? NULL : close_doomed;
	stop_polling();
	for (uint32_t i = 0; i < 12 && i < limits.nr_receives / 2 && doomed.peer; i++)
		try_send(&doomed, i % 2 ? 8 : LINK_FRAME_BYTES, i);
	if (!side && can_read() && doomed.peer)
		must(ops->read(doomed.peer, region->memory, region->bytes, region->remote,
			       REGION_BYTES, &doomed));
	if (side && limits.max_rdma_bytes && doomed.peer)
		must(ops->write(doomed.peer, region->memory, region->bytes, region->remote,
				REGION_BYTES, &doomed));
	if (!side) {
		if (in_callback)
			POLL_UNTIL(!doomed.peer);
		hang_up(&doomed);
		pattern_fill(region->bytes, REGION_BYTES, 7);
	}
	meet();
	hang_up(&doomed);
	for (int i = 0; i < 10; i++, meet())
		usleep(1000);
	CHECK(side || pattern_matches(region->bytes, REGION_BYTES, 7));
}

PAIR_TEST(a_peer_is_closed_with_work_in_flight)
{
	struct region region = share(first, true);

	for (int round = 0; round < 6; round++)
		close_in_flight(&region, round % 2);
	trade(first, 2 * limits.nr_receives, any_size);
	CHECK(!first->broken);
	ops->memory_close(region.memory);
}

/* Side 1 has not heard, and its link may even connect anew. */
PAIR_TEST(a_closed_peer_cannot_use_its_key)
{
	struct region region = share(first, true);

	trade(first, 1, tiny);
	if (!side)
		hang_up(first);
	meet();
	for (int i = 0; i < 100; i++, meet()) {
		if (side && first->peer && limits.max_rdma_bytes)
			ops->write(first->peer, region.memory, region.bytes, region.remote, 4096,
				   first);
		usleep(1000);
	}
	CHECK(!nr_done && pattern_matches(region.bytes, REGION_BYTES, side));
	hang_up(first);
	ops->memory_close(region.memory);
}

/* Side 0 loses its connection, and has no descriptor for a new one when it sends again. */
static void close_after_failed_send(struct connection *connection, bool lack_lasts)
{
	struct rlimit usual;
	int err = 0;

	if (!strstr(limits.name, "ofi_rxm")) /* which alone connects anew */
		return;
	trade(connection, 1, tiny);
	meet();
	if (side)
		hang_up(connection);
	meet();
	CHECK(!getrlimit(RLIMIT_NOFILE, &usual));
	CHECK(!setrlimit(RLIMIT_NOFILE, &(struct rlimit){ 0, usual.rlim_max }));
	for (int i = 0; i < 200 && connection->peer && (!err || err == -EAGAIN); i++) {
		if (ops->reserve(connection->peer, 8))
			err = ops->send(connection->peer, 8);
		usleep(1000);
		step();
	}
	CHECK(side || err || connection->broken);
	if (lack_lasts)
		hang_up(connection);
	CHECK(!setrlimit(RLIMIT_NOFILE, &usual));
	hang_up(connection);
}

PAIR_TEST(a_peer_is_closed_after_a_send_has_failed)
{
	close_after_failed_send(first, true);
}

PAIR_TEST(a_peer_is_closed_when_a_send_would_work_again)
{
	close_after_failed_send(first, false);
}

static long resident_kib(void)
{
	FILE *file = fopen("/proc/self/statm", "r");
	char line[128];

	CHECK(file && fgets(line, sizeof(line), file));
	fclose(file);
	return strtol(strchr(line, ' '), NULL, 10) * (getpagesize() / 1024);
}

/* Each falls idle after a few frames, and must keep nothing that the others need. */
PAIR_TEST(many_peers_share_bounded_memory)
{
	static struct connection many[48];
	long before;

	/* Pools that are made on first use do not count. */
	trade(first, limits.nr_receives, largest);
	trade(first, 3, tiny);
	before = resident_kib();
	for (size_t i = 0; i < ARRAY_SIZE(many); i++) {
		dial(&many[i]);
		trade(&many[i], 1, largest);
		trade(&many[i], 3, tiny);
	}
	CHECK(resident_kib() - before < (8 << 10));
	trade(first, 20, largest);
	for (size_t i = 0; i < ARRAY_SIZE(many); i++)
		hang_up(&many[i]);
}

PAIR_TEST(a_fork_disturbs_nothing)
{
	struct region region = share(first, true);
	pid_t child = fork();

	CHECK(child >= 0);
	if (!child)
		_exit(pause());
	/* If this moved us to a copy of the pages, the card would still write the old ones. */
	memset(region.bytes, 0, 4096);
	pattern_fill(region.bytes + 4096, 4096, side);
	trade(first, 20, largest);
	if (limits.max_rdma_bytes) {
		POLL_UNTIL(!must(ops->write(first->peer, region.memory, region.bytes + 4096,
					    region.remote, 4096, first)));
		POLL_UNTIL(nr_done);
		trade(first, 1, tiny);
		CHECK(pattern_matches(region.bytes, 4096, !side));
	}
	CHECK(!kill(child, SIGKILL) && waitpid(child, NULL, 0) == child);
	ops->memory_close(region.memory);
}

int main(int argc, char **argv)
{
	return link_test_main(argc, argv, link_name());
}
