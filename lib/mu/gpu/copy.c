// SPDX-License-Identifier: MIT
/*
 * Copying and combining where a side is on a device. Contiguous data is the driver's to copy. Any
 * other layout takes a kernel, and the host's side of it goes packed through pinned memory.
 */
#include "lib/mu/gpu/gpu.h"

#define MAX_WORD_BYTES 16

/* The device delivers so much in the time that it takes to ask for it. */
#define READ_AHEAD_BYTES (256 << 10)

static const struct gpu_kernel copy_kernel = { .op = GPU_COPY };

/* The pieces that one launch will move. */
struct batch {
	struct gpu_queue *queue;
	struct gpu_kernel kernel;
	size_t nr_pieces;
	uint64_t alignments; /* every address, stride and size, or-ed together */
};

static void submit(struct batch *batch)
{
	const struct gpu_piece *first = batch->queue->pieces;
	struct gpu_kernel kernel = batch->kernel;

	if (kernel.op == GPU_COPY)
		kernel.bytes = 1U << __builtin_ctzll(batch->alignments | MAX_WORD_BYTES);
	if (kernel.op == GPU_COPY && batch->nr_pieces == 1 && first->count == 1)
		mu_gpu->copy(batch->queue, first->to, first->from, first->bytes);
	else
		mu_gpu->launch(batch->queue, kernel, batch->nr_pieces);
	batch->nr_pieces = 0;
	batch->alignments = 0;
}

static uint64_t alignments_of(const struct mu_span *span)
{
	return span->address | span->bytes | (span->count > 1 ? span->stride : 0);
}

static void add_piece(void *cookie, const struct mu_span *to, const struct mu_span *from)
{
	struct batch *batch = cookie;

	if (batch->nr_pieces == GPU_MAX_PIECES) {
		submit(batch);
		mu_gpu->wait(batch->queue);
	}
	batch->queue->pieces[batch->nr_pieces++] = (struct gpu_piece){ to->address,   to->stride,
								       from->address, from->stride,
								       to->bytes,     to->count };
	batch->alignments |= alignments_of(to) | alignments_of(from);
}

/* The queue must be idle, and its kernels able to reach both sides unless those are contiguous. */
static void start_move(struct gpu_queue *queue, struct mu_iter to, struct mu_iter from,
		       uint64_t bytes, struct gpu_kernel kernel)
{
	struct batch batch = { .queue = queue, .kernel = kernel };

	mu_iter_for_each_pair(&to, &from, bytes, add_piece, &batch);
	submit(&batch);
}

static bool is_one_block(const struct mu_iter *iter, uint64_t bytes)
{
	uint64_t covered = bytes;
	struct mu_span span;

	mu_iter_spans(iter, &covered, &span, 1);
	return covered == bytes && (span.count == 1 || span.stride == span.bytes);
}

/* One side of a move, and the context that it is in: NULL on the host. */
struct side {
	const struct mu_iter *iter;
	struct gpu *gpu;
};

static void move_staged(struct gpu_queue *queue, struct side to, struct side from, uint64_t bytes,
			struct gpu_kernel kernel)
{
	struct mu_iter staging = mu_iter_of(queue->staging);

	for (uint64_t done = 0; done < bytes; done += GPU_STAGING_BYTES) {
		struct mu_iter target = mu_iter_after(*to.iter, done);
		struct mu_iter source = mu_iter_after(*from.iter, done);
		uint64_t part = min_size(bytes - done, GPU_STAGING_BYTES);

		if (to.gpu)
			mu_iter_copy(staging, source, part);
		start_move(queue, to.gpu ? target : staging, to.gpu ? staging : source, part,
			   kernel);
		mu_gpu->wait(queue);
		if (!to.gpu)
			mu_iter_copy(target, staging, part);
	}
}

static void move(struct side to, struct side from, uint64_t bytes, struct gpu_kernel kernel)
{
	struct gpu_queue *queue = mu_gpu->queue_get(to.gpu ?: from.gpu, false);

	if (to.gpu == from.gpu || (kernel.op == GPU_COPY && is_one_block(to.iter, bytes) &&
				   is_one_block(from.iter, bytes))) {
		start_move(queue, *to.iter, *from.iter, bytes, kernel);
		mu_gpu->wait(queue);
	} else {
		move_staged(queue, to, from, bytes, kernel);
	}
	mu_gpu->queue_put(queue);
}

bool mu_gpu_copy(const struct mu_iter *to, const struct mu_iter *from, uint64_t bytes)
{
	struct side target = { to, mu_gpu_of(to) }, source = { from, mu_gpu_of(from) };

	if (target.gpu || source.gpu)
		move(target, source, bytes, copy_kernel);
	return target.gpu || source.gpu;
}

static void note_alignments(void *alignments, const struct mu_span *to, const struct mu_span *from)
{
	*(uint64_t *)alignments |= alignments_of(to) | alignments_of(from);
}

bool mu_gpu_combine(struct gpu *gpu, const struct mu_iter *to, const struct mu_iter *from,
		    uint64_t bytes, struct gpu_kernel kernel)
{
	struct side source = { from, mu_gpu_of(from) };
	struct mu_iter staging = { 0 };
	uint64_t alignments = 0;

	mu_iter_for_each_pair(to, source.gpu == gpu ? from : &staging, bytes, note_alignments,
			      &alignments);
	if (alignments % kernel.bytes)
		return false;
	move((struct side){ to, gpu }, source, bytes, kernel);
	return true;
}

static uint8_t *staged_at(const struct mu_read_ahead *ahead, uint64_t offset)
{
	return ahead->queue->staging + (offset - ahead->first) % (2 * READ_AHEAD_BYTES);
}

/* Starts to load the piece that comes after what has landed, of a source that ends at @end. */
static void load_piece(struct mu_read_ahead *ahead, struct mu_iter source, uint64_t end)
{
	source.offset = ahead->landed;
	if (ahead->landed < end)
		start_move(ahead->queue, mu_iter_of(staged_at(ahead, ahead->landed)), source,
			   min_size(end - ahead->landed, READ_AHEAD_BYTES), copy_kernel);
}

bool mu_read_ahead_begin(struct mu_read_ahead *ahead, const struct mu_iter *source, uint64_t left)
{
	struct gpu *gpu = mu_gpu_of(source);

	*ahead = (struct mu_read_ahead){ gpu ? mu_gpu->queue_get(gpu, true) : NULL, source->offset,
					 source->offset };
	if (ahead->queue)
		load_piece(ahead, *source, source->offset + left);
	return ahead->queue;
}

const void *mu_read_ahead_next(struct mu_read_ahead *ahead, const struct mu_iter *source,
			       uint64_t left, uint64_t *bytes)
{
	if (source->offset == ahead->landed) {
		mu_gpu->wait(ahead->queue);
		ahead->landed += min_size(left, READ_AHEAD_BYTES);
		load_piece(ahead, *source, source->offset + left);
	}
	*bytes = min_size(*bytes, ahead->landed - source->offset);
	return staged_at(ahead, source->offset);
}

void mu_read_ahead_end(struct mu_read_ahead *ahead)
{
	if (!ahead->queue)
		return;
	mu_gpu->wait(ahead->queue);
	mu_gpu->queue_put(ahead->queue);
	ahead->queue = NULL;
}
