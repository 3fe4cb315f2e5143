// SPDX-License-Identifier: MIT
/*
 * In a file or a pipe, stdio holds back lines until it has a buffer full of them. A launcher kills
 * every task when one fails, so the lines that would explain the failure would be the ones lost.
 */
#include <stdio.h>
#include <stdio_ext.h>
#include <stdlib.h>

/* At load time, so that lines before MPI_Init() count, and the program's own setvbuf() wins. */
__attribute__((constructor)) static void flush_at_each_line(void)
{
	/* Given no buffer, glibc would not heed the change in a stream that has been used. */
	static char buffer[BUFSIZ];

	if (!getenv("PMI_FD") && !getenv("PMI_PORT") && !getenv("PMIX_NAMESPACE"))
		return;
	/* A stream that is unbuffered has room for one byte. */
	if (!__flbf(stdout) && __fbufsize(stdout) != 1)
		setvbuf(stdout, buffer, _IOLBF, sizeof(buffer));
}
