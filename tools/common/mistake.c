// SPDX-License-Identifier: MIT
#include "tools/common/mistake.h"

#include <stdio.h>
#include <string.h>

#include "lib/util/parse.h"

static char text[256];

#define say(...) (snprintf(text, sizeof(text), __VA_ARGS__), text)

const char *option_mistake(int result, const char *typed, const struct option *options)
{
	const char *name = typed + strspn(typed, "-"), *matches[2] = { NULL, NULL };
	struct guess guess = { .typed = { name, strcspn(name, "=") } };

	if (result == ':')
		return say("%s needs a value", typed);
	if (optopt && typed[1] != '-' && !strchr(typed, '='))
		return say("unknown option '-%c'", optopt);
	for (const struct option *option = options; option->name; option++) {
		guess_consider(&guess, option->name);
		if (guess.typed.length && !strncmp(option->name, name, guess.typed.length))
			matches[!!matches[0]] = option->name;
	}
	if (matches[1])
		return say("'%.64s' could be --%s or --%s", typed, matches[0], matches[1]);
	if (matches[0] && name[guess.typed.length])
		return say("--%s takes no value", matches[0]);
	if (guess.name)
		return say("unknown option '%.64s'; did you mean --%s?", typed, guess.name);
	return say("unknown option '%.64s'", typed);
}

const char *next_option(int argc, char **argv)
{
	for (int i = optind; i < argc; i++)
		if (argv[i][0] == '-' && argv[i][1])
			return argv[i];
	return "";
}
