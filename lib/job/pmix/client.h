/* SPDX-License-Identifier: MIT */
/* What the plug-in softmu/pmix.so offers to libpami. */
#ifndef LIB_JOB_PMIX_CLIENT_H
#define LIB_JOB_PMIX_CLIENT_H

#include "lib/job/job.h"
#include "lib/job/launcher_ops.h"

/* Raise this with any change to struct launcher_client, or to the structs that it uses. */
#define CLIENT_ABI_VERSION 2

typedef void error_recorder(const char *format, ...) __attribute__((format(printf, 1, 2)));

struct launcher_client {
	uint32_t abi_version;

	/* Fills in @job's task and nr_tasks. @record sets the error text, in later calls too. */
	int (*connect)(error_recorder *record, struct job *job);

	struct launcher_ops ops; /* .finalize may be called after a failed connect too */
};

extern const struct launcher_client softmu_pmix __attribute__((visibility("default")));

#endif
