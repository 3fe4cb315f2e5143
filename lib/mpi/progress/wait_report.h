/* SPDX-License-Identifier: MIT */
/* Tells `mu-stat waits` what a blocked thread waits for, once it has waited for a tick. */
#ifndef LIB_MPI_PROGRESS_WAIT_REPORT_H
#define LIB_MPI_PROGRESS_WAIT_REPORT_H

#include "lib/mpi/object/request.h"

/* The report of one blocked call. It starts zeroed. */
struct wait_report {
	const char *call; /* NULL until it is shown */
	struct request *const *requests;
	size_t count;
	int64_t since_ns;
	uint64_t events; /* polls that were not idle: they tell slow progress from a hang */
	struct list in_order;
};

/* For MPI_Init() and MPI_Finalize(). Failing to start only leaves mu-stat with nothing to show. */
void waits_start(void);
void waits_stop(void);

/*
 * Called about ten times a second, outside any VCI, while @call waits for any one of the requests.
 * They stay valid until the report is withdrawn; NULL is no request.
 */
void waits_show(struct wait_report *report, const char *call, struct request *const requests[],
		size_t count);
void waits_withdraw(struct wait_report *report);

#endif
