// SPDX-License-Identifier: MIT
/*
 * A job with random bytes in its shared pages and its calls harms only itself. A kernel that
 * complains fails the guest; the test sees to it that a second job is untouched.
 */
#include <stddef.h>

#include "selftests/driver/pins.h"
#include "selftests/driver/process.h"
#include "selftests/driver/unit.h"
#include "selftests/support/random.h"

#define ROUNDS	    8
#define ARENA_BYTES (8 * PAGE)

static struct rng rng;
static __u8 *arena; /* the only memory of ours that descriptors are given */
static unsigned int nr_executed, nr_refused;

static void scribble(void *memory, size_t bytes)
{
	for (__u64 *word = memory; bytes >= sizeof(*word); bytes -= sizeof(*word))
		*word++ = rng_next(&rng);
}

static __u8 *in_arena(void)
{
	return arena + rng_below(&rng, ARENA_BYTES);
}

/* Wholly random descriptors fail the first check, so these are sound but for a byte or so. */
static struct mu_descriptor nearly_sound(const struct mu_descriptor *list)
{
	__u32 dest = rng_below(&rng, 2), bytes = rng_below(&rng, MU_PACKET_MAX_BYTES);
	struct mu_descriptor descriptor = packet_to(dest, in_arena(), bytes >> rng_below(&rng, 12));
	__u64 *words = (__u64 *)&descriptor;

	if (!rng_below(&rng, 3))
		descriptor = put_to(dest, in_arena(), in_arena(), bytes);
	else if (list && rng_below(&rng, 2))
		descriptor = get_from(dest, list, 1);
	descriptor.sent_counter = ADDRESS(in_arena()) & ~7UL;
	/* An address is replaced whole, as one that is only a little wrong could be our stack. */
	if (!rng_below(&rng, 4))
		words[rng_below(&rng, sizeof(descriptor) / 8)] = rng_next(&rng);
	else if (!rng_below(&rng, 4))
		((__u8 *)words)[rng_below(&rng, 8)] = rng_next(&rng);
	return descriptor;
}

static void ring_over_rubble(const struct task *task, struct mu_unit_pages *other)
{
	struct mu_unit_pages *unit = rng_below(&rng, 2) ? task->unit : other;
	struct mu_ring *fifo = &unit->control.rings[MU_FIFO_RECEPTION];
	struct mu_descriptor wanted = nearly_sound(NULL);

	scribble(fifo, sizeof(*fifo));
	scribble(task->fifo, sizeof(*task->fifo));
	unit->control.bell = rng_next(&rng);
	if (rng_below(&rng, 4))
		fifo->head = fifo->tail;
	if (rng_below(&rng, 8))
		task->fifo->claim = MU_CLAIM_FREE;
	if (rng_below(&rng, 8))
		task->fifo->head = task->fifo->tail;
	task->unit->descriptors[task->fifo->tail++ % MU_INJECTION_SLOTS] = nearly_sound(&wanted);
	if (ring(task, 0))
		nr_refused++;
	else
		nr_executed++;
}

static void call_at_random(int job, int task)
{
	const __u32 likely[] = { 0, 0, 0, 0, 1, 2, PAGE, UNIT(0), UNIT(1), ATOMIC(0), UINT32_MAX };
	unsigned long command = MU_IOCTL_INFO + rng_below(&rng, 10);
	union {
		__u32 words[32];
		struct mu_wait wait;
	} args = { 0 };
	int result;

	for (size_t i = 2; i < 6; i++)
		args.words[i] = rng_below(&rng, 6) ? likely[rng_below(&rng, COUNT_OF(likely))] :
						     rng_next(&rng);
	args.words[0] = rng_below(&rng, 4) ? sizeof(args) : rng_below(&rng, sizeof(args));
	if (!rng_below(&rng, 8))
		scribble(args.words + 2, sizeof(args) - 8);
	/* Neither a long sleep nor a huge segment: both are legal, and slow. */
	if (command == MU_IOCTL_WAIT)
		args.wait.timeout_ns = 0;
	if (command == MU_IOCTL_SEGMENT_ALLOC)
		args.words[4] %= 16 * PAGE;
	result = call(rng_below(&rng, 4) ? task : job, command, &args);
	CHECK(result <= 0 || command == MU_IOCTL_TASK_JOIN || command == MU_IOCTL_REGION_ATTACH);
	if (result > 0)
		close(result);
}

/* Sound, and then up to three bytes are replaced, or now and then all that follow the flags. */
static struct mu_region_attach random_request(void)
{
	__u8 *start = in_arena();
	struct mu_region_attach request = {
		.size = sizeof(request),
		.flags = rng_below(&rng, 2) ? MU_REGION_F_WRITE : 0,
		.task = rng_below(&rng, 2),
		.window = MU_REGION_MAX_WINDOW >> rng_below(&rng, 32),
		.address = ADDRESS(start),
		.bytes = 1 + rng_below(&rng, arena + ARENA_BYTES - start),
		.stale_offset = mu_segment_offset(UNIT(0)) + (rng_below(&rng, UNIT_BYTES) & ~3UL),
	};
	const size_t kept = sizeof(request.size); /* or the driver would read our stack */

	for (int left = rng_below(&rng, 4); left; left--)
		((__u8 *)&request)[kept + rng_below(&rng, sizeof(request) - kept)] = rng_next(&rng);
	if (!rng_below(&rng, 16))
		scribble(&request.task, sizeof(request) - offsetof(struct mu_region_attach, task));
	return request;
}

/* Returns whether there was a region. All tasks are this process, so it shows our own memory. */
static bool attach_at_random(int task)
{
	struct mu_region_attach asked = random_request(), got = asked;
	int fd = call(task, MU_IOCTL_REGION_ATTACH, &got);
	__u64 skipped = asked.address - got.out_address, place = asked.address - ADDRESS(arena);
	__u8 *memory;

	if (fd < 0) {
		CHECK(fd == -EINVAL || fd == -EOPNOTSUPP || fd == -EFAULT || fd == -ESRCH ||
		      fd == -ENOENT);
		return false;
	}
	CHECK_EQ((got.out_address | got.out_bytes) % PAGE, 0);
	CHECK(skipped < got.out_bytes && asked.bytes <= got.out_bytes - skipped);
	memory = mmap(NULL, got.out_bytes, PROT_READ, MAP_SHARED, fd, 0);
	CHECK(memory != MAP_FAILED);
	if (place < ARENA_BYTES && asked.bytes <= ARENA_BYTES - place)
		CHECK(!memcmp(memory + skipped, arena + place, asked.bytes));
	CHECK_EQ(munmap(memory, got.out_bytes), 0);
	CHECK_EQ(close(fd), 0);
	return true;
}

static void wreck_a_job(void)
{
	int job = create_job(3);
	struct task task = start_task(job, 0), other = start_task(job, 1);
	__u64 id = task.status->job_id;
	int nr_regions = 0;

	scribble(use_segment(task.fd, ATOMIC(0), PAGE), PAGE);
	scribble(task.status, PAGE);
	scribble(task.unit, UNIT_BYTES);
	scribble(other.unit, UNIT_BYTES);
	CHECK(strstr(read_debugfs(id, "tasks"), "task 1 running"));
	CHECK(strstr(read_debugfs(id, "atomics"), "words 496"));
	for (int i = 0; i < 500; i++) {
		ring_over_rubble(&task, other.unit);
		CHECK(!(poll_events(other.fd, 0) & ~POLLIN));
	}
	scribble(arena, ARENA_BYTES);
	for (int i = 0; i < 300; i++)
		nr_regions += attach_at_random(task.fd);
	CHECK(nr_regions > 50 && nr_regions < 250);
	for (int i = 0; i < 1000; i++)
		call_at_random(job, task.fd);
	CHECK(nr_executed > 50 && nr_refused > 50);
}

TEST(a_wrecked_job_leaves_another_intact)
{
	static struct mu_unit_pages unit;
	static __u8 status[PAGE];
	struct task bystander = start_task(create_job(1), 0);
	__u64 held = driver_info().out_user_bytes;
	long pinned = pins();

	arena = guarded_pages(ARENA_BYTES);
	for (int round = 0; round < ROUNDS; round++) {
		CHECK_EQ(execute(&bystander, packet_to(0, &round, sizeof(round))), 0);
		memcpy(&unit, bystander.unit, sizeof(unit));
		memcpy(status, bystander.status, PAGE);
		if (in_child()) {
			rng_seed(&rng, test_seed() * ROUNDS + round);
			wreck_a_job();
			_exit(0);
		}
		CHECK(!memcmp((__u8 *)&unit, (__u8 *)bystander.unit, sizeof(unit)));
		CHECK(!memcmp(status, bystander.status, PAGE));
		CHECK_EQ(poll_events(bystander.fd, 0), POLLIN);
		expect_packet(bystander.unit, 0, &round, sizeof(round));
		CHECK_EQ(driver_info().out_user_bytes, held);
		expect_pins(pinned);
	}
}

TEST(a_wrecked_unit_can_be_listed)
{
	struct task task = start_task(create_job(1), 0);
	const char *text;

	rng_seed(&rng, test_seed());
	scribble(task.unit, UNIT_BYTES);
	text = read_debugfs(task.status->job_id, "fifos");
	CHECK(strstr(text, "  lane7 "));
	for (; *text; text++)
		CHECK(*text == '\n' || (*text >= ' ' && *text <= '~'));
}

TEST_HARNESS_MAIN
