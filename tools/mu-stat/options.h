/* SPDX-License-Identifier: MIT */
/* The command line. */
#ifndef TOOLS_MU_STAT_OPTIONS_H
#define TOOLS_MU_STAT_OPTIONS_H

#include "tools/mu-stat/snapshot.h"

#define STATUS_USAGE 2

struct dump_target {
	const char *atomic; /* an id or a name; NULL for a FIFO */
	uint32_t endpoint;
	uint32_t fifo;
};

struct options {
	int (*run)(const struct options *options); /* returns the exit status */
	struct filter filter;
	bool json;
	bool all;
	struct dump_target target;
	uint32_t nr_received;
	uint32_t payload_bytes;
	double interval_seconds;
	uint64_t nr_reports; /* 0: no end */
};

/* Ends the program after --help or --version, and on a mistake. */
void options_parse(struct options *options, int argc, char **argv);

#endif
