/* SPDX-License-Identifier: MIT */
/*
 * What the fuzz targets share. Each is linked ahead of the library's objects, so a function that it
 * defines under one of the library's names stands in for the library's.
 */
#ifndef SELFTESTS_FUZZ_FUZZ_H
#define SELFTESTS_FUZZ_FUZZ_H

#include <string.h>

#include "lib/util/base.h"
#include "selftests/support/check.h"

/* libFuzzer takes the exit of a failed CHECK() for a crash, and keeps the input. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* The input, as a series of choices. Past its end every choice is 0. */
struct input {
	const uint8_t *next;
	size_t left;
};

static inline void take_bytes(struct input *input, void *to, size_t bytes)
{
	size_t there = min_size(bytes, input->left);

	memset(to, 0, bytes);
	memcpy(to, input->next, there);
	input->next += there;
	input->left -= there;
}

/* @bound is 1 to 256. */
static inline unsigned int take_below(struct input *input, unsigned int bound)
{
	uint8_t byte;

	take_bytes(input, &byte, 1);
	return byte % bound;
}

/* Mostly small, of either sign; sometimes beside a power of two; sometimes anything. */
static inline uint64_t take_number(struct input *input)
{
	unsigned int form = take_below(input, 256);
	uint64_t number;

	if (form < 160)
		return form % 40;
	if (form < 192)
		return -(uint64_t)(form - 159);
	if (form < 240)
		return (UINT64_C(1) << take_below(input, 64)) + form % 3 - 1;
	take_bytes(input, &number, sizeof(number));
	return number;
}

/* All that is left, up to any zero byte, in memory of just that size; for free(). */
static inline char *take_string(struct input *input)
{
	char *text = strndup((const char *)input->next, input->left);

	CHECK(text);
	input->left = 0;
	return text;
}

#endif
