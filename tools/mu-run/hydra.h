/* SPDX-License-Identifier: MIT */
/* A job with other hosts goes to Hydra, MPICH's launcher: mu-run starts tasks only here. */
#ifndef MU_RUN_HYDRA_H
#define MU_RUN_HYDRA_H

#include "tools/mu-run/options.h"

/* Becomes Hydra. Without it, prints the command that would run the job, and exits. */
_Noreturn void hydra_take_over(const struct options *options);

#endif
