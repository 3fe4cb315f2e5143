// SPDX-License-Identifier: MIT
/* Who may hold how much that cannot be swapped, and where that shows. */
#include <linux/io_uring.h>
#include <sys/syscall.h>

#include "selftests/driver/netlink.h"
#include "selftests/driver/parameters.h"
#include "selftests/driver/region.h"
#include "selftests/support/random.h"
#include "selftests/support/usage.h"

#define MIB	   (1UL << 20)
#define HUGE_BYTES (2 * MIB)
#define POOL	   "/sys/kernel/mm/hugepages/hugepages-2048kB/nr_hugepages"

/* What a small region takes for itself. */
#define OWN_BYTES PAGE

static long filled_area(long bytes)
{
	return (long)memset((void *)new_area(bytes), 1, bytes);
}

static void start_small_pages(void)
{
	CHECK_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
	start_pair();
}

/* io_uring counts its buffers as the user's locked memory. Returns 0 or a negative errno. */
static int lock_as_a_bystander(size_t bytes)
{
	struct iovec buffer = { (void *)filled_area((long)bytes), bytes };
	int ring = (int)syscall(SYS_io_uring_setup, 1, &(struct io_uring_params){ 0 });

	if (ring < 0 || syscall(SYS_io_uring_register, ring, IORING_REGISTER_BUFFERS, &buffer, 1))
		return -errno;
	return (int)syscall(SYS_io_uring_register, ring, IORING_UNREGISTER_BUFFERS, NULL, 0);
}

TEST(an_admitted_user_leaves_locked_memory_to_other_programs)
{
	int err;

	become_user_of(ADMITTED_GROUP, 2 * MIB);
	CHECK(driver_info().out_admitted);
	start_small_pages();
	import(peer_call(peer, filled_area, 4 * MIB), 4 * MIB, MU_REGION_F_WRITE);
	err = lock_as_a_bystander(MIB);
	if (err == -ENOSYS)
		SKIP(return, "this kernel has no io_uring");
	CHECK_EQ(err, 0);
}

static void stay_within_locked_memory(void)
{
	size_t left;
	long area;
	int fd;

	become_user_of(ADMITTED_GROUP, 4 * MIB);
	CHECK(!driver_info().out_admitted);
	start_small_pages();
	left = 4 * MIB - driver_info().out_user_bytes;
	area = peer_call(peer, filled_area, MIB);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), left + 1), -EDQUOT);
	CHECK_EQ(try_attach(1, area, left, 0), -EDQUOT);
	fd = try_attach(1, area, left - OWN_BYTES, 0);
	CHECK(fd >= 0);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), PAGE), -EDQUOT);
	CHECK(lock_as_a_bystander(PAGE) < 0);
	close(fd);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), left), 0);
	kill_peer(peer);
}

TEST(by_default_nobody_holds_more_than_they_may_lock)
{
	with_parameter(PARAMETERS "gid", "-1", stay_within_locked_memory);
}

TEST(another_group_is_not_admitted)
{
	CHECK(driver_info().out_admitted);
	become_user_of(ADMITTED_GROUP + 1, MIB);
	CHECK(!driver_info().out_admitted);
}

TEST(each_page_counts_once_however_many_regions_hold_it)
{
	enum { NR_PAGES = 64, NR_REGIONS = 6 };
	struct {
		int fd, first, count;
	} regions[NR_REGIONS] = { 0 };
	int holders[NR_PAGES] = { 0 }, nr_open = 0, nr_shown = 0;
	struct rng rng = rng_for(0);
	long area;

	become_user_of(ADMITTED_GROUP, 0);
	start_small_pages();
	area = peer_call(peer, filled_area, NR_PAGES * PAGE);
	for (int round = 0; round < 200; round++) {
		typeof(*regions) *region = &regions[rng_below(&rng, NR_REGIONS)];
		int change = region->fd ? -1 : 1, nr_held = 0;

		if (region->fd) {
			CHECK_EQ(close(region->fd), 0);
			region->fd = 0;
		} else {
			region->first = (int)rng_below(&rng, NR_PAGES);
			region->count = 1 + (int)rng_below(&rng, NR_PAGES - region->first);
			region->fd = try_attach(1, area + region->first * (long)PAGE,
						region->count * PAGE, round % 2);
			CHECK(region->fd > 0);
		}
		nr_open += change;
		nr_shown += change * region->count;
		for (int i = 0; i < region->count; i++)
			holders[region->first + i] += change;
		for (int i = 0; i < NR_PAGES; i++)
			nr_held += holders[i] > 0;
		CHECK_EQ(driver_info().out_pinned_bytes, nr_held * PAGE + nr_open * OWN_BYTES);
		CHECK_EQ(status_bytes("VmPin"), nr_shown * PAGE);
	}
}

TEST(a_thrifty_region_makes_its_owner_no_larger)
{
	long area, before;

	start_small_pages();
	area = new_area(MIB);
	before = (long)status_bytes("RssAnon");
	CHECK_EQ(try_attach(0, area, MIB, MU_REGION_F_THRIFTY), -EFAULT);
	CHECK((long)status_bytes("RssAnon") - before < (long)MIB / 2);
	memset((void *)area, 1, MIB - 4 * PAGE);
	CHECK(try_attach(0, area, MIB, MU_REGION_F_THRIFTY) >= 0);
}

/* Each pin of a page takes 1024 of its 2^31 references. */
TEST(pins_of_one_page_cannot_overflow_its_count)
{
	enum { NR_ALIASES = 2048, MOST_REGIONS = (1 << 20) / NR_ALIASES };
	long area = new_area(NR_ALIASES * PAGE);
	int file = memfd_create("page", 0), count = 0, fd;

	start_small_pages();
	CHECK_EQ(write(file, "x", 1), 1);
	for (long i = 0; i < NR_ALIASES; i++)
		CHECK(mmap((void *)(area + i * PAGE), PAGE, PROT_READ, MAP_SHARED | MAP_FIXED, file,
			   0) != MAP_FAILED);
	while ((fd = try_attach(0, area, NR_ALIASES * PAGE, 0)) >= 0)
		CHECK(++count < MOST_REGIONS);
	CHECK_EQ(fd, -EFAULT);
	CHECK(count > 0);
}

static void share_a_quarter(void)
{
	become_user_of(ADMITTED_GROUP + 1, 8 * MIB);
	CHECK_EQ(driver_info().out_user_limit_bytes, 8 * MIB);
	self.fd = join(create_job(1), 0);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), 2 * MIB), -EDQUOT);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), MIB), 0);
}

TEST(users_who_are_not_admitted_leave_most_to_the_others)
{
	with_parameter(PARAMETERS "max_total_mib", "8", share_a_quarter);
}

static long huge_area(long bytes)
{
	void *memory = mmap(NULL, bytes, READ_WRITE, ANONYMOUS | MAP_HUGETLB, -1, 0);

	CHECK(memory != MAP_FAILED);
	return (long)memory;
}

static void pin_huge_pages(void)
{
	long area;

	start_pair();
	area = peer_call(peer, huge_area, 2 * HUGE_BYTES);
	import(area, 1, MU_REGION_F_WRITE);
	import(area + HUGE_BYTES / 2, 1, MU_REGION_F_WRITE);
	CHECK_EQ(driver_info().out_pinned_bytes, HUGE_BYTES + 2 * OWN_BYTES);
	import(area + HUGE_BYTES - 1, 2, MU_REGION_F_WRITE);
	CHECK_EQ(driver_info().out_pinned_bytes, 2 * HUGE_BYTES + 3 * OWN_BYTES);
	kill_peer(peer);
}

TEST(a_huge_page_counts_in_full_and_once)
{
	if (access(POOL, F_OK))
		SKIP(return, "this kernel has no hugetlb pages of 2 MiB");
	with_parameter(POOL, "2", pin_huge_pages);
}

static void exhaust_four_mib(void)
{
	long before = pins(), area;
	char *first;

	start_small_pages();
	area = peer_call(peer, filled_area, 6 * MIB);
	first = import(area, MIB, 0);
	/* One is refused at a glance, and one after it has pinned a part. */
	CHECK_EQ(try_attach(1, area, 6 * MIB, 0), -EDQUOT);
	CHECK_EQ(try_attach(1, area + 2 * MIB, 3 * MIB, 0), -EDQUOT);
	CHECK_EQ(try_attach(1, area + 6 * MIB - PAGE, 2 * PAGE, 0), -EFAULT);
	CHECK_EQ(driver_info().out_pin_refusals, 2);
	CHECK_EQ(driver_info().out_pinned_bytes, MIB + OWN_BYTES);
	CHECK_EQ(munmap(first, MIB - PAGE), 0);
	CHECK_EQ(try_attach(1, area + 2 * MIB, 3 * MIB, 0), -EDQUOT);
	CHECK_EQ(munmap(first + MIB - PAGE, PAGE), 0);
	CHECK_EQ(close(try_attach(1, area + 2 * MIB, 3 * MIB, 0)), 0);
	CHECK_EQ(driver_info().out_pinned_bytes, 0);
	expect_pins(before);
	kill_peer(peer);
}

TEST(pins_have_a_budget_for_each_user_and_for_all)
{
	with_parameter(PARAMETERS "max_user_pinned_mib", "4", exhaust_four_mib);
	with_parameter(PARAMETERS "max_total_pinned_mib", "4", exhaust_four_mib);
}

static void show_pins(void)
{
	int sock = open_netlink();
	const __u64 *numbers = messages[0].number;
	long area;

	start_small_pages();
	area = peer_call(peer, filled_area, 2 * MIB);
	import(area, 3 * PAGE, 0);
	import(area, 2 * PAGE, 0);
	CHECK_EQ(try_attach(1, area, 2 * MIB, 0), -EDQUOT);
	self.unit->control.senders[MU_ROLE_OWNER].copied[MU_PATH_STREAMED] = 10;
	self.unit->control.senders[MU_ROLE_EXECUTOR].copied[MU_PATH_REGION] = 20;
	peer_unit->control.senders[MU_ROLE_OWNER].copied[MU_PATH_DOORBELL] = 10;
	CHECK(!strcmp(read_debugfs(self.status->job_id, "pins"),
		      "job pinned 20480 refusals 1\n"
		      "user pinned 20480 refusals 1 budget 1048576 admitted yes\n"
		      "copied 40 once 30 percent 75\n"));
	import(area, PAGE, 0);
	import(area, 2 * PAGE, 0);
	CHECK_EQ(get_jobs(sock), 1);
	CHECK_EQ(numbers[MU_NL_ATTR_PINNED_BYTES], 8 * PAGE);
	CHECK_EQ(numbers[MU_NL_ATTR_USER_PINNED_BYTES], 3 * PAGE + 4 * OWN_BYTES);
	CHECK_EQ(numbers[MU_NL_ATTR_PIN_REFUSALS], 1);
	CHECK_EQ(numbers[MU_NL_ATTR_PIN_LIMIT_BYTES], MIB);
	CHECK_EQ(numbers[MU_NL_ATTR_REGION_BYTES], 20);
	CHECK_EQ(numbers[MU_NL_ATTR_DOORBELL_BYTES], 10);
	kill_peer(peer);
}

TEST(debugfs_and_netlink_show_pins_refusals_and_copies)
{
	with_parameter(PARAMETERS "max_user_pinned_mib", "1", show_pins);
}

static int alloc_finally(__u32 segment, __u64 bytes)
{
	return CALL(self.fd, MU_IOCTL_SEGMENT_ALLOC, mu_segment_alloc, .flags = MU_SEGMENT_F_FINAL,
		    .segment = segment, .bytes = bytes);
}

static void refuse_for_good(void)
{
	self.fd = join(create_job(1), 0);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(0), 2 * MIB), -EDQUOT);
	CHECK_EQ(alloc_finally(ATOMIC(0), PAGE), 0);
	CHECK_EQ(alloc_finally(ATOMIC(1), 2 * MIB), -EDQUOT);
	CHECK_EQ(alloc_finally(ATOMIC(2), PAGE), -EDQUOT);
	CHECK_EQ(alloc_finally(ATOMIC(0), PAGE), 0);
	CHECK_EQ(alloc_segment(self.fd, ATOMIC(2), PAGE), 0);
}

TEST(a_final_refusal_holds_for_the_job)
{
	with_parameter(PARAMETERS "max_user_mib", "1", refuse_for_good);
}

TEST_HARNESS_MAIN
