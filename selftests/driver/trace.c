// SPDX-License-Identifier: MIT
/* Each tracepoint fires, with the right fields. */
#include <sched.h>
#include <sys/mount.h>

#include "selftests/driver/process.h"
#include "selftests/driver/unit.h"

#define TRACING "/sys/kernel/tracing"

static const char *trace;
static _Alignas(PAGE) char area[2 * PAGE];

/* Lines are expected in order. */
#define EXPECT_LINE(event, format, ...)							\
	do {										\
		char wanted[160];							\
											\
		snprintf(wanted, sizeof(wanted), event ": job=%llu " format "\n", id,	\
			 __VA_ARGS__);							\
		if (!strstr(trace, wanted))						\
			fprintf(stderr, "wanted:\n%s\nin:\n%.3000s\n", wanted, trace);	\
		trace = strstr(trace, wanted);						\
		CHECK(trace);								\
	} while (0)

/* Two bytes, on two pages. */
static int attach(const struct task *task, __u32 owner, __u32 flags)
{
	return CALL(task->fd, MU_IOCTL_REGION_ATTACH, mu_region_attach, .flags = flags,
		    .task = owner, .address = ADDRESS(area + PAGE - 1), .bytes = 2,
		    .stale_offset = PAGE - sizeof(__u32));
}

static void run_job(__u64 *id)
{
	struct task task = start_task(create_job(2), 1);

	*id = task.status->job_id;
	CHECK_EQ(execute(&task, packet_to(0, NULL, 0)), -ENOENT);
	CHECK_EQ(wait_at(task.fd, mu_segment_offset(UNIT(1)) + 8, 0, 1000), -ETIMEDOUT);
	CHECK_EQ(wake_at(task.fd, 12), 0);
	CHECK(attach(&task, 1, MU_REGION_F_WRITE) >= 0);
	CHECK_EQ(attach(&task, 0, 0), -ESRCH);
	CHECK_EQ(free_segments(task.fd, UNIT(1), UNIT(1)), 0);
}

TEST(a_job_leaves_its_trace)
{
	__u64 *shared = mmap(NULL, PAGE, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANONYMOUS, -1, 0);
	__u64 id;
	pid_t pid;

	CHECK(shared != MAP_FAILED);
	CHECK_EQ(unshare(CLONE_NEWNS), 0);
	CHECK(!mount("tracefs", TRACING, "tracefs", 0, NULL) || errno == EBUSY);
	write_text(TRACING "/events/softmu/enable", "1");
	pid = spawn();
	if (!pid) {
		run_job(shared);
		_exit(0);
	}
	CHECK_EQ(reap(pid), 0);
	write_text(TRACING "/events/softmu/enable", "0");
	trace = read_text(TRACING "/trace");
	id = *shared;

	EXPECT_LINE("mu_job_create", "uid=0 tasks=%d", 2);
	EXPECT_LINE("mu_task_join", "task=1 pid=%d state=running", pid);
	EXPECT_LINE("mu_segment_alloc", "segment=%#x bytes=%zu", UNIT(1), UNIT_BYTES);
	EXPECT_LINE("mu_doorbell", "task=1 segment=%#x offset=0 result=%d", UNIT(1), -ENOENT);
	EXPECT_LINE("mu_wait", "task=1 segment=%#x offset=8 result=%d", UNIT(1), -ETIMEDOUT);
	EXPECT_LINE("mu_wake", "task=1 segment=0x0 offset=12 result=%d", 0);
	EXPECT_LINE("mu_region_attach",
		    "task=1 owner=1 address=%p bytes=2 flags=0x1 pinned=%lu result=0",
		    area + PAGE - 1, 2 * PAGE);
	EXPECT_LINE("mu_region_attach",
		    "task=1 owner=0 address=%p bytes=2 flags=0x0 pinned=0 result=%d",
		    area + PAGE - 1, -ESRCH);
	EXPECT_LINE("mu_segment_free", "segment=%#x bytes=%zu", UNIT(1), UNIT_BYTES);
	EXPECT_LINE("mu_task_end", "task=1 pid=%d state=dead", pid);
	EXPECT_LINE("mu_job_release", "uid=0 tasks=%d", 2);
}

TEST_HARNESS_MAIN
