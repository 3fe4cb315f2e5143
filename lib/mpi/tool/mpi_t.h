/* SPDX-License-Identifier: MIT */
/*
 * The tool information interface, with no variables, enumerations or categories: every index, name
 * and handle is invalid. It is independent of MPI_Init(), and no error handler sees its results.
 */
#ifndef LIB_MPI_TOOL_MPI_T_H
#define LIB_MPI_TOOL_MPI_T_H

#include "lib/mpi/runtime/error.h"

int tool_init(int required, int *provided);
int tool_finalize(void);

int check_tool_ready(void);
int check_tool_pointer(const void *pointer); /* includes check_tool_ready() */

/* A session is known by its address. */
int tool_session_create(void **session);
int tool_session_free(void *session);
int check_tool_session(const void *session);

#endif
