/* SPDX-License-Identifier: MIT */
/* What libfabric needs of the process around it, and has no call for. */
#ifndef LIB_NET_OFI_PROCESS_H
#define LIB_NET_OFI_PROCESS_H

/* Before it is loaded. Returns 0 or a negative errno. */
int fabric_prepare(void);

/* After it is loaded, and before its first call. */
void fabric_bind_to_libc(void);

#endif
