/* SPDX-License-Identifier: MIT */
#ifndef LIB_MU_SHM_DRIVER_PROBE_H
#define LIB_MU_SHM_DRIVER_PROBE_H

#include <softmu/ioctl.h>

/*
 * Opens the device and checks that it speaks our ABI. Returns the file and fills @info, or a
 * negative errno with the reason and its cure in error_text().
 */
int mu_probe_driver(struct mu_info *info);

/* Returns 0 if a job would fare no worse on the driver than without it, or else fails as above. */
int mu_driver_check_fit(const struct mu_info *info, unsigned int nr_tasks);

#endif
