/* SPDX-License-Identifier: MIT */
/* The machine's count of pinned pages. */
#ifndef SELFTESTS_DRIVER_PINS_H
#define SELFTESTS_DRIVER_PINS_H

#include "selftests/driver/device.h"

static inline long number_after(const char *text, const char *name)
{
	const char *line = strstr(text, name);

	CHECK(line);
	return strtol(line + strlen(name), NULL, 10);
}

static inline long pins(void)
{
	const char *text;

	/* Each CPU keeps a part of the counts to itself until asked. */
	read_text("/proc/sys/vm/stat_refresh");
	text = read_text("/proc/vmstat");
	return number_after(text, "nr_foll_pin_acquired") -
	       number_after(text, "nr_foll_pin_released");
}

/* A kernel thread may be the last to hold a dead task's memory, so this has patience. */
static inline void expect_pins(long count)
{
	for (int i = 0; i < 3000 && pins() != count; i++)
		usleep(10000);
	CHECK_EQ(pins(), count);
}

#endif
