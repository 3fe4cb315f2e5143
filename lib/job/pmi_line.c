// SPDX-License-Identifier: MIT
#include "lib/job/pmi_line.h"

#include <errno.h>
#include <limits.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r";

static int split_fields(struct pmi_line *line)
{
	char *word = line->text + strspn(line->text, blanks);
	char *value_end = NULL;

	while (*word) {
		size_t length = strcspn(word, blanks);
		char *equals = memchr(word, '=', length);

		if (equals && equals != word) {
			if (line->nr_fields == PMI_FIELDS_MAX)
				return -EMSGSIZE;
			if (value_end)
				*value_end = '\0';
			*equals = '\0';
			line->fields[line->nr_fields++] = (struct pmi_field){ word, equals + 1 };
		} else if (!value_end) {
			return -EPROTO;
		}
		value_end = word + length;
		word = value_end + strspn(value_end, blanks);
	}
	if (!value_end)
		return -EPROTO;
	*value_end = '\0';
	return 0;
}

int pmi_line_parse(struct pmi_line *line, const char *bytes, size_t length)
{
	line->nr_fields = 0;
	if (length >= sizeof(line->text))
		return -EMSGSIZE;
	if (memchr(bytes, '\0', length) || memchr(bytes, '\n', length))
		return -EPROTO;
	memcpy(line->text, bytes, length);
	line->text[length] = '\0';
	return split_fields(line);
}

int pmi_line_take(struct pmi_line *line, struct pmi_input *input)
{
	const char *newline = memchr(input->bytes, '\n', input->length);
	size_t length;
	int err;

	if (!newline)
		return input->length == sizeof(input->bytes) ? -EMSGSIZE : -EAGAIN;
	length = newline - input->bytes;
	err = pmi_line_parse(line, input->bytes, length);
	input->length -= length + 1;
	memmove(input->bytes, newline + 1, input->length);
	return err;
}

const char *pmi_line_value(const struct pmi_line *line, const char *key)
{
	for (unsigned int i = 0; i < line->nr_fields; i++)
		if (strcmp(line->fields[i].key, key) == 0)
			return line->fields[i].value;
	return NULL;
}

bool pmi_line_has(const struct pmi_line *line, const char *key, const char *value)
{
	const char *found = pmi_line_value(line, key);

	return found && strcmp(found, value) == 0;
}

bool pmi_parse_int(const char *text, int *number)
{
	long long value;
	char *end;

	if (!text)
		return false;
	value = strtoll(text, &end, 10);
	if (end == text || *end || value < INT_MIN || value > INT_MAX)
		return false;
	*number = (int)value;
	return true;
}
