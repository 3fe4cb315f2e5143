/* SPDX-License-Identifier: MIT */
/*
 * The one lock of all tasks and threads on a node. It guards the tables that turn names into
 * shared memory, and is on no fast path.
 *
 * It is a record lock on a file that all tasks share. So waiters sleep, each release wakes one of
 * them, and the kernel lets go for a holder that dies. Whatever it guards must therefore change by
 * single stores, in an order in which a death can only leak.
 */
#ifndef LIB_MU_SHM_NODE_LOCK_H
#define LIB_MU_SHM_NODE_LOCK_H

/* The task must never close @fd or a duplicate, since that would release the lock. */
void mu_node_lock_init(int fd);

/* The holder may lock again, and cannot be cancelled. */
void mu_node_lock(void);
void mu_node_unlock(void);

#endif
