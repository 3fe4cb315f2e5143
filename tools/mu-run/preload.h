/* SPDX-License-Identifier: MIT */
/* --mpi: our library under a program that was linked with MPICH's. */
#ifndef MU_RUN_PRELOAD_H
#define MU_RUN_PRELOAD_H

#include <stdbool.h>

/* Changes our environment, which the tasks inherit. Reports a failure itself. */
bool preload_mpi(void);

#endif
