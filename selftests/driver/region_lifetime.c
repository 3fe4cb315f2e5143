// SPDX-License-Identifier: MIT
/* However tasks let go of regions, or die, the pages stay while mapped and are unpinned after. */
#include "selftests/driver/region.h"

enum step { CLOSE, DUP, FORK, MOVE, UNMAP, LEAVE_JOB, END_OWNER, NR_STEPS };
enum { NR_TASKS = 4 };

/* What an importer still has of its region: a file or -1, and each page's address or NULL. */
static int region;
static char *pages[AREA_PAGES];

static long new_numbered_area(long unused)
{
	long area = new_area(AREA_BYTES);

	for (int i = 0; i < AREA_PAGES; i++)
		pattern_fill((char *)area + i * PAGE, PAGE, i);
	return area;
}

static long quit(long status)
{
	_exit((int)status);
}

static void map_pages(void)
{
	char *memory = region < 0 ? NULL : map_region(region);

	for (int i = 0; i < AREA_PAGES; i++)
		pages[i] = memory ? memory + i * PAGE : NULL;
}

/* The child goes on, while its parent exits. */
static void hand_over(void)
{
	if (spawn())
		_exit(0);
	for (int i = 0; i < AREA_PAGES; i++)
		CHECK(!pages[i] || (msync(pages[i], PAGE, MS_ASYNC) && errno == ENOMEM));
	map_pages();
}

static void take_step(enum step step, char **page)
{
	char byte;

	if (step == CLOSE) {
		CHECK_EQ(close(region), 0);
		region = -1;
	} else if (step == DUP && region >= 0) {
		/* The first file stays open until exec, and this one beyond. */
		region = dup(region);
	} else if (step == FORK) {
		hand_over();
	} else if (step == MOVE && *page) {
		*page = mremap(*page, PAGE, PAGE, MREMAP_MAYMOVE | MREMAP_FIXED,
			       guarded_pages(PAGE));
		CHECK(*page != MAP_FAILED);
	} else if (step == UNMAP && *page) {
		CHECK_EQ(munmap(*page, PAGE), 0);
		*page = NULL;
	} else if (step == LEAVE_JOB) {
		munmap(self.status, PAGE);
		munmap(self.unit, UNIT_BYTES);
		munmap(peer_unit, UNIT_BYTES);
		close(self.fd);
		close(job);
	} else if (step == END_OWNER) {
		peer_begin(peer, quit, 0);
		CHECK_EQ(read(peer.socket, &byte, 1), 0);
	}
}

static _Noreturn void import_and_let_go(struct rng rng)
{
	enum step order[NR_STEPS] = { 0 };
	size_t count = 1 + rng_below(&rng, NR_STEPS);

	for (size_t i = 0; i < NR_STEPS; i++) {
		size_t other = rng_below(&rng, i + 1);

		order[i] = order[other];
		order[other] = i;
	}
	start_pair();
	region = try_attach(1, peer_call(peer, new_numbered_area, 0), AREA_BYTES,
			    rng_below(&rng, 2) ? MU_REGION_F_WRITE : 0);
	CHECK(region >= 0);
	map_pages();
	for (size_t i = 0; i < count; i++) {
		/* One page at a time, so that some take their first fault after a split or move. */
		size_t page = rng_below(&rng, AREA_PAGES);

		take_step(order[i], &pages[page]);
		CHECK(!pages[page] || pattern_matches(pages[page], PAGE, page));
	}
	for (int i = 0; i < AREA_PAGES; i++)
		CHECK(!pages[i] || pattern_matches(pages[i], PAGE, i));
	if (!rng_below(&rng, 3))
		CHECK_EQ(execl("/bin/true", "true", NULL), 0);
	_exit(0);
}

TEST(any_order_of_close_dup_fork_mremap_munmap_exec_and_exit_unpins)
{
	long before = pins();
	int status;

	CHECK_EQ(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
	for (int round = 0; round < (soaking() ? 2000 : 40); round++) {
		if (!spawn())
			import_and_let_go(rng_for(round));
		while (wait(&status) > 0)
			CHECK_EQ(status, 0);
		expect_pins(before);
	}
}

/* Every task has its area at the same address. It always holds a few regions, to die with. */
static _Noreturn void attach_for_ever(long area, long *progress, struct rng rng)
{
	long *held[4] = { 0 };

	for (;;) {
		int fd = try_attach(rng_below(&rng, NR_TASKS), area, AREA_BYTES, MU_REGION_F_WRITE);
		long **slot = &held[rng_below(&rng, COUNT_OF(held))];

		if (!rng_below(&rng, 4))
			map_over(area);
		/* Pinning also fails if the owner is killed meanwhile. */
		if (fd == -ESRCH || fd == -EAGAIN || fd == -EFAULT)
			continue;
		if (*slot)
			CHECK_EQ(munmap(*slot, AREA_BYTES), 0);
		*slot = map_region(fd);
		close(fd);
		for (size_t i = 0; i < AREA_BYTES / sizeof(long); i += PAGE / sizeof(long))
			__atomic_fetch_add(*slot + i, 1, __ATOMIC_RELAXED);
		__atomic_fetch_add(progress, 1, __ATOMIC_RELAXED);
	}
}

static void kill_one_by_one(pid_t *tasks, const long *progress, struct rng *rng)
{
	for (size_t left = NR_TASKS; left; left--) {
		long goal = LOAD(*progress) + 1 + (long)rng_below(rng, 40);
		size_t victim = rng_below(rng, left);

		while (LOAD(*progress) < goal) {
			CHECK_EQ(waitpid(-1, NULL, WNOHANG), 0);
			usleep(500);
		}
		CHECK_EQ(kill(tasks[victim], SIGKILL), 0);
		CHECK_EQ(reap(tasks[victim]), SIGKILL);
		tasks[victim] = tasks[left - 1];
	}
}

TEST(tasks_that_attach_each_other_and_are_killed_leave_no_pins)
{
	long *progress = mmap(NULL, PAGE, READ_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	long before = pins(), area = new_area(AREA_BYTES);
	struct rng rng = rng_for(0);

	CHECK(progress != MAP_FAILED);
	for (int round = 0; round < (soaking() ? 1000 : 6); round++) {
		pid_t tasks[NR_TASKS];

		job = create_job(NR_TASKS);
		for (int i = 0; i < NR_TASKS; i++) {
			struct rng own = { rng_next(&rng) };

			tasks[i] = spawn();
			if (tasks[i])
				continue;
			CHECK_EQ(prctl(PR_SET_PDEATHSIG, SIGKILL), 0);
			become_task(i);
			attach_for_ever(area, progress, own);
		}
		close(job);
		kill_one_by_one(tasks, progress, &rng);
		expect_pins(before);
	}
}

TEST_HARNESS_MAIN
