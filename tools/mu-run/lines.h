/* SPDX-License-Identifier: MIT */
/*
 * Merges the output of many tasks into one file, a whole line at a time.
 *
 * An unfinished line may be a prompt, so after a while it is shown. It is then the open line: its
 * source writes straight to the file, and other lines wait. If they wait too long, the open line is
 * ended for them, and written again in full once it goes on. Nothing is ever added to the output of
 * a source that has the file to itself, nor to binary data.
 */
#ifndef MU_RUN_LINES_H
#define MU_RUN_LINES_H

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

#define NEVER INT64_MAX

struct buffer {
	char *bytes;
	size_t length;
	size_t room;
};

/* Start with it zeroed, and set the first three. */
struct source {
	char label[24];
	bool may_prompt;
	bool is_urgent; /* its lines wait for no open line */

	bool is_binary;
	bool has_ended;
	struct buffer line; /* the unfinished one */
	bool has_news; /* some of that line has not been shown */
	int64_t show_ms;
	struct source *next;
};

struct lines {
	int fd;
	int error; /* of the first write that failed */
	struct source *sources;
	struct source *open; /* whose line the file ends in */
	struct buffer waiting; /* finished lines */
	size_t nr_held; /* bytes that have come from others since the line was opened */
	int64_t interrupt_ms; /* when the open line is ended */
	int64_t show_ms; /* no later than any source's */
};

void lines_init(struct lines *lines, int fd);
void lines_add_source(struct lines *lines, struct source *source);

void lines_write(struct lines *lines, struct source *source, const char *bytes, size_t length);
void lines_end_source(struct lines *lines, struct source *source);

/* Does what is due by now_ms(), and returns when more will be. */
int64_t lines_tick(struct lines *lines);

/* Whether so much waits that only the open line's source should be read. */
bool lines_are_full(const struct lines *lines);

/* Writes all that is left, and frees the buffers. */
void lines_finish(struct lines *lines);

#endif
