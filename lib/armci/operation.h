/* SPDX-License-Identifier: MIT */
/*
 * An operation is a transfer that PAMI has yet to complete at both ends. Operations are numbered as
 * they start, and a handle is a range of numbers. So nothing points to a handle, and a program may
 * copy or discard one.
 */
#ifndef LIB_ARMCI_OPERATION_H
#define LIB_ARMCI_OPERATION_H

#include "lib/armci/process.h"

/* A blocking call passes the address of this variable in place of a handle. */
extern armci_hdl_t blocking __attribute__((visibility("hidden")));

/*
 * Takes the context's lock, waits if too much is in flight, and returns the cookie for
 * operation_end(), which frees @bounce. @copied is the number of bytes that we or PAMI may keep in
 * copies until then.
 */
void *operation_begin(struct armci_peer *peer, void *bounce, size_t copied);
void operation_end(pami_context_t context, void *cookie, pami_result_t result);

/*
 * Call once PAMI has the operation. Adds it to @handle, which may be NULL, or waits for it if
 * @handle is &blocking. Then releases the context's lock.
 */
void operation_commit(armci_hdl_t *handle);

void handle_wait(armci_hdl_t *handle);
void fence_all(void);

#endif
