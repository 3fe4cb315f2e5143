/* SPDX-License-Identifier: MIT */
/* Counts one thread's system calls, with a seccomp filter that reports each and lets it go on. */
#ifndef SELFTESTS_SUPPORT_SYSCALL_COUNTER_H
#define SELFTESTS_SUPPORT_SYSCALL_COUNTER_H

#include <stddef.h>

/* Runs @body to its end in a thread of its own, since a filter cannot be taken off again. */
void run_counting_syscalls(void (*body)(void));

/* For @body: how many calls it has made so far, and the number of the last one. */
size_t syscalls_made(void);
int last_syscall(void);

#endif
