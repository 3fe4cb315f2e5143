// SPDX-License-Identifier: MIT
#include "tools/mu-run/lines.h"

#include <errno.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "lib/util/base.h"

enum { PROMPT_MS = 50, PATIENCE_MS = 2000 };

enum {
	STDIO_BLOCK = 4096,
	REPEAT_MAX = 4096, /* a longer line that was interrupted is not written again */
	LONG_LINE = 64 << 10, /* is opened at once, so that bulk data is not piled up */
	HELD_MAX = 4 << 20,
};

static void put(struct lines *lines, const char *bytes, size_t length)
{
	while (length) {
		ssize_t done = write(lines->fd, bytes, length);

		if (done >= 0) {
			bytes += done;
			length -= done;
		} else if (errno == EAGAIN) {
			poll(&(struct pollfd){ .fd = lines->fd, .events = POLLOUT }, 1, -1);
		} else if (errno != EINTR) {
			lines->error = lines->error ?: errno;
			return;
		}
	}
}

static void append(struct lines *lines, struct buffer *buffer, const char *bytes, size_t length)
{
	if (!length)
		return;
	if (length > buffer->room - buffer->length) {
		size_t room = 2 * (buffer->length + length);
		char *larger = realloc(buffer->bytes, room);

		if (!larger) {
			lines->error = lines->error ?: ENOMEM;
			return;
		}
		buffer->bytes = larger;
		buffer->room = room;
	}
	memcpy(buffer->bytes + buffer->length, bytes, length);
	buffer->length += length;
}

static void forget_line(struct source *source)
{
	free(source->line.bytes);
	source->line = (struct buffer){ 0 };
	source->has_news = false;
}

static void put_waiting(struct lines *lines)
{
	put(lines, lines->waiting.bytes, lines->waiting.length);
	lines->waiting.length = 0;
}

static void close_line(struct lines *lines)
{
	lines->open = NULL;
	lines->nr_held = 0;
	lines->interrupt_ms = NEVER;
	/* Others may have been passed over while the line was open. */
	lines->show_ms = 0;
	put_waiting(lines);
}

static void interrupt(struct lines *lines)
{
	struct source *source = lines->open;

	if (!source->is_binary || source->label[0])
		put(lines, "\n", 1);
	if (source->is_binary || source->line.length > REPEAT_MAX)
		forget_line(source);
	close_line(lines);
}

static void open_line(struct lines *lines, struct source *source)
{
	put(lines, source->label, strlen(source->label));
	put(lines, source->line.bytes, source->line.length);
	source->has_news = false;
	lines->open = source;
}

/* Returns how many of the bytes belonged to the open line. */
static size_t continue_line(struct lines *lines, const char *bytes, size_t length)
{
	struct source *source = lines->open;
	const char *end = memchr(bytes, '\n', length);

	if (end)
		length = end + 1 - bytes;
	put(lines, bytes, length);
	if (end) {
		forget_line(source);
		close_line(lines);
	} else if (source->line.length <= REPEAT_MAX) {
		append(lines, &source->line, bytes, length);
	}
	return length;
}

/* Queues the lines that these bytes finish, and returns how many bytes that took. */
static size_t finish_lines(struct lines *lines, struct source *source, const char *bytes,
			   size_t length)
{
	const char *last = memrchr(bytes, '\n', length);

	if (!last)
		return 0;
	for (const char *next = bytes, *end; next <= last; next = end + 1) {
		end = source->label[0] ? rawmemchr(next, '\n') : last;
		append(lines, &lines->waiting, source->label, strlen(source->label));
		append(lines, &lines->waiting, source->line.bytes, source->line.length);
		append(lines, &lines->waiting, next, end + 1 - next);
		forget_line(source);
	}
	return last + 1 - bytes;
}

static void hold(struct lines *lines, struct source *source, const char *bytes, size_t length,
		 int delay_ms)
{
	int64_t show_ms = now_ms() + delay_ms;

	append(lines, &source->line, bytes, length);
	if (source->line.length >= LONG_LINE)
		show_ms = 0;
	if (!source->has_news || show_ms < source->show_ms)
		source->show_ms = show_ms;
	source->has_news = true;
	lines->show_ms = min_ns(lines->show_ms, source->show_ms);
}

static void lose_patience(struct lines *lines, int delay_ms)
{
	lines->interrupt_ms = min_ns(lines->interrupt_ms,
				     now_ms() + (lines->open->has_ended ? 0 : delay_ms));
}

void lines_write(struct lines *lines, struct source *source, const char *bytes, size_t length)
{
	/* A buffer that stdio has flushed because it was full ends anywhere, and is no prompt. */
	bool is_block = length % STDIO_BLOCK == 0;
	size_t done = 0;

	source->is_binary = source->is_binary || memchr(bytes, '\0', length);
	if (lines->open == source)
		done = continue_line(lines, bytes, length);
	else if (lines->open)
		lines->nr_held += length;
	done += finish_lines(lines, source, bytes + done, length - done);
	if (done < length)
		hold(lines, source, bytes + done, length - done,
		     source->is_binary || (source->may_prompt && !is_block) ? PROMPT_MS :
									      PATIENCE_MS);
	if (!lines->open)
		put_waiting(lines);
	else if (lines->waiting.length || lines_are_full(lines))
		lose_patience(lines, source->is_urgent ? 0 : PATIENCE_MS);
}

/* Only a prompt is worth an interruption. Other unfinished lines wait for as long as it takes. */
static void show_due(struct lines *lines)
{
	int64_t now = now_ms();

	lines->show_ms = NEVER;
	for (struct source *source = lines->sources; source; source = source->next) {
		if (!source->has_news)
			continue;
		if (source->show_ms > now)
			lines->show_ms = min_ns(lines->show_ms, source->show_ms);
		else if (!lines->open)
			open_line(lines, source);
		else if (source->may_prompt && !source->has_ended)
			lose_patience(lines, PATIENCE_MS);
	}
}

/* The line that caused an interruption comes before the others that are due. */
static void show_prompt(struct lines *lines)
{
	for (struct source *source = lines->sources; source && !lines->open; source = source->next)
		if (source->may_prompt && source->has_news && source->show_ms <= now_ms())
			open_line(lines, source);
}

int64_t lines_tick(struct lines *lines)
{
	if (lines->interrupt_ms <= now_ms()) {
		interrupt(lines);
		show_prompt(lines);
	}
	if (lines->show_ms <= now_ms())
		show_due(lines);
	return min_ns(lines->interrupt_ms, lines->show_ms);
}

bool lines_are_full(const struct lines *lines)
{
	return lines->nr_held > HELD_MAX;
}

void lines_init(struct lines *lines, int fd)
{
	*lines = (struct lines){ .fd = fd, .interrupt_ms = NEVER, .show_ms = NEVER };
}

void lines_add_source(struct lines *lines, struct source *source)
{
	source->next = lines->sources;
	lines->sources = source;
}

void lines_end_source(struct lines *lines, struct source *source)
{
	source->has_ended = true;
	if (lines->open == source && lines->interrupt_ms != NEVER)
		lose_patience(lines, 0);
}

void lines_finish(struct lines *lines)
{
	if (lines->waiting.length)
		interrupt(lines);
	for (struct source *source = lines->sources; source; source = source->next) {
		if (source->has_news && lines->open && source->label[0])
			interrupt(lines);
		if (source->has_news)
			open_line(lines, source);
		forget_line(source);
	}
	free(lines->waiting.bytes);
}
