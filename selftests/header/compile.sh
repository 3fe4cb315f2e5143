#!/bin/bash
# SPDX-License-Identifier: MIT
# The installed headers stand alone, and are clean in strict C and C++.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

# compile STANDARD: checks the source on standard input.
compile() {
	local compiler=${CC:-cc} language=c

	[[ $1 != c++* ]] || compiler=${CXX:-c++} language=c++
	$compiler -x "$language" -std="$1" -pedantic-errors -Wall -Wextra -Wundef -Werror \
		-I"$BUILD/include" -I"$ROOT" -fsyntax-only -
}

# Programs spell handles as void *, and treat work and regions as arrays.
idioms() {
	compile "$1" <<-'END'
		#include <pami.h>
		#include <pami.h>
		#include <pami_ext_hfi.h>
		static void done(void *context, void *cookie, pami_result_t result)
		{
			(void)context, (void)cookie, (void)result;
		}
		uintptr_t use(struct pami_xfer_t *xfer, void **handle, pami_work_t *work,
			      pami_memregion_t *region)
		{
			xfer_p same = xfer;

			same->cb_done = done;
			same->cmd.xfer_allreduce.sndbuf = (char *)PAMI_IN_PLACE;
			PAMI_Client_destroy(handle);
			PAMI_Type_destroy(handle);
			PAMI_Geometry_destroy(*handle, handle, *handle, done, NULL);
			PAMI_Context_destroyv(handle, 1);
			PAMI_Extension_open(*handle, "", handle);
			return (*work)[0] + (*region)[0] + sizeof(same->cmd.xfer_barrier);
		}
	END
}

layouts() {
	compile "$1" <<<'#include "selftests/header/abi.h"'
}

sys_header_alone() {
	compile "$1" <<-'END'
		#include <pami_sys.h>
		#include <pami_sys.h>
		char sizes[PAMI_WORK_SIZE_STATIC][PAMI_CLIENT_MEMREGION_SIZE_STATIC];
		char quads[PAMI_REQUEST_NQUADS];
	END
}

for standard in c99 c17 c++11 c++20; do
	tap_test "pami.h as $standard" idioms "$standard"
done
for standard in c11 c++11; do
	tap_test "values and layouts as $standard" layouts "$standard"
	tap_test "pami_sys.h alone and twice as $standard" sys_header_alone "$standard"
done
tap_done
