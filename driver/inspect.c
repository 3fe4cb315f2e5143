// SPDX-License-Identifier: GPL-2.0
#include <linux/anon_inodes.h>
#include <linux/file.h>
#include <linux/module.h>
#include <linux/uaccess.h>

#include "driver/inspect.h"
#include "driver/segment.h"

/* Outside a segment the file reads as ended, so that cat does not print exabytes of zeros. */
static ssize_t memory_read(struct file *file, char __user *to, size_t bytes, loff_t *position)
{
	struct mu_segment *segment = mu_segment_at(file->private_data, *position);
	u64 offset = mu_offset_in_window(*position);
	ssize_t result;

	if (!segment)
		return 0;
	result = min_t(u64, bytes, (segment->nr_pages << PAGE_SHIFT) - offset);
	if (copy_to_user(to, segment->memory + offset, result))
		result = -EFAULT;
	else
		*position += result;
	mu_segment_put(segment);
	return result;
}

static loff_t next_data(struct mu_job *job, loff_t offset)
{
	struct mu_segment *segment = mu_segment_at(job, offset);

	if (!segment) {
		segment = mu_segment_find(job, (offset >> MU_WINDOW_SHIFT) + 1, U32_MAX);
		if (!segment)
			return -ENXIO;
		offset = mu_segment_offset(segment->number);
	}
	mu_segment_put(segment);
	return offset;
}

static loff_t memory_llseek(struct file *file, loff_t offset, int whence)
{
	if (offset < 0 || (whence != SEEK_SET && whence != SEEK_DATA))
		return -EINVAL;
	if (whence == SEEK_DATA)
		offset = next_data(file->private_data, offset);
	return offset < 0 ? offset : vfs_setpos(file, offset, MAX_LFS_FILESIZE);
}

const struct file_operations mu_memory_fops = {
	.owner = THIS_MODULE,
	.open = simple_open,
	.read = memory_read,
	.llseek = memory_llseek,
};

static int inspection_release(struct inode *inode, struct file *file)
{
	mu_job_put(file->private_data);
	return 0;
}

static const struct file_operations inspection_fops = {
	.owner = THIS_MODULE,
	.release = inspection_release,
	.read = memory_read,
	.llseek = memory_llseek,
};

/* The time taken tells nothing of the key. Not every kernel is built with crypto_memneq(). */
static bool has_key(const struct mu_job *job, const void *key)
{
	const u8 *own = (const u8 *)job->key, *shown = key;
	u8 difference = 0;

	for (size_t i = 0; i < sizeof(job->key); i++) {
		difference |= own[i] ^ shown[i];
		OPTIMIZER_HIDE_VAR(difference);
	}
	return !difference;
}

/* It takes over the reference to the job, even if it fails. */
static int open_inspection(struct mu_job *job)
{
	struct file *file = anon_inode_getfile("[softmu-job]", &inspection_fops, job, O_RDONLY);
	int fd;

	if (IS_ERR(file)) {
		mu_job_put(job);
		return PTR_ERR(file);
	}
	file->f_mode |= FMODE_LSEEK | FMODE_PREAD;
	fd = get_unused_fd_flags(O_CLOEXEC);
	if (fd < 0)
		fput(file);
	else
		fd_install(fd, file);
	return fd;
}

int mu_job_inspect(const struct mu_job_inspect *args)
{
	unsigned long id = args->job_id;
	struct mu_job *job = mu_job_find(&id, id, has_key, args->key);

	return job ? open_inspection(job) : -ENOENT;
}
