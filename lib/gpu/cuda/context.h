/* SPDX-License-Identifier: MIT */
/* What the files of the CUDA plug-in share. */
#ifndef LIB_GPU_CUDA_CONTEXT_H
#define LIB_GPU_CUDA_CONTEXT_H

#include "lib/gpu/cuda/driver.h"
#include "lib/gpu/gpu.h"
#include "lib/util/cancel.h"

#define NR_WORD_SIZES 5
#define KERNEL_NAME "move"

struct cuda_queue;

/* After a reset of the device, a context may have the same handle, but never the same id. */
struct gpu {
	struct gpu *older;
	void *context;
	unsigned long long id;
	bool syncs_memops; /* for all its memory */
	unsigned int nr_syncing; /* threads in sync_memops() */

	struct mutex lock; /* guards the rest */
	struct cuda_queue *idle_queues;
	unsigned int nr_taken_queues;
	uint64_t scratch, scratch_bytes;
	bool scratch_is_taken;
	void *kernels[NR_GPU_OPS][NR_GPU_NUMBERS][NR_WORD_SIZES];
};

extern struct cuda_calls {
	CUDA_CALLS(CUDA_POINTER)
} cuda;

/* Ends the job unless @result is 0. */
void cuda_check(int result, const char *call);

#define must(call, ...) cuda_check(cuda.call(__VA_ARGS__), #call)

struct thread_state {
	int cancel_state, capture_mode;
};

/* Makes the context current in this thread, which cannot be cancelled until it leaves. */
struct thread_state context_enter(const struct gpu *gpu);
void context_leave(struct thread_state before);

/* queue.c */
struct gpu_queue *queue_get(struct gpu *gpu, bool can_do_without);
void queue_put(struct gpu_queue *queue);
void queue_copy(struct gpu_queue *queue, uint64_t to, uint64_t from, uint64_t bytes);
void queue_launch(struct gpu_queue *queue, struct gpu_kernel kernel, size_t nr_pieces);
void queue_wait(struct gpu_queue *queue);

/* ptx.c. Returns the kernel's function, which takes the address of the pieces. */
void *kernel_function(struct gpu *gpu, struct gpu_kernel kernel);

#endif
