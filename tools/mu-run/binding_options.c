// SPDX-License-Identifier: MIT
#include "tools/mu-run/binding_options.h"

#include <strings.h>

#include "lib/util/base.h"
#include "lib/util/parse.h"
#include "tools/mu-run/report.h"

#define OBJECTS "hwthread, core, l1cache, l2cache, l3cache, numa or socket"

enum { COUNT_MAX = 4096 };

static const struct {
	const char *name;
	enum level level;
} levels[] = {
	{ "none", LEVEL_NONE },	   { "hwthread", LEVEL_THREAD }, { "core", LEVEL_CORE },
	{ "l1cache", LEVEL_L1 },   { "l2cache", LEVEL_L2 },	 { "l3cache", LEVEL_L3 },
	{ "numa", LEVEL_NUMA },	   { "socket", LEVEL_SOCKET },	 { "package", LEVEL_SOCKET },
	{ "machine", LEVEL_NODE }, { "node", LEVEL_NODE },	 { "board", LEVEL_NODE },
};

const char *binding_level_name(enum level level)
{
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (levels[i].level == level)
			return levels[i].name;
	return NULL;
}

static enum level level_of(struct word word)
{
	for (size_t i = 0; i < ARRAY_SIZE(levels); i++)
		if (word_is(word, levels[i].name))
			return levels[i].level;
	return LEVEL_UNSET;
}

static bool parse_count(struct word word, unsigned int *count)
{
	uint64_t number;

	if (!word_to_count(word, &number) || number < 1 || number > COUNT_MAX)
		return false;
	*count = number;
	return true;
}

void binding_parse_bind_to(struct binding_policy *policy, const char *text)
{
	const char *rest = text;
	bool is_sound;

	policy->bind_to = level_of(word_split(&rest, ":"));
	is_sound = policy->bind_to != LEVEL_UNSET;
	while (is_sound && rest) {
		struct word word = word_split(&rest, ":,");

		is_sound = word_is(word, "overload-allowed") || word_is(word, "if-supported") ||
			   parse_count(word, &policy->width);
	}
	if (!is_sound)
		refuse("--bind-to takes none, " OBJECTS ", perhaps with :COUNT, not '%s'", text);
}

static bool parse_modifier(struct binding_policy *policy, struct word word)
{
	if (word.length > 3 && !strncasecmp(word.start, "pe=", 3))
		return parse_count((struct word){ word.start + 3, word.length - 3 },
				   &policy->width);
	if (word_is(word, "hwtcpus")) {
		policy->hardware_threads = true;
		return true;
	}
	return word_is(word, "oversubscribe") || word_is(word, "span") ||
	       parse_count(word, &policy->stride);
}

void binding_parse_map_by(struct binding_policy *policy, const char *text)
{
	const char *rest = text;
	struct word object = word_split(&rest, ":");
	bool is_sound = true;

	if (word_is(object, "ppr")) {
		is_sound = rest && parse_count(word_split(&rest, ":"), &policy->tasks_per_object) &&
			   rest;
		if (is_sound)
			object = word_split(&rest, ":");
	}
	policy->map_by = level_of(object);
	if (policy->map_by <= LEVEL_NONE) {
		is_sound &= !policy->tasks_per_object &&
			    (policy->map_by == LEVEL_NONE || word_is(object, "slot") ||
			     (!object.length && rest));
		policy->map_by = LEVEL_UNSET;
	}
	while (is_sound && rest)
		is_sound = parse_modifier(policy, word_split(&rest, ":,"));
	if (!is_sound)
		refuse("--map-by takes slot, node, " OBJECTS
		       ", perhaps with ppr:COUNT: before it or :PE=COUNT after it, not '%s'",
		       text);
}
