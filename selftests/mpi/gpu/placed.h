/* SPDX-License-Identifier: MIT */
/* The buffers of mpi_buffer.h, in any kind of memory. */
#ifndef SELFTESTS_MPI_GPU_PLACED_H
#define SELFTESTS_MPI_GPU_PLACED_H

#include "selftests/support/cuda/device.h"
#include "selftests/support/mpi_buffer.h"
#include "selftests/support/mpi_job.h"

#define WORLD MPI_COMM_WORLD
#define IGNORE MPI_STATUS_IGNORE

#define GPU_TEST(name, nr_ranks)		\
	static void gpu_body_##name(void);	\
	MPI_TEST(name, nr_ranks)		\
	{					\
		use_device();			\
		shapes_create();		\
		gpu_body_##name();		\
	}					\
	static void gpu_body_##name(void)

struct placed {
	struct buffer host;
	uint32_t *memory, *base;
};

/* Call this when .host has its contents. */
static inline void place(struct placed *buffer, enum place where)
{
	buffer->memory = upload(where, buffer->host.memory, buffer->host.nr_words * WORD);
	buffer->base = buffer->memory + (buffer->host.base - buffer->host.memory);
}

static inline bool placed_was_right(struct placed *buffer)
{
	download(buffer->host.memory, buffer->memory, buffer->host.nr_words * WORD);
	return buffer_was_right(&buffer->host);
}

/* Plain device memory has the most paths. */
static inline enum place any_place(struct rng *rng)
{
	return rng_below(rng, 3) ? rng_below(rng, NR_PLACES) : ON_DEVICE;
}

/* An even number of words, of any order of magnitude up to 2^@bits. */
static inline int any_length(struct rng *rng, int bits)
{
	return 2 * (int)rng_below(rng, 1 << rng_below(rng, bits));
}

/* Makes a buffer of one block, which has or else expects the words that hash_of() gives for @seed. */
static inline void place_block(struct placed *buffer, struct rng *rng, int length, uint64_t seed,
			       bool has_words)
{
	buffer_create(&buffer->host, rng, END_TO_END, &length, 1);
	for (int word = 0; word < length; word++)
		(has_words ? buffer_set : buffer_expect)(&buffer->host, 0, word,
							 hash_of(seed, 0, 0, word));
	place(buffer, any_place(rng));
}

#define BLOCK(buffer) AS_EVEN((buffer)->base, &(buffer)->host)

#endif
