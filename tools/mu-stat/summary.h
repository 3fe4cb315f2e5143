/* SPDX-License-Identifier: MIT */
/* The driver's jobs as netlink gives them: tasks and their totals, but no clients or contexts. */
#ifndef TOOLS_MU_STAT_SUMMARY_H
#define TOOLS_MU_STAT_SUMMARY_H

#include "tools/mu-stat/snapshot.h"

/* Adds to @snapshot, and takes no notice of the filter's client. False if netlink failed. */
bool summarize_jobs(struct snapshot *snapshot, const struct filter *filter);

#endif
