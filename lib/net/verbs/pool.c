// SPDX-License-Identifier: MIT
/* Registered memory: the link's own buffers, and the caller's regions. */
#include <errno.h>
#include <linux/capability.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "lib/net/verbs/verbs.h"

#define MAX_POOL_BYTES (16 << 20)
#define MIN_POOL_BYTES (512 << 10)

static bool may_lock_any_amount(void)
{
	struct __user_cap_header_struct header = { .version = _LINUX_CAPABILITY_VERSION_3 };
	struct __user_cap_data_struct sets[_LINUX_CAPABILITY_U32S_3] = { 0 };

	return !syscall(SYS_capget, &header, sets) &&
	       (sets[CAP_TO_INDEX(CAP_IPC_LOCK)].effective & CAP_TO_MASK(CAP_IPC_LOCK));
}

static uint64_t lock_limit(void)
{
	struct rlimit limit;

	return getrlimit(RLIMIT_MEMLOCK, &limit) ? RLIM_INFINITY : limit.rlim_cur;
}

/* Returns a positive errno, as verbs do. */
static int lock_pool(struct verbs_pool *pool, size_t bytes)
{
	void *base = mmap(NULL, bytes, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
	int error;

	if (base == MAP_FAILED)
		return errno;
	/* A fork would copy every pinned page at once, for a child that has no use for them. */
	madvise(base, bytes, MADV_DONTFORK);
	pool->mr = ibv_reg_mr(verbs.pd, base, bytes, IBV_ACCESS_LOCAL_WRITE);
	if (!pool->mr) {
		error = errno;
		munmap(base, bytes);
		return error;
	}
	pool->base = base;
	pool->bytes = bytes;
	return 0;
}

static char *fill_list(struct buffer_list *list, char *next, size_t share, size_t buffer_bytes)
{
	list->nr_buffers = share / buffer_bytes;
	for (uint32_t i = 0; i < list->nr_buffers; i++, next += buffer_bytes)
		buffer_list_push(list, next);
	return next;
}

/* Most of the pool is for receives: those are divided among all peers, while sends take turns. */
static void divide_pool(struct verbs_pool *pool, uint32_t max_receives)
{
	size_t sixteenth = pool->bytes / 16;
	char *next;

	pool->nr_receives = min_u64(12 * sixteenth / LINK_FRAME_BYTES, max_receives);
	next = receive_buffer(pool->nr_receives);
	next = fill_list(&pool->free_lists[BUFFER_LARGE], next, 3 * sixteenth, LINK_FRAME_BYTES);
	fill_list(&pool->free_lists[BUFFER_SMALL], next, sixteenth, SMALL_BUFFER_BYTES);
}

int pool_open(uint32_t max_receives)
{
	size_t bytes = min_u64(MAX_POOL_BYTES, verbs.port.device.max_mr_size);
	uint64_t limit = lock_limit();
	int error = ENOMEM;

	/* Leave half of the limit for queues, and for the memory that RDMA moves. */
	if (!may_lock_any_amount())
		bytes = min_u64(bytes, limit / 2);
	/* Something else in the process may have used some of the limit. */
	for (; bytes >= MIN_POOL_BYTES && error == ENOMEM; bytes /= 2)
		error = lock_pool(&verbs.pool, bytes);
	if (error == ENOMEM && limit != RLIM_INFINITY)
		return verbs_fail(
			-ENOMEM,
			"too little memory can be locked: 'ulimit -l' is %llu KiB, and the link needs %u KiB of it",
			(unsigned long long)limit >> 10, 2 * MIN_POOL_BYTES >> 10);
	if (error)
		return verbs_refused("register buffers", error);
	divide_pool(&verbs.pool, max_receives);
	return 0;
}

void pool_close(void)
{
	if (!verbs.pool.mr)
		return;
	ibv_dereg_mr(verbs.pool.mr);
	munmap(verbs.pool.base, verbs.pool.bytes);
}

int pool_post_receive(uint32_t index)
{
	struct ibv_sge buffer = {
		.addr = (uintptr_t)receive_buffer(index),
		.length = LINK_FRAME_BYTES,
		.lkey = verbs.pool.mr->lkey,
	};
	struct ibv_recv_wr wr = { .wr_id = 2 * index + 1, .sg_list = &buffer, .num_sge = 1 }, *bad;

	return ibv_post_srq_recv(verbs.srq, &wr, &bad);
}

/* No relaxed ordering: a frame must not overtake the bytes that were written before it. */
int memory_open(void *start, size_t bytes, bool writable, struct link_memory **memory)
{
	unsigned int access = IBV_ACCESS_REMOTE_READ;
	struct ibv_mr *mr = NULL;

	if (writable)
		access |= IBV_ACCESS_LOCAL_WRITE | IBV_ACCESS_REMOTE_WRITE;
	/* Before Linux 5.12 a child gets no registered page, and a partial page has other data. */
	if (ibv_is_fork_initialized() == IBV_FORK_ENABLED &&
	    ((uintptr_t)start | bytes) % getpagesize())
		return verbs_fail(-EINVAL, "this kernel registers only whole pages");
	/* NICs refuse an empty region, and check no key for an empty transfer. */
	if (bytes) {
		mr = ibv_reg_mr(verbs.pd, start, bytes, access);
		if (!mr)
			return verbs_refused("register memory", errno);
	}
	*memory = malloc(sizeof(**memory));
	if (!*memory) {
		if (mr)
			ibv_dereg_mr(mr);
		return verbs_fail(-ENOMEM, "out of memory");
	}
	(*memory)->mr = mr;
	return 0;
}

void memory_close(struct link_memory *memory)
{
	if (memory->mr && !verbs_inherited())
		ibv_dereg_mr(memory->mr);
	free(memory);
}

/* One key serves all peers: a closed peer has no queue pair on which to use the key. */
int memory_export_key(struct link_peer *peer, struct link_memory *memory, const void *byte,
		      struct link_key *key)
{
	*key = (struct link_key){ memory->mr ? memory->mr->rkey : 0, (uintptr_t)byte };
	return 0;
}
