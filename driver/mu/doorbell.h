/* SPDX-License-Identifier: GPL-2.0 */
#ifndef SOFTMU_MU_DOORBELL_H
#define SOFTMU_MU_DOORBELL_H

#include "driver/task.h"

int mu_doorbell_ioctl(struct mu_task *task, void *args);

#endif
