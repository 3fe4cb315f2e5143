/* SPDX-License-Identifier: MIT */
/* Tells `mu-stat waits` what a blocked thread waits for. A wait of under a tick never comes here. */
#ifndef LIB_MPI_WAITS_H
#define LIB_MPI_WAITS_H

#include "lib/mpi/request.h"

/* One call's entry. Zeroed, it has shown nothing. */
struct wait_notice {
	unsigned int slot; /* plus 1 */
};

/* For MPI_Init() and MPI_Finalize(). Failing to start only leaves mu-stat with nothing to show. */
void waits_start(void);
void waits_stop(void);

/*
 * Called about ten times a second, outside any channel, while @call waits for any one of the
 * requests. They stay valid meanwhile; NULL is no request.
 */
void waits_show(struct wait_notice *notice, const char *call, struct request *const requests[],
		size_t count);
void waits_withdraw(struct wait_notice *notice);

#endif
