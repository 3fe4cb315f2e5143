// SPDX-License-Identifier: MIT
/*
 * The input is a value, which every reader and a setting of each kind get. They must agree with
 * regular expressions and school arithmetic on what it means.
 */
#include <ctype.h>
#include <errno.h>
#include <regex.h>
#include <unistd.h>

#include "lib/job/settings.h"
#include "lib/util/error.h"
#include "lib/util/parse.h"
#include "selftests/fuzz/fuzz.h"

#define BLANKS "[ \t\n\v\f\r]*"
#define WHOLE(pattern) "^" BLANKS "(" pattern ")" BLANKS "$"
#define QUANTITY(unit) WHOLE("\\+?([0-9]+\\.?[0-9]*|\\.[0-9]+)" BLANKS "(" unit ")")
#define AXIS BLANKS "\\+?0*[1-9][0-9]*" BLANKS
#define NONE UINT64_MAX

/* The first form that matches gives the worth. A list ends with one that has no pattern. */
struct form {
	const char *pattern;
	uint64_t worth;
	regex_t *compiled;
};

#define FORM(text, value) { .pattern = (text), .worth = (value) }

static struct form blank[] = { FORM(WHOLE(""), 0), {} };
static struct form counts[] = { FORM(WHOLE("\\+?[0-9]+"), 1), {} };
static struct form shapes[] = { FORM("^" AXIS "((x|\\*|,|\u00d7)" AXIS "){0,7}$", 1), {} };
static struct form switches[] = {
	FORM(WHOLE("on|y|yes|true|1|enabled?"), true),
	FORM(WHOLE("off|n|no|false|0|disabled?"), false),
	{},
};
static struct form backings[] = {
	FORM(WHOLE("auto|"), BACKING_AUTO),
	FORM(WHOLE("driver"), BACKING_DRIVER),
	FORM(WHOLE("embedded"), BACKING_EMBEDDED),
	{},
};
static struct form sizes[] = {
	FORM(WHOLE("\\+?[0-9]+"), 1),
	FORM(QUANTITY("b|bytes?"), 1),
	FORM(QUANTITY("ki?b?"), 1024),
	FORM(QUANTITY("mi?b?"), 1048576),
	FORM(QUANTITY("gi?b?"), 1073741824),
	FORM(QUANTITY("ti?b?"), 1099511627776),
	{},
};
static struct form times[] = {
	FORM(QUANTITY("us|usec|\u00b5s"), 1000),
	FORM(QUANTITY("ms|msec"), 1000000),
	FORM(QUANTITY("s|secs?|seconds?|"), 1000000000),
	FORM(QUANTITY("m|mins?|minutes?"), 60000000000),
	FORM(QUANTITY("h|hr|hours?"), 3600000000000),
	FORM(QUANTITY("d|days?"), 86400000000000),
	{},
};

static uint64_t worth_of(const char *text, struct form *form)
{
	for (; form->pattern; form++) {
		if (!form->compiled) {
			form->compiled = malloc(sizeof(*form->compiled));
			CHECK(form->compiled && !regcomp(form->compiled, form->pattern,
							 REG_EXTENDED | REG_ICASE | REG_NOSUB));
		}
		if (!regexec(form->compiled, text, 0, NULL, 0))
			return form->worth;
	}
	return NONE;
}

/* Multiplies the digits by the unit, and then strikes off a zero for each decimal. */
static bool amount_of(const char *text, struct form *forms, uint64_t *amount)
{
	uint64_t worth = worth_of(text, forms);
	const char *point = strchr(text, '.');
	size_t decimals = point ? strspn(point + 1, "0123456789") : 0;
	unsigned __int128 number = 0;

	for (; *text && number <= UINT64_MAX; text++)
		if (isdigit((unsigned char)*text))
			number = 10 * number + (*text - '0');
	if (worth == NONE || number > UINT64_MAX || decimals > 19)
		return false;
	for (number *= worth; decimals && number % 10 == 0; decimals--)
		number /= 10;
	*amount = number;
	return !decimals && number <= UINT64_MAX;
}

/* Returns whether the value is taken. A refusal must name the variable. */
static bool is_taken(const char *name, const char *text, struct settings *settings)
{
	char **saved = environ, *only[2] = { NULL, NULL };
	int err;

	CHECK(asprintf(&only[0], "%s=%s", name, text) > 0);
	environ = only;
	err = settings_read(settings);
	environ = saved;
	free(only[0]);
	CHECK(!err || (err == -EINVAL && !strncmp(error_text(), name, strlen(name)) &&
		       strstr(error_text(), "is not valid: use ")));
	return !err;
}

static void check_choices(const char *text)
{
	uint64_t on = worth_of(text, switches), backing = worth_of(text, backings);
	struct settings settings;

	CHECK_EQ(is_taken("SOFTMU_ENGINE", text, &settings) ? settings.engine : NONE, on);
	CHECK_EQ(is_taken("SOFTMU_BACKING", text, &settings) ? settings.backing : NONE, backing);
}

static void check_amounts(const char *text)
{
	uint64_t expected = 0, got = 0;
	struct settings settings;
	bool is_sound;

	is_sound = amount_of(text, counts, &expected);
	CHECK_EQ(word_to_count(word_of(text), &got), is_sound);
	CHECK(!is_sound || got == expected);

	is_sound = amount_of(text, sizes, &expected);
	CHECK_EQ(word_to_bytes(word_of(text), &got), is_sound);
	CHECK(!is_sound || got == expected);
	CHECK_EQ(is_taken("SOFTMU_IMMEDIATE_MAX", text, &settings) ? settings.immediate_max : NONE,
		 is_sound && expected >= 128 && expected <= 16384 ? expected : NONE);

	is_sound = amount_of(text, times, &expected);
	CHECK_EQ(word_to_ns(word_of(text), NSEC_PER_SEC, &got), is_sound);
	CHECK(!is_sound || got == expected);
	is_sound &= expected % NSEC_PER_SEC == 0 && expected <= 86400 * NSEC_PER_SEC;
	CHECK_EQ(is_taken("SOFTMU_DRAIN_SECONDS", text, &settings) ? settings.drain_seconds : NONE,
		 is_sound ? expected / NSEC_PER_SEC : NONE);
}

static void check_shape(const char *text)
{
	struct settings settings;
	bool taken = is_taken("SOFTMU_TORUS", text, &settings);
	struct torus_shape expected = { 0 };
	long double product = 1;

	if (worth_of(text, shapes) == NONE) {
		CHECK(!taken);
		return;
	}
	for (char *next = (char *)text; (next = strpbrk(next, "0123456789"));) {
		expected.sizes[expected.nr_axes] = strtoull(next, &next, 10);
		product *= expected.sizes[expected.nr_axes++];
	}
	CHECK_EQ(taken, product <= UINT32_MAX);
	CHECK(!taken || !memcmp(&settings.torus, &expected, sizeof(expected)));
}

static void check_name(const char *text)
{
	struct word word = word_of(text);
	struct settings settings;

	CHECK_EQ(is_taken("SOFTMU_NET_DEVICE", text, &settings), word.length < 64);
	if (word.length >= 64)
		return;
	CHECK_EQ(strlen(settings.net_device), word.length);
	CHECK(strstr(text, settings.net_device));
}

/* A name of four letters or more is found in spite of any one wrong letter. */
static void check_guess(const char *text)
{
	size_t length = strlen(text);
	char *typed = strdup(text);
	struct guess guess = { .typed = { typed, length } };

	CHECK(typed);
	typed[length / 2] = tolower((unsigned char)text[length / 2]) == 'q' ? 'z' : 'q';
	guess_consider(&guess, "");
	guess_consider(&guess, text);
	if (length >= 4 && length <= 64)
		CHECK(guess.name == text && guess.distance == 1);
	free(typed);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	char *text = take_string(&(struct input){ data, size });

	/* That means the default, which job/settings tests. */
	if (worth_of(text, blank) == NONE) {
		check_choices(text);
		check_amounts(text);
		check_shape(text);
		check_name(text);
		check_guess(text);
	}
	free(text);
	return 0;
}
