/* SPDX-License-Identifier: GPL-2.0 */
/* Charges pinned pages to their user's budget. */
#ifndef SOFTMU_MU_PINS_H
#define SOFTMU_MU_PINS_H

#include <linux/mm_types.h>

#include "driver/account.h"

/* The pages must stay pinned from the first call until the second. Returns 0, -EDQUOT or -ENOMEM. */
int mu_pins_charge(struct mu_account *account, struct page **pages, unsigned long count);
void mu_pins_uncharge(struct mu_account *account, struct page **pages, unsigned long count);

#endif
