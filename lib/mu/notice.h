/* SPDX-License-Identifier: MIT */
/*
 * A *notice* says that a count, known by its tag, has stopped for good. Whoever waits for it to
 * pass some value can ask to be warned, and so nothing travels unless somebody waits in vain.
 * Only the latest notices are kept. Any thread may call these, in a job that spans nodes.
 */
#ifndef LIB_MU_NOTICE_H
#define LIB_MU_NOTICE_H

#include "lib/mu/domain.h"

static inline bool mu_count_passes(uint32_t count, uint32_t value)
{
	return (int32_t)(count - value) > 0;
}

void mu_notice_post(struct mu_domain *domain, uint64_t tag, uint32_t count);

/* Has @task's notice posted here too, as a departure, if its count does not pass @value. */
bool mu_notice_ask(struct mu_domain *domain, uint32_t task, uint64_t tag, uint32_t value);

bool mu_notice_find(struct mu_domain *domain, uint64_t tag, uint32_t *count);

#endif
