/* SPDX-License-Identifier: MIT */
/* PAMI results, and the error text that goes with them for PAMI_Error_text(). */
#ifndef LIB_PAMI_CORE_RESULT_H
#define LIB_PAMI_CORE_RESULT_H

#include <pami.h>
#include <stdbool.h>

#include "lib/util/error.h"

/* "return invalid(__func__, "format", ...)": the text names the call. */
#define refuse(result, call, ...) (error_record(__VA_ARGS__), error_prefix(call), (result))
#define invalid(call, ...)	  refuse(PAMI_INVAL, call, __VA_ARGS__)

/* Puts the name of @call before the latest error's text. */
void error_prefix(const char *call) __attribute__((cold));

/* Converts a negative errno from a lower layer, which has set the error text. */
pami_result_t result_of(int err, const char *call) __attribute__((cold));

/* Sets the error text for an operation that cannot complete without the lost @task. */
pami_result_t lost_task(pami_task_t task, const char *call) __attribute__((cold));

/*
 * Whether an error should name @task and not @than (-1 for none). A task that died goes before one
 * that exited, since the death may have caused the exit.
 */
bool is_likelier_cause(pami_task_t task, int than);

#endif
