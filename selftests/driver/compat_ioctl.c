// SPDX-License-Identifier: MIT
/* The calls of a 32-bit program, which x86-64 lets any program make. */
#include "selftests/driver/device.h"

#ifdef __x86_64__
#define I386_IOCTL 54

static int call_32(int fd, unsigned int command, void *args)
{
	int result;

	__asm__ volatile("int $0x80"
			 : "=a"(result)
			 : "a"(I386_IOCTL), "b"(fd), "c"(command), "d"(args)
			 : "memory", "r8", "r9", "r10", "r11");
	return result;
}

static void check_info(int fd)
{
	struct mu_info *info = mmap(NULL, PAGE, PROT_READ | PROT_WRITE,
				    MAP_PRIVATE | MAP_ANONYMOUS | MAP_32BIT, -1, 0);

	CHECK(info != MAP_FAILED);
	info->size = sizeof(*info);
	CHECK_EQ(call_32(fd, MU_IOCTL_INFO, info), 0);
	CHECK_EQ(info->out_abi_version, MU_ABI_VERSION);
}

TEST(the_device_answers)
{
	check_info(open_device());
}

TEST(a_task_answers)
{
	check_info(join(create_job(1), 0));
}
#endif
TEST_HARNESS_MAIN
