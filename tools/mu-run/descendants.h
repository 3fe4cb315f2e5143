/* SPDX-License-Identifier: MIT */
/* Everything below this process. For a subreaper that includes orphans and daemons. */
#ifndef MU_RUN_DESCENDANTS_H
#define MU_RUN_DESCENDANTS_H

/*
 * Returns how many got @signal, or -1 if /proc cannot tell who they are. One born meanwhile may
 * be missed, so whoever means to kill them all calls again until none is left.
 */
int descendants_signal(int signal);

#endif
