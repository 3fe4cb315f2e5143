// SPDX-License-Identifier: MIT
/* What debugfs shows of a job. */
#include "selftests/driver/pair.h"

#define HOSTILE "a\"\n\033[2J\\\xff"
#define ESCAPED "\"a\\x22\\x0a\\x1b[2J\\x5c\\xff\"\n"

#define EXPECT_TEXT(text, ...)								\
	do {										\
		char wanted[512];							\
											\
		snprintf(wanted, sizeof(wanted), __VA_ARGS__);				\
		if (!strstr(text, wanted))						\
			fprintf(stderr, "wanted:\n%s\nin:\n%.2000s\n", wanted, text);	\
		CHECK(strstr(text, wanted));						\
	} while (0)

static int occurrences(const char *text, const char *part)
{
	int count = 0;

	for (; (text = strstr(text, part)); text++)
		count++;
	return count;
}

TEST(tasks_are_listed_with_their_states)
{
	const char *text;

	CHECK_EQ(prctl(PR_SET_NAME, "lister"), 0);
	start_pair();
	text = read_debugfs(self.status->job_id, "tasks");
	EXPECT_TEXT(text, "job %llu user 0 tasks 3 name \"test\"\n", self.status->job_id);
	EXPECT_TEXT(text, "task 0 running pid %d name \"lister\"\n", getpid());
	EXPECT_TEXT(text, "task 1 running pid %d name \"lister\"\ntask 2 absent\n", peer.pid);
	kill_peer(peer);
	if (in_child()) {
		become_task(2);
		self.status->tasks[2].state = MU_TASK_EXITED;
		_exit(0);
	}
	text = read_debugfs(self.status->job_id, "tasks");
	EXPECT_TEXT(text, "task 1 dead\ntask 2 exited\n");
}

TEST(fifos_show_what_waits)
{
	struct mu_descriptor packet = packet_to(1, "hello", 5);
	const char *text;

	start_pair();
	packet.packet.dispatch = 9;
	CHECK_EQ(execute(&self, packet_to(1, NULL, 0)), 0);
	CHECK(receive(peer_unit));
	CHECK_EQ(execute(&self, packet), 0);
	peer_unit->control.rings[MU_FIFO_RECEPTION].tail.slot++;
	store_packet(peer_unit, MU_FIFO_LANE + 7);
	inject(&self, packet);
	inject(&self, put_to(1, (void *)0x2000, (void *)0x1000, 77));
	inject(&self, get_from(mu_endpoint(2, 4), NULL, 6));

	text = read_debugfs(self.status->job_id, "fifos");
	EXPECT_TEXT(text, "unit 0.0 domain 0\n"
			  "  injection slots 512 head 2 tail 5 waiting 3"
			  " backlog 0 executed 2 failed 0 claim 0\n"
			  "    2: to 1.0 memory-fifo kind 0 dispatch 9 header 0 data 5\n"
			  "    3: to 1.0 direct-put source 0x1000 target 0x2000 bytes 77\n"
			  "    4: to 2.4 remote-get descriptors 6\n");
	EXPECT_TEXT(text, "  reception slots 1024 spill 131072 head 1 tail 3 waiting 2"
			  " packets 0 bytes 0 stalls 0\n"
			  "    1: from 0.0 kind 0 dispatch 9 header 0 data 5\n"
			  "    2: being written\n");
	EXPECT_TEXT(text, "  lane7 slots 1024 spill 65536 head 0 tail 1 waiting 1");
	CHECK_EQ(occurrences(text, "unit "), 2);
}

TEST(a_long_listing_has_every_packet_once)
{
	start_pair();
	for (int i = 0; i < MU_FIFO_SLOTS; i++) {
		store_packet(self.unit, MU_FIFO_SERVICE);
		store_packet(peer_unit, MU_FIFO_RECEPTION);
	}
	CHECK_EQ(occurrences(read_debugfs(self.status->job_id, "fifos"), ": from "),
		 2 * MU_FIFO_SLOTS);
}

TEST(atomic_pages_show_words_that_are_not_zero)
{
	struct mu_atomic_header *header;
	const char *text;
	__u64 *words;

	start_pair();
	header = use_segment(self.fd, mu_segment(3, MU_SEGMENT_ATOMIC, 5), PAGE);
	words = (__u64 *)(header + 1);
	memset(header->name, 'n', sizeof(header->name)); /* with no end */
	header->reserved[0] = 'x';
	header->bytes = UINT64_MAX; /* not to be believed */
	words[1] = 0xabc;
	words[495] = 1;
	text = read_debugfs(self.status->job_id, "atomics");
	EXPECT_TEXT(text, "atomic 5 domain 3 words 496 name \"%.32s\"\n  1: 0xabc\n  495: 0x1\n",
		    header->name);
	memset(words, 1, 496 * sizeof(*words));
	text = read_debugfs(self.status->job_id, "atomics");
	EXPECT_TEXT(text, "  63: 0x101010101010101\n  and 432 more that are not zero\n");
}

TEST(names_are_escaped)
{
	struct mu_job_create create = {
		.size = sizeof(create),
		.abi_version = MU_ABI_VERSION,
		.nr_tasks = 1,
		.name = HOSTILE,
	};
	struct mu_atomic_header *header;

	job = open_device();
	CHECK_EQ(call(job, MU_IOCTL_JOB_CREATE, &create), 0);
	CHECK_EQ(prctl(PR_SET_NAME, HOSTILE), 0);
	header = use_segment(join(job, 0), ATOMIC(0), PAGE);
	memcpy(header->name, HOSTILE, sizeof(HOSTILE));
	CHECK_EQ(occurrences(read_debugfs(create.out_job_id, "tasks"), ESCAPED), 2);
	CHECK_EQ(occurrences(read_debugfs(create.out_job_id, "atomics"), ESCAPED), 1);
}

TEST(memory_is_the_jobs_file_while_the_job_lasts)
{
	off_t start = mu_segment_offset(ATOMIC(0));
	struct mu_status status;
	int task, memory;
	char path[64], *page;

	job = create_job(1);
	task = join(job, 0);
	page = map_segment(task, 0, PAGE);
	status = *(struct mu_status *)page;
	munmap(page, PAGE);
	page = use_segment(task, ATOMIC(0), PAGE);
	page[PAGE - 1] = 'z';
	munmap(page, PAGE);

	snprintf(path, sizeof(path), "/sys/kernel/debug/softmu/%llu/memory", status.job_id);
	if (in_child()) {
		become(OTHER_USER);
		CHECK(open(path, O_RDONLY) < 0 && errno == EACCES);
		_exit(0);
	}
	memory = open(path, O_RDONLY);
	CHECK_EQ(lseek(memory, PAGE, SEEK_DATA), start);
	CHECK(lseek(memory, start + PAGE, SEEK_DATA) < 0 && errno == ENXIO);
	CHECK_EQ(pread(memory, &status, sizeof(status), start + PAGE - 1), 1);
	CHECK_EQ(*(char *)&status, 'z');
	close(task);
	close(job);
	CHECK(access(path, F_OK) && errno == ENOENT);
	CHECK(pread(memory, &status, 1, 0) < 0 && errno == EIO);
}

TEST_HARNESS_MAIN
