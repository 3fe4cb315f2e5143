// SPDX-License-Identifier: MIT
/* Tasks in containers: each confines itself before it starts, which takes the guest's root. */
#include <fcntl.h>
#include <linux/capability.h>
#include <linux/filter.h>
#include <linux/seccomp.h>
#include <sched.h>
#include <softmu/ioctl.h>
#include <stdarg.h>
#include <sys/ioctl.h>
#include <sys/mount.h>
#include <sys/prctl.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>

#include "selftests/support/job.h"
#include "selftests/support/traffic.h"
#include "selftests/support/waiting.h"

static bool other_abi;

/* Takes the place of libc's, for libpami too: there is no driver of another version to load. */
int ioctl(int fd, unsigned long request, ...)
{
	va_list arguments;
	void *argument;
	int result;

	va_start(arguments, request);
	argument = va_arg(arguments, void *);
	va_end(arguments);
	result = (int)syscall(SYS_ioctl, fd, request, argument);
	if (other_abi && request == MU_IOCTL_INFO)
		((struct mu_info *)argument)->out_abi_version++;
	return result;
}

static bool is_set_to(const char *variable, const char *value)
{
	return !strcmp(getenv(variable) ?: "", value);
}

static void cover_with_tmpfs(const char *folder)
{
	CHECK_EQ(unshare(CLONE_NEWNS), 0);
	CHECK_EQ(mount(NULL, "/", NULL, MS_REC | MS_PRIVATE, NULL), 0);
	CHECK_EQ(mount("tmpfs", folder, "tmpfs", 0, "size=1m"), 0);
}

static void spoil_device(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct none[2] = { 0 };
	const char *only = getenv("ONLY_TASK");

	if (only && !is_set_to("PMI_RANK", only))
		return;
	other_abi = is_set_to("DEVICE", "ABI");
	if (other_abi)
		return;
	cover_with_tmpfs("/dev");
	if (is_set_to("DEVICE", "forbidden")) {
		CHECK_EQ(close(creat(MU_DEVICE_PATH, 0)), 0);
		CHECK_EQ(syscall(SYS_capset, &header, none), 0);
	}
}

static void talk_on_the_expected_backing(void)
{
	struct traffic *traffic;

	task_start(1);
	CHECK(is_set_to("EXPECTED", task_attribute(PAMIX_CLIENT_BACKING).chararray));
	traffic = traffic_open(0, mixed_messages, NO_HINTS);
	traffic_send(traffic, !task.id, 100);
	traffic_close(traffic, 100);
	CHECK_EQ(task_sum(1), 2);
	task_finish();
}

JOB_BODY(agrees)
{
	spoil_device();
	talk_on_the_expected_backing();
}

JOB_BODY(is_refused)
{
	spoil_device();
	CHECK_RESULT(PAMI_Client_create("selftest", &task.client, NULL, 0), PAMI_ERROR);
	check_error_says("SOFTMU_BACKING=driver, but");
	check_error_says(getenv("DEVICE"));
}

#define FALLS_BACK "SOFTMU_BACKING=auto EXPECTED=embedded "

TEST(auto_falls_back_when_task_0_cannot_use_the_device)
{
	EXPECT_EQ(0, job_run("agrees", 2, FALLS_BACK "DEVICE=absent ONLY_TASK=0"));
	EXPECT_EQ(0, job_run("agrees", 2, FALLS_BACK "DEVICE=forbidden"));
	EXPECT_EQ(0, job_run("agrees", 2, FALLS_BACK "DEVICE=ABI"));
}

TEST(other_tasks_need_no_device)
{
	EXPECT_EQ(0, job_run("agrees", 2,
			     "SOFTMU_BACKING=auto EXPECTED=driver DEVICE=absent ONLY_TASK=1"));
}

TEST(insisting_on_the_driver_fails_in_every_task_and_says_why)
{
	EXPECT_EQ(0, job_run("is_refused", 2, "SOFTMU_BACKING=driver DEVICE=absent ONLY_TASK=0"));
	EXPECT_EQ(0, job_run("is_refused", 2, "SOFTMU_BACKING=driver DEVICE=forbidden"));
	EXPECT_EQ(0, job_run("is_refused", 2, "SOFTMU_BACKING=driver DEVICE=ABI"));
}

static void deny_access_to_other_processes(void)
{
	struct sock_filter rules[] = {
		BPF_STMT(BPF_LD | BPF_W | BPF_ABS, offsetof(struct seccomp_data, nr)),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_readv, 3, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_process_vm_writev, 2, 0),
		BPF_JUMP(BPF_JMP | BPF_JEQ | BPF_K, SYS_ptrace, 1, 0),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ALLOW),
		BPF_STMT(BPF_RET | BPF_K, SECCOMP_RET_ERRNO | EPERM),
	};
	struct sock_fprog program = { ARRAY_LENGTH(rules), rules };

	CHECK_EQ(prctl(PR_SET_SECCOMP, SECCOMP_MODE_FILTER, &program), 0);
	CHECK(process_vm_readv(getpid(), NULL, 0, NULL, 0, 0) < 0 && errno == EPERM);
}

/* Returns in a child, which is the namespace's first process. */
static void enter_own_pid_namespace(void)
{
	pid_t child;
	int status;

	CHECK_EQ(unshare(CLONE_NEWPID), 0);
	child = fork();
	CHECK(child >= 0);
	if (!child)
		return;
	CHECK_EQ(waitpid(child, &status, 0), child);
	_exit(status != 0);
}

JOB_BODY(contained)
{
	cover_with_tmpfs("/dev/shm");
	deny_access_to_other_processes();
	enter_own_pid_namespace();
	CHECK_EQ(getpid(), 1);
	talk_on_the_expected_backing();
}

TEST(tasks_need_no_ptrace_rights_no_dev_shm_and_no_common_pids)
{
	EXPECT_EQ(0, job_run("contained", 2, "SOFTMU_BACKING=driver EXPECTED=driver"));
	EXPECT_EQ(0, job_run("contained", 2, "SOFTMU_BACKING=embedded EXPECTED=embedded"));
}

static void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	CHECK(fd >= 0);
	CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

#define CGROUP "/sys/fs/cgroup/softmu-quota"

/* Each task has a CPU to itself, so only the quota can tell the library to yield. */
JOB_BODY(rationed)
{
	write_text(CGROUP "/cgroup.procs", "0");
	task_start(1);
	CHECK_EQ(task_attribute(PAMIX_CLIENT_CROWDED).intval != 0, is_set_to("CROWDED", "yes"));
	for (int round = 0; round < 100; round++)
		CHECK_EQ(task_sum(1), 2);
	task_finish();
}

TEST(a_cgroup_quota_makes_a_job_oversubscribed)
{
	write_text("/sys/fs/cgroup/cgroup.subtree_control", "+cpu");
	ASSERT_EQ(0, mkdir(CGROUP, 0755));
	write_text(CGROUP "/cpu.max", "200000 100000");
	EXPECT_EQ(0, job_run("rationed", 2, "CROWDED=no"));
	write_text(CGROUP "/cpu.max", "100000 100000");
	EXPECT_EQ(0, job_run("rationed", 2, "CROWDED=yes"));
	EXPECT_EQ(0, rmdir(CGROUP));
}

JOB_TEST_MAIN
