/* SPDX-License-Identifier: MIT */
/* What this process uses, as the kernel accounts for it. */
#ifndef SELFTESTS_SUPPORT_USAGE_H
#define SELFTESTS_SUPPORT_USAGE_H

#include <stdbool.h>
#include <stddef.h>

/* A size from /proc/self/status, such as "VmSize". */
size_t status_bytes(const char *field);

/* The pages of the node's memfd "softmu-job" or "softmu-heap", whoever has mapped them. */
size_t memfd_bytes(const char *name);

/* A sanitizer's shadow memory and allocator swamp the figures of /proc/self/status. */
static inline bool is_sanitized(void)
{
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
	return true;
#else
	return false;
#endif
}

/* Sets both the soft and the hard limit. */
void set_limit(int resource, size_t value);

#endif
