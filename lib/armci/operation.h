/* SPDX-License-Identifier: MIT */
/*
 * Transfers that PAMI has yet to complete at both ends. They are numbered as they start, and a
 * handle is a range of numbers. So nothing points to a handle, and a program may copy or drop it.
 */
#ifndef LIB_ARMCI_OPERATION_H
#define LIB_ARMCI_OPERATION_H

#include "lib/armci/process.h"

/* In place of a handle, for a call that waits for its operation. */
extern armci_hdl_t blocking __attribute__((visibility("hidden")));

/*
 * Takes the context's lock, and returns the cookie for operation_end(), which frees @scratch.
 * @copied is what we or PAMI may hold of the data until then. It waits if too much is in flight.
 */
void *operation_begin(struct peer *peer, void *scratch, size_t copied);
void operation_end(pami_context_t context, void *cookie, pami_result_t result);

/* Once PAMI has the operation: adds it to @handle, which may be NULL, and releases the lock. */
void operation_commit(armci_hdl_t *handle);

void handle_wait(armci_hdl_t *handle);
void fence_all(void);

#endif
