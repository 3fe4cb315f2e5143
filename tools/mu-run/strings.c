// SPDX-License-Identifier: MIT
#include "tools/mu-run/strings.h"

#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/mu-run/report.h"

void *grow_array(void *array, size_t length, size_t size)
{
	/* The room doubles whenever the length is a power of two. */
	if (length & (length - 1))
		return array;
	array = reallocarray(array, 2 * length + 1, size);
	if (!array)
		give_up("out of memory");
	return array;
}

void strings_add(struct strings *strings, const char *string)
{
	strings->items = grow_array(strings->items, strings->length + 1, sizeof(char *));
	strings->items[strings->length++] = (char *)string;
	strings->items[strings->length] = NULL;
}

char *format(const char *format, ...)
{
	/* The list shows a leak checker that they are kept on purpose. */
	static struct strings all;
	va_list args;
	char *text;
	int length;

	va_start(args, format);
	length = vasprintf(&text, format, args);
	va_end(args);
	if (length < 0)
		give_up("out of memory");
	strings_add(&all, text);
	return text;
}
