/* SPDX-License-Identifier: MIT */
/* Huge, sparse memfds whose ranges are backed before anybody touches them. */
#ifndef LIB_MU_MEMFD_H
#define LIB_MU_MEMFD_H

#include <stdint.h>

#define MEMFD_BYTES (UINT64_C(1) << 62)

/* Both return a negative errno on failure, with the cause in error_text(). */
int memfd_create_sparse(const char *name);
int memfd_back(int fd, uint64_t offset, uint64_t bytes);

void memfd_release(int fd, uint64_t offset, uint64_t bytes);

#endif
