/* SPDX-License-Identifier: MIT */
/* Words for a wrong option, where getopt_long() gives one answer to several mistakes. */
#ifndef TOOLS_COMMON_MISTAKE_H
#define TOOLS_COMMON_MISTAKE_H

#include <getopt.h>

/*
 * Why getopt has just given @result, which is ':' or '?', for the argument @typed. The text lasts
 * until the next call.
 */
const char *option_mistake(int result, const char *typed, const struct option *options);

/* The argument that getopt will read next: it passes over those that are no options. */
const char *next_option(int argc, char **argv);

#endif
