/* SPDX-License-Identifier: MIT */
/* Moves bytes between tasks 0 and 1, by a send, a put or a get. */
#ifndef SELFTESTS_SUPPORT_MOVE_H
#define SELFTESTS_SUPPORT_MOVE_H

#include <stddef.h>

enum move_kind { SEND, PUT, GET, NR_KINDS };

/* Takes dispatch 1 of the first context, and adds one to *@received for each SEND that lands. */
void accept_moves(size_t *received);

/* Unlike ADVANCE_UNTIL(), this makes no system call of its own. move() waits with it. */
void spin_until(const size_t *counter, size_t goal);

/* Task 0 moves bytes between its own @near and task 1's @far, and waits until they are there. */
void move(enum move_kind kind, void *near, void *far, size_t bytes);

#endif
