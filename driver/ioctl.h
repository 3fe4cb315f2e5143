/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTMU_IOCTL_H
#define SOFTMU_IOCTL_H

#include <linux/fs.h>

/* A file of the device has its job, or NULL, as private data; a task's file has its task. */
long mu_device_ioctl(struct file *file, unsigned int command, unsigned long argument);
long mu_task_ioctl(struct file *file, unsigned int command, unsigned long argument);

#endif
