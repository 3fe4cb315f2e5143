// SPDX-License-Identifier: MIT
/* Segments: allocation, mapping, how long their pages live, and who pays for them. */
#include <sys/stat.h>

#include "selftests/driver/parameters.h"
#include "selftests/support/random.h"

#define MIB	  (1UL << 20)
#define LIMIT	  "/sys/module/softmu/parameters/max_user_mib"
#define TOTAL	  "/sys/module/softmu/parameters/max_total_mib"
#define CGROUP	  "/sys/fs/cgroup/softmu-selftest"
#define NR_PIECES 8

static __u64 held(void)
{
	return driver_info().out_user_bytes;
}

TEST(allocation_is_idempotent)
{
	int job = create_job(2), task = join(job, 0);
	__u8 *memory = use_segment(task, ATOMIC(1), 3 * PAGE);
	__u64 before = held();

	for (size_t i = sizeof(struct mu_atomic_header); i < 3 * PAGE; i++)
		CHECK_EQ(memory[i], 0);
	memory[PAGE] = 7;
	if (in_child()) {
		__u8 *same = use_segment(join(job, 1), ATOMIC(1), 3 * PAGE);

		CHECK_EQ(same[PAGE]++, 7);
		_exit(0);
	}
	CHECK_EQ(memory[PAGE], 8);
	CHECK_EQ(alloc_segment(task, ATOMIC(1), 3 * PAGE - 8), -EEXIST);
	CHECK_EQ(alloc_segment(task, ATOMIC(1), 4 * PAGE), -EEXIST);
	CHECK_EQ(held(), before);
}

TEST(invalid_segments_are_refused)
{
	int task = join(create_job(2), 0);

	CHECK_EQ(alloc_segment(task, 0, mu_status_bytes(2)), -EINVAL);
	CHECK_EQ(alloc_segment(task, 1, PAGE), -EINVAL);
	CHECK_EQ(alloc_segment(task, mu_segment(0, 3, 0), PAGE), -EINVAL);
	CHECK_EQ(alloc_segment(task, UNIT(2), UNIT_BYTES), -EINVAL);
	CHECK_EQ(alloc_segment(task, UNIT(1), UNIT_BYTES - PAGE), -EINVAL);
	CHECK_EQ(alloc_segment(task, UNIT(1), UNIT_BYTES + PAGE), -EINVAL);
	CHECK_EQ(alloc_segment(task, ATOMIC(0), sizeof(struct mu_atomic_header) - 1), -EINVAL);
	CHECK_EQ(alloc_segment(task, ATOMIC(0), mu_segment_offset(1) + 1), -EINVAL);
	CHECK_EQ(alloc_segment(task, ATOMIC(0), UINT64_MAX), -EINVAL);
	CHECK_EQ(free_segments(task, 0, 0), -EINVAL);
	CHECK_EQ(free_segments(task, 2, 1), -EINVAL);
	/* The very last number is as good as any. */
	use_segment(task, mu_segment(255, MU_SEGMENT_ATOMIC, (1 << MU_SEGMENT_ID_BITS) - 1), PAGE);
}

TEST(mappings_are_shared_data_within_a_segment)
{
	int task = join(create_job(1), 0);
	char *memory = use_segment(task, ATOMIC(0), 2 * PAGE);
	__u64 start = mu_segment_offset(ATOMIC(0));

	CHECK_EQ(try_map(task, start + PAGE, PAGE, PROT_READ, MAP_SHARED), 0);
	CHECK_EQ(try_map(task, start, 3 * PAGE, PROT_READ, MAP_SHARED), -EINVAL);
	CHECK_EQ(try_map(task, start + PAGE, 2 * PAGE, PROT_READ, MAP_SHARED), -EINVAL);
	CHECK_EQ(try_map(task, start + 2 * PAGE, PAGE, PROT_READ, MAP_SHARED), -ENOENT);
	CHECK_EQ(try_map(task, start - PAGE, 2 * PAGE, PROT_READ, MAP_SHARED), -ENOENT);
	CHECK_EQ(try_map(task, start + (1ULL << 62), PAGE, PROT_READ, MAP_SHARED), -ENOENT);
	CHECK_EQ(try_map(task, start, PAGE, PROT_READ, MAP_PRIVATE), -EINVAL);
	/* Newer kernels refuse this before the driver sees it, with another code. */
	CHECK(try_map(task, start, PAGE, PROT_READ | PROT_EXEC, MAP_SHARED) < 0);
	CHECK(mprotect(memory, PAGE, PROT_READ | PROT_EXEC) && errno == EACCES);
	CHECK(mremap(memory, 2 * PAGE, 3 * PAGE, MREMAP_MAYMOVE) == MAP_FAILED);
}

TEST(jobs_have_their_own_segments)
{
	int ours = join(create_job(1), 0), theirs = join(create_job(1), 0);
	char *memory = use_segment(ours, ATOMIC(0), PAGE), *other;

	memory[PAGE - 1] = 1;
	CHECK_EQ(try_map(theirs, mu_segment_offset(ATOMIC(0)), PAGE, PROT_READ, MAP_SHARED),
		 -ENOENT);
	other = use_segment(theirs, ATOMIC(0), PAGE);
	CHECK_EQ(other[PAGE - 1], 0);
}

TEST(free_takes_its_range_alone)
{
	int task = join(create_job(1), 0);

	for (__u32 id = 0; id < 4; id++)
		CHECK_EQ(alloc_segment(task, ATOMIC(id), PAGE), 0);
	CHECK_EQ(free_segments(task, ATOMIC(1), ATOMIC(2)), 0);
	for (__u32 id = 0; id < 4; id++)
		CHECK_EQ(try_map(task, mu_segment_offset(ATOMIC(id)), PAGE, PROT_READ, MAP_SHARED),
			 id == 1 || id == 2 ? -ENOENT : 0);
}

TEST(freed_pages_live_until_unmapped)
{
	int task = join(create_job(1), 0);
	__u64 before = held();
	char *old = use_segment(task, ATOMIC(0), 3 * PAGE), *new;

	old[PAGE] = 1;
	CHECK_EQ(free_segments(task, 1, UINT32_MAX), 0);
	CHECK_EQ(held(), before + 3 * PAGE);
	old[2 * PAGE] = 2; /* a first touch */
	new = use_segment(task, ATOMIC(0), 2 * PAGE);
	CHECK_EQ(new[PAGE], 0);
	CHECK_EQ(old[PAGE], 1);
	munmap(old, 3 * PAGE);
	CHECK_EQ(held(), before + 2 * PAGE);
}

/* Every page that is still mapped ends in its own number. */
static void check_pieces(char **pieces)
{
	for (int i = 0; i < NR_PIECES; i++) {
		if (!pieces[i])
			continue;
		CHECK_EQ(madvise(pieces[i], PAGE, MADV_DONTNEED), 0); /* to ask the driver again */
		CHECK_EQ(pieces[i][PAGE - 1], i + 1);
	}
}

static char *move_page(char *page)
{
	void *place = mmap(NULL, PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(mremap(page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED, place) == place);
	return place;
}

static void let_go_in_random_order(struct rng *rng)
{
	int files[2] = { create_job(1) }, left = NR_PIECES + 2;
	char *pieces[NR_PIECES], *memory;

	files[1] = join(files[0], 0);
	memory = use_segment(files[1], ATOMIC(0), NR_PIECES * PAGE);
	for (int i = 0; i < NR_PIECES; i++) {
		pieces[i] = memory + i * PAGE;
		pieces[i][PAGE - 1] = i + 1;
	}
	while (left) {
		char **piece = &pieces[rng_below(rng, NR_PIECES)];
		int *file = &files[rng_below(rng, 2)], action = rng_below(rng, 32);

		if (action < 16 && *piece) {
			CHECK_EQ(munmap(*piece, PAGE), 0);
			*piece = NULL;
			left--;
		} else if (action >= 16 && action < 25 && *piece) {
			*piece = move_page(*piece);
		} else if (action >= 25 && action < 27 && *file >= 0) {
			close(*file);
			*file = -1;
			left--;
		} else if (action >= 27 && action < 29 && *file >= 0) {
			int copy = dup(*file);

			close(*file);
			*file = copy;
		} else if (action >= 29 && action < 31 && files[1] >= 0) {
			CHECK_EQ(free_segments(files[1], ATOMIC(0), ATOMIC(0)), 0);
		} else if (action == 31) {
			if (in_child()) {
				check_pieces(pieces);
				_exit(0);
			}
		}
		check_pieces(pieces);
	}
}

TEST(any_order_of_letting_go_frees_everything)
{
	struct rng rng;

	become(OTHER_USER);
	rng_seed(&rng, test_seed());
	for (int round = 0; round < 30; round++) {
		let_go_in_random_order(&rng);
		CHECK_EQ(held(), 0);
	}
}

static char *inherited;

static long read_inherited(long offset)
{
	return inherited[offset];
}

TEST(a_child_keeps_inherited_pages_alive)
{
	struct peer child;
	int job, task;

	become(OTHER_USER);
	job = create_job(1);
	task = join(job, 0);
	inherited = use_segment(task, ATOMIC(0), 2 * PAGE);
	close(job);
	close(task);
	child = start_peer();
	inherited[PAGE] = 5;
	munmap(inherited, 2 * PAGE);
	CHECK_EQ(peer_call(child, read_inherited, PAGE), 5);
	CHECK_EQ(held(), 3 * PAGE);
	kill_peer(child);
	CHECK_EQ(held(), 0);
}

static void exhaust_two_mib(void)
{
	int job = create_job(1), task = join(job, 0), second = open_device();

	CHECK_EQ(driver_info().out_user_limit_bytes, 2 * MIB);
	CHECK_EQ(held(), PAGE);
	CHECK_EQ(alloc_segment(task, ATOMIC(0), 2 * MIB - PAGE + 1), -EDQUOT);
	CHECK_EQ(alloc_segment(task, ATOMIC(0), 2 * MIB - PAGE), 0);
	CHECK_EQ(held(), 2 * MIB);
	CHECK_EQ(alloc_segment(task, ATOMIC(1), PAGE), -EDQUOT);
	CHECK_EQ(try_create(second, 1), -EDQUOT);
	CHECK_EQ(free_segments(task, ATOMIC(0), ATOMIC(0)), 0);
	CHECK_EQ(try_create(second, 1), 0);
	close(second);
	close(task);
	close(job);
	CHECK_EQ(held(), 0);
}

TEST(each_user_has_a_limit)
{
	char usual[32];
	pid_t child;
	int status;

	/* What we hold is no concern of the other user's. */
	CHECK_EQ(alloc_segment(join(create_job(1), 0), ATOMIC(0), MIB), 0);
	snprintf(usual, sizeof(usual), "%llu", driver_info().out_user_limit_bytes / MIB);
	write_text(LIMIT, "2");
	child = spawn();
	if (!child) {
		become(OTHER_USER);
		exhaust_two_mib();
		_exit(0);
	}
	status = reap(child);
	write_text(LIMIT, usual);
	CHECK_EQ(status, 0);
}

TEST(all_users_together_have_a_limit)
{
	int task = join(create_job(1), 0), status;
	char usual[32];
	pid_t child;

	CHECK_EQ(alloc_segment(task, ATOMIC(0), 2 * MIB), 0);
	snprintf(usual, sizeof(usual), "%.31s", read_text(TOTAL));
	write_text(TOTAL, "4");
	child = spawn();
	if (!child) {
		become_user_of(ADMITTED_GROUP, 0);
		task = join(create_job(1), 0);
		CHECK_EQ(alloc_segment(task, ATOMIC(0), 2 * MIB), -EDQUOT);
		CHECK_EQ(alloc_segment(task, ATOMIC(0), MIB), 0);
		_exit(0);
	}
	status = reap(child);
	write_text(TOTAL, usual);
	CHECK_EQ(status, 0);
}

static unsigned long cgroup_bytes(void)
{
	return strtoul(read_text(CGROUP "/memory.current"), NULL, 10);
}

TEST(the_callers_cgroup_pays)
{
	int job = create_job(1);

	write_text("/sys/fs/cgroup/cgroup.subtree_control", "+memory");
	CHECK(!mkdir(CGROUP, 0755) || errno == EEXIST);
	write_text(CGROUP "/memory.max", "24M");
	if (in_child()) {
		int task = join(job, 0);
		__u64 before = held();

		write_text(CGROUP "/cgroup.procs", "0");
		CHECK(cgroup_bytes() < 8 * MIB);
		CHECK_EQ(alloc_segment(task, ATOMIC(0), 16 * MIB), 0);
		CHECK(cgroup_bytes() >= 16 * MIB);
		/* An error, and no visit from the OOM killer. */
		CHECK_EQ(alloc_segment(task, ATOMIC(1), 16 * MIB), -ENOMEM);
		CHECK_EQ(held(), before + 16 * MIB);
		CHECK_EQ(free_segments(task, ATOMIC(0), ATOMIC(0)), 0);
		CHECK_EQ(alloc_segment(task, ATOMIC(1), 16 * MIB), 0);
		_exit(0);
	}
	CHECK_EQ(rmdir(CGROUP), 0);
}

TEST_HARNESS_MAIN
