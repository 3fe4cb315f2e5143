// SPDX-License-Identifier: MIT
/*
 * Runs a good sequence of calls again and again, and fails each allocation of one step in turn.
 * The step must cope, or give a clean error and work when it is repeated. Nothing may stay charged.
 */
#include <stddef.h>

#include "selftests/driver/pair.h"

#define AREA_BYTES   (3 * PAGE)
#define ATOMIC_BYTES (3 * PAGE)
#define PATTERN	     0x5a5a5a5a

typedef int step_fn(void);

/* Shared with the process that runs a round. */
static struct {
	int injected, refused;
} *tally;

static step_fn *victim;
static int nth, fail_nth_file;

static struct mu_job_create created;

static int create(void)
{
	created = (struct mu_job_create){ .size = sizeof(created), .abi_version = MU_ABI_VERSION, .nr_tasks = 2 };
	return call(job, MU_IOCTL_JOB_CREATE, &created);
}

static int inspect(void)
{
	int fd = CALL(job, MU_IOCTL_JOB_INSPECT, mu_job_inspect, .job_id = created.out_job_id,
		      .key = { created.out_key[0], created.out_key[1] });

	return fd < 0 ? fd : 0;
}

static int join_job(void)
{
	self.fd = try_join(job, 0);
	return self.fd < 0 ? self.fd : 0;
}

static int allocate_unit(void)
{
	return alloc_segment(self.fd, UNIT(0), UNIT_BYTES);
}

static int allocate_atomics(void)
{
	return alloc_segment(self.fd, ATOMIC(1), ATOMIC_BYTES);
}

static int map_unit(void)
{
	self.unit = mmap(NULL, UNIT_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, self.fd,
			 mu_segment_offset(UNIT(0)));
	if (self.unit == MAP_FAILED)
		return -errno;
	self.fifo = &self.unit->control.injection;
	return 0;
}

/* Untouched until a step names them, so that the driver has to fault them in. */
static long *source, *target, *fetched, *attached;

static int send_packet(void)
{
	return execute(&self, packet_to(0, source, PAGE));
}

static int put(void)
{
	return execute(&self, put_to(1, target, source, AREA_BYTES));
}

static int get(void)
{
	struct mu_descriptor list[] = { put_to(0, fetched, target, AREA_BYTES),
					packet_to(0, target, PAGE) };

	return execute(&self, get_from(1, list, COUNT_OF(list)));
}

static int region;
static long *mapped;

static int attach_region(void)
{
	__u64 stale = mu_segment_offset(UNIT(0)) + offsetof(struct mu_unit_pages, control.stale);

	region = CALL(self.fd, MU_IOCTL_REGION_ATTACH, mu_region_attach, .flags = MU_REGION_F_WRITE,
		      .task = 1, .address = ADDRESS(attached), .bytes = AREA_BYTES,
		      .stale_offset = stale);
	return region < 0 ? region : 0;
}

static int map_region(void)
{
	mapped = mmap(NULL, AREA_BYTES, PROT_READ | PROT_WRITE, MAP_SHARED, region, 0);
	if (mapped == MAP_FAILED)
		return -errno;
	mapped[0] = PATTERN;
	return 0;
}

/* Returns how many allocations were still to come before the one that fails. */
static int set_fail_nth(int value)
{
	char before[16] = "", after[16];
	int length = snprintf(after, sizeof(after), "%d", value);

	CHECK(pread(fail_nth_file, before, sizeof(before) - 1, 0) > 0);
	CHECK_EQ(pwrite(fail_nth_file, after, length, 0), length);
	return strtol(before, NULL, 10);
}

/* A page that cannot be faulted in looks like a bad address. */
static bool is_clean(step_fn *step, int err)
{
	return err == -ENOMEM || (err == -EFAULT && (step == send_packet || step == put ||
						     step == get || step == attach_region));
}

static void run(step_fn *step)
{
	int err;

	if (step == victim) {
		set_fail_nth(nth);
		err = step();
		if (!set_fail_nth(0))
			tally->injected++;
		if (!err)
			return;
		CHECK_EQ(tally->injected, nth);
		if (!is_clean(step, err))
			CHECK_EQ(err, -ENOMEM);
		tally->refused++;
	}
	CHECK_EQ(step(), 0);
}

static long join_only(long number)
{
	self.fd = join(job, number);
	return 0;
}

static void run_sequence(void)
{
	const size_t last = AREA_BYTES / sizeof(long) - 1;

	fail_nth_file = open("/proc/thread-self/fail-nth", O_RDWR);
	CHECK(fail_nth_file >= 0);
	source = guarded_pages(AREA_BYTES);
	target = guarded_pages(AREA_BYTES);
	fetched = guarded_pages(AREA_BYTES);
	attached = guarded_pages(AREA_BYTES);
	job = open_device();
	run(create);
	run(inspect);
	peer = start_peer();
	peer_call(peer, join_only, 1);
	run(join_job);
	run(allocate_unit);
	run(allocate_atomics);
	run(map_unit);

	source[last] = PATTERN;
	run(send_packet);
	expect_packet(self.unit, 0, source, PAGE);
	CHECK(!receive(self.unit));
	run(put);
	CHECK_EQ(PEER_WORD(target[last]), PATTERN);
	run(get);
	CHECK_EQ(fetched[last], PATTERN);
	expect_packet(self.unit, 1, source, PAGE);
	CHECK(!receive(self.unit));
	run(attach_region);
	run(map_region);
	CHECK_EQ(PEER_WORD(attached[0]), PATTERN);
	kill_peer(peer);
}

/* The last reference may be dropped from a workqueue. */
static void expect_nothing_held(void)
{
	for (int tries = 0; tries < 1000 && driver_info().out_user_bytes; tries++)
		usleep(10000);
	CHECK_EQ(driver_info().out_user_bytes, 0);
	CHECK_EQ(driver_info().out_pinned_bytes, 0);
}

/* By default most allocations are spared, and each failure logs a trace, which fails the run. */
static void configure_injection(void)
{
	write_text("/sys/kernel/debug/failslab/ignore-gfp-wait", "N");
	write_text("/sys/kernel/debug/failslab/verbose", "0");
	write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-wait", "N");
	write_text("/sys/kernel/debug/fail_page_alloc/ignore-gfp-highmem", "N");
	write_text("/sys/kernel/debug/fail_page_alloc/min-order", "0");
	write_text("/sys/kernel/debug/fail_page_alloc/verbose", "0");
}

static void sweep(step_fn *step)
{
	configure_injection();
	tally = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	CHECK(tally != MAP_FAILED);
	victim = step;
	/* Until the step makes fewer than nth allocations. */
	for (nth = 1; tally->injected == nth - 1; nth++) {
		if (in_child()) {
			run_sequence();
			_exit(0);
		}
		expect_nothing_held();
	}
	printf("# %d allocations failed, %d of them failed the call\n", tally->injected,
	       tally->refused);
	fflush(stdout);
	CHECK(tally->refused > 0);
}

#define SWEEP(step)			\
	TEST(step##_survives_failures)	\
	{				\
		sweep(step);		\
	}

SWEEP(create)
SWEEP(inspect)
SWEEP(join_job)
SWEEP(allocate_unit)
SWEEP(allocate_atomics)
SWEEP(map_unit)
SWEEP(send_packet)
SWEEP(put)
SWEEP(get)
SWEEP(attach_region)
SWEEP(map_region)

TEST_HARNESS_MAIN
