/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTMU_MU_REGION_H
#define SOFTMU_MU_REGION_H

#include "driver/task.h"

/* Returns the region's file descriptor, and fills in the results. */
int mu_region_attach_ioctl(struct mu_task *task, void *args);

#endif
