/* SPDX-License-Identifier: MIT */
/* Sizes that programs compile in. They are part of the binary interface. */
#ifndef PAMI_SYS_H
#define PAMI_SYS_H

/* Bytes in a pami_work_t. Some runtimes reserve exactly 48 inside their messages. */
#define PAMI_WORK_SIZE_STATIC 48

/* Bytes in a pami_memregion_t. */
#define PAMI_CLIENT_MEMREGION_SIZE_STATIC 8

/* For programs that size arrays of their own by it; the library has no use for it. */
#define PAMI_REQUEST_NQUADS 512

#endif
