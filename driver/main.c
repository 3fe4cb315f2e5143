// SPDX-License-Identifier: GPL-2.0
/* softmu.ko: Blue Gene/Q's Messaging Unit in software. softmu/ioctl.h describes the device. */
#include <linux/miscdevice.h>
#include <linux/module.h>

#include "driver/account.h"
#include "driver/debugfs.h"
#include "driver/ioctl.h"
#include "driver/job.h"
#include "driver/netlink.h"

/* Segment numbers and file offsets need 64-bit longs. */
static_assert(BITS_PER_LONG == 64);

static int device_open(struct inode *inode, struct file *file)
{
	file->private_data = NULL; /* the misc layer has left its device here */
	return nonseekable_open(inode, file);
}

static int device_release(struct inode *inode, struct file *file)
{
	if (file->private_data)
		mu_job_put(file->private_data);
	return 0;
}

static const struct file_operations device_fops = {
	.owner = THIS_MODULE,
	.open = device_open,
	.release = device_release,
	.unlocked_ioctl = mu_device_ioctl,
	.compat_ioctl = compat_ptr_ioctl,
};

/* Open to all, as a memfd is: a job reaches only processes of its user that have joined it. */
static struct miscdevice device = {
	.minor = MISC_DYNAMIC_MINOR,
	.name = "softmu",
	.fops = &device_fops,
	.mode = 0666,
};

static int __init softmu_init(void)
{
	int err;

	mu_account_init();
	err = mu_netlink_init();
	if (err)
		return err;
	mu_debugfs_init();
	err = misc_register(&device);
	if (err) {
		mu_debugfs_exit();
		mu_netlink_exit();
	}
	return err;
}

static void __exit softmu_exit(void)
{
	misc_deregister(&device);
	mu_debugfs_exit();
	mu_netlink_exit();
}

module_init(softmu_init);
module_exit(softmu_exit);
MODULE_DESCRIPTION("Blue Gene/Q's Messaging Unit in software");
MODULE_LICENSE("GPL");
MODULE_VERSION("0.1.0");
