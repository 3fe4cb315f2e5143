// SPDX-License-Identifier: MIT
#include "lib/util/parse.h"

#include <string.h>

#include "lib/util/base.h"

#define GUESSED_LENGTH_MAX 64

/* A unit of measure. Its spellings are separated by blanks. */
struct suffix {
	const char *spellings;
	uint64_t multiplier;
};

static const struct suffix byte_suffixes[] = {
	{ "b byte bytes", 1 },
	{ "k kb ki kib", UINT64_C(1) << 10 },
	{ "m mb mi mib", UINT64_C(1) << 20 },
	{ "g gb gi gib", UINT64_C(1) << 30 },
	{ "t tb ti tib", UINT64_C(1) << 40 },
	{}
};

static const struct suffix time_suffixes[] = {
	{ "us usec \u00b5s", NSEC_PER_USEC },
	{ "ms msec", NSEC_PER_MSEC },
	{ "s sec secs second seconds", NSEC_PER_SEC },
	{ "m min mins minute minutes", 60 * NSEC_PER_SEC },
	{ "h hr hour hours", 3600 * NSEC_PER_SEC },
	{ "d day days", 86400 * NSEC_PER_SEC },
	{}
};

/* Not <ctype.h>: in a Turkish locale, I is not the capital of i. */
static int lower(char letter)
{
	return letter >= 'A' && letter <= 'Z' ? letter - 'A' + 'a' : letter;
}

static bool is_blank(char letter)
{
	return letter == ' ' || (letter >= '\t' && letter <= '\r');
}

static struct word trim(const char *start, const char *end)
{
	while (start < end && is_blank(*start))
		start++;
	while (start < end && is_blank(end[-1]))
		end--;
	return (struct word){ start, end - start };
}

struct word word_of(const char *text)
{
	return trim(text, text + strlen(text));
}

struct word word_split(const char **text, const char *separators)
{
	const char *start = *text, *end = start + strcspn(start, separators);

	*text = *end ? end + 1 : NULL;
	return trim(start, end);
}

static bool equal_ignoring_case(struct word a, struct word b)
{
	if (a.length != b.length)
		return false;
	for (size_t i = 0; i < a.length; i++)
		if (lower(a.start[i]) != lower(b.start[i]))
			return false;
	return true;
}

bool word_is(struct word word, const char *text)
{
	return equal_ignoring_case(word, (struct word){ text, strlen(text) });
}

static bool is_among(struct word word, const char *spellings)
{
	while (spellings)
		if (equal_ignoring_case(word, word_split(&spellings, " ")))
			return true;
	return false;
}

bool word_to_switch(struct word word, bool *on)
{
	*on = is_among(word, "on yes y true 1 enable enabled");
	return *on || is_among(word, "off no n false 0 disable disabled");
}

/* A decimal number, held exactly as .digits / .divisor, and what follows it. */
struct quantity {
	uint64_t digits, divisor;
	struct word suffix;
};

static bool read_quantity(struct word word, struct quantity *quantity)
{
	const char *next = word.start, *end = word.start + word.length;
	bool has_digit = false, has_point = false;

	*quantity = (struct quantity){ .divisor = 1 };
	for (next += next < end && *next == '+'; next < end; next++) {
		if (*next == '.' && !has_point) {
			has_point = true;
			continue;
		}
		if (*next < '0' || *next > '9')
			break;
		has_digit = true;
		if (__builtin_mul_overflow(quantity->digits, 10, &quantity->digits) ||
		    __builtin_add_overflow(quantity->digits, *next - '0', &quantity->digits) ||
		    __builtin_mul_overflow(quantity->divisor, has_point ? 10 : 1,
					   &quantity->divisor))
			return false;
	}
	quantity->suffix = trim(next, end);
	return has_digit;
}

/* A number with no suffix is multiplied by @bare, or refused if that is 0. Nothing is rounded. */
static bool parse_scaled(struct word word, const struct suffix *suffixes, uint64_t bare,
			 uint64_t *result)
{
	struct quantity quantity;
	unsigned __int128 product;
	uint64_t multiplier;

	if (!read_quantity(word, &quantity))
		return false;
	while (suffixes->spellings && !is_among(quantity.suffix, suffixes->spellings))
		suffixes++;
	multiplier = quantity.suffix.length ? suffixes->multiplier : bare;
	product = (unsigned __int128)quantity.digits * multiplier;
	if (!multiplier || product % quantity.divisor || product / quantity.divisor > UINT64_MAX)
		return false;
	*result = product / quantity.divisor;
	return true;
}

/* A count may have no decimal point: some people write a thousand as 1.000. */
bool word_to_count(struct word word, uint64_t *count)
{
	return !memchr(word.start, '.', word.length) &&
	       parse_scaled(word, &(struct suffix){ 0 }, 1, count);
}

bool word_to_bytes(struct word word, uint64_t *bytes)
{
	return word_to_count(word, bytes) || parse_scaled(word, byte_suffixes, 0, bytes);
}

bool word_to_ns(struct word word, uint64_t bare_ns, uint64_t *ns)
{
	return parse_scaled(word, time_suffixes, bare_ns, ns);
}

/* Levenshtein's distance. */
static size_t edit_distance(struct word typed, const char *name)
{
	size_t row[GUESSED_LENGTH_MAX + 1];

	for (size_t i = 0; i <= typed.length; i++)
		row[i] = i;
	for (; *name; name++) {
		size_t diagonal = row[0]++;

		for (size_t i = 1; i <= typed.length; i++) {
			size_t replaced = diagonal + (lower(typed.start[i - 1]) != lower(*name));

			diagonal = row[i];
			row[i] = min_size(replaced, min_size(row[i], row[i - 1]) + 1);
		}
	}
	return row[typed.length];
}

/* A name is near if the edit distance is at most half the length of the longer string. */
void guess_consider(struct guess *guess, const char *name)
{
	size_t distance;

	if (guess->typed.length > GUESSED_LENGTH_MAX)
		return;
	distance = edit_distance(guess->typed, name);
	if (2 * distance > guess->typed.length && 2 * distance > strlen(name))
		return;
	if (!guess->name || distance < guess->distance) {
		guess->name = name;
		guess->distance = distance;
	}
}
