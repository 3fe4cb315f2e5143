/* SPDX-License-Identifier: MIT */
#ifndef SELFTESTS_JOB_SHARE_FILE_H
#define SELFTESTS_JOB_SHARE_FILE_H

#include "lib/job/job.h"

/* Shares one file. In a node's first task, *@fd is that file or a negative errno. */
static inline int share_file(int *fd)
{
	struct handover_files files = { 1, { *fd } };
	int err = job_share_files(*fd < 0 ? *fd : 0, &files);

	if (!err)
		*fd = files.fds[0];
	return err;
}

#endif
