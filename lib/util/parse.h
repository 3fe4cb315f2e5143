/* SPDX-License-Identifier: MIT */
/*
 * Values as people type them, for settings and options alike. Case does not matter, nor do blanks
 * around a value or before its unit, nor the program's locale.
 */
#ifndef LIB_UTIL_PARSE_H
#define LIB_UTIL_PARSE_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* A piece of a string, without its surrounding blanks. */
struct word {
	const char *start;
	size_t length;
};

struct word word_of(const char *text);

/* Returns the word before the first separator. *@text moves past that, or to NULL if none. */
struct word word_split(const char **text, const char *separators);

bool word_is(struct word word, const char *text);

/* These return false unless the whole word is a value of their kind that fits the result. */

/* Accepts on, yes, true, 1 and the like, or their opposites. */
bool word_to_switch(struct word word, bool *on);

/* Accepts 12, 012 or +12. */
bool word_to_count(struct word word, uint64_t *count);

/* Accepts 512, 512B, 64k, 64 KiB or 1.5MB. Every prefix is a power of 1024. */
bool word_to_bytes(struct word word, uint64_t *bytes);

/* Accepts 30s, 0.5 s, 20ms, 2min or 1h. A bare number is multiplied by @bare_ns. */
bool word_to_ns(struct word word, uint64_t bare_ns, uint64_t *ns);

/* Finds the name that .typed misspells. Zero the rest, and call guess_consider() for each name. */
struct guess {
	struct word typed;
	const char *name; /* NULL while none is near */
	size_t distance;
};

void guess_consider(struct guess *guess, const char *name);

#endif
