// SPDX-License-Identifier: MIT
/* mu-stat looks into running jobs. Documentation/mu-stat.md is its manual. */
#include <err.h>
#include <stdio.h>
#include <stdlib.h>

#include "tools/mu-stat/commands.h"

void flush_output(void)
{
	if (fflush(stdout) || ferror(stdout))
		errx(EXIT_FAILURE, "cannot write to standard output");
}

int main(int argc, char **argv)
{
	struct options options;
	int status;

	options_parse(&options, argc, argv);
	status = options.run(&options);
	flush_output();
	return status;
}
