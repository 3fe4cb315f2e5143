#!/bin/bash
# SPDX-License-Identifier: MIT
# scripts/lint-includes finds an include that points the wrong way, however it is spelt.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

# verdict STATUS FILE INCLUDE: on a small tree in which FILE has that one include.
verdict() {
	local file
	cd "$(mktemp -d "$SCRATCH/tree.XXXXXX")" || return
	for file in uapi/softmu/fifo.h driver/job.h lib/mu/fifo/unit.h lib/pami/core/context.h \
		lib/pami/include/pami.h lib/pami/private.h tools/main.c "$2"; do
		mkdir -p "${file%/*}"
		touch "$file"
	done
	echo "#include $3" >"$2"
	expect_status "$1" "$ROOT/scripts/lint-includes"
}

tap_test "pami may include mu" verdict 0 lib/pami/a.c '"lib/mu/fifo/unit.h"'
tap_test "mpi may include pami.h" verdict 0 lib/mpi/a.c '<pami.h>'
tap_test "and private.h" verdict 0 lib/mpi/a.c '"lib/pami/private.h"'
tap_test "mpi may not include the inside of pami" verdict 1 lib/mpi/a.c '"lib/pami/core/context.h"'
tap_test "mu may not include pami.h" verdict 1 lib/mu/a.c '<pami.h>'
tap_test "nor by a relative path" verdict 1 lib/mu/a.c '"../pami/core/context.h"'
tap_test "job may not include uapi" verdict 1 lib/job/a.c '<softmu/fifo.h>'
tap_test "util may not include a layer" verdict 1 lib/util/base.h '"lib/mu/fifo/unit.h"'
tap_test "a tool may not include the driver" verdict 1 tools/a.c '"driver/job.h"'
tap_test "a new folder has nothing below it" verdict 1 lib/new/a.c '"lib/mu/fifo/unit.h"'
tap_test "a subject may include an earlier one" verdict 0 lib/mu/xfer/a.c '"lib/mu/fifo/unit.h"'
tap_test "and itself" verdict 0 lib/mu/fifo/a.c '"lib/mu/fifo/unit.h"'
tap_test "but not a later one" verdict 1 lib/mu/shm/a.c '"lib/mu/fifo/unit.h"'
tap_test "a file beside the subjects may include any" verdict 0 lib/mu/a.c '"lib/mu/fifo/unit.h"'
tap_test "MPI's core may not include mpi.h" verdict 1 lib/mpi/coll/a.c '<mpi.h>'
tap_test "but an ABI may" verdict 0 lib/mpi/abi/mpich/a.c '<mpi.h>'
tap_done
