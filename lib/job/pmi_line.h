/* SPDX-License-Identifier: MIT */
/*
 * The wire format of PMI-1, for client and server alike: lines of blank-separated key=value
 * fields, with no quoting. This file does no I/O and trusts no input.
 */
#ifndef LIB_JOB_PMI_LINE_H
#define LIB_JOB_PMI_LINE_H

#include <stdbool.h>
#include <stddef.h>

/* Sizes count the terminator. The first three are the ones that MPICH's launchers announce. */
enum {
	PMI_KVS_NAME_MAX = 256,
	PMI_KEY_MAX = 64,
	PMI_VALUE_MAX = 1024,
	PMI_LINE_MAX = 2048,
	PMI_FIELDS_MAX = 32,
};

/* Bytes received and not yet parsed. The reader appends to them. */
struct pmi_input {
	size_t length;
	char bytes[PMI_LINE_MAX];
};

struct pmi_line {
	unsigned int nr_fields;
	struct pmi_field {
		const char *key;
		const char *value;
	} fields[PMI_FIELDS_MAX];
	char text[PMI_LINE_MAX]; /* what the fields point into */
};

/*
 * Parses one line, given without its newline. A word with no '=' continues the value before it,
 * as in an abort's message. Returns 0, -EMSGSIZE or -EPROTO.
 */
int pmi_line_parse(struct pmi_line *line, const char *bytes, size_t length);

/* Parses and removes the first line of @input. Returns -EAGAIN if that line is incomplete. */
int pmi_line_take(struct pmi_line *line, struct pmi_input *input);

/* The value of the first field called @key, or NULL. */
const char *pmi_line_value(const struct pmi_line *line, const char *key);

bool pmi_line_has(const struct pmi_line *line, const char *key, const char *value);

/* Reads all of @text, which may be NULL, as a decimal int. */
bool pmi_parse_int(const char *text, int *number);

#endif
