/* SPDX-License-Identifier: MIT */
/* What the plug-in softmu/pmix.so offers to libpami. */
#ifndef LIB_JOB_PMIX_CLIENT_H
#define LIB_JOB_PMIX_CLIENT_H

#include "lib/job/job.h"
#include "lib/job/launcher_ops.h"

/* Raise it with any change to this struct or to those in it. */
#define CLIENT_ABI_VERSION 2

typedef void error_recorder(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct launcher_client {
	uint32_t abi_version;

	/* Fills in @job's task and nr_tasks. All errors, later ones too, are worded by @record. */
	int (*connect)(error_recorder *record, struct job *job);

	struct protocol protocol; /* of which .finalize may be called after a failed connect too */
};

extern const struct launcher_client softmu_pmix __attribute__((visibility("default")));

#endif
