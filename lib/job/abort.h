/* SPDX-License-Identifier: MIT */
/* Ending the whole job from one task. */
#ifndef LIB_JOB_ABORT_H
#define LIB_JOB_ABORT_H

#include <stdbool.h>

/* This does the work of softmu_abort(), which lib/pami/private.h describes. */
_Noreturn void abort_job(int code, bool after_loss, const char *text);

#endif
