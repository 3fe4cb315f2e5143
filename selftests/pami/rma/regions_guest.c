// SPDX-License-Identifier: MIT
/* Transfers on ordinary memory with the driver: which path they take, and what it costs. */
#include <dirent.h>
#include <fcntl.h>
#include <softmu/layout.h>
#include <stddef.h>
#include <sys/mman.h>
#include <sys/prctl.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/sysinfo.h>
#include <sys/wait.h>

#include "selftests/driver/parameters.h"
#include "selftests/support/job.h"
#include "selftests/support/move.h"
#include "selftests/support/pattern.h"
#include "selftests/support/syscall_counter.h"
#include "selftests/support/task.h"

#define JOBS_FOLDER "/sys/kernel/debug/softmu"
#define AREA_BYTES  (128 * KIB)

/* The warm-up is long enough for a sender to get a lane, and to map it. */
enum { GUARD = 0x5a, WARM_UP = 20, DOMAINS = 4, ROUNDS_WITH_ENGINE = 10 };

struct paths {
	uint64_t bytes[MU_NR_PATHS];
};

static int job_memory;
static size_t received;

/* This task's buffer, and the address of task 1's. */
static char *own, *far;

/* Ours is the guest's newest job. */
static int open_job_memory(void)
{
	DIR *folder = opendir(JOBS_FOLDER);
	long newest = 0;
	char path[64];

	CHECK(folder);
	for (const struct dirent *entry; (entry = readdir(folder));) {
		long id = strtol(entry->d_name, NULL, 10);

		newest = id > newest ? id : newest;
	}
	closedir(folder);
	snprintf(path, sizeof(path), JOBS_FOLDER "/%ld/memory", newest);
	return open(path, O_RDONLY | O_CLOEXEC);
}

static void start_job(void)
{
	/* Collapsing pages into huge ones would make regions stale at any time. */
	CHECK_EQ(prctl(PR_SET_THP_DISABLE, 1, 0, 0, 0), 0);
	task_start(1);
	accept_moves(&received);
	job_memory = open_job_memory();
	CHECK(job_memory >= 0);
}

static void use_buffer(char *buffer)
{
	own = buffer;
	far = task_address_in(1, own);
}

/* Collective: what both tasks have copied by each path since the last call. */
static struct paths copied(void)
{
	static struct mu_unit_control control;
	static struct paths before;
	struct paths now = { 0 }, news;
	int units = 0;

	task_barrier();
	/* The client has one of the first few domains. */
	for (int i = 0; i < 2 * DOMAINS; i++) {
		off_t offset =
			(off_t)mu_segment_offset(mu_unit_segment(i / 2, mu_endpoint(i % 2, 0)));

		offset += offsetof(struct mu_unit_pages, control);
		if (pread(job_memory, &control, sizeof(control), offset) != sizeof(control))
			continue;
		units++;
		for (int role = 0; role < MU_NR_ROLES; role++)
			for (int path = 0; path < MU_NR_PATHS; path++)
				now.bytes[path] += control.senders[role].copied[path];
	}
	CHECK(units >= 2);
	for (int path = 0; path < MU_NR_PATHS; path++)
		news.bytes[path] = now.bytes[path] - before.bytes[path];
	before = now;
	task_barrier();
	return news;
}

static bool copied_once(enum mu_path path, size_t bytes)
{
	struct paths paths = copied(), wanted = { 0 };

	wanted.bytes[path] = bytes;
	if (!memcmp(&paths, &wanted, sizeof(paths)))
		return true;
	printf("of %zu bytes, %llu were streamed, %llu went by region and %llu by doorbell\n",
	       bytes, (unsigned long long)paths.bytes[MU_PATH_STREAMED],
	       (unsigned long long)paths.bytes[MU_PATH_REGION],
	       (unsigned long long)paths.bytes[MU_PATH_DOORBELL]);
	return false;
}

static void spin_barrier(void)
{
	size_t done = 0;
	pami_xfer_t barrier = { count_event, &done, .algorithm = task.barrier };

	CHECK_OK(PAMI_Collective(task.context, &barrier));
	spin_until(&done, 1);
}

/* Collective: moves new data @count times. The buffers have room for a guard byte. */
static void transfer(enum move_kind kind, size_t bytes, size_t count)
{
	static uint64_t seed;
	bool is_source = (kind == GET) == (task.id == 1);
	size_t goal = received + (task.id == 1 && kind == SEND ? count : 0);

	seed++;
	pattern_fill(own, bytes, is_source ? seed : ~seed);
	own[bytes] = (char)(GUARD + task.id);
	task_barrier();
	for (size_t i = 0; task.id == 0 && i < count; i++)
		move(kind, own, far, bytes);
	spin_until(&received, goal);
	spin_barrier();
	CHECK(pattern_matches(own, bytes, seed));
	CHECK_EQ(own[bytes], GUARD + task.id);
}

static void run_rma(size_t count)
{
	for (uint64_t i = 0; task.id == 0 && i < count; i++) {
		uint64_t one = 1, old, seen;
		size_t done = 0;
		pami_rmw_t add = { .dest = 1,
				   .cookie = &done,
				   .done_fn = count_event,
				   .local = &old,
				   .remote = far,
				   .value = &one,
				   .operation = PAMI_ATOMIC_FETCH_ADD,
				   .type = PAMI_TYPE_UNSIGNED_LONG };

		move(PUT, &i, far, sizeof(i));
		CHECK_OK(PAMI_Rmw(task.context, &add));
		spin_until(&done, 1);
		move(GET, &seen, far, sizeof(seen));
		CHECK(old == i && seen == i + 1);
	}
	spin_barrier();
}

static void run_sends(size_t count)
{
	for (size_t i = 0; task.id == 0 && i < count; i++)
		move(SEND, own, far, MIB);
	spin_barrier();
}

static size_t engine_rings(void)
{
	return task_attribute(PAMIX_CLIENT_ENGINE_RINGS).intval;
}

static bool is_quiet(void (*run)(size_t count), size_t count, size_t bytes, bool has_engine)
{
	size_t calls, rings;
	bool quiet;

	copied();
	rings = engine_rings();
	calls = syscalls_made();
	run(count);
	calls = syscalls_made() - calls;
	rings = engine_rings() - rings;
	quiet = calls <= (has_engine ? rings : 0);
	if (!quiet)
		printf("task %u: %zu system calls (the last was %d) and %zu rings\n", task.id,
		       calls, last_syscall(), rings);
	return task_sum(copied_once(MU_PATH_REGION, count * bytes) && quiet) == task.nr_tasks;
}

/* An engine has a cache of its own, which warms only when it happens to get the work. */
static void measure(void (*run)(size_t count), size_t count, size_t bytes)
{
	bool has_engine = strcmp(getenv("SOFTMU_ENGINE") ?: "on", "off") != 0;

	run(WARM_UP);
	for (int round = 1; !is_quiet(run, count, bytes, has_engine); round++)
		CHECK(has_engine && round < ROUNDS_WITH_ENGINE);
}

static void measure_all(void)
{
	measure(run_rma, 10000, 3 * sizeof(uint64_t));
	pattern_fill(own, MIB, task.id);
	measure(run_sends, 100, MIB);
	CHECK(pattern_matches(own, MIB, 0));
}

JOB_BODY(warm)
{
	start_job();
	use_buffer(allocate(MIB));
	run_counting_syscalls(measure_all);
	task_finish();
	free(own);
}

TEST(warm_transfers_are_one_copy_and_no_system_call)
{
	ASSERT_EQ(0, job_run("warm", 2, "SOFTMU_YIELD=off SOFTMU_ENGINE=off"));
}

TEST(with_engines_warm_transfers_call_only_to_wake_them)
{
	ASSERT_EQ(0, job_run("warm", 2, "SOFTMU_YIELD=off SOFTMU_ENGINE=on"));
}

static char *map_area(char *address)
{
	char *area = mmap(address, AREA_BYTES, PROT_READ | PROT_WRITE,
			  MAP_PRIVATE | MAP_ANONYMOUS | (address ? MAP_FIXED : 0), -1, 0);

	CHECK(area != MAP_FAILED);
	return area;
}

enum way { MUNMAP, MAP_OVER, MREMAP, DISCARD, FORK, NR_WAYS };

static void replace_pages(enum way way)
{
	if (way == MUNMAP)
		CHECK_EQ(munmap(own, AREA_BYTES), 0);
	if (way == MREMAP)
		CHECK(mremap(own, AREA_BYTES, AREA_BYTES, MREMAP_MAYMOVE | MREMAP_FIXED,
			     map_area(NULL)) != MAP_FAILED);
	if (way == DISCARD) {
		CHECK_EQ(madvise(own, AREA_BYTES, MADV_DONTNEED), 0);
	} else if (way == FORK) {
		if (!fork())
			_exit(0);
		CHECK(wait(NULL) > 0);
	} else {
		map_area(own);
	}
}

JOB_TEST_WITH(replaced_pages_give_the_new_data, 2, "SOFTMU_YIELD=off SOFTMU_ENGINE=off")
{
	start_job();
	for (enum move_kind kind = 0; kind < NR_KINDS; kind++) {
		use_buffer(map_area(NULL));
		for (enum way way = 0; way < NR_WAYS; way++) {
			/* There must be a region to go stale. */
			transfer(kind, AREA_BYTES - 1, WARM_UP);
			copied();
			transfer(kind, AREA_BYTES - 1, 1);
			CHECK(copied_once(MU_PATH_REGION, AREA_BYTES - 1));
			replace_pages(way);
			transfer(kind, AREA_BYTES - 1, 1);
		}
	}
	task_finish();
}

/* Above every limit. In a soak, 1 GiB or as near as the guest has room for twice. */
static size_t large_bytes(void)
{
	size_t bytes = soaking() ? KIB * MIB : 9 * MIB;
	struct sysinfo machine;

	CHECK_EQ(sysinfo(&machine), 0);
	while (soaking() && 3 * bytes > machine.totalram * machine.mem_unit)
		bytes /= 2;
	return bytes;
}

JOB_BODY(limited)
{
	size_t limit = strtoul(getenv("LIMIT_MIB") ?: "", NULL, 10) * MIB;
	size_t sizes[] = { 32 * KIB, MIB, large_bytes() };

	start_job();
	use_buffer(allocate(large_bytes() + 1));
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		/* The second time asks for a region. */
		for (enum move_kind kind = 0; kind < NR_KINDS; kind++)
			transfer(kind, sizes[i], 2);
		CHECK_EQ(copied().bytes[MU_PATH_REGION] > 0, sizes[i] < limit);
	}
	task_finish();
	free(own);
}

static void run_limited(void)
{
	CHECK_EQ(job_run("limited", 2, NULL), 0);
}

TEST(messages_arrive_under_any_budget_for_pins)
{
	static const char *const limits[] = { "0", "1", "8" };

	for (size_t i = 0; i < ARRAY_LENGTH(limits); i++) {
		CHECK_EQ(setenv("LIMIT_MIB", limits[i], 1), 0);
		with_parameter(PARAMETERS "max_user_pinned_mib", limits[i], run_limited);
	}
}

/* An engine could hold the claim, and the bytes would then be streamed. */
JOB_TEST_WITH(oversubscribed_tasks_ring_the_doorbell_for_new_buffers, 2,
	      "SOFTMU_YIELD=on SOFTMU_ENGINE=off")
{
	static const size_t sizes[] = { 64 * KIB - 1, 64 * KIB, 64 * KIB + 1, MIB + 3 };
	char *buffer = allocate(2 * MIB);

	start_job();
	use_buffer(buffer + 1 + task.id);
	for (size_t i = 0; i < ARRAY_LENGTH(sizes); i++) {
		for (enum move_kind kind = 0; kind < NR_KINDS; kind++) {
			copied();
			transfer(kind, sizes[i], 1);
			CHECK(copied_once(i ? MU_PATH_DOORBELL : MU_PATH_STREAMED, sizes[i]));
		}
	}
	task_finish();
	free(buffer);
}

JOB_TEST_MAIN
