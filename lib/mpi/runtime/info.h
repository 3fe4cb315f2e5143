/* SPDX-License-Identifier: MIT */
/* Info objects, for the calls that take or give hints. They need no MPI_Init(). */
#ifndef LIB_MPI_RUNTIME_INFO_H
#define LIB_MPI_RUNTIME_INFO_H

#include "lib/mpi/runtime/error.h"

/* MPI_INFO_NULL passes. */
int info_check(MPI_Info info);

/* An empty one, which is the program's to free. */
int info_create(MPI_Info *info);
int info_put(MPI_Info info, const char *key, const char *value);

/* Gives the program @made; or after an @err, which it returns, destroys that. */
int info_hand_over(MPI_Info made, int err, MPI_Info *info);

/* Puts MPI_INFO_ENV's keys. Without @argv, the command is the one that the kernel knows. */
int info_describe_process(MPI_Info info, int argc, char *argv[]);

#endif
