/* SPDX-License-Identifier: GPL-2.0 */
/* A job's file for reading only, as mu-stat needs it. */
#ifndef SOFTMU_INSPECT_H
#define SOFTMU_INSPECT_H

#include <linux/fs.h>
#include <softmu/ioctl.h>

/* For debugfs, which keeps the job alive during each call. The inode's private data is the job. */
extern const struct file_operations mu_memory_fops;

/* Returns a file descriptor. */
int mu_job_inspect(const struct mu_job_inspect *args);

#endif
