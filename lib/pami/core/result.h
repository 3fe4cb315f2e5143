/* SPDX-License-Identifier: MIT */
/* Results with words for PAMI_Error_text(). */
#ifndef LIB_PAMI_CORE_RESULT_H
#define LIB_PAMI_CORE_RESULT_H

#include <pami.h>
#include <stdbool.h>

#include "lib/util/error.h"

/* "return invalid(__func__, "format", ...)": the text names the call. */
#define refuse(result, call, ...) (error_record(__VA_ARGS__), blame(call), (result))
#define invalid(call, ...)	  refuse(PAMI_INVAL, call, __VA_ARGS__)

/* Puts the name of @call before the latest error's text. */
void blame(const char *call) __attribute__((cold));

/* The result for a negative errno from a lower layer, which has worded it. */
pami_result_t result_of(int err, const char *call) __attribute__((cold));

/* Words the loss of @task, for an operation that cannot complete without it. */
pami_result_t lost_task(pami_task_t task, const char *call) __attribute__((cold));

/* A task that died is named before one that exited, perhaps because of that death. -1 is none. */
bool is_more_to_blame(pami_task_t task, int than);

#endif
