/* SPDX-License-Identifier: MIT */
/* Values as words. Results come back by value, so several can stand in one printf(). */
#ifndef TOOLS_MU_STAT_TEXT_H
#define TOOLS_MU_STAT_TEXT_H

#include <inttypes.h>
#include <softmu/layout.h>
#include <stdbool.h>
#include <stddef.h>

/* Numbers the injection FIFO after those of enum mu_fifo_number. */
enum { FIFO_INJECTION = MU_NR_FIFOS };

/* Always printable ASCII. */
struct text {
	char chars[4 * MU_NAME_BYTES + 1];
};

struct text text_of(const char *format, ...) __attribute__((format(printf, 1, 2)));

/* A name that a task chose, with or without its NUL. Other bytes than plain ASCII become \xNN. */
struct text escaped_name(const char *name, size_t bytes);
/* Whether the user typed this escaped name, as it is shown or as the task chose it. */
bool name_matches(const struct text *name, const char *typed);
struct text shortened(struct text text, size_t columns);

struct text size_text(double bytes);  /* at most 8 columns */
struct text count_text(double count); /* at most 7 columns */
struct text endpoint_text(uint32_t endpoint);

/* @names[@value], or "unknown-N". */
struct text listed_name(const char *const *names, size_t nr_names, uint32_t value);
const char *backing_name(enum mu_backing backing);
struct text task_state_name(uint32_t state);
struct text engine_state_name(uint32_t bell);
struct text unit_state_name(uint32_t state);
struct text claim_name(uint32_t claim);
struct text fifo_name(uint32_t fifo);
const char *path_name(enum mu_path path);

/* Decimal digits and nothing else, worth at most @most. */
bool parse_number(const char *text, uint64_t most, uint64_t *number);

#endif
