// SPDX-License-Identifier: MIT
/* The calls of private.h that only pass on what the job's layer offers. */
#include "lib/pami/private.h"

#include "lib/job/abort.h"
#include "lib/job/job.h"

void softmu_abort(int code, bool after_loss, const char *text)
{
	abort_job(code, after_loss, text);
}

int softmu_appnum(void)
{
	return job_appnum();
}
