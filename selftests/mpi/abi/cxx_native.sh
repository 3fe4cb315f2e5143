#!/bin/bash
# SPDX-License-Identifier: MIT
# A C++ program, built for Debian's MPICH, keeps libmpichcxx and runs on our library.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

on_libmpichcxx() {
	cd "$SCRATCH"
	c++ -I"$MPICH_INCLUDE" -o program "$ROOT/selftests/mpi/abi/cxx.cc" -lmpichcxx -lmpich
	job -n 3 --mpi ./program | tee output
	expect_equal "${PIPESTATUS[0]} $(cat output)" "0 SoftMU"
}

tap_test_with "$MPICH_INCLUDE/mpicxx.h" libmpich-dev "the C++ bindings" on_libmpichcxx
tap_done
