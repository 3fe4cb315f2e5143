/* SPDX-License-Identifier: GPL-2.0 */
/* Atomic pages. Tasks work on them with CPU atomics; the driver only provides and shows them. */
#ifndef SOFTMU_ATOMIC_PAGES_H
#define SOFTMU_ATOMIC_PAGES_H

#include <linux/seq_file.h>

#include "driver/segment.h"

bool mu_atomic_pages_are_valid(u64 bytes);
void mu_atomic_pages_init(struct mu_segment *segment);
void mu_atomic_pages_show(struct seq_file *out, const struct mu_segment *segment);

#endif
