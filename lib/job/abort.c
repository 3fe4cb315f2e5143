// SPDX-License-Identifier: MIT
#include "lib/job/abort.h"

#include <stdio.h>
#include <unistd.h>

#include "lib/base.h"

void abort_job(int code, bool after_loss, const char *text)
{
	fprintf(stderr, "softmu: %s\n", text);
	fflush(NULL);
	if (after_loss)
		nap_ns(NSEC_PER_SEC);
	/* An exit status has eight bits, and an abort must not look like success. */
	_exit((code & 0xff) ?: 1);
}
