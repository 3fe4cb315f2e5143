// SPDX-License-Identifier: MIT
/* The input is a stream of PMI-1. However it is cut up, its lines mean what a plain loop finds. */
#include "lib/job/pmi_line.h"

#include <errno.h>

#include "selftests/fuzz/fuzz.h"

/* Offsets in the line. */
struct field {
	size_t key, equals, end;
};

static bool is_blank(char letter)
{
	return letter == ' ' || letter == '\t' || letter == '\r';
}

/* Returns the number of fields, or a negative errno. */
static int find_fields(const char *line, size_t length, struct field *fields)
{
	int count = 0;

	if (memchr(line, '\0', length))
		return -EPROTO;
	for (size_t start = 0, end; start < length; start = end + 1) {
		size_t equals = start;

		for (end = start; end < length && !is_blank(line[end]); end++)
			;
		if (end == start)
			continue;
		while (equals < end && line[equals] != '=')
			equals++;
		if (equals > start && equals < end) {
			if (count == PMI_FIELDS_MAX)
				return -EMSGSIZE;
			fields[count++] = (struct field){ start, equals, end };
		}
		if (!count)
			return -EPROTO;
		fields[count - 1].end = end;
	}
	return count ?: -EPROTO;
}

static bool spells(const char *text, const char *line, size_t start, size_t end)
{
	return strlen(text) == end - start && !memcmp(text, line + start, end - start);
}

static void check_line(const char *text, size_t length, int err, const struct pmi_line *line)
{
	struct field fields[PMI_FIELDS_MAX];
	int count = find_fields(text, length, fields);

	CHECK_EQ(err ?: (int)line->nr_fields, count);
	for (int i = 0; i < count; i++) {
		const struct pmi_field *field = &line->fields[i];
		const char *first = pmi_line_value(line, field->key);
		int number;

		CHECK(spells(field->key, text, fields[i].key, fields[i].equals));
		CHECK(spells(field->value, text, fields[i].equals + 1, fields[i].end));
		CHECK(first && first <= field->value);
		if (pmi_parse_int(field->value, &number))
			CHECK(number == strtold(field->value, NULL));
	}
}

static void feed(const char *stream, size_t size, size_t piece)
{
	struct pmi_input input = { 0 };
	size_t fed = 0, taken = 0;
	struct pmi_line line;

	for (;;) {
		const char *text = stream + taken, *newline = memchr(text, '\n', fed - taken);
		size_t more = min_size(min_size(piece, size - fed), PMI_LINE_MAX - input.length);
		int err = pmi_line_take(&line, &input);

		if (newline) {
			check_line(text, newline - text, err, &line);
			taken = newline + 1 - stream;
			continue;
		}
		CHECK_EQ(err, fed - taken == PMI_LINE_MAX ? -EMSGSIZE : -EAGAIN);
		if (!more)
			return;
		memcpy(input.bytes + input.length, stream + fed, more);
		input.length += more;
		fed += more;
	}
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size)
{
	feed((const char *)data, size, size);
	feed((const char *)data, size, 1 + size / 7);
	return 0;
}
