/* SPDX-License-Identifier: MIT */
/* What a job's ranks wait for, as JSON. */
#ifndef TOOLS_MU_STAT_WAITS_H
#define TOOLS_MU_STAT_WAITS_H

#include "tools/mu-stat/hang.h"

void waits_json(const struct mpi_job *job, const struct hang *hang);

#endif
