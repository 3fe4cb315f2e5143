/* SPDX-License-Identifier: MIT */
/* Our library under a program that was linked with MPICH's: the launcher's side of audit/. */
#ifndef MU_RUN_REDIRECT_H
#define MU_RUN_REDIRECT_H

#include <stdbool.h>

/* The audit module's path. Exits if the loader could not use it. */
const char *redirect_module(void);

/* A value for LD_AUDIT that has @module as well as those in @others, which may be NULL. */
char *redirect_list(const char *module, const char *others);

/* Likewise for VALGRIND_OPTS, with the suppressions that the module needs. */
char *redirect_valgrind_options(const char *module, const char *others);

/* Whether @path is a program for another kind of machine, whose loader would refuse the module. */
bool redirect_is_foreign(const char *path);

#endif
