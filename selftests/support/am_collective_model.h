/* SPDX-License-Identifier: MIT */
/* Active-message collectives that check themselves. */
#ifndef SELFTESTS_SUPPORT_AM_COLLECTIVE_MODEL_H
#define SELFTESTS_SUPPORT_AM_COLLECTIVE_MODEL_H

#include "selftests/support/team.h"

/*
 * Runs three of each kind at once, from random roots and under twelve ids from @first_id on, and
 * waits by @step. All of the job's tasks must be members. With @late, those that are not the root
 * register their handlers only after it has called; the ids must then be new.
 */
void am_run_round(struct team *team, size_t first_id, bool late, void (*step)(void));

#endif
