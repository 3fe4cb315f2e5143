/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTMU_DEBUGFS_H
#define SOFTMU_DEBUGFS_H

#include <linux/seq_file.h>

#include "driver/job.h"

void mu_debugfs_init(void);
void mu_debugfs_exit(void);
void mu_debugfs_add_job(struct mu_job *job);

/* On return, no reader uses the job. */
void mu_debugfs_remove_job(struct mu_job *job);

/* Ends a line with a name that a task chose, as harmless text. It need not be terminated. */
void mu_show_name(struct seq_file *out, const char *name, size_t size);

#endif
