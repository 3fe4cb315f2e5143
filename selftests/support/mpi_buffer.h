/* SPDX-License-Identifier: MIT */
/*
 * Buffers of blocks of words, laid out by one of a few datatypes, and what each must hold in the
 * end. Where a word lies is worked out here by hand, so that the library is not its own judge.
 */
#ifndef SELFTESTS_SUPPORT_MPI_BUFFER_H
#define SELFTESTS_SUPPORT_MPI_BUFFER_H

#include <mpi.h>
#include <string.h>

#include "selftests/support/check.h"
#include "selftests/support/random.h"

#define MAX_BLOCKS   40
#define MARGIN_WORDS 8
#define WORD	     ((long)sizeof(uint32_t))

/* All in words. Blocks have an even number, so that any shape can hold them. */
static struct shape {
	int nr_words, places[2], extent;
	MPI_Datatype type;
} shapes[] = {
	{ 1, { 0 }, 1, MPI_UNSIGNED },	       { 2, { 0, 1 }, 2, MPI_DATATYPE_NULL },
	{ 1, { 5 }, 1, MPI_DATATYPE_NULL },    { 1, { 0 }, 3, MPI_DATATYPE_NULL },
	{ 2, { 3, 1 }, 4, MPI_DATATYPE_NULL }, { 2, { -2, -1 }, -3, MPI_DATATYPE_NULL },
};

#define NR_SHAPES (sizeof(shapes) / sizeof(shapes[0]))

static inline void shapes_create(void)
{
	for (struct shape *shape = shapes + 1; shape < shapes + NR_SHAPES; shape++) {
		MPI_Datatype words;

		MPI_Type_create_indexed_block(shape->nr_words, 1, shape->places, MPI_UNSIGNED,
					      &words);
		MPI_Type_create_resized(words, 0, shape->extent * WORD, &shape->type);
		MPI_Type_commit(&shape->type);
		MPI_Type_free(&words);
	}
}

static inline const struct shape *any_shape(struct rng *rng)
{
	return &shapes[rng_below(rng, 3) ? rng_below(rng, NR_SHAPES) : 0];
}

static inline long word_place(const struct shape *shape, long word)
{
	return word / shape->nr_words * shape->extent + shape->places[word % shape->nr_words];
}

enum spacing { END_TO_END, SCATTERED, OWN_TYPES };

struct buffer {
	uint32_t *memory, *expected, *base;
	long nr_words;
	const struct shape *shapes[MAX_BLOCKS];
	long starts[MAX_BLOCKS]; /* from .base */

	/* For the calls. Displacements are in bytes where blocks have their own types. */
	struct {
		int counts[MAX_BLOCKS], displacements[MAX_BLOCKS];
		MPI_Aint offsets[MAX_BLOCKS];
		MPI_Datatype types[MAX_BLOCKS];
	} arguments;
};

/* Returns how far from .base the blocks reach. */
static inline long buffer_lay_out(struct buffer *buffer, struct rng *rng, enum spacing spacing,
				  const int *lengths, int nr_blocks)
{
	int first = spacing == END_TO_END ? 0 : (int)rng_below(rng, nr_blocks);
	const struct shape *shape = any_shape(rng);
	long next = spacing == SCATTERED ? -(long)rng_below(rng, 3) : 0;

	buffer->shapes[0] = shape;
	buffer->arguments.types[0] = shape->type;
	for (int n = 0; n < nr_blocks; n++) {
		int i = (first + n) % nr_blocks, count;

		shape = spacing == OWN_TYPES ? any_shape(rng) : shape;
		count = lengths[i] / shape->nr_words;
		buffer->shapes[i] = shape;
		buffer->arguments.types[i] = shape->type;
		buffer->arguments.counts[i] = count;
		if (spacing == OWN_TYPES) {
			long span = (long)count * abs(shape->extent);

			buffer->starts[i] = next + (shape->extent < 0 ? span : 0);
			buffer->arguments.offsets[i] = buffer->starts[i] * WORD;
			buffer->arguments.displacements[i] = (int)(buffer->starts[i] * WORD);
			next += span + MARGIN_WORDS;
		} else {
			buffer->starts[i] = next * shape->extent;
			buffer->arguments.displacements[i] = (int)next;
			next += count + (spacing == SCATTERED ? (long)rng_below(rng, 3) : 0);
		}
	}
	return spacing == OWN_TYPES ? next : next * shape->extent;
}

static inline void buffer_create(struct buffer *buffer, struct rng *rng, enum spacing spacing,
				 const int *lengths, int nr_blocks)
{
	long reach = buffer_lay_out(buffer, rng, spacing, lengths, nr_blocks);
	long margin = 3L * MARGIN_WORDS;

	buffer->nr_words = labs(reach) + 2 * margin;
	buffer->memory = malloc(2 * buffer->nr_words * WORD);
	CHECK(buffer->memory);
	memset(buffer->memory, (int)rng_below(rng, 256), 2 * buffer->nr_words * WORD);
	buffer->expected = buffer->memory + buffer->nr_words;
	buffer->base = buffer->memory + margin + (reach < 0 ? -reach : 0);
}

static inline uint32_t *buffer_word(const struct buffer *buffer, int block, long word)
{
	return buffer->base + buffer->starts[block] + word_place(buffer->shapes[block], word);
}

static inline void buffer_expect(struct buffer *buffer, int block, long word, uint32_t value)
{
	buffer_word(buffer, block, word)[buffer->nr_words] = value;
}

static inline void buffer_set(struct buffer *buffer, int block, long word, uint32_t value)
{
	*buffer_word(buffer, block, word) = value;
	buffer_expect(buffer, block, word, value);
}

/* Frees it. Gaps and margins count too. */
static inline bool buffer_was_right(struct buffer *buffer)
{
	bool right = !memcmp(buffer->memory, buffer->expected, buffer->nr_words * WORD);

	free(buffer->memory);
	return right;
}

/* A number that every rank can work out. */
static inline uint32_t hash_of(uint64_t seed, int from, int to, long word)
{
	struct rng rng = { seed + ((uint64_t)from << 52) + ((uint64_t)to << 40) + word };

	return (uint32_t)rng_next(&rng);
}

/* Blocks unless @request is given. */
#define EITHER(blocking, nonblocking, request, ...) \
	CHECK_EQ((request) ? nonblocking(__VA_ARGS__, request) : blocking(__VA_ARGS__), MPI_SUCCESS)

/* A buffer as the arguments of a call. */
#define AS_EVEN(address, buffer) address, (buffer)->arguments.counts[0], (buffer)->arguments.types[0]
#define AS_VARIED(address, buffer) \
	address, (buffer)->arguments.counts, (buffer)->arguments.displacements, (buffer)->arguments.types[0]
#define AS_TYPED(address, buffer, places) \
	address, (buffer)->arguments.counts, (buffer)->arguments.places, (buffer)->arguments.types

#endif
