# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced inside a test: from then on, programs lose the second half of every put, typed put, get
# and immediate send of 100 bytes or more. It shows that a program's check of its data can fail.

${CC:-cc} -shared -fPIC -D_GNU_SOURCE -I"$BUILD/include" -o "$SCRATCH/lossy.so" -x c - <<'END'
#include <dlfcn.h>
#include <pami.h>

#define LOSSY(function, type, length)						\
	pami_result_t function(pami_context_t context, type *parameters)	\
	{									\
		__typeof__(function) *real = dlsym(RTLD_NEXT, #function);	\
		type copy = *parameters;					\
										\
		if (copy.length >= 100)						\
			copy.length /= 2;					\
		return real(context, &copy);					\
	}

LOSSY(PAMI_Put, pami_put_simple_t, rma.bytes)
LOSSY(PAMI_Get, pami_get_simple_t, rma.bytes)
LOSSY(PAMI_Send_immediate, pami_send_immediate_t, data.iov_len)
LOSSY(PAMI_Put_typed, pami_put_typed_t, rma.bytes)
END
export LD_PRELOAD=$SCRATCH/lossy.so
export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
