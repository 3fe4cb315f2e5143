/* SPDX-License-Identifier: MIT */
/* The audit module's file, which lies beside libmpi.so.12. */
#ifndef MU_RUN_AUDIT_NAME_H
#define MU_RUN_AUDIT_NAME_H

#define AUDIT_MODULE "libmu-audit.so.1"

#endif
