/* SPDX-License-Identifier: MIT */
/* Each command returns the exit status. */
#ifndef TOOLS_MU_STAT_COMMANDS_H
#define TOOLS_MU_STAT_COMMANDS_H

#include "tools/mu-stat/options.h"

int list_command(const struct options *options);
int dump_command(const struct options *options);
int watch_command(const struct options *options);
int waits_command(const struct options *options);
int events_command(const struct options *options);
int info_command(const struct options *options);

/* Ends the program if output was lost. */
void flush_output(void);

#endif
