// SPDX-License-Identifier: MIT
#include "lib/job/settings.h"

#include <ctype.h>
#include <errno.h>
#include <limits.h>
#include <stdatomic.h>
#include <stddef.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>
#include <unistd.h>

#include "lib/job/error.h"

#define PREFIX "SOFTMU_"

enum { NAME_LENGTH_MAX = 64 };

struct choice {
	const char *word;
	unsigned int value;
};

static const struct choice backings[] = {
	{ "auto", BACKING_AUTO }, { "driver", BACKING_DRIVER }, { "embedded", BACKING_EMBEDDED }, {}
};
static const struct choice yields[] = {
	{ "auto", YIELD_AUTO }, { "on", YIELD_ON }, { "off", YIELD_OFF }, {}
};
static const struct choice links[] = { { "auto", NET_AUTO },
				       { "verbs", NET_VERBS },
				       { "ofi", NET_OFI },
				       {} };
static const struct choice on_off[] = { { "on", true }, { "off", false }, {} };

static const struct synonym {
	const char *word;
	const char *meaning;
} synonyms[] = {
	{ "1", "on" },	{ "y", "on" },	{ "yes", "on" }, { "true", "on" },
	{ "0", "off" }, { "n", "off" }, { "no", "off" }, { "false", "off" },
};

/* A member of struct settings: a bool, an enum, an unsigned int, a shape or a name. */
#define FIELD(member) offsetof(struct settings, member), sizeof(((struct settings *)0)->member)

static const struct setting {
	const char *name;
	size_t offset;
	size_t size;
	unsigned int initial;
	unsigned int min, max; /* of a number, which has no choices */
	bool is_shape, is_name;
	const struct choice *choices;
} table[] = {
	{ PREFIX "BACKING", FIELD(backing), BACKING_AUTO, .choices = backings },
	{ PREFIX "YIELD", FIELD(yield), YIELD_AUTO, .choices = yields },
	{ PREFIX "ENGINE", FIELD(engine), true, .choices = on_off },
	{ PREFIX "IDLE_SUCCESS", FIELD(idle_success), false, .choices = on_off },
	{ PREFIX "DRAIN_SECONDS", FIELD(drain_seconds), 10, .max = 86400 },
	{ PREFIX "IMMEDIATE_MAX", FIELD(immediate_max), IMMEDIATE_MAX, .min = 128,
	  .max = IMMEDIATE_MAX },
	{ PREFIX "NET", FIELD(net), NET_AUTO, .choices = links },
	{ PREFIX "NET_DEVICE", FIELD(net_device), .is_name = true },
	{ PREFIX "NET_INTERFACE", FIELD(net_interface), .is_name = true },
	{ PREFIX "NET_TIMEOUT", FIELD(net_timeout_seconds), 30, .min = 2, .max = 86400 },
	{ PREFIX "TORUS", FIELD(torus), .is_shape = true },
};

enum { NR_SETTINGS = sizeof(table) / sizeof(table[0]) };

/* A value without its surrounding blanks. */
struct word {
	const char *start;
	size_t length;
};

static struct word trim(const char *text)
{
	struct word word = { text, strlen(text) };

	while (word.length && isspace((unsigned char)word.start[word.length - 1]))
		word.length--;
	for (; word.length && isspace((unsigned char)*word.start); word.length--)
		word.start++;
	return word;
}

static bool word_is(struct word word, const char *text)
{
	return strlen(text) == word.length && strncasecmp(word.start, text, word.length) == 0;
}

static bool parse_choice(const struct choice *choice, struct word word, unsigned int *value)
{
	for (size_t i = 0; i < sizeof(synonyms) / sizeof(synonyms[0]); i++)
		if (word_is(word, synonyms[i].word))
			word = trim(synonyms[i].meaning);
	for (; choice->word; choice++) {
		if (word_is(word, choice->word)) {
			*value = choice->value;
			return true;
		}
	}
	return false;
}

static bool parse_number(const struct setting *setting, struct word word, unsigned int *value)
{
	char *end;
	long long number = strtoll(word.start, &end, 10);

	if (end != word.start + word.length || number < setting->min || number > setting->max)
		return false;
	*value = number;
	return true;
}

/* What follows the sign between two sizes, or NULL if @text does not start with one. */
static const char *skip_times(const char *text)
{
	static const char *const signs[] = { "x", "X", "*", ",", "\u00d7" };

	for (size_t i = 0; i < sizeof(signs) / sizeof(signs[0]); i++)
		if (strncmp(text, signs[i], strlen(signs[i])) == 0)
			return text + strlen(signs[i]);
	return NULL;
}

static bool parse_shape(const char *text, struct shape *shape)
{
	unsigned int product = 1;

	for (; text && shape->nr_axes < MAX_AXES; text = skip_times(text)) {
		char *end;
		long long size = strtoll(text, &end, 10);

		if (size < 1 || __builtin_mul_overflow(product, size, &product))
			return false;
		shape->sizes[shape->nr_axes++] = size;
		text = trim(end).start;
		if (!trim(end).length)
			return true;
	}
	return false;
}

static int refuse(const struct setting *setting, const char *text)
{
	const struct choice *choices = setting->choices;

	error_record("%s=\"%.64s\" is not valid: use ", setting->name, text);
	if (setting->is_shape)
		return fail(-EINVAL,
			    "%s1 to %d sizes whose product is the job's size, such as 4x4x2",
			    error_text(), MAX_AXES);
	if (setting->is_name)
		return fail(-EINVAL, "%sa name of at most %zu bytes", error_text(),
			    setting->size - 1);
	if (!choices)
		return fail(-EINVAL, "%sa whole number from %u to %u", error_text(), setting->min,
			    setting->max);
	error_record("%s%s", error_text(), choices[0].word);
	for (size_t i = 1; choices[i].word; i++)
		error_record("%s%s%s", error_text(), choices[i + 1].word ? ", " : " or ",
			     choices[i].word);
	return -EINVAL;
}

static int read_setting(const struct setting *setting, struct settings *settings)
{
	const char *text = getenv(setting->name) ?: "";
	void *field = (char *)settings + setting->offset;
	unsigned int value = setting->initial;
	struct word word = trim(text);

	if (setting->is_name) {
		snprintf(field, setting->size, "%.*s", (int)word.length, word.start);
		return word.length < setting->size ? 0 : refuse(setting, text);
	}
	if (setting->is_shape) {
		*(struct shape *)field = (struct shape){ 0 };
		return word.length && !parse_shape(text, field) ? refuse(setting, text) : 0;
	}
	if (word.length && !(setting->choices ? parse_choice(setting->choices, word, &value) :
						parse_number(setting, word, &value)))
		return refuse(setting, text);
	if (setting->size == sizeof(bool))
		*(bool *)field = value;
	else
		*(unsigned int *)field = value;
	return 0;
}

static unsigned int smaller(unsigned int a, unsigned int b)
{
	return a < b ? a : b;
}

/* Levenshtein's distance from @typed, in any case and cut to NAME_LENGTH_MAX, to @name. */
static unsigned int edit_distance(struct word typed, const char *name)
{
	unsigned int length = smaller(typed.length, NAME_LENGTH_MAX);
	unsigned int row[NAME_LENGTH_MAX + 1];

	for (unsigned int i = 0; i <= length; i++)
		row[i] = i;
	for (; *name; name++) {
		unsigned int diagonal = row[0]++;

		for (unsigned int i = 1; i <= length; i++) {
			bool differs = toupper((unsigned char)typed.start[i - 1]) != *name;
			unsigned int replaced = diagonal + differs;

			diagonal = row[i];
			row[i] = smaller(replaced, smaller(row[i], row[i - 1]) + 1);
		}
	}
	return row[length];
}

static void warn_if_unknown(struct word name)
{
	unsigned int least = UINT_MAX;
	const char *nearest = "";

	for (size_t i = 0; i < NR_SETTINGS; i++) {
		unsigned int distance = edit_distance(name, table[i].name);

		if (!distance && strncmp(name.start, table[i].name, name.length) == 0)
			return;
		if (distance < least) {
			least = distance;
			nearest = table[i].name;
		}
	}
	fprintf(stderr, "softmu: ignoring %.*s, which is no setting; did you mean %s?\n",
		(int)name.length, name.start, nearest);
}

/* Once a job, not once a task: the tasks of a job have the same environment. */
static void warn_of_unknown_names(void)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	const char *task = getenv("PMI_RANK") ?: getenv("PMI_ID") ?: getenv("PMIX_RANK");

	if ((task && strcmp(task, "0") != 0) || atomic_flag_test_and_set(&warned))
		return;
	for (char **entry = environ; entry && *entry; entry++)
		if (strncasecmp(*entry, PREFIX, strlen(PREFIX)) == 0)
			warn_if_unknown((struct word){ *entry, strcspn(*entry, "=") });
}

int settings_read(struct settings *settings)
{
	int err = 0;

	warn_of_unknown_names();
	for (size_t i = 0; i < NR_SETTINGS && !err; i++)
		err = read_setting(&table[i], settings);
	return err;
}
