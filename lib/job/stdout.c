// SPDX-License-Identifier: MIT
/*
 * Makes stdout line-buffered under a launcher. In a file or a pipe, stdio holds back lines until
 * its buffer is full. A launcher kills every task when one fails, so the lines that would explain
 * the failure would be lost.
 */
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

/* Runs at load time, to cover output before MPI_Init() and let the program's setvbuf() win. */
__attribute__((constructor)) static void flush_at_each_line(void)
{
	/* Given no buffer, glibc would not heed the change in a stream that has been used. */
	static char buffer[BUFSIZ];

	if (!getenv("PMI_FD") && !getenv("PMI_PORT") && !getenv("PMIX_NAMESPACE"))
		return;
	/* An unbuffered stream has a buffer of one byte. */
	if (!__flbf(stdout) && __fbufsize(stdout) != 1)
		setvbuf(stdout, buffer, _IOLBF, sizeof(buffer));
}
