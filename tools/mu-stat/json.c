// SPDX-License-Identifier: MIT
#include "tools/mu-stat/json.h"

#include <inttypes.h>
#include <softmu/layout.h>
#include <stdbool.h>
#include <stdio.h>

static bool comma_due;

static void begin_value(const char *key)
{
	if (comma_due)
		putchar(',');
	if (key)
		printf("\"%s\":", key);
	comma_due = true;
}

static void open_bracket(const char *key, char bracket)
{
	begin_value(key);
	putchar(bracket);
	comma_due = false;
}

static void close_bracket(char bracket)
{
	putchar(bracket);
	comma_due = true;
}

void json_begin_document(void)
{
	comma_due = false;
	json_begin_object(NULL);
	json_number("format_version", JSON_FORMAT_VERSION);
}

void json_end_document(void)
{
	puts("}");
}

void json_begin_object(const char *key)
{
	open_bracket(key, '{');
}

void json_end_object(void)
{
	close_bracket('}');
}

void json_begin_array(const char *key)
{
	open_bracket(key, '[');
}

void json_end_array(void)
{
	close_bracket(']');
}

void json_null(const char *key)
{
	begin_value(key);
	fputs("null", stdout);
}

void json_bool(const char *key, bool value)
{
	begin_value(key);
	fputs(value ? "true" : "false", stdout);
}

void json_number(const char *key, uint64_t value)
{
	begin_value(key);
	printf("%" PRIu64, value);
}

void json_real(const char *key, double value)
{
	begin_value(key);
	printf("%.6f", value);
}

void json_string(const char *key, const char *value)
{
	begin_value(key);
	putchar('"');
	for (; *value; value++) {
		unsigned char byte = *value;

		if (byte == '"' || byte == '\\')
			printf("\\%c", byte);
		else if (byte < ' ' || byte > '~')
			printf("\\u%04x", byte);
		else
			putchar(byte);
	}
	putchar('"');
}

void json_endpoint(const char *key, uint32_t endpoint)
{
	json_begin_object(key);
	json_number("task", mu_endpoint_task(endpoint));
	json_number("context", mu_endpoint_index(endpoint));
	json_end_object();
}

void json_bytes(const char *key, const uint8_t *bytes, size_t count)
{
	begin_value(key);
	putchar('"');
	for (size_t i = 0; i < count; i++)
		printf("%02x", bytes[i]);
	putchar('"');
}
