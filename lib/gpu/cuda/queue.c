// SPDX-License-Identifier: MIT
/* Streams with their pinned buffers, and the work that goes on them. */
#include "lib/gpu/cuda/context.h"
#include "lib/util/base.h"

/* This bounds the pinned memory of transfers that only go faster with it. */
#define MAX_OPTIONAL_QUEUES 16

#define WARP_THREADS 32
#define BLOCK_THREADS 256
#define WORDS_PER_THREAD 4

/* So many blocks fill any device. Each has to fetch its piece from host memory. */
#define MAX_BLOCKS 2048

/* All of it is pinned, and lasts as long as its context. */
struct cuda_queue {
	uint8_t staging[GPU_STAGING_BYTES];
	struct gpu_piece pieces[GPU_MAX_PIECES];
	struct gpu_queue shown;
	struct gpu *gpu;
	void *stream;
	struct cuda_queue *next;
};

static struct cuda_queue *whole(struct gpu_queue *queue)
{
	return container_of(queue, struct cuda_queue, shown);
}

static struct cuda_queue *create(struct gpu *gpu, bool may_fail)
{
	struct thread_state before = context_enter(gpu);
	struct cuda_queue *queue = NULL;
	int result = cuda.cuMemHostAlloc((void **)&queue, sizeof(*queue),
					 CUDA_HOST_PORTABLE | CUDA_HOST_DEVICE_MAP);

	if (!may_fail)
		cuda_check(result, "cuMemHostAlloc");
	if (!result) {
		queue->shown = (struct gpu_queue){ queue->pieces, queue->staging };
		queue->gpu = gpu;
		queue->next = NULL;
		must(cuStreamCreate, &queue->stream, CUDA_STREAM_NON_BLOCKING);
	}
	context_leave(before);
	return result ? NULL : queue;
}

struct gpu_queue *queue_get(struct gpu *gpu, bool can_do_without)
{
	struct cuda_queue *queue = NULL;

	mutex_lock(&gpu->lock);
	if (!can_do_without || gpu->nr_taken_queues < MAX_OPTIONAL_QUEUES)
		queue = gpu->idle_queues ?: create(gpu, can_do_without);
	if (queue) {
		gpu->idle_queues = queue->next;
		gpu->nr_taken_queues++;
	}
	mutex_unlock(&gpu->lock);
	return queue ? &queue->shown : NULL;
}

void queue_put(struct gpu_queue *queue)
{
	struct gpu *gpu = whole(queue)->gpu;

	mutex_lock(&gpu->lock);
	whole(queue)->next = gpu->idle_queues;
	gpu->idle_queues = whole(queue);
	gpu->nr_taken_queues--;
	mutex_unlock(&gpu->lock);
}

void queue_copy(struct gpu_queue *queue, uint64_t to, uint64_t from, uint64_t bytes)
{
	struct thread_state before = context_enter(whole(queue)->gpu);

	must(cuMemcpyAsync, to, from, bytes, whole(queue)->stream);
	context_leave(before);
}

/* The grid has a column of blocks for each piece, which is as tall as the largest piece needs. */
void queue_launch(struct gpu_queue *queue, struct gpu_kernel kernel, size_t nr_pieces)
{
	void *function = kernel_function(whole(queue)->gpu, kernel);
	uint64_t words = 0, rows;
	struct thread_state before;

	for (const struct gpu_piece *piece = queue->pieces; piece < queue->pieces + nr_pieces;
	     piece++)
		if (piece->count * piece->bytes > words)
			words = piece->count * piece->bytes;
	words /= kernel.bytes;
	rows = min_size(words / BLOCK_THREADS / WORDS_PER_THREAD, MAX_BLOCKS / nr_pieces) ?: 1;
	before = context_enter(whole(queue)->gpu);
	must(cuLaunchKernel, function, nr_pieces, rows, 1,
	     words > BLOCK_THREADS / 2 ? BLOCK_THREADS : WARP_THREADS, 1, 1, 0,
	     whole(queue)->stream, (void *[]){ &queue->pieces }, NULL);
	context_leave(before);
}

void queue_wait(struct gpu_queue *queue)
{
	struct thread_state before = context_enter(whole(queue)->gpu);

	must(cuStreamSynchronize, whole(queue)->stream);
	context_leave(before);
}
