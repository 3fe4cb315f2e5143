// SPDX-License-Identifier: MIT
#include "lib/job/settings.h"

#include <errno.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"
#include "lib/util/error.h"
#include "lib/util/parse.h"

#define PREFIX "SOFTMU_"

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
static const struct choice gpus[] = {
	{ "auto", GPU_AUTO }, { "on", GPU_ON }, { "off", GPU_OFF }, {}
};
static const struct choice links[] = { { "auto", NET_AUTO },
				       { "verbs", NET_VERBS },
				       { "ofi", NET_OFI },
				       {} };
static const struct choice levels[] = {
	{ "off", LOG_OFF }, { "info", LOG_INFO }, { "debug", LOG_DEBUG }, {}
};
static const struct choice on_off[] = { { "on", true }, { "off", false }, {} };

enum setting_kind { KIND_CHOICE, KIND_SECONDS, KIND_BYTES, KIND_NAME, KIND_SHAPE };

/* A member of struct settings: a bool, an enum, an unsigned int, a name or a shape. */
#define FIELD(member) offsetof(struct settings, member), sizeof(((struct settings *)0)->member)

static const struct setting {
	const char *name;
	size_t offset;
	size_t size;
	enum setting_kind kind;
	unsigned int initial;
	unsigned int min, max; /* of seconds or bytes */
	const struct choice *choices;
} table[] = {
	{ PREFIX "BACKING", FIELD(backing), KIND_CHOICE, BACKING_AUTO, .choices = backings },
	{ PREFIX "YIELD", FIELD(yield), KIND_CHOICE, YIELD_AUTO, .choices = yields },
	{ PREFIX "GPU", FIELD(gpu), KIND_CHOICE, GPU_AUTO, .choices = gpus },
	{ PREFIX "LOG", FIELD(log), KIND_CHOICE, LOG_OFF, .choices = levels },
	{ PREFIX "ENGINE", FIELD(engine), KIND_CHOICE, true, .choices = on_off },
	{ PREFIX "IDLE_SUCCESS", FIELD(idle_success), KIND_CHOICE, false, .choices = on_off },
	{ PREFIX "DRAIN_SECONDS", FIELD(drain_seconds), KIND_SECONDS, 10, .max = 86400 },
	{ PREFIX "IMMEDIATE_MAX", FIELD(immediate_max), KIND_BYTES, IMMEDIATE_MAX, .min = 128,
	  .max = IMMEDIATE_MAX },
	{ PREFIX "NET", FIELD(net), KIND_CHOICE, NET_AUTO, .choices = links },
	{ PREFIX "NET_DEVICE", FIELD(net_device), .kind = KIND_NAME },
	{ PREFIX "NET_INTERFACE", FIELD(net_interface), .kind = KIND_NAME },
	{ PREFIX "NET_TIMEOUT", FIELD(net_timeout_seconds), KIND_SECONDS, 30, .min = 2,
	  .max = 86400 },
	{ PREFIX "TORUS", FIELD(torus), .kind = KIND_SHAPE },
};

static bool parse_choice(const struct choice *choice, struct word word, unsigned int *value)
{
	bool on;

	if (word_to_switch(word, &on))
		word = word_of(on ? "on" : "off");
	for (; choice->word; choice++) {
		if (word_is(word, choice->word)) {
			*value = choice->value;
			return true;
		}
	}
	return false;
}

static bool parse_seconds(struct word word, uint64_t *seconds)
{
	uint64_t ns;

	if (!word_to_ns(word, NSEC_PER_SEC, &ns))
		return false;
	*seconds = ns / NSEC_PER_SEC;
	return ns % NSEC_PER_SEC == 0;
}

static bool parse_value(const struct setting *setting, struct word word, unsigned int *value)
{
	uint64_t number;

	if (setting->kind == KIND_CHOICE)
		return parse_choice(setting->choices, word, value);
	if (!(setting->kind == KIND_BYTES ? word_to_bytes(word, &number) :
					    parse_seconds(word, &number)))
		return false;
	*value = number;
	return number >= setting->min && number <= setting->max;
}

static bool parse_shape(const char *text, struct torus_shape *shape)
{
	static const char times[] = "\u00d7";
	const char signs[] = { 'x', 'X', '*', ',', times[0], '\0' };
	unsigned int product = 1;

	while (text) {
		uint64_t size;

		if (!word_to_count(word_split(&text, signs), &size) || !size ||
		    shape->nr_axes == MAX_AXES || __builtin_mul_overflow(product, size, &product))
			return false;
		shape->sizes[shape->nr_axes++] = size;
		/* The multiplication sign has two bytes, and the text was split at the first. */
		if (text && text[-1] == times[0] && *text++ != times[1])
			return false;
	}
	return true;
}

static int refuse(const struct setting *setting, const char *text)
{
	const struct choice *choices = setting->choices;

	error_record("%s=\"%.64s\" is not valid: use ", setting->name, text);
	switch (setting->kind) {
	case KIND_SECONDS:
		return fail(-EINVAL, "%s%u to %u whole seconds, such as 30, 30s or 2min",
			    error_text(), setting->min, setting->max);
	case KIND_BYTES:
		return fail(-EINVAL, "%s%u to %u bytes, such as 512 or 4k", error_text(),
			    setting->min, setting->max);
	case KIND_NAME:
		return fail(-EINVAL, "%sa name of at most %zu bytes", error_text(),
			    setting->size - 1);
	case KIND_SHAPE:
		return fail(-EINVAL,
			    "%s1 to %d sizes whose product is the job's size, such as 4x4x2",
			    error_text(), MAX_AXES);
	case KIND_CHOICE:
		break;
	}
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
	struct word word = word_of(text);

	if (setting->kind == KIND_NAME) {
		snprintf(field, setting->size, "%.*s", (int)word.length, word.start);
		return word.length < setting->size ? 0 : refuse(setting, text);
	}
	if (setting->kind == KIND_SHAPE) {
		*(struct torus_shape *)field = (struct torus_shape){ 0 };
		return word.length && !parse_shape(text, field) ? refuse(setting, text) : 0;
	}
	if (word.length && !parse_value(setting, word, &value))
		return refuse(setting, text);
	if (setting->size == sizeof(bool))
		*(bool *)field = value;
	else
		*(unsigned int *)field = value;
	return 0;
}

/* @entry is NAME=VALUE, and starts with the prefix in upper or lower case. */
static void warn_if_unknown(const char *entry)
{
	size_t length = strcspn(entry, "="), skipped = strlen(PREFIX);
	struct guess guess = { .typed = { entry + skipped, length - skipped } };

	for (size_t i = 0; i < ARRAY_SIZE(table); i++) {
		if (strlen(table[i].name) == length && !memcmp(entry, table[i].name, length))
			return;
		guess_consider(&guess, table[i].name + skipped);
	}
	if (guess.name)
		error_print("ignoring %.*s, which is no setting; did you mean %s%s?", (int)length,
			    entry, PREFIX, guess.name);
	else
		error_print("ignoring %.*s, which is no setting", (int)length, entry);
}

/* Warns once per job, not once per task: the tasks of a job have the same environment. */
static void warn_of_unknown_names(void)
{
	static atomic_flag warned = ATOMIC_FLAG_INIT;
	const char *task = getenv("PMI_RANK") ?: getenv("PMI_ID") ?: getenv("PMIX_RANK");

	if ((task && strcmp(task, "0") != 0) || atomic_flag_test_and_set(&warned))
		return;
	for (char **entry = environ; entry && *entry; entry++)
		if (word_is((struct word){ *entry, strnlen(*entry, strlen(PREFIX)) }, PREFIX))
			warn_if_unknown(*entry);
}

int settings_read(struct settings *settings)
{
	int err = 0;

	warn_of_unknown_names();
	for (size_t i = 0; i < ARRAY_SIZE(table) && !err; i++)
		err = read_setting(&table[i], settings);
	settings->drain_is_set = word_of(getenv(PREFIX "DRAIN_SECONDS") ?: "").length;
	return err;
}
