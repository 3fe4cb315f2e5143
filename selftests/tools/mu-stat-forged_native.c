// SPDX-License-Identifier: MIT
/* mu-stat on hand-made jobs: states that a real job passes too quickly, and ones it never has. */
#include <fcntl.h>
#include <softmu/layout.h>
#include <softmu/service.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "selftests/tools/forge.h"

#define UNIT ".jobs[0].clients[0].contexts[0]"

static struct mu_unit_pages unit;

static void store_unit(uint32_t domain, uint32_t endpoint)
{
	store(mu_unit_segment(domain, endpoint), 0, &unit, sizeof(unit));
}

/* As a sender would, from endpoint 3.2. */
static struct mu_slot *add_packet(uint32_t fifo, uint8_t kind, const void *header,
				  uint16_t header_bytes, const void *data, uint16_t data_bytes)
{
	union mu_position *tail = &unit.control.rings[fifo].tail;
	struct mu_slot *slot = &unit.slots[fifo][tail->slot % MU_FIFO_SLOTS];
	uint32_t lines = mu_spill_lines(header_bytes, data_bytes);
	uint8_t *spill = (uint8_t *)unit.spill + mu_fifo_first_line(fifo) * MU_LINE_BYTES;

	slot->label = (union mu_label){
		.stamp = mu_stamp(tail->slot),
		.kind = kind,
		.dispatch = 7,
		.header_bytes = header_bytes,
		.data_bytes = data_bytes,
	};
	*tail = mu_tail_after(*tail, lines, mu_fifo_lines(fifo));
	slot->origin = mu_endpoint(3, 2);
	slot->spill_end = tail->line;
	spill += mu_spill_offset(tail->line, lines, mu_fifo_lines(fifo));
	memcpy(mu_spilt_header(header_bytes) ? spill : slot->body, header, header_bytes);
	memcpy(lines ? spill + mu_spilt_header(header_bytes) : slot->body + mu_padded(header_bytes),
	       data, data_bytes);
	return slot;
}

static const char long_header[50] = "HH", long_data[16384] = "DD";

TEST(packets_are_decoded_across_the_wrap)
{
	struct mu_ring *ring = &unit.control.rings[MU_FIFO_LANE + 5];

	forge_job(4);
	ring->head = ring->tail = (union mu_position){ .slot = -2, .line = -1 };
	add_packet(MU_FIFO_LANE + 5, MU_PACKET_MESSAGE, "h", 1, "d\033", 2);
	add_packet(MU_FIFO_LANE + 5, MU_PACKET_USER + 3, "h", 1, long_data, 100);
	add_packet(MU_FIFO_LANE + 5, MU_PACKET_MESSAGE, "", 0, "", 0)->label.stamp -= MU_FIFO_SLOTS;
	add_packet(MU_FIFO_LANE + 5, MU_PACKET_MESSAGE, long_header, 50, "d", 1);
	store_unit(1, mu_endpoint(1, 63));

	expect_json("dump 1.63 lane5 --bytes 3",
		    ".entries[] | [.position, .state, .kind, .header, .data]",
		    "[4294967294,waiting,message,68,641b]\n"
		    "[4294967295,waiting,user+3,68,444400]\n"
		    "[0,being-written,null,null,null]\n"
		    "[1,waiting,message,484800,64]");
	expect_rows("dump 1.63 lane5", "4294967294  | 64 1b",
		    "4294967294 waiting message origin=3.2 dispatch=7 header_bytes=1 data_bytes=2\n"
		    "data 64 1b |d.|");
	expect_json("", UNIT ".lanes[5] | [.waiting, .waiting_spill_bytes]", "[4,256]");
}

TEST(history_ends_where_senders_have_written_again)
{
	struct mu_ring *ring = &unit.control.rings[MU_FIFO_RECEPTION];

	forge_job(1);
	/* Eight of these fill the spill area. */
	for (int i = 0; i < 9; i++)
		add_packet(MU_FIFO_RECEPTION, MU_PACKET_MESSAGE, "", 0, long_data, 16384);
	ring->head = ring->tail;
	store_unit(1, 0);
	expect_json("dump 0 reception", ".entries", "[]");
	expect_json("dump 0 reception --received 2", "[.entries[].position]", "[7,8]");
	expect_json("dump 0 reception -r 99 -b 1", "[.entries[] | .data], .entries[0].state",
		    "[null,44,44,44,44,44,44,44,44]\nreceived");

	/* Reserved, though the old stamps are still there. */
	ring->tail.slot = MU_FIFO_SLOTS + 6;
	store_unit(1, 0);
	expect_json("dump 0 reception -r 99", "[.entries[] | select(.kind).position]", "[6,7,8]");
}

TEST(service_headers_are_decoded)
{
	struct mu_service_put put = { 1, 2, 3 };
	struct mu_service_get get = { 1, { 2, 3, 4, 5, 6 } };
	struct mu_service_atomic atomic = { 1, 2, 3, 4, 5, MU_ATOMIC_XOR, 8, 1, { 0 } };
	struct mu_service_count count = { UINT64_MAX, 2 };

	forge_job(1);
	add_packet(MU_FIFO_SERVICE, MU_SERVICE_PUT, &put, sizeof(put), long_data, 4000);
	add_packet(MU_FIFO_SERVICE, MU_SERVICE_GET, &get, sizeof(get), "", 0);
	add_packet(MU_FIFO_SERVICE, MU_SERVICE_ATOMIC, &atomic, sizeof(atomic), "", 0);
	add_packet(MU_FIFO_SERVICE, MU_SERVICE_COUNT, &count, sizeof(count), "", 0);
	add_packet(MU_FIFO_SERVICE, MU_SERVICE_COUNT, "x", 1, "", 0);
	store_unit(1, 0);
	expect_json(
		"dump 0 service -b 2",
		".entries[] | del(.position, .state, .origin, .dispatch, "
		".header_bytes, .data_bytes)",
		"{kind:put,target:0x1,reception_counter:0x2,ack_counter:0x3,data:4444}\n"
		"{kind:get,sent_counter:0x1,source:0x2,target:0x3,bytes:4,reception_counter:0x5,"
		"ack_counter:0x6,data:}\n"
		"{kind:atomic,op:xor,bytes:8,target:0x1,value:0x2,test:0x3,result:0x4,"
		"counter:0x5,data:}\n"
		"{kind:count,counter:0xffffffffffffffff,amount:2,data:}\n"
		"{kind:count,header:78,data:}");
}

TEST(descriptors_are_decoded)
{
	forge_job(1);
	unit.control.injection = (struct mu_injection){ .head = 511, .tail = 514, .backlog = 9 };
	unit.descriptors[511] = (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_DIRECT_PUT,
		.dest = 5,
		.put = { 1, 2, 3, 4, 5 },
	};
	unit.descriptors[0] = (struct mu_descriptor){
		.kind = MU_DESCRIPTOR_REMOTE_GET,
		.get = { .descriptors = 16, .count = 2 },
	};
	unit.descriptors[1].kind = MU_DESCRIPTOR_USER + 1;
	store_unit(1, 0);
	expect_json("dump 0 injection",
		    ".backlog, "
		    "(.entries[] | [.kind, .dest.task, .target, .bytes, .descriptors, .count])",
		    "9\n[direct-put,5,0x2,3,null,null]\n[remote-get,0,null,null,0x10,2]\n"
		    "[user+1,0,null,null,null,null]");
}

TEST(a_huge_atomic_segment_is_read_without_filling_its_holes)
{
	uint64_t value = -2, last = 100000000;
	struct stat before, after;

	forge_job(1);
	store_atomic(0, 9, last + 1, "counters");
	for (uint64_t word = last; word <= last + 1; word++)
		store(mu_segment(0, MU_SEGMENT_ATOMIC, 9),
		      sizeof(struct mu_atomic_header) + 8 * word, &value, sizeof(value));
	CHECK_EQ(fstat(job_fd, &before), 0);
	expect_json("dump atomic counters", ".entries",
		    "[{index:100000000,value:0xfffffffffffffffe}]");
	expect_rows("dump atomic 9", "0x", "100000000 0xfffffffffffffffe -2");
	CHECK_EQ(fstat(job_fd, &after), 0);
	EXPECT_EQ(before.st_blocks, after.st_blocks);
}

TEST(filters_choose_and_a_doubt_is_explained)
{
	forge_job(3);
	CHECK(dup(job_fd) >= 0);
	store_atomic(1, 0, 1, "MPI");
	store_atomic(255, 0, 1, "ARMCI");
	store_unit(1, 0);
	store_unit(1, 2);
	store_unit(255, 2);
	expect_json("", "[.jobs[] | .id == env.JOB, (.clients[] | .name, .contexts[].task)]",
		    "[true,MPI,0,2,ARMCI,2]");
	expect_json("--task 0", "[.jobs[] | .tasks[].task, .clients[].contexts[].task]", "[0,0]");
	expect_json("--client ARMCI", "[.jobs[].clients[].client]", "[255]");
	expect_json("dump 0 service", ".client", "1");
	expect_json("dump 2 service --client 255", ".client", "255");
	expect_output(
		"{ $STAT dump 2 service; echo status $?; } 2>&1 | grep -oE '(client|status) .*'",
		"client 1  (Client 1 \"MPI\")\nclient 255  (Client 255 \"ARMCI\")\nstatus 1");
	expect_output("$STAT dump 1 service 2>&1; echo $?",
		      "mu-stat: found no context 1.0; 'mu-stat' lists what there is\n1");
	expect_output("{ $STAT --task 3; echo $?; } 2>&1 | sed s/$JOB/J/",
		      "mu-stat: found no job J with task 3\n1");
	expect_output("$STAT | grep -c lane; $STAT --all | grep -c lane", "0\n24");
}

TEST(another_abi_is_not_guessed_at)
{
	forge_job(1);
	job_status.abi_version = 77;
	store_status();
	expect_output("{ $STAT; echo $?; } 2>&1 | grep -oE 'has ABI version 77|^1$'",
		      "has ABI version 77\n1");
}

TEST(hostile_names_are_harmless_and_can_be_typed)
{
	struct mu_task_status task_status = { .engine_rings = 'X' };

	forge_job(1);
	strcpy(job_status.name, "\033[2J\"\\\n\xff\xc2\x9b\x7f");
	store_status();
	memset(task_status.name, 'n', sizeof(task_status.name));
	store(0, sizeof(job_status), &task_status, sizeof(task_status));
	store_atomic(1, 0, 1, "caf\xc3\xa9");
	expect_output("$STAT --json | jq -r '.jobs[] | .name, .tasks[].name'",
		      "\\x1b[2J\"\\x5c\\x0a\\xff\\xc2\\x9b\\x7f\nnnnnnnnnnnnnnnnn");
	expect_rows("--client caf\xc3\xa9", "^Client", "Client 1 \"caf\\xc3\\xa9\"");
	expect_rows("--client 'caf\\xc3\\xa9'", "^Client", "Client 1 \"caf\\xc3\\xa9\"");
}

TEST(watch_fits_a_terminal_and_keeps_the_busiest)
{
	int terminal = posix_openpt(O_RDWR | O_NOCTTY);
	char screen[4096] = "";
	size_t length = 0;
	ssize_t got;

	CHECK(terminal >= 0 && !unlockpt(terminal) && !setenv("SCREEN", ptsname(terminal), 1));
	CHECK_EQ(ioctl(terminal, TIOCSWINSZ, &(struct winsize){ .ws_row = 8, .ws_col = 100 }), 0);
	forge_job(10);
	for (uint32_t task = 0; task < 10; task++) {
		unit.control.rings[MU_FIFO_RECEPTION].tail.slot = task == 7 ? MU_FIFO_SLOTS / 4 : 0;
		store_unit(1, task);
	}
	expect_output("$STAT watch -i 0.01 -n 1 >$SCREEN", "");
	while ((got = read(terminal, screen + length, sizeof(screen) - 1 - length)) > 0)
		length += got;
	EXPECT_EQ('\033', screen[0]);
	EXPECT_NE(NULL, strstr(screen, "7.0         0   25%"));
	EXPECT_NE(NULL, strstr(screen, "and 8 quieter contexts"));
	expect_output("$STAT watch -i 0.01 -n 2 | grep -c '[0-9][.]0 '", "20");
}

TEST(watch_counts_each_path_and_ends_with_its_job)
{
	char line[256];
	FILE *watch;

	forge_job(1);
	unit.control.rings[MU_FIFO_RECEPTION].bytes = 1000;
	store_unit(1, 0);
	watch = start_command("$STAT watch -j -i 0.01 | jq -c --unbuffered '[.jobs[0].bytes[]]'");
	ASSERT_NE(NULL, fgets(line, sizeof(line), watch));
	EXPECT_STREQ("[0,0,0,0,0]\n", line);

	unit.control.rings[MU_FIFO_LANE + 7].bytes = 1;
	unit.control.rings[MU_FIFO_RECEPTION].bytes += 2;
	unit.control.rings[MU_FIFO_SERVICE].bytes = 500;
	for (int role = 0; role < MU_NR_ROLES; role++)
		unit.control.senders[role] = (struct mu_sender){ .copied = { 10, 20, 30 } };
	store_unit(1, 0);
	for (uint64_t sums[5] = { 0 }; memcmp(sums, (uint64_t[]){ 1, 2, 20, 40, 60 }, 40) != 0;) {
		char *next = line;

		ASSERT_NE(NULL, fgets(line, sizeof(line), watch));
		for (int i = 0; i < 5; i++)
			sums[i] += strtoull(next + 1, &next, 10);
	}
	close(job_fd);
	while (fgets(line, sizeof(line), watch))
		EXPECT_STREQ("[0,0,0,0,0]\n", line);
	EXPECT_EQ(0, pclose(watch));
}

/* Pure noise seldom has a stamp that is due, and so would never reach the decoders. */
static void make_plausible(struct rng *rng, uint32_t fifo)
{
	struct mu_ring *ring = &unit.control.rings[fifo];

	ring->head.slot = ring->tail.slot - rng_below(rng, 2 * MU_FIFO_SLOTS);
	for (uint32_t i = 0; i < MU_FIFO_SLOTS; i++) {
		uint32_t position = ring->tail.slot - 1 - i;
		struct mu_slot *slot = &unit.slots[fifo][position % MU_FIFO_SLOTS];

		slot->label.stamp = mu_stamp(position);
		slot->label.kind %= 20;
		slot->label.header_bytes >>= rng_below(rng, 16);
		slot->label.data_bytes >>= rng_below(rng, 16);
		slot->spill_end = ring->tail.line - rng_below(rng, mu_fifo_lines(fifo));
	}
}

static void forge_garbage(struct rng *rng)
{
	uint8_t page[4096];

	scribble(rng, page, sizeof(page));
	store(0, 0, page, sizeof(page));
	job_status.nr_tasks = (uint32_t)rng_next(rng) >> rng_below(rng, 32) | 1;
	scribble(rng, job_status.name, sizeof(job_status.name));
	store_status();
	for (int i = 0; i < 40; i++) {
		scribble(rng, page, sizeof(page));
		store(i ? rng_next(rng) | 1U << 31 : UINT32_MAX, 0, page, sizeof(page));
	}
	store(mu_segment(1, MU_SEGMENT_ATOMIC, 0), 0, page, sizeof(page));
	scribble(rng, &unit, sizeof(unit));
	for (uint32_t fifo = 0; fifo < MU_NR_FIFOS - 1; fifo++)
		make_plausible(rng, fifo);
	for (int i = 0; i < MU_INJECTION_SLOTS; i++)
		unit.descriptors[i].kind %= 5;
	store_unit(1, 0);
}

/* Prints what is not plain text of 100 columns, and how many JSON documents there were. */
static const char all_commands[] =
	"run() { for command in 'list --all' 'watch -i 0.01 -n 1' 'dump -c 1 atomic 0' "
	"    'dump -c 1 0 injection' 'dump -c 1 0 '{reception,service,lane0,lane7}' -r 1024 -b 40';"
	"  do $STAT $command $1 || return; done; };"
	"export LC_ALL=C; set -e;"
	"run | sed -nE '/[^ -~]|.{101}/p';"
	"run --json | sed '/[^ -~]/d' | jq .format_version | wc -l";

TEST(garbage_gives_plain_text_and_valid_json)
{
	struct rng rng;

	rng_seed(&rng, test_seed());
	for (int round = 0; round < 12; round++) {
		forge_job(1);
		forge_garbage(&rng);
		expect_output(all_commands, "8");
		/* And the file ends in the middle of the unit. */
		CHECK_EQ(ftruncate(job_fd, mu_segment_offset(mu_segment(1, MU_SEGMENT_UNIT, 0)) +
						   1 + rng_below(&rng, sizeof(unit))),
			 0);
		expect_json("dump 0 service", ".fifo", "service");
		close(job_fd);
	}
}

TEST_HARNESS_MAIN
