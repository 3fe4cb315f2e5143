/* SPDX-License-Identifier: MIT */
/*
 * Transfers that PAMI has yet to complete at both ends. They are numbered as they start, and a
 * handle is a range of numbers. So nothing points to a handle, and a program may copy or drop it.
 */
#ifndef LIB_ARMCI_OPERATION_H
#define LIB_ARMCI_OPERATION_H

#include "lib/armci/process.h"

extern uint64_t next_operation __attribute__((visibility("hidden")));

/*
 * Returns the cookie for operation_end(), which frees @scratch. @copied is what we or PAMI may hold
 * of the data until then. It waits if too much is in flight.
 */
void *operation_begin(struct peer *peer, void *scratch, size_t copied);
void operation_end(pami_context_t context, void *cookie, pami_result_t result);

/* Both are about the operations from number @first on. */
void operations_wait(uint64_t first);
void operations_add_to(armci_hdl_t *handle, uint64_t first);

void fence_all(void);

#endif
