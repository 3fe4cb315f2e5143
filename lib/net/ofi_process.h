/* SPDX-License-Identifier: MIT */
/* Preparing the process for libfabric: its environment variables, and its calls into libc. */
#ifndef LIB_NET_OFI_PROCESS_H
#define LIB_NET_OFI_PROCESS_H

/* Call this before libfabric is loaded. Returns 0 or a negative errno. */
int ofi_process_prepare(void);

/* Call this after libfabric is loaded, and before the first call into it. */
void ofi_process_bind_to_libc(void);

#endif
