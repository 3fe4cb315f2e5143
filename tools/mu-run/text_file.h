/* SPDX-License-Identifier: MIT */
/*
 * Host files and files of options: lines of words. A word that begins with '#' starts a comment,
 * quotes keep blanks in a word, and a backslash at the end of a line joins the next to it.
 */
#ifndef MU_RUN_TEXT_FILE_H
#define MU_RUN_TEXT_FILE_H

#include "tools/mu-run/strings.h"

/* @place is "PATH:LINE", for messages. The words last, but their list does not. */
typedef void (*line_reader)(void *context, char **words, const char *place);

/* Calls @read_line for each line that has a word. Exits if the file is no readable text. */
void text_file_read(const char *path, line_reader read_line, void *context);

#endif
