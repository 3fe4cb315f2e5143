/* SPDX-License-Identifier: MIT */
/*
 * Types of "EXT_hfi_extension", which belongs to another machine's adapter. SoftMU does not offer
 * the extension: this header lets programs that include it unconditionally compile.
 */
#ifndef PAMI_EXT_HFI_H
#define PAMI_EXT_HFI_H

#include "pami.h"

#ifdef __cplusplus
extern "C" {
#endif

typedef struct {
	unsigned int dest;
	unsigned int op;
	unsigned long long dest_buf;
	unsigned long long atomic_operand;
} hfi_remote_update_info_t;

typedef pami_result_t (*hfi_remote_update_fn)(pami_context_t context, unsigned int count,
					      hfi_remote_update_info_t *updates);

#ifdef __cplusplus
}
#endif

#endif
