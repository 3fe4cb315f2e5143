/* SPDX-License-Identifier: MIT */
/* A span is how a layout is read out. The file needs nothing else of lib/mu: libmpi includes it. */
#ifndef LIB_MU_SPAN_H
#define LIB_MU_SPAN_H

#include <stdint.h>

/* Equal blocks at a fixed stride. */
struct mu_span {
	uint64_t address, bytes, count, stride;
};

#endif
