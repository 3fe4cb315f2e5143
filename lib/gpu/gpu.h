/* SPDX-License-Identifier: MIT */
/*
 * What a GPU's plug-in does for lib/mu/gpu. Any thread may call any operation. One that has no way
 * to fail ends the job if the device reports an error: a half-done copy cannot be reported later.
 */
#ifndef LIB_GPU_GPU_H
#define LIB_GPU_GPU_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define GPU_STAGING_BYTES (2 << 20)
#define GPU_MAX_PIECES 4096

/* One of the program's contexts on a device. It is never freed. */
struct gpu;

/* An allocation of device or managed memory. No other in the process ever has the same .id. */
struct gpu_memory {
	struct gpu *gpu;
	uint64_t start, bytes, id;
	bool is_shareable;
};

/* What another process of the node needs to map an allocation. A key of no bytes opens nothing. */
struct gpu_key {
	uint64_t start, bytes, id;
	uint8_t handle[64];
};

enum gpu_op {
	GPU_COPY,
	GPU_MAX,
	GPU_MIN,
	GPU_SUM,
	GPU_PROD,
	GPU_LAND,
	GPU_LOR,
	GPU_LXOR,
	GPU_BAND,
	GPU_BOR,
	GPU_BXOR,
	NR_GPU_OPS,
};

enum gpu_number { GPU_UNSIGNED, GPU_SIGNED, GPU_REAL, NR_GPU_NUMBERS };

/* Copies or combines aligned words of 1, 2, 4 or 8 .bytes. A copy may also have 16. */
struct gpu_kernel {
	enum gpu_op op;
	enum gpu_number number;
	unsigned int bytes;
};

/* Equal blocks, at a fixed stride on either side. */
struct gpu_piece {
	uint64_t to, to_stride, from, from_stride, bytes, count;
};

/* A stream of work, for one thread at a time. Its two buffers are pinned, and kernels can use them. */
struct gpu_queue {
	struct gpu_piece *pieces;
	uint8_t *staging;
};

struct gpu_ops {
	/* Loads the vendor's driver, but does not initialise it. Returns NULL, or why it cannot. */
	const char *(*start)(void (*die)(const char *text));

	/*
	 * Returns false for host memory. If @is_programs, it also makes sure that the program's
	 * blocking copies to that memory have ended when they return.
	 */
	bool (*find)(uint64_t address, bool is_programs, struct gpu_memory *memory);

	/* Returns a context that the program has made, or NULL. */
	struct gpu *(*any_context)(void);

	/* A caller that @can_do_without gets NULL if many queues are taken. Give back an idle queue. */
	struct gpu_queue *(*queue_get)(struct gpu *gpu, bool can_do_without);
	void (*queue_put)(struct gpu_queue *queue);

	/* The first two only start work. A launch reads the queue's first @nr_pieces until it ends. */
	void (*copy)(struct gpu_queue *queue, uint64_t to, uint64_t from, uint64_t bytes);
	void (*launch)(struct gpu_queue *queue, struct gpu_kernel kernel, size_t nr_pieces);
	void (*wait)(struct gpu_queue *queue);

	/* Device memory for a short time. Returns 0 if there is none. */
	uint64_t (*scratch_get)(struct gpu *gpu, uint64_t bytes);
	void (*scratch_put)(struct gpu *gpu, uint64_t address);

	/* The first fills in .handle. The second returns where the allocation starts here, or 0. */
	bool (*export)(const struct gpu_memory *memory, struct gpu_key *key);
	uint64_t (*map)(struct gpu *gpu, const struct gpu_key *key);
	void (*unmap)(struct gpu *gpu, uint64_t address);
};

#endif
