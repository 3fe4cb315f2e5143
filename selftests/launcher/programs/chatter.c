// SPDX-License-Identifier: MIT
/*
 * usage: chatter SEED RANK FD
 * Writes lines of random lengths that begin with RANK, in pieces of random sizes. The text depends
 * only on the arguments.
 */
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum { NR_LINES = 2000, LONGEST = 300000 };

static char text[16 << 20];

static size_t random_length(void)
{
	return random() % (random() % 200 ? 100 : LONGEST);
}

int main(int argc, char **argv)
{
	int rank = (int)strtol(argv[2], NULL, 10), fd = (int)strtol(argv[3], NULL, 10);
	size_t length = 0;

	srandom(strtoul(argv[1], NULL, 10) + rank);
	for (int line = 0; line < NR_LINES && length + 2UL * LONGEST < sizeof(text); line++) {
		size_t count = random_length();

		length += sprintf(text + length, "%d:%d:", rank, line);
		memset(text + length, 'a' + rank, count);
		length += count;
		text[length++] = '\n';
	}
	for (size_t done = 0, count; done < length; done += count) {
		count = random_length();
		count = count < length - done ? count : length - done;
		if (write(fd, text + done, count) != (ssize_t)count)
			return 1;
	}
	return 0;
}
