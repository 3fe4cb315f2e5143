// SPDX-License-Identifier: MIT
#include "tools/mu-stat/text.h"

#include <stdarg.h>
#include <stdio.h>

#include "lib/util/parse.h"
#include "tools/mu-stat/array.h"

struct text text_of(const char *format, ...)
{
	struct text text;
	va_list arguments;

	va_start(arguments, format);
	vsnprintf(text.chars, sizeof(text.chars), format, arguments);
	va_end(arguments);
	return text;
}

/* Valid UTF-8 is escaped too: it has controls of its own, and can reverse a line. */
struct text escaped_name(const char *name, size_t bytes)
{
	struct text text = { "" };
	char *end = text.chars;

	for (size_t i = 0; i < bytes && i < MU_NAME_BYTES && name[i]; i++) {
		unsigned char byte = name[i];

		if (byte < ' ' || byte > '~' || byte == '\\')
			end += snprintf(end, sizeof("\\xff"), "\\x%02x", byte);
		else
			*end++ = (char)byte;
	}
	return text;
}

bool name_matches(const struct text *name, const char *typed)
{
	return !strcmp(name->chars, typed) ||
	       !strcmp(name->chars, escaped_name(typed, MU_NAME_BYTES).chars);
}

struct text shortened(struct text text, size_t columns)
{
	if (strlen(text.chars) <= columns)
		return text;
	return text_of("%.*s...", (int)(columns - strlen("...")), text.chars);
}

static struct text scaled(double value, double step, const char *const *units)
{
	for (; value >= 999.5 && units[1]; units++)
		value /= step;
	return text_of("%.*f%s", value < 99.95 ? 1 : 0, value, *units);
}

struct text size_text(double bytes)
{
	static const char *const units[] = { " KiB", " MiB", " GiB", " TiB", " PiB", " EiB", NULL };

	return bytes < 1024 ? text_of("%.0f B", bytes) : scaled(bytes / 1024, 1024, units);
}

struct text count_text(double count)
{
	static const char *const units[] = { "M", "G", "T", "P", "E", NULL };

	return count < 9999999.5 ? text_of("%.0f", count) : scaled(count / 1e6, 1000, units);
}

struct text endpoint_text(uint32_t endpoint)
{
	return text_of("%u.%u", mu_endpoint_task(endpoint), mu_endpoint_index(endpoint));
}

struct text listed_name(const char *const *names, size_t nr_names, uint32_t value)
{
	if (value < nr_names && names[value])
		return text_of("%s", names[value]);
	return text_of("unknown-%u", value);
}

const char *backing_name(enum mu_backing backing)
{
	return backing == MU_BACKING_DRIVER ? "driver" : "embedded";
}

struct text task_state_name(uint32_t state)
{
	static const char *const names[] = {
		[MU_TASK_ABSENT] = "absent",
		[MU_TASK_RUNNING] = "running",
		[MU_TASK_EXITED] = "exited",
		[MU_TASK_DEAD] = "dead",
	};

	return listed_name(names, ARRAY_SIZE(names), state);
}

struct text engine_state_name(uint32_t bell)
{
	static const char *const names[] = {
		[MU_ENGINE_AWAKE] = "awake",
		[MU_ENGINE_DOZING] = "dozing",
		[MU_ENGINE_ASLEEP] = "asleep",
	};

	return listed_name(names, ARRAY_SIZE(names), bell);
}

struct text unit_state_name(uint32_t state)
{
	static const char *const names[] = {
		[MU_UNIT_UNOPENED] = "unopened",
		[MU_UNIT_OPEN] = "open",
		[MU_UNIT_CLOSED] = "closed",
	};

	return listed_name(names, ARRAY_SIZE(names), state);
}

struct text claim_name(uint32_t claim)
{
	static const char *const names[] = {
		[MU_CLAIM_FREE] = "free",
		[MU_CLAIM_CONTEXT] = "context",
		[MU_CLAIM_ENGINE] = "engine",
		[MU_CLAIM_DRIVER] = "driver",
	};

	return listed_name(names, ARRAY_SIZE(names), claim);
}

struct text fifo_name(uint32_t fifo)
{
	if (fifo == FIFO_INJECTION)
		return text_of("injection");
	if (fifo >= MU_FIFO_LANE)
		return text_of("lane%u", fifo - MU_FIFO_LANE);
	return text_of("%s", fifo == MU_FIFO_SERVICE ? "service" : "reception");
}

const char *path_name(enum mu_path path)
{
	static const char *const names[MU_NR_PATHS] = {
		[MU_PATH_STREAMED] = "streamed",
		[MU_PATH_REGION] = "region",
		[MU_PATH_DOORBELL] = "doorbell",
	};

	return names[path];
}

bool parse_number(const char *text, uint64_t most, uint64_t *number)
{
	return word_to_count(word_of(text), number) && *number <= most;
}
