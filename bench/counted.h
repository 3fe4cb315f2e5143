/* SPDX-License-Identifier: MIT */
/*
 * The frame of a program whose sends callgrind counts. Task 0 sends task 1 windows of 8-byte
 * messages, and waits for an answer to each window, so no send finds a FIFO full.
 */
#ifndef BENCH_COUNTED_H
#define BENCH_COUNTED_H

#include <stdio.h>

enum { WINDOW = 64, WARM_WINDOWS = 64, COUNTED_WINDOWS = 64 };

void counted_windows(void (*window)(void));

/* callgrind counts from the start of this function to its end. It finds it by name. */
__attribute__((noinline)) void counted_windows(void (*window)(void))
{
	for (int i = 0; i < COUNTED_WINDOWS; i++)
		window();
}

static void run_windows(void (*window)(void))
{
	for (int i = 0; i < WARM_WINDOWS; i++)
		window();
	counted_windows(window);
	printf("%d sends\n", COUNTED_WINDOWS * WINDOW);
}

#endif
