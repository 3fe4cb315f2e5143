/* SPDX-License-Identifier: MIT */
/*
 * Whether tasks outnumber their CPUs. Each task spreads one unit of load evenly over the CPUs that
 * it may use, and is oversubscribed if those CPUs then carry more than one unit each on average.
 */
#ifndef LIB_MU_SHM_OVERSUBSCRIPTION_H
#define LIB_MU_SHM_OVERSUBSCRIPTION_H

void mu_add_cpu_load(void);

/* Sets mu_node.yields and mu_node.cpu_share. Call it once all tasks have added their load. */
void mu_detect_oversubscription(void);

#endif
