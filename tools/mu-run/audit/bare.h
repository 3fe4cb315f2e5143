/* SPDX-License-Identifier: MIT */
/*
 * What the audit module needs of a C library. It links none: the loader would give it a second
 * copy of libc, which takes a megabyte in every process and makes valgrind report errors.
 */
#ifndef MU_RUN_AUDIT_BARE_H
#define MU_RUN_AUDIT_BARE_H

#include <stdbool.h>
#include <stddef.h>

/* A string under construction. What does not fit is left out. */
struct text {
	size_t length;
	char bytes[4096];
};

void text_add_bytes(struct text *text, const char *bytes, size_t length);
void text_add(struct text *text, const char *string);
void text_add_number(struct text *text, size_t number);

/* The rest of @string if it begins with @prefix; otherwise NULL. */
const char *after_prefix(const char *string, const char *prefix);

/* The first @part in @string, or NULL. */
const char *find_part(const char *string, const char *part);

/* The value of a variable, or "". @prefix is its name and an equals sign. */
const char *find_value(char *const *environment, const char *prefix);

/* Returns a negative errno on failure. */
long bare_syscall(long number, long first, long second, long third, long fourth);

#endif
