// SPDX-License-Identifier: MIT
/* Whether the driver can be used: one answer for the library and for mu-stat. */
#include "lib/mu/shm/driver_probe.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <sys/ioctl.h>
#include <unistd.h>

#include "lib/util/error.h"
#include "lib/util/fd.h"

static int explain_open(int error)
{
	if (error == ENOENT || error == ENODEV || error == ENXIO)
		return fail(-ENODEV, MU_DEVICE_PATH " is absent: softmu.ko is not loaded");
	if (error == EACCES || error == EPERM)
		return fail(-EACCES, MU_DEVICE_PATH
			    " is forbidden to this user: check its mode, and the group softmu");
	return fail(-error, "cannot open " MU_DEVICE_PATH ": %s", strerror(error));
}

int mu_probe_driver(struct mu_info *info)
{
	int fd = fd_above_stdio(open(MU_DEVICE_PATH, O_RDWR | O_CLOEXEC));
	int err;

	if (fd < 0)
		return explain_open(errno);
	*info = (struct mu_info){ .size = sizeof(*info) };
	if (ioctl(fd, MU_IOCTL_INFO, info))
		err = fail(-ENODEV, MU_DEVICE_PATH " is not SoftMU's: %s", strerror(errno));
	else if (info->out_abi_version != MU_ABI_VERSION)
		err = fail(-EPROTO, MU_DEVICE_PATH " has ABI version %u, and this library needs %u",
			   info->out_abi_version, MU_ABI_VERSION);
	else if (!(info->out_features & MU_FEATURE_BUDGETS))
		err = fail(-EPROTO,
			   "the loaded softmu.ko is older than this library: load it anew");
	else
		return fd;
	close(fd);
	return err;
}

int mu_driver_check_fit(const struct mu_info *info, unsigned int nr_tasks)
{
	size_t needed = nr_tasks * sizeof(struct mu_unit_pages);
	uid_t real, effective, saved;

	if (!info->out_admitted)
		return fail(-EACCES, "this user is not admitted to " MU_DEVICE_PATH
				     ": join the group that the module's parameter gid names");
	if (getresuid(&real, &effective, &saved) || real != effective || saved != effective)
		return fail(-EPERM, "the driver takes no process whose user IDs differ");
	if (info->out_user_bytes + needed > info->out_user_limit_bytes)
		return fail(-ENOMEM, "this user's jobs have used up softmu.max_user_mib");
	return 0;
}
