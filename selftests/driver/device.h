/* SPDX-License-Identifier: MIT */
/* /dev/softmu as the tests use it. Calls return what the driver does: a result, or -errno. */
#ifndef SELFTESTS_DRIVER_DEVICE_H
#define SELFTESTS_DRIVER_DEVICE_H

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdbool.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/mman.h>
#include <unistd.h>

#include <softmu/ioctl.h>

#include "selftests/support/job.h"

#define PAGE	   4096UL
#define UNIT_BYTES sizeof(struct mu_unit_pages)
#define ATOMIC(id) mu_segment(0, MU_SEGMENT_ATOMIC, id)
#define UNIT(task) mu_unit_segment(0, mu_endpoint(task, 0))
#define UNMAPPED   8UL /* an aligned address that is never mapped, and is not "none" */

#define LOAD(word)	   __atomic_load_n(&(word), __ATOMIC_ACQUIRE)
#define STORE(word, value) __atomic_store_n(&(word), value, __ATOMIC_RELEASE)
#define COUNT_OF(array)	   (sizeof(array) / sizeof((array)[0]))

static inline int call(int fd, unsigned long command, void *args)
{
	int result = ioctl(fd, command, args);

	return result < 0 ? -errno : result;
}

#define CALL(fd, command, type, ...) \
	call(fd, command, &(struct type){ .size = sizeof(struct type), __VA_ARGS__ })

static inline int open_device(void)
{
	int fd = open(MU_DEVICE_PATH, O_RDWR);

	CHECK(fd >= 0);
	return fd;
}

static inline struct mu_info driver_info(void)
{
	struct mu_info info = { .size = sizeof(info) };
	int fd = open_device();

	CHECK_EQ(call(fd, MU_IOCTL_INFO, &info), 0);
	close(fd);
	return info;
}

static inline int try_create(int fd, __u32 nr_tasks)
{
	return CALL(fd, MU_IOCTL_JOB_CREATE, mu_job_create, .abi_version = MU_ABI_VERSION,
		    .nr_tasks = nr_tasks, .name = "test");
}

static inline int create_job(__u32 nr_tasks)
{
	int fd = open_device();

	CHECK_EQ(try_create(fd, nr_tasks), 0);
	return fd;
}

static inline int try_join(int job, __u32 number)
{
	return CALL(job, MU_IOCTL_TASK_JOIN, mu_task_join, .task = number);
}

static inline int join(int job, __u32 number)
{
	int fd = try_join(job, number);

	CHECK(fd >= 0);
	return fd;
}

static inline int alloc_segment(int fd, __u32 segment, __u64 bytes)
{
	return CALL(fd, MU_IOCTL_SEGMENT_ALLOC, mu_segment_alloc, .segment = segment,
		    .bytes = bytes);
}

static inline int free_segments(int fd, __u32 first, __u32 last)
{
	return CALL(fd, MU_IOCTL_SEGMENT_FREE, mu_segment_free, .first = first, .last = last);
}

static inline int wait_at(int fd, __u64 offset, __u32 expected, __s64 timeout_ns)
{
	return CALL(fd, MU_IOCTL_WAIT, mu_wait, .offset = offset, .expected = expected,
		    .timeout_ns = timeout_ns);
}

static inline int wake_at(int fd, __u64 offset)
{
	return CALL(fd, MU_IOCTL_WAKE, mu_wake, .offset = offset);
}

static inline int try_map(int fd, __u64 offset, size_t bytes, int protection, int flags)
{
	void *memory = mmap(NULL, bytes, protection, flags, fd, offset);

	return memory == MAP_FAILED ? -errno : munmap(memory, bytes);
}

static inline void *map_segment(int fd, __u32 segment, size_t bytes)
{
	void *memory = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_SHARED, fd,
			    mu_segment_offset(segment));

	CHECK(memory != MAP_FAILED);
	return memory;
}

static inline void *use_segment(int fd, __u32 segment, size_t bytes)
{
	CHECK_EQ(alloc_segment(fd, segment, bytes), 0);
	return map_segment(fd, segment, bytes);
}

/* Private memory, with a page after it that nobody may touch. */
static inline void *guarded_pages(size_t bytes)
{
	char *memory = mmap(NULL, bytes + PAGE, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);

	CHECK(memory != MAP_FAILED);
	CHECK_EQ(mprotect(memory, bytes, PROT_READ | PROT_WRITE), 0);
	return memory;
}

static inline int poll_events(int fd, int timeout_ms)
{
	struct pollfd file = { .fd = fd, .events = POLLIN | POLLPRI };

	return poll(&file, 1, timeout_ms) < 0 ? -errno : file.revents;
}

/* The text stays valid until the next call. */
static inline const char *read_text(const char *path)
{
	static char text[1 << 20];
	int fd = open(path, O_RDONLY);
	size_t length = 0;
	ssize_t got;

	CHECK(fd >= 0);
	while ((got = read(fd, text + length, sizeof(text) - 1 - length)) > 0)
		length += got;
	CHECK_EQ(got, 0);
	close(fd);
	text[length] = '\0';
	return text;
}

static inline void write_text(const char *path, const char *text)
{
	int fd = open(path, O_WRONLY);

	CHECK(fd >= 0);
	CHECK_EQ(write(fd, text, strlen(text)), strlen(text));
	close(fd);
}

static inline const char *read_debugfs(__u64 job_id, const char *name)
{
	char path[96];

	snprintf(path, sizeof(path), "/sys/kernel/debug/softmu/%llu/%s", job_id, name);
	return read_text(path);
}

#endif
