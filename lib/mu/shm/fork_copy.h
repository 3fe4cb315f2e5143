/* SPDX-License-Identifier: MIT */
/*
 * Gives a forked child a private copy of shared pages. The kernel cannot copy them on write,
 * because the parent and its local peers go on sharing them. So the child copies the pages that
 * have been touched, and the parent's fork() waits for that.
 */
#ifndef LIB_MU_SHM_FORK_COPY_H
#define LIB_MU_SHM_FORK_COPY_H

#include <stdbool.h>
#include <stdint.h>

/*
 * Call _begin() before fork(). Call _end() after it in both processes, in the child once it has
 * copied. If _begin() returns false, the parent has no pipe to wait on and must make the copies.
 */
bool mu_fork_copy_begin(void);
void mu_fork_copy_end(void);

/* In the child, replaces the whole pages at @start, which map the file @fd from @offset on. */
void mu_fork_copy_in_child(void *start, uint64_t bytes, int fd, uint64_t offset);

/* The parent makes a copy, or returns NULL. The child moves it to @start; the parent unmaps it. */
void *mu_fork_copy_in_parent(uint64_t bytes, int fd, uint64_t offset);
bool mu_fork_copy_move(void *copy, void *start, uint64_t bytes);

#endif
