// SPDX-License-Identifier: MIT
#include "tools/mu-run/text_file.h"

#include <stdbool.h>
#include <stdio.h>
#include <string.h>

#include "tools/mu-run/report.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"
#define BLANKS		" \t\f\v"
#define LINE_ENDS	"\r\n"

struct cursor {
	const char *path;
	char *next;
	unsigned int line;
};

static char *read_whole(const char *path)
{
	FILE *file = fopen(path, "re");
	char *text = NULL;
	size_t room = 0;
	ssize_t length = file ? getdelim(&text, &room, '\0', file) : -1;

	if (!file || ferror(file))
		refuse("cannot read %s: %m", path);
	fclose(file);
	if (length <= 0)
		refuse("%s is empty", path);
	if (!text[length - 1])
		refuse("%s is not plain text; if it is UTF-16, save it as UTF-8", path);
	return text;
}

static void pass_line_end(struct cursor *cursor)
{
	cursor->next += !strncmp(cursor->next, "\r\n", 2) ? 2 : !!*cursor->next;
	cursor->line++;
}

static bool is_continued(const char *next)
{
	/* strchr() also finds the end of the text. */
	return *next == '\\' && strchr(LINE_ENDS, next[1 + strspn(next + 1, BLANKS)]);
}

/* Returns whether a word follows on this line. */
static bool find_word(struct cursor *cursor)
{
	for (;;) {
		cursor->next += strspn(cursor->next, BLANKS);
		if (!is_continued(cursor->next))
			break;
		cursor->next += strcspn(cursor->next, LINE_ENDS);
		pass_line_end(cursor);
	}
	if (*cursor->next == '#')
		cursor->next += strcspn(cursor->next, LINE_ENDS);
	return !strchr(LINE_ENDS, *cursor->next);
}

/* The word is moved together in place as its quotes are taken out. */
static char *take_word(struct cursor *cursor)
{
	char *start = cursor->next, *end = start, quote = '\0';

	for (; !strchr(LINE_ENDS, *cursor->next); cursor->next++) {
		char letter = *cursor->next;

		if (!quote && (strchr(BLANKS, letter) || is_continued(cursor->next)))
			break;
		if (quote ? letter == quote : letter == '"' || letter == '\'')
			quote = (char)(quote ? '\0' : letter);
		else
			*end++ = letter;
	}
	if (quote)
		refuse("%s:%u: the quote %c is not closed", cursor->path, cursor->line, quote);
	return format("%.*s", (int)(end - start), start);
}

void text_file_read(const char *path, line_reader read_line, void *context)
{
	char *text = read_whole(path);
	struct cursor cursor = { .path = path, .next = text, .line = 1 };

	if (!strncmp(text, BYTE_ORDER_MARK, strlen(BYTE_ORDER_MARK)))
		cursor.next += strlen(BYTE_ORDER_MARK);
	while (*cursor.next) {
		const char *place = format("%s:%u", path, cursor.line);
		struct strings words = { 0 };

		while (find_word(&cursor))
			strings_add(&words, take_word(&cursor));
		if (words.length)
			read_line(context, words.items, place);
		free(words.items);
		pass_line_end(&cursor);
	}
	free(text);
}
