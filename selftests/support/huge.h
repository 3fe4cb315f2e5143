/* SPDX-License-Identifier: MIT */
/*
 * Buffers of more than 4 GiB that need about 30 MiB of memory, since most of their addresses map
 * the same few pages. The stretches around offsets 0, 2^31 and 2^32 have pages and contents of
 * their own. So a length that is cut to 31 or 32 bits leaves bytes stale there, and an offset that
 * wraps puts the wrong ones there.
 */
#ifndef SELFTESTS_SUPPORT_HUGE_H
#define SELFTESTS_SUPPORT_HUGE_H

#include <stddef.h>

#define TWO_GIB	 ((size_t)1 << 31)
#define FOUR_GIB ((size_t)1 << 32)
/* The longest transfer that a buffer takes. Its last pieces start beyond 2^32. */
#define HUGE_BYTES (FOUR_GIB + (3 << 20) + 1)

/* The buffer lasts as long as the process. */
char *huge_map(void);

/* Makes it a source, or a target in which no byte has arrived yet. */
void huge_fill(char *buffer);
void huge_clear(char *buffer);

/*
 * Makes it an operand: a cleared target, but for the bits of @mask in its first @bytes, which are a
 * source's. So the bitwise AND of two with complementary masks is a source's first @bytes.
 */
void huge_fill_bits(char *buffer, size_t bytes, unsigned char mask);

/* Checks that a target has a source's bytes from offset @from up to @to, and no others. */
void huge_check(const char *buffer, size_t from, size_t to);

#endif
