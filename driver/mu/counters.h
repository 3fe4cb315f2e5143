/* SPDX-License-Identifier: GPL-2.0 */
/* What a task's units have counted. The pages are untrusted, so these are only for show. */
#ifndef SOFTMU_MU_COUNTERS_H
#define SOFTMU_MU_COUNTERS_H

#include "driver/job.h"

/* FIFOs are numbered as in enum mu_fifo_number, with all the lanes as one. */
struct mu_counters {
	u64 packets[MU_FIFO_LANE + 1], bytes[MU_FIFO_LANE + 1];
	u64 copied[MU_NR_PATHS];
	u64 stalls, waiting, backlog;
	u32 fill; /* up to MU_NL_FILL_FULL */
};

void mu_counters_read(struct mu_job *job, u32 task, struct mu_counters *sum);

/* The bytes that all the job's tasks have copied, by path. */
void mu_counters_sum_copied(struct mu_job *job, u64 copied[MU_NR_PATHS]);

#endif
