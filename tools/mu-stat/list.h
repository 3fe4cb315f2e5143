/* SPDX-License-Identifier: MIT */
/* A snapshot as tables or as JSON. */
#ifndef TOOLS_MU_STAT_LIST_H
#define TOOLS_MU_STAT_LIST_H

#include "tools/mu-stat/snapshot.h"

#define NO_JOB_LINE "No job is running that you may see. Start one with: mu-run -n 2 PROGRAM"

void list_json(const struct snapshot *snapshot);

/* How the other commands name a job and a client. */
struct text job_title(const struct job_view *job);
struct text domain_title(const struct domain_view *domain);
void json_job_identity(const struct job_view *job);
void json_traffic(const struct traffic *traffic);

#endif
