/* SPDX-License-Identifier: (GPL-2.0 WITH Linux-syscall-note) OR MIT */
/*
 * /dev/softmu.
 *
 * An open file becomes a job with MU_IOCTL_JOB_CREATE, and is from then on the capability to
 * join it: pass it on by fork or over a Unix socket. MU_IOCTL_TASK_JOIN gives a task's file,
 * which takes the other calls, mmap() at mu_segment_offset(), and poll().
 *
 * poll() reports POLLIN while a packet waits in a reception FIFO or a lane of one of the task's
 * units, and POLLPRI while some task of the job is dead.
 *
 * Every argument starts with its size, as the caller was compiled. A shorter one than the driver
 * knows is extended with zeros, down to its first published size; a longer one passes if the
 * excess is zero. Errors common to all calls:
 *
 *   ENOTTY      no such call on this kind of file
 *   E2BIG       unknown trailing data
 *   EOPNOTSUPP  an unknown flag or kind, or a reserved field that is not zero
 *   EINVAL      a wrong value
 *   ENOENT      no such segment
 *   EPERM       another user's job or memory, or another process's task
 *   EDQUOT      a memory limit (a module parameter, or RLIMIT_MEMLOCK for one who is not admitted)
 *   ENOMEM      no memory in the machine, or in the caller's cgroup
 */
#ifndef _UAPI_SOFTMU_IOCTL_H
#define _UAPI_SOFTMU_IOCTL_H

#include <linux/ioctl.h>
#include <linux/types.h>
#include <softmu/layout.h>

#define MU_DEVICE_PATH "/dev/softmu"

/* The numbers carry no size, so they stay as the arguments grow. */
#define MU_IOCTL_TYPE 0xb9

/* On any file: what this driver offers. */
struct mu_info {
	__u32 size;
	__u32 flags;
	__u32 out_abi_version;
	__u32 out_max_tasks;
	__aligned_u64 out_features;
	__aligned_u64 out_user_limit_bytes;
	__aligned_u64 out_user_bytes; /* what the calling user's jobs hold now, in segments */
	__u32 out_admitted; /* 0: a new job's pages would count against RLIMIT_MEMLOCK too */
	__u32 out_reserved;
	__aligned_u64 out_pin_limit_bytes;
	__aligned_u64 out_pinned_bytes;
	__aligned_u64 out_pin_refusals; /* since the user last had no job */
};

/* The fields from .out_admitted on, .out_key, MU_IOCTL_JOB_INSPECT, _F_FINAL and _F_THRIFTY. */
#define MU_FEATURE_BUDGETS 0x1

#define MU_IOCTL_INFO _IO(MU_IOCTL_TYPE, 0x40)

/* On a fresh file. EBUSY: it is a job already. EPROTO: the driver has another ABI version. */
struct mu_job_create {
	__u32 size;
	__u32 flags;
	__u32 abi_version;
	__u32 nr_tasks;
	char name[MU_NAME_BYTES];
	__aligned_u64 out_job_id;
	__aligned_u64 out_key[MU_KEY_WORDS]; /* a secret, for MU_IOCTL_JOB_INSPECT */
};

#define MU_IOCTL_JOB_CREATE _IO(MU_IOCTL_TYPE, 0x41)

/*
 * On a job's file: the calling process becomes a task, and opens its memory to the job's
 * doorbells for as long as it stays dumpable. The task ends with the address space, by exit or
 * exec, or when its file is closed and unmapped. Returns that file, close-on-exec.
 * EBUSY: the number is taken, or has been.
 */
struct mu_task_join {
	__u32 size;
	__u32 flags;
	__u32 task;
	__u32 reserved;
};

#define MU_IOCTL_TASK_JOIN _IO(MU_IOCTL_TYPE, 0x42)

/*
 * Backs a unit or an atomic segment with zeroed pages, charged to the caller, unless another
 * task has done so. .bytes is sizeof(struct mu_unit_pages) for a unit; for atomic pages it
 * includes their header, and is at most a window. EEXIST: it exists with another size.
 */
struct mu_segment_alloc {
	__u32 size;
	__u32 flags;
	__u32 segment;
	__u32 reserved;
	__aligned_u64 bytes;
};

/*
 * After one EDQUOT or ENOMEM, the job's calls with this flag make no new segment. Its tasks thus
 * agree on which segments they must keep elsewhere.
 */
#define MU_SEGMENT_F_FINAL 0x1

#define MU_IOCTL_SEGMENT_ALLOC _IO(MU_IOCTL_TYPE, 0x43)

/* Forgets the segments from .first to .last. Their pages live until they are unmapped. */
struct mu_segment_free {
	__u32 size;
	__u32 flags;
	__u32 first;
	__u32 last;
};

#define MU_IOCTL_SEGMENT_FREE _IO(MU_IOCTL_TYPE, 0x44)

/*
 * Executes up to .limit descriptors (0: all that are there) of one of the caller's injection
 * FIFOs, in order and in the caller's time. The FIFO's head shows how far it came. Any task of the
 * job can write that FIFO, so the call opens the caller's memory to them, dumpable or not.
 *
 *   EBUSY   somebody holds the FIFO's claim
 *   EAGAIN  the descriptor at the head found no room; it stays there
 *
 * A descriptor that fails otherwise is retired, is counted in .failed, and ends the call. It may
 * have moved some bytes and some of its counters.
 *
 *   EFAULT  a bad address           ESRCH  the other task is gone, or (put, get) has not joined
 *   ENOENT  no such unit            EPERM  the other task is not dumpable
 */
struct mu_doorbell {
	__u32 size;
	__u32 flags;
	__u32 segment;
	__u32 limit;
};

/* The caller holds the claim, and keeps it. */
#define MU_DOORBELL_F_CLAIMED 0x1

#define MU_IOCTL_DOORBELL _IO(MU_IOCTL_TYPE, 0x45)

/*
 * Sleeps while the 32-bit word at a file offset holds .expected, as a futex would; these pages
 * take no futexes. ETIMEDOUT, EINTR. It may return 0 with the word unchanged: the end of any task,
 * which also clears every bell, and MU_IOCTL_SEGMENT_FREE wake all the job's sleepers.
 */
struct mu_wait {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
	__s64 timeout_ns; /* negative: none */
	__u32 expected;
	__u32 reserved;
};

#define MU_IOCTL_WAIT _IO(MU_IOCTL_TYPE, 0x46)

/* Wakes those who wait at a file offset; for a unit's bell, also those who poll its task. */
struct mu_wake {
	__u32 size;
	__u32 flags;
	__aligned_u64 offset;
};

#define MU_IOCTL_WAKE _IO(MU_IOCTL_TYPE, 0x47)

/*
 * Pins memory of a task, and returns a close-on-exec file whose MAP_SHARED mappings show it from
 * .out_address on. The range is widened to whole pages, and to multiples of .window (0, or a power
 * of two) as far as the same mappings go. The pages stay pinned until the file is closed and
 * unmapped. They count against the user's budget: a huge page in full, and each page once. Mappings
 * are not inherited by fork().
 *
 * The driver clears the 32-bit word at the file offset .stale_offset, and sets it before the
 * owner's mapping changes in any way. The region may then show old pages: attach afresh. Check
 * the word before each use, after learning from the owner that the memory is ready. On setting the
 * word, the driver also raises the caller's .stale_regions and rings its engine's bell.
 *
 *   EDQUOT  the budget for pins        EAGAIN        the owner keeps changing the mapping
 *   EFAULT  it cannot be pinned        ESRCH, EPERM  as for the doorbell
 */
struct mu_region_attach {
	__u32 size;
	__u32 flags;
	__u32 task;
	__u32 window;
	__aligned_u64 address;
	__aligned_u64 bytes;
	__aligned_u64 stale_offset;
	__aligned_u64 out_address;
	__aligned_u64 out_bytes;
};

/* For anonymous, shmem and hugetlb pages only. Without it the region can never be written. */
#define MU_REGION_F_WRITE 0x1

/* For reading: EFAULT, if pinning would have to copy many untouched pages, or a private file's. */
#define MU_REGION_F_THRIFTY 0x2

#define MU_REGION_MAX_BYTES  (1ULL << 30)
#define MU_REGION_MAX_WINDOW (1U << 21)

#define MU_IOCTL_REGION_ATTACH _IO(MU_IOCTL_TYPE, 0x48)

/*
 * On any open device: returns a close-on-exec file from which read() and pread() give a job's pages.
 * A read ends where a segment does, and SEEK_DATA finds the next. The file keeps the job's memory.
 * ENOENT: there is no such job, or it has another key.
 */
struct mu_job_inspect {
	__u32 size;
	__u32 flags;
	__aligned_u64 job_id;
	__aligned_u64 key[MU_KEY_WORDS];
};

#define MU_IOCTL_JOB_INSPECT _IO(MU_IOCTL_TYPE, 0x49)

#endif
