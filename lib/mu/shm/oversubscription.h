/* SPDX-License-Identifier: MIT */
/*
 * Whether tasks outnumber their CPUs. Each task spreads one unit of load evenly over the CPUs
 * that it may use, and is crowded if those then carry more than one unit each on average.
 */
#ifndef LIB_MU_SHM_OVERSUBSCRIPTION_H
#define LIB_MU_SHM_OVERSUBSCRIPTION_H

void mu_crowd_enter(void);

/* Once all tasks have entered: sets mu_node.yields and mu_node.cpu_share. */
void mu_crowd_judge(void);

#endif
