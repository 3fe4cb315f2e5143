// SPDX-License-Identifier: MIT
/*
 * The input builds types, each from those before, and then changes words of the last one's
 * serialised form and mends the checksum. What was built must open again. Whatever opens must
 * serialise to the same bytes, and lay out each byte where a plain walk of those bytes puts it.
 */
#include <endian.h>

#include "lib/pami/core/attributes.h"
#include "lib/pami/type/datatype.h"
#include "lib/util/error.h"
#include "lib/util/hash.h"
#include "selftests/fuzz/fuzz.h"

#define MAX_TYPES 6
#define MAX_WORDS 2048
#define WINDOW_BYTES 48

/* The format, as Documentation/types.md gives it. */
enum { SIZE = 2, EXTENT, ATOM, NR_RUNS = 7, HEAD_WORDS };
enum { OFFSET, STRIDE, COUNT, BYTES, START, LIST, RUN_WORDS };

static uint64_t words[MAX_WORDS];
static size_t nr_words;

/* The real one would bring in clients and contexts. */
pami_result_t query_attributes(const void *object, attribute_fn attribute,
			       pami_configuration_t wanted[], size_t count, const char *call)
{
	abort();
}

static uint64_t field(uint64_t run, int which)
{
	return le64toh(words[HEAD_WORDS + run * RUN_WORDS + which]);
}

/* Where the packed byte @offset lies, by the serialised form alone. */
static uint64_t place_of(uint64_t offset)
{
	uint64_t run = le64toh(words[NR_RUNS]) - 1, place = 0;

	for (;;) {
		place += field(run, OFFSET) + offset / field(run, BYTES) * field(run, STRIDE);
		offset %= field(run, BYTES);
		if (!(field(run, LIST) >> 32))
			return place + offset;
		for (run = (uint32_t)field(run, LIST);
		     offset >= field(run, COUNT) * field(run, BYTES); run++)
			offset -= field(run, COUNT) * field(run, BYTES);
	}
}

/* @handle holds the serialised type, moved by @shift. Nothing is read or written there. */
static void check_layout(pami_type_t handle, uint64_t offset, uint64_t bytes, uint64_t shift)
{
	struct mu_iter view = datatype_iter(datatype_of(handle, __func__), 0, offset);
	uint64_t covered = bytes, low, length;
	bool is_bounded = mu_iter_bounds(&view, bytes, &low, &length);
	struct mu_span spans[WINDOW_BYTES];
	size_t nr_spans = mu_iter_spans(&view, &covered, spans, ARRAY_SIZE(spans));

	CHECK_EQ(covered, bytes);
	for (const struct mu_span *span = spans; span < spans + nr_spans; span++) {
		CHECK(span->bytes && span->count);
		for (uint64_t i = 0; i < span->count * span->bytes; i++, covered--) {
			uint64_t place = span->address + i / span->bytes * span->stride +
					 i % span->bytes;

			CHECK_EQ(place, place_of(offset++) + shift);
			CHECK(!is_bounded || place - low < length);
		}
	}
	CHECK_EQ(covered, 0);
}

/* Only a type that is too deep may be refused a place in another. */
static void check_as_subtype(pami_type_t type, uint64_t offset, uint64_t size)
{
	pami_type_t outer, again;
	size_t bytes;
	void *form;

	CHECK_EQ(PAMI_Type_create(&outer), PAMI_SUCCESS);
	CHECK_EQ(PAMI_Type_add_typed(outer, type, 5, 1, 3), PAMI_SUCCESS);
	if (PAMI_Type_complete(outer, 1) == PAMI_SUCCESS) {
		check_layout(outer, offset, min_size(size - offset, WINDOW_BYTES), 5);
		CHECK_EQ(PAMI_Type_serialize(outer, &form, &bytes), PAMI_SUCCESS);
		CHECK_EQ(PAMI_Type_deserialize(&again, form, bytes), PAMI_SUCCESS);
		PAMI_Type_destroy(&again);
	} else {
		CHECK(strstr(error_text(), "deep"));
	}
	PAMI_Type_destroy(&outer);
}

static void check_opened(pami_type_t type, struct input *input)
{
	uint64_t size = le64toh(words[SIZE]), offset = take_number(input) % INT64_MAX;
	size_t bytes;
	void *form;

	CHECK_EQ(PAMI_Type_serialize(type, &form, &bytes), PAMI_SUCCESS);
	CHECK(bytes == nr_words * sizeof(words[0]) && !memcmp(form, words, bytes));
	if (!size)
		return;
	CHECK_EQ(place_of(size) - place_of(0), le64toh(words[EXTENT]));
	check_layout(type, offset, WINDOW_BYTES, 0);
	check_as_subtype(type, offset % size, size);
}

/* From memory that ends where the form does, at an odd address. */
static bool opens(size_t bytes, struct input *input)
{
	static const char prefix[] = "PAMI_Type_deserialize: ";
	uint8_t *copy = malloc(bytes + 1);
	pami_result_t result;
	pami_type_t type;

	CHECK(copy);
	error_record("%s", "");
	result = PAMI_Type_deserialize(&type, memcpy(copy + 1, words, bytes), bytes);
	free(copy);
	if (result != PAMI_SUCCESS) {
		CHECK_EQ(result, PAMI_INVAL);
		CHECK(!strncmp(error_text(), prefix, strlen(prefix)) &&
		      error_text()[strlen(prefix)]);
		return false;
	}
	check_opened(type, input);
	PAMI_Type_destroy(&type);
	return true;
}

static void add_something(pami_type_t type, pami_type_t *earlier, size_t nr_earlier,
			  struct input *input)
{
	uint64_t offset = take_number(input), count = take_number(input);
	uint64_t stride = take_number(input);
	unsigned int choice = take_below(input, nr_earlier + 2);

	if (choice < nr_earlier)
		PAMI_Type_add_typed(type, earlier[choice], offset, count, stride);
	else if (choice == nr_earlier)
		PAMI_Type_add_simple(type, take_number(input), offset, count, stride);
	else
		PAMI_Type_add_typed(
			type, (void *)&predefined_types[take_below(input, NR_PREDEFINED_TYPES)],
			offset, count, stride);
}

/* Returns false if the form is too long to keep. */
static bool build(struct input *input)
{
	size_t nr_types = 1 + take_below(input, MAX_TYPES), bytes = 0;
	pami_type_t types[MAX_TYPES];
	void *form = NULL;

	for (size_t i = 0; i < nr_types; i++) {
		CHECK_EQ(PAMI_Type_create(&types[i]), PAMI_SUCCESS);
		for (unsigned int left = take_below(input, 5); left; left--)
			add_something(types[i], types, i, input);
		if (PAMI_Type_complete(types[i], take_number(input)) != PAMI_SUCCESS)
			CHECK_EQ(PAMI_Type_complete(types[i], 1), PAMI_SUCCESS);
		CHECK_EQ(PAMI_Type_serialize(types[i], &form, &bytes), PAMI_SUCCESS);
	}
	nr_words = bytes / sizeof(words[0]);
	if (nr_words <= MAX_WORDS)
		memcpy(words, form, bytes);
	for (size_t i = 0; i < nr_types; i++)
		PAMI_Type_destroy(&types[i]);
	return nr_words <= MAX_WORDS;
}

static void change_a_word(struct input *input)
{
	uint64_t *word = &words[take_number(input) % (nr_words - 1)];
	uint64_t base = take_below(input, 2) ? le64toh(*word) : 0;

	*word = htole64(base + take_number(input));
	words[nr_words - 1] =
		htole64(fnv1a_hash(FNV1A_START, words, (nr_words - 1) * sizeof(*word)));
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	struct input input = { data, size };
	size_t bytes;

	if (!build(&input))
		return 0;
	bytes = nr_words * sizeof(words[0]);
	CHECK(opens(bytes, &input));
	CHECK(!opens(take_number(&input) % bytes, &input));
	for (int i = 0; i < 8 && input.left; i++) {
		change_a_word(&input);
		opens(bytes, &input);
	}
	words[take_number(&input) % nr_words] ^= 1;
	CHECK(!opens(bytes, &input));
	return 0;
}
