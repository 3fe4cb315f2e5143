// SPDX-License-Identifier: MIT
/* Descriptors that fail: each has its code, is retired, and leaves the FIFO fit for use. */
#include <sched.h>
#include <sys/syscall.h>

#include "selftests/driver/pair.h"

static long word, one = 1;

/* A good packet waits behind the descriptor, to show that the call ends and the next goes on. */
static int failure_of(struct mu_descriptor descriptor)
{
	struct mu_injection before = *self.fifo;
	int err;

	inject(&self, descriptor);
	inject(&self, packet_to(0, "next", 4));
	err = ring(&self, 0);
	if (!err)
		return 0;
	CHECK_EQ(self.fifo->head, before.head + 1);
	CHECK_EQ(self.fifo->failed, before.failed + 1);
	CHECK_EQ(self.fifo->executed, before.executed);
	CHECK_EQ(ring(&self, 0), 0);
	expect_packet(self.unit, 0, "next", 4);
	CHECK(!receive(self.unit));
	return err;
}

#define FAILURE_WITH(good, field, value)				\
	({								\
		struct mu_descriptor changed = (good);			\
									\
		changed.field = (value);				\
		failure_of(changed);					\
	})

static struct mu_descriptor good_packet(void)
{
	return packet_to(1, &one, sizeof(one));
}

static struct mu_descriptor good_put(__u32 dest)
{
	return put_to(dest, &word, &one, sizeof(one));
}

static int failure_of_fetching(struct mu_descriptor wanted)
{
	return failure_of(get_from(1, &wanted, 1));
}

TEST(unknown_kinds_flags_and_reserved_fields)
{
	start_pair();
	CHECK_EQ(FAILURE_WITH(good_packet(), kind, 0), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(good_packet(), kind, MU_DESCRIPTOR_USER), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(good_packet(), flags, MU_DESCRIPTOR_F_SERVICE), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(good_packet(), reserved, 1), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(good_packet(), packet.reserved0, 1), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(good_packet(), packet.reserved1[1], 1), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(get_from(1, NULL, 0), get.reserved0, 1), -EOPNOTSUPP);
	CHECK_EQ(FAILURE_WITH(get_from(1, NULL, 0), get.reserved1[2], 1), -EOPNOTSUPP);
	CHECK_EQ(failure_of_fetching((struct mu_descriptor){ 0 }), -EOPNOTSUPP);
	CHECK(!receive(peer_unit));
}

TEST(wrong_values)
{
	start_pair();
	CHECK_EQ(FAILURE_WITH(good_packet(), dest, 3), -EINVAL);
	CHECK_EQ(FAILURE_WITH(good_packet(), dest, mu_endpoint(0, MU_MAX_UNITS)), -EINVAL);
	CHECK_EQ(FAILURE_WITH(good_packet(), packet.packet_kind, MU_PACKET_LANE_OPEN), -EINVAL);
	CHECK_EQ(FAILURE_WITH(good_packet(), packet.header_bytes, MU_PACKET_MAX_BYTES - 7),
		 -EINVAL);
	CHECK_EQ(failure_of(get_from(1, NULL, MU_REMOTE_GET_MAX + 1)), -EINVAL);
	/* A remote get brings things to its caller, and starts no other. */
	CHECK_EQ(failure_of_fetching(good_put(1)), -EINVAL);
	CHECK_EQ(failure_of_fetching(get_from(0, NULL, 0)), -EINVAL);
	CHECK(!receive(peer_unit));
	CHECK_EQ(PEER_WORD(word), 0);
}

TEST(bad_addresses)
{
	const __u64 bad[] = { UNMAPPED, 1ULL << 47, 0xffffffff81000000, UINT64_MAX - 7 };
	char *page = guarded_pages(PAGE);

	start_pair();
	for (size_t i = 0; i < COUNT_OF(bad); i++) {
		CHECK_EQ(FAILURE_WITH(good_packet(), packet.data, bad[i]), -EFAULT);
		CHECK_EQ(FAILURE_WITH(good_put(1), put.source, bad[i]), -EFAULT);
		CHECK_EQ(FAILURE_WITH(good_put(1), put.target, bad[i]), -EFAULT);
		CHECK_EQ(FAILURE_WITH(good_put(1), put.reception_counter, bad[i]), -EFAULT);
		CHECK_EQ(FAILURE_WITH(good_put(1), put.ack_counter, bad[i]), -EFAULT);
		CHECK_EQ(FAILURE_WITH(good_put(1), sent_counter, bad[i]), -EFAULT);
		CHECK_EQ(failure_of(get_from(1, (void *)bad[i], 1)), -EFAULT);
		CHECK_EQ(failure_of_fetching(put_to(0, &word, (void *)bad[i], 8)), -EFAULT);
		CHECK_EQ(failure_of_fetching(put_to(0, (void *)bad[i], &one, 8)), -EFAULT);
		CHECK_EQ(failure_of_fetching(packet_to(0, (void *)bad[i], 8)), -EFAULT);
	}
	CHECK_EQ(FAILURE_WITH(good_packet(), packet.header_bytes, 1), -EFAULT);
	CHECK_EQ(FAILURE_WITH(good_put(1), sent_counter, ADDRESS(page + 4)), -EFAULT);
	CHECK_EQ(failure_of(put_to(1, page + 1, page, PAGE)), -EFAULT);
	CHECK_EQ(failure_of(put_to(1, page, page + 1, PAGE)), -EFAULT);
	CHECK_EQ(failure_of(put_to(1, page, page, UINT64_MAX)), -EFAULT);
	/* A packet that could not be read has left no hole. */
	CHECK_EQ(execute(&self, good_packet()), 0);
	expect_packet(peer_unit, 0, &one, sizeof(one));
}

/* The source ends after @good bytes. Each byte of the target is then the source's or its own. */
TEST(a_source_that_faults_leaves_the_rest_of_the_target_alone)
{
	static const size_t lengths[] = { 0, 8, 104, PAGE - 8, PAGE, PAGE + 200 };
	char *source = guarded_pages(2 * PAGE), *target = guarded_pages(3 * PAGE);

	memset(source, 's', 2 * PAGE);
	start_pair();
	for (size_t i = 0; i < COUNT_OF(lengths); i++) {
		size_t good = lengths[i], at = 0;

		memset(target, 't', 3 * PAGE);
		CHECK_EQ(failure_of(put_to(0, target + 8, source + 2 * PAGE - good, 2 * PAGE)),
			 -EFAULT);
		while (at < good && target[8 + at] == 's')
			at++;
		for (at += 8; at < 3 * PAGE; at++)
			CHECK_EQ(target[at], 't');
	}
}

TEST(page_protections_hold)
{
	long *constant = guarded_pages(PAGE), *forbidden = constant + PAGE / sizeof(long);
	struct mu_descriptor reading = put_to(0, &word, constant, 8);

	*constant = 42;
	CHECK_EQ(mprotect(constant, PAGE, PROT_READ), 0);
	start_pair();
	CHECK_EQ(failure_of(put_to(1, constant, &one, 8)), -EFAULT);
	CHECK_EQ(FAILURE_WITH(good_put(1), put.reception_counter, ADDRESS(constant)), -EFAULT);
	CHECK_EQ(FAILURE_WITH(good_put(1), sent_counter, ADDRESS(constant)), -EFAULT);
	CHECK_EQ(failure_of_fetching(put_to(0, constant, &one, 8)), -EFAULT);
	CHECK_EQ(failure_of_fetching(put_to(0, &word, forbidden, 8)), -EFAULT);
	CHECK_EQ(PEER_WORD(*constant), 42);
	CHECK_EQ(*constant, 42);
	CHECK_EQ(execute(&self, get_from(1, &reading, 1)), 0);
	CHECK_EQ(word, 42);
}

TEST(absent_units_and_tasks)
{
	start_pair();
	CHECK_EQ(FAILURE_WITH(good_packet(), dest, 2), -ENOENT);
	CHECK_EQ(FAILURE_WITH(good_packet(), dest, mu_endpoint(1, 1)), -ENOENT);
	CHECK_EQ(failure_of(good_put(2)), -ESRCH);
	CHECK_EQ(failure_of(get_from(2, NULL, 0)), -ESRCH);
	/* A sender need not wait for its receiver. */
	CHECK_EQ(alloc_segment(self.fd, UNIT(2), UNIT_BYTES), 0);
	CHECK_EQ(execute(&self, packet_to(2, "early", 5)), 0);
	expect_packet(start_task(job, 2).unit, 0, "early", 5);
}

static long set_dumpable(long value)
{
	return prctl(PR_SET_DUMPABLE, value);
}

TEST(a_peer_that_is_not_dumpable)
{
	start_pair();
	CHECK_EQ(peer_call(peer, set_dumpable, 0), 0);
	CHECK_EQ(failure_of(good_put(1)), -EPERM);
	CHECK_EQ(failure_of_fetching(good_put(0)), -EPERM);
	CHECK_EQ(word | PEER_WORD(word), 0);
	CHECK_EQ(execute(&self, good_packet()), 0); /* needs none of its memory */
	CHECK_EQ(peer_call(peer, set_dumpable, 1), 0);
	CHECK_EQ(execute(&self, good_put(1)), 0);
	CHECK_EQ(PEER_WORD(word), 1);
}

/* Where the peer's successor takes its requests: a thread, or a process in the same memory. */
static int successor_socket[2];

static int serve_as_successor(void *unused)
{
	long value;

	while (read(successor_socket[1], &value, sizeof(value)) == sizeof(value)) {
		value = set_dumpable(value);
		CHECK_EQ(write(successor_socket[1], &value, sizeof(value)), sizeof(value));
	}
	return 0;
}

static long exit_after_cloning(long flags)
{
	static char stack[1 << 16] __attribute__((aligned(16)));

	close(successor_socket[0]);
	CHECK(clone(serve_as_successor, stack + sizeof(stack), flags, NULL) > 0);
	return syscall(SYS_exit, 0);
}

static void have_successor_set_dumpable(long value)
{
	CHECK_EQ(write(successor_socket[0], &value, sizeof(value)), sizeof(value));
	CHECK_EQ(read(successor_socket[0], &value, sizeof(value)), sizeof(value));
	CHECK_EQ(value, 0);
}

static void check_successor_decides(int clone_flags)
{
	char path[32];

	CHECK_EQ(socketpair(AF_UNIX, SOCK_SEQPACKET, 0, successor_socket), 0);
	start_pair();
	peer_begin(peer, exit_after_cloning, clone_flags);
	snprintf(path, sizeof(path), "/proc/%d/status", peer.pid);
	while (!strstr(read_text(path), "zombie"))
		sched_yield();
	if (!(clone_flags & CLONE_THREAD))
		reap(peer.pid);
	have_successor_set_dumpable(0);
	CHECK_EQ(failure_of(good_put(1)), -EPERM);
	have_successor_set_dumpable(1);
	CHECK_EQ(execute(&self, good_put(1)), 0);
}

TEST(dumpable_is_heeded_after_the_main_thread_has_exited)
{
	check_successor_decides(CLONE_VM | CLONE_SIGHAND | CLONE_THREAD);
}

TEST(dumpable_is_heeded_in_memory_that_outlives_its_process)
{
	check_successor_decides(CLONE_VM | SIGCHLD);
}

TEST(a_dead_peer)
{
	start_pair();
	kill_peer(peer);
	self.status->tasks[1].state = MU_TASK_RUNNING; /* not to be believed */
	CHECK_EQ(failure_of(good_packet()), -ESRCH);
	CHECK_EQ(failure_of(good_put(1)), -ESRCH);
	CHECK_EQ(failure_of_fetching(good_put(0)), -ESRCH);
}

static long die_when_written(long address)
{
	while (!load_word(address))
		;
	return raise(SIGKILL);
}

TEST(a_peer_that_dies_during_puts)
{
	size_t bytes = 1024 * PAGE;
	char *memory = guarded_pages(bytes);
	int err;

	start_pair();
	memory[0] = 1;
	peer_begin(peer, die_when_written, ADDRESS(memory));
	do
		err = execute(&self, put_to(1, memory, memory, bytes));
	while (!err);
	CHECK_EQ(err, -ESRCH);
	CHECK_EQ(poll_events(self.fd, -1), POLLPRI);
	reap(peer.pid);
}

TEST_HARNESS_MAIN
