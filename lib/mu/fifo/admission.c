// SPDX-License-Identifier: MIT
#include "lib/mu/fifo/admission.h"

struct mu_admission_entry *mu_admission_lookup(struct mu_admission_table *table,
					       const struct mu_range *range)
{
	struct mu_admission_entry *entry = table->latest;

	for (; entry < table->latest + MU_ADMISSION_ENTRIES; entry++)
		if (mu_range_covers(&entry->range, range) && mu_range_covers(range, &entry->range))
			return entry;
	entry = &table->latest[table->nr_added++ % MU_ADMISSION_ENTRIES];
	*entry = (struct mu_admission_entry){ *range, 0 };
	return entry;
}
