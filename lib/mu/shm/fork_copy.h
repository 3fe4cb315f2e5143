/* SPDX-License-Identifier: MIT */
/*
 * Gives a forked child a private copy of shared pages. The kernel cannot copy them on write,
 * because the parent and its neighbours go on sharing them. So the child copies the pages that have
 * been touched, and the parent's fork() waits for that.
 */
#ifndef LIB_MU_SHM_FORK_COPY_H
#define LIB_MU_SHM_FORK_COPY_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Call the first before fork(), and the second in parent and child, when the child has copied.
 * False says that the parent has no descriptors to wait with, and so must make the copies itself.
 */
bool mu_snapshot_begin(void);
void mu_snapshot_end(void);

/* In the child, replaces the whole pages at @start, which map the file @fd from @offset on. */
void mu_snapshot_copy(void *start, uint64_t bytes, int fd, uint64_t offset);

/* The parent's copy, or NULL. The child moves it to @start, and the parent unmaps it. */
void *mu_snapshot_copy_ahead(uint64_t bytes, int fd, uint64_t offset);
bool mu_snapshot_move(void *copy, void *start, uint64_t bytes);

#endif
