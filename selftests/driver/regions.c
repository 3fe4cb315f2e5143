// SPDX-License-Identifier: MIT
/* Regions: what they show, when they go stale, and what they refuse. */
#include <sched.h>
#include <sys/mount.h>
#include <sys/resource.h>

#include "selftests/driver/region.h"

#define HUGE_BYTES   (2UL << 20)
#define HUGETLB_POOL "/sys/kernel/mm/hugepages/hugepages-2048kB/"

enum { OLD = 1, NEW = 2, ADDITIONS = 200000 };

static long fill_old(long area)
{
	pattern_fill((void *)area, AREA_BYTES, OLD);
	return area;
}

static long fill_new(long area)
{
	pattern_fill((void *)area, AREA_BYTES, NEW);
	return area;
}

static long holds_old(long area)
{
	return pattern_matches((void *)area, AREA_BYTES, OLD);
}

static long peer_area(void)
{
	return peer_call(peer, fill_old, peer_call(peer, new_area, AREA_BYTES));
}

static long add_many(long address)
{
	for (int i = 0; i < ADDITIONS; i++)
		__atomic_fetch_add((long *)address, 1, __ATOMIC_RELAXED);
	return 0;
}

TEST(loads_stores_and_atomics_reach_the_owners_pages)
{
	long area, *words;

	start_pair();
	area = peer_area();
	words = import(area, AREA_BYTES, MU_REGION_F_WRITE);
	CHECK(pattern_matches(words, AREA_BYTES, OLD));
	peer_call(peer, fill_new, area);
	CHECK(pattern_matches(words, AREA_BYTES, NEW));
	fill_old((long)words);
	CHECK(peer_call(peer, holds_old, area));
	words[0] = 0;
	peer_begin(peer, add_many, area);
	add_many((long)words);
	peer_result(peer);
	CHECK_EQ(peer_call(peer, load_word, area), 2 * ADDITIONS);
	CHECK(!is_stale());
}

static void expect_widened(long address, size_t bytes, __u32 window, long start, size_t length)
{
	struct mu_region_attach request = request_for(1, address, bytes, 0);

	request.window = window;
	CHECK_EQ(close(submit(request)), 0);
	CHECK_EQ(attached.out_address, start);
	CHECK_EQ(attached.out_bytes, length);
}

/* Leaves pages 1 to 62 of an aligned 64. */
static long new_clipped_area(long unused)
{
	long base = (new_area(128 * PAGE) + 64 * PAGE - 1) & -(64 * PAGE);

	CHECK_EQ(munmap((void *)base, PAGE), 0);
	CHECK_EQ(munmap((void *)(base + 63 * PAGE), PAGE), 0);
	return base;
}

TEST(a_range_widens_to_pages_and_to_its_window_within_the_mapping)
{
	long base;

	start_pair();
	base = peer_call(peer, new_clipped_area, 0);
	expect_widened(base + 9 * PAGE + 5, 1, 0, base + 9 * PAGE, PAGE);
	expect_widened(base + 9 * PAGE, PAGE, 1, base + 9 * PAGE, PAGE);
	expect_widened(base + 10 * PAGE - 1, 2, 0, base + 9 * PAGE, 2 * PAGE);
	expect_widened(base + 9 * PAGE, 1, 8 * PAGE, base + 8 * PAGE, 8 * PAGE);
	expect_widened(base + 16 * PAGE - 1, 2, 8 * PAGE, base + 8 * PAGE, 16 * PAGE);
	expect_widened(base + 9 * PAGE, 1, MU_REGION_MAX_WINDOW, base + PAGE, 62 * PAGE);
}

static long unmap(long area)
{
	CHECK_EQ(munmap((void *)area, AREA_BYTES), 0);
	return map_over(area);
}

static long move_away(long area)
{
	void *elsewhere = (void *)new_area(AREA_BYTES);

	CHECK_EQ(mremap((void *)area, AREA_BYTES, AREA_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			elsewhere),
		 elsewhere);
	return map_over(area);
}

static long discard(long area)
{
	return madvise((void *)area, AREA_BYTES, MADV_DONTNEED);
}

static long fork_once(long area)
{
	if (in_child())
		_exit(0);
	return 0;
}

TEST(replaced_pages_make_a_region_stale_and_a_new_one_shows_the_new_data)
{
	long (*const ways[])(long) = { unmap, map_over, move_away, discard, fork_once };

	start_pair();
	for (size_t i = 0; i < 2 * COUNT_OF(ways); i++) {
		long area = peer_area(), other = peer_area(), (*replace)(long) = ways[i / 2];
		__u32 flags = i % 2 ? MU_REGION_F_WRITE : 0;
		void *old = import(area, AREA_BYTES, flags), *fresh;

		peer_call(peer, unmap, other);
		CHECK(!is_stale());
		CHECK_EQ(peer_call(peer, replace, area), 0);
		CHECK(is_stale());
		peer_call(peer, fill_new, area);
		CHECK(replace == fork_once || pattern_matches(old, AREA_BYTES, OLD));
		munmap(old, AREA_BYTES);
		fresh = import(area, AREA_BYTES, flags);
		CHECK(!is_stale() && pattern_matches(fresh, AREA_BYTES, NEW));
		munmap(fresh, AREA_BYTES);
	}
}

TEST(a_region_outlives_its_owner_and_is_stale)
{
	long area;
	void *memory;

	start_pair();
	area = peer_area();
	memory = import(area, AREA_BYTES, MU_REGION_F_WRITE);
	CHECK(!is_stale());
	kill_peer(peer);
	CHECK(is_stale() && pattern_matches(memory, AREA_BYTES, OLD));
	CHECK_EQ(try_attach(1, area, AREA_BYTES, 0), -ESRCH);
}

/* Returns a mapping of the peer's range, having found no way to write through it. */
static const void *import_read_only(long address, size_t bytes)
{
	int fd = try_attach(1, address, bytes, 0), zero = open("/dev/zero", O_RDONLY);
	int own_memory = open("/proc/self/mem", O_RDWR), status;
	char *memory = map_region(fd), byte = 1;
	pid_t child;

	CHECK(zero >= 0 && own_memory >= 0);
	CHECK_EQ(try_map(fd, 0, PAGE, READ_WRITE, MAP_SHARED), -EACCES);
	CHECK_EQ(try_map(fd, 0, PAGE, READ_WRITE, MAP_PRIVATE), -EINVAL);
	CHECK(mprotect(memory, PAGE, READ_WRITE) && errno == EACCES);
	CHECK(read(zero, memory, 1) < 0 && errno == EFAULT);
	CHECK(pwrite(own_memory, &byte, 1, (off_t)memory) < 0 && errno == EIO);
	CHECK(write(fd, &byte, 1) < 0);
	CHECK_EQ(execute(&self, put_to(mu_endpoint(0, 0), memory, &byte, 1)), -EFAULT);
	child = spawn();
	if (!child) {
		prctl(PR_SET_DUMPABLE, 0);
		*(volatile char *)map_region(fd) = 1;
		_exit(0);
	}
	status = reap(child);
	CHECK(WIFSIGNALED(status) && WTERMSIG(status) == SIGSEGV);
	close(own_memory);
	close(zero);
	close(fd);
	return memory + (address - attached.out_address);
}

TEST(constant_data_is_read_only)
{
	static const char text[] = "the same in every fork";

	start_pair();
	CHECK(!strcmp(import_read_only((long)text, sizeof(text)), text));
	CHECK_EQ(try_attach(1, (long)text, sizeof(text), MU_REGION_F_WRITE), -EFAULT);
}

TEST(untouched_pages_read_as_zeros_until_their_owner_writes)
{
	static const char zeros[AREA_BYTES];
	const void *memory;
	long area;

	start_pair();
	area = peer_call(peer, new_area, AREA_BYTES);
	memory = import_read_only(area, AREA_BYTES);
	CHECK(!is_stale() && !memcmp(memory, zeros, AREA_BYTES));
	peer_call(peer, fill_new, area);
	/* Linux 6.1 pins the zero page, which the write replaces. Later ones copy it first. */
	CHECK(is_stale() || pattern_matches(memory, AREA_BYTES, NEW));
	CHECK(pattern_matches(import(area, AREA_BYTES, 0), AREA_BYTES, NEW));
}

static long map_file(int fd, int protection, int flags)
{
	void *memory = mmap(NULL, AREA_BYTES, protection, flags, fd, 0);

	CHECK(memory != MAP_FAILED);
	return (long)memory;
}

TEST(a_file_is_never_written_through_a_region)
{
	long shared, read_only, private;
	int fd;

	/* The guest's other writable file systems are all shmem. */
	CHECK_EQ(unshare(CLONE_NEWNS), 0);
	CHECK_EQ(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	CHECK_EQ(mount("ramfs", "/dev/shm", "ramfs", 0, NULL), 0);
	fd = open("/dev/shm/file", O_RDWR | O_CREAT, 0600);
	CHECK_EQ(ftruncate(fd, AREA_BYTES), 0);
	shared = fill_old(map_file(fd, READ_WRITE, MAP_SHARED));
	fd = open("/dev/shm/file", O_RDONLY);
	read_only = map_file(fd, PROT_READ, MAP_SHARED);
	private = map_file(fd, READ_WRITE, MAP_PRIVATE);
	start_pair();
	CHECK(holds_old((long)import_read_only(read_only, AREA_BYTES)));
	CHECK(holds_old((long)import_read_only(shared, AREA_BYTES)));
	CHECK(holds_old((long)import_read_only(private, AREA_BYTES)));
	CHECK_EQ(try_attach(1, read_only, AREA_BYTES, MU_REGION_F_WRITE), -EFAULT);
	CHECK_EQ(try_attach(1, shared, AREA_BYTES, MU_REGION_F_WRITE), -EFAULT);
	fill_new((long)import(private, AREA_BYTES, MU_REGION_F_WRITE));
	CHECK(!peer_call(peer, holds_old, private));
	CHECK(holds_old(shared));
}

TEST(shmem_is_writable_where_its_owner_may_write)
{
	int fd = memfd_create("region", 0);
	long shared, read_only;

	CHECK_EQ(ftruncate(fd, AREA_BYTES), 0);
	shared = map_file(fd, READ_WRITE, MAP_SHARED);
	read_only = map_file(fd, PROT_READ, MAP_SHARED);
	start_pair();
	fill_old((long)import(shared, AREA_BYTES, MU_REGION_F_WRITE));
	CHECK(holds_old(shared));
	CHECK_EQ(try_attach(1, read_only, AREA_BYTES, MU_REGION_F_WRITE), -EFAULT);
}

static long new_huge_pages(long bytes)
{
	long area = (new_area(bytes + HUGE_BYTES) + HUGE_BYTES - 1) & -HUGE_BYTES;

	CHECK_EQ(madvise((void *)area, bytes, MADV_HUGEPAGE), 0);
	pattern_fill((void *)area, bytes, OLD);
	CHECK(number_after(read_text("/proc/self/smaps_rollup"), "AnonHugePages:") >= bytes / 1024);
	return area;
}

TEST(transparent_huge_pages_show_exact_data)
{
	long area, inside;

	start_pair();
	area = peer_call(peer, new_huge_pages, 2 * HUGE_BYTES);
	CHECK(pattern_matches(import_read_only(area, 2 * HUGE_BYTES), 2 * HUGE_BYTES, OLD));
	inside = area + HUGE_BYTES - 3 * PAGE;
	fill_old((long)import(inside, AREA_BYTES, MU_REGION_F_WRITE));
	CHECK(!is_stale() && peer_call(peer, holds_old, inside));
	CHECK_EQ(peer_call(peer, discard, inside), 0);
	CHECK(is_stale());
}

static long free_hugetlb_pages(void)
{
	return strtol(read_text(HUGETLB_POOL "free_hugepages"), NULL, 10);
}

/* Returns false if the kernel has no such pages. */
static bool size_hugetlb_pool(const char *count)
{
	if (access(HUGETLB_POOL, F_OK))
		return false;
	write_text(HUGETLB_POOL "nr_hugepages", count);
	CHECK_EQ(free_hugetlb_pages(), strtol(count, NULL, 10));
	return true;
}

/* All of the pool. @sharing is MAP_PRIVATE or MAP_SHARED. */
static long new_hugetlb_pages(long sharing)
{
	void *memory = mmap(NULL, 2 * HUGE_BYTES, READ_WRITE,
			    (int)sharing | MAP_ANONYMOUS | MAP_HUGETLB, -1, 0);

	CHECK(memory != MAP_FAILED);
	pattern_fill(memory, 2 * HUGE_BYTES, OLD);
	return (long)memory;
}

static long unmap_hugetlb_pages(long area)
{
	return munmap((void *)area, 2 * HUGE_BYTES);
}

static void use_hugetlb_pages(int sharing)
{
	long area = peer_call(peer, new_hugetlb_pages, sharing);
	long inside = area + HUGE_BYTES - 3 * PAGE;
	const void *whole = import_read_only(area, 2 * HUGE_BYTES);
	void *part;

	CHECK(pattern_matches(whole, 2 * HUGE_BYTES, OLD));
	CHECK_EQ(munmap((void *)whole, 2 * HUGE_BYTES), 0);
	part = import(inside, AREA_BYTES, MU_REGION_F_WRITE);
	CHECK_EQ(attached.out_bytes, AREA_BYTES);
	fill_old((long)part);
	CHECK(!is_stale() && peer_call(peer, holds_old, inside));
	CHECK_EQ(peer_call(peer, unmap_hugetlb_pages, area), 0);
	CHECK(is_stale() && holds_old((long)part));
	CHECK_EQ(free_hugetlb_pages(), 0);
	CHECK_EQ(munmap(part, AREA_BYTES), 0);
	CHECK_EQ(free_hugetlb_pages(), 2);
}

TEST(hugetlb_pages_show_exact_data_and_go_back_to_the_pool)
{
	if (!size_hugetlb_pool("2"))
		SKIP(return, "this kernel has no hugetlb pages of 2 MiB");
	start_pair();
	use_hugetlb_pages(MAP_PRIVATE);
	use_hugetlb_pages(MAP_SHARED);
	size_hugetlb_pool("0");
}

TEST(private_executable_and_oversize_mappings_are_refused)
{
	void *memory;
	int fd;

	start_pair();
	fd = try_attach(1, peer_area(), AREA_BYTES, MU_REGION_F_WRITE);
	memory = map_region(fd);
	CHECK_EQ(fcntl(fd, F_GETFD), FD_CLOEXEC);
	CHECK_EQ(try_map(fd, 0, PAGE, PROT_READ, MAP_PRIVATE), -EINVAL);
	/* Some kernels refuse this before they ask the driver. */
	CHECK(try_map(fd, 0, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED) < 0);
	CHECK_EQ(try_map(fd, 0, AREA_BYTES + PAGE, PROT_READ, MAP_SHARED), -EINVAL);
	CHECK_EQ(try_map(fd, PAGE, AREA_BYTES, PROT_READ, MAP_SHARED), -EINVAL);
	CHECK_EQ(try_map(fd, AREA_BYTES, PAGE, PROT_READ, MAP_SHARED), -EINVAL);
	CHECK_EQ(try_map(fd, AREA_BYTES - PAGE, PAGE, PROT_READ, MAP_SHARED), 0);
	CHECK(mprotect(memory, PAGE, PROT_READ | PROT_EXEC) && errno == EACCES);
	CHECK(mremap(memory, AREA_BYTES, 2 * AREA_BYTES, MREMAP_MAYMOVE) == MAP_FAILED);
	CHECK_EQ(try_attach(0, (long)memory, PAGE, 0), -EFAULT);
}

static long set_dumpable(long value)
{
	return prctl(PR_SET_DUMPABLE, value);
}

TEST(a_region_that_goes_stale_rings_the_importers_engine_once)
{
	struct mu_task_status *status;
	long area;

	start_pair();
	status = &self.status->tasks[0];
	area = peer_area();
	import(area, AREA_BYTES, 0);
	status->stale_regions = 0;
	for (int i = 0; i < 2; i++) {
		status->engine_bell = MU_ENGINE_ASLEEP;
		peer_call(peer, map_over, area);
		peer_call(peer, fill_old, area);
		CHECK_EQ(LOAD(status->stale_regions), 1);
		CHECK_EQ(LOAD(status->engine_bell), i ? MU_ENGINE_ASLEEP : MU_ENGINE_AWAKE);
	}
}

TEST(only_a_dumpable_owner_in_the_callers_own_job_is_reached)
{
	long area;

	start_pair();
	area = peer_area();
	CHECK_EQ(peer_call(peer, set_dumpable, 0), 0);
	CHECK_EQ(try_attach(1, area, PAGE, 0), -EPERM);
	CHECK_EQ(peer_call(peer, set_dumpable, 1), 0);
	CHECK_EQ(close(try_attach(1, area, PAGE, 0)), 0);
	CHECK_EQ(call(job, MU_IOCTL_REGION_ATTACH, &attached), -ENOTTY);
	if (in_child()) {
		CHECK_EQ(try_attach(1, area, PAGE, 0), -EPERM);
		self = start_task(create_job(2), 0);
		CHECK_EQ(try_attach(1, area, PAGE, 0), -ESRCH);
		_exit(0);
	}
}

static void expect_no_region(long area, int error)
{
	CHECK_EQ(try_attach(1, area, AREA_BYTES, 0), -error);
	CHECK_EQ(try_attach(1, area, AREA_BYTES, MU_REGION_F_WRITE), -error);
}

TEST(another_user_is_refused_a_region)
{
	long area, before = pins();

	start_pair();
	area = peer_area();
	if (in_child()) {
		become(OTHER_USER);
		/* With the files that it inherited, and then with a job of its own. */
		expect_no_region(area, EPERM);
		CHECK_EQ(try_join(job, 2), -EPERM);
		self = start_task(create_job(3), 0);
		expect_no_region(area, ESRCH);
		_exit(0);
	}
	/* The task itself, while its real, effective or saved user is another. */
	for (int i = 0; i < 3; i++) {
		uid_t users[3] = { 0 };

		users[i] = OTHER_USER;
		CHECK_EQ(setresuid(users[0], users[1], users[2]), 0);
		expect_no_region(area, EPERM);
		become(0);
	}
	expect_pins(before);
	CHECK(holds_old((long)import(area, AREA_BYTES, 0)));
}

#define EXPECT_REFUSED(error, field, value)			\
	do {							\
		struct mu_region_attach request = good;		\
								\
		request.field = value;				\
		CHECK_EQ(submit(request), -(error));		\
	} while (0)

TEST(bad_arguments_are_refused_and_pin_nothing)
{
	struct mu_region_attach good;
	long before = pins();

	start_pair();
	good = request_for(1, peer_area(), AREA_BYTES, 0);
	EXPECT_REFUSED(EOPNOTSUPP, flags, 1U << 31);
	EXPECT_REFUSED(EINVAL, task, 3);
	EXPECT_REFUSED(ESRCH, task, 2);
	EXPECT_REFUSED(EINVAL, window, 3 * PAGE);
	EXPECT_REFUSED(EINVAL, window, 2 * MU_REGION_MAX_WINDOW);
	EXPECT_REFUSED(EINVAL, bytes, 0);
	EXPECT_REFUSED(EINVAL, bytes, MU_REGION_MAX_BYTES + 1);
	EXPECT_REFUSED(EFAULT, bytes, AREA_BYTES + 1);
	EXPECT_REFUSED(EINVAL, address, -PAGE);
	EXPECT_REFUSED(EFAULT, address, UNMAPPED);
	EXPECT_REFUSED(EFAULT, address, -(1ULL << 31));
	EXPECT_REFUSED(EINVAL, stale_offset, good.stale_offset + 1);
	EXPECT_REFUSED(ENOENT, stale_offset, mu_segment_offset(UNIT(2)));
	EXPECT_REFUSED(ENOENT, stale_offset, mu_segment_offset(UNIT(0)) + UNIT_BYTES + PAGE);
	EXPECT_REFUSED(ENOENT, stale_offset, -4ULL);
	expect_pins(before);
	CHECK(submit(good) >= 0);
	expect_pins(before + AREA_PAGES);
}

TEST_HARNESS_MAIN
