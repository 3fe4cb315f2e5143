// SPDX-License-Identifier: MIT
#include <stdio.h>
#include <string.h>
#include <sys/param.h>

#include "tools/mu-stat/json.h"
#include "tools/mu-stat/record.h"

#define ROW_START "%10s  %-13s %-11s"

enum { ROW_START_COLUMNS = 37, INDENT = 12, COLUMNS = 100, BYTES_IN_ROW = 16 };

static struct text value_text(const struct field *field)
{
	switch (field->type) {
	case FIELD_HEX:
		return text_of("0x%" PRIx64, field->value);
	case FIELD_ENDPOINT:
		return endpoint_text(field->value);
	case FIELD_WORD:
		return field->word;
	default:
		return text_of("%" PRIu64, field->value);
	}
}

static void print_bytes(const struct field *field)
{
	for (size_t start = 0; start < field->value; start += BYTES_IN_ROW) {
		const uint8_t *row = field->bytes + start;
		int count = MIN(field->value - start, BYTES_IN_ROW);

		printf("%*s%-6s", INDENT, "", start ? "" : field->name);
		for (int i = 0; i < count; i++)
			printf(" %02x", row[i]);
		printf("%*s  |", 3 * (BYTES_IN_ROW - count), "");
		for (int i = 0; i < count; i++)
			putchar(row[i] >= ' ' && row[i] <= '~' ? row[i] : '.');
		puts("|");
	}
}

void record_print_heading(void)
{
	printf(ROW_START " %s\n", "POSITION", "STATE", "KIND", "FIELDS");
}

void record_print(const struct record *record)
{
	size_t column = ROW_START_COLUMNS;

	printf(ROW_START, text_of("%u", record->position).chars, record->state, record->kind.chars);
	for (size_t i = 0; i < record->nr_fields; i++) {
		const struct field *field = &record->fields[i];
		struct text pair = text_of(" %s=%s", field->name, value_text(field).chars);

		if (field->type == FIELD_BYTES)
			continue;
		if (column + strlen(pair.chars) > COLUMNS) {
			column = INDENT - 1;
			printf("\n%*s", (int)column, "");
		}
		column += strlen(pair.chars);
		fputs(pair.chars, stdout);
	}
	putchar('\n');
	for (size_t i = 0; i < record->nr_fields; i++) {
		if (record->fields[i].type == FIELD_BYTES)
			print_bytes(&record->fields[i]);
	}
}

static void write_field(const struct field *field)
{
	if (field->type == FIELD_NUMBER)
		json_number(field->name, field->value);
	else if (field->type == FIELD_ENDPOINT)
		json_endpoint(field->name, field->value);
	else if (field->type == FIELD_BYTES)
		json_bytes(field->name, field->bytes, field->value);
	else
		json_string(field->name, value_text(field).chars);
}

void record_write_json(const struct record *record)
{
	json_begin_object(NULL);
	json_number("position", record->position);
	json_string("state", record->state);
	if (record->kind.chars[0])
		json_string("kind", record->kind.chars);
	for (size_t i = 0; i < record->nr_fields; i++)
		write_field(&record->fields[i]);
	json_end_object();
}
