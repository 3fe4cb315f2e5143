#!/bin/bash
# SPDX-License-Identifier: MIT
# A Fortran program, built for Debian's MPICH, keeps libmpichfort and runs on our library.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

on_libmpichfort() {
	cd "$SCRATCH"
	# Debian's module mpi declares no buffers, so one call cannot otherwise take two types.
	gfortran -fallow-argument-mismatch -w -I"$MPICH_INCLUDE" -o program \
		"$ROOT/selftests/mpi/abi/fortran.f90" -lmpichfort -lmpich
	job -n 3 --mpi ./program | tee output
	expect_equal "${PIPESTATUS[0]} $(cat output)" "0 SoftMU"
}

if command -v gfortran >/dev/null; then
	tap_test_with "$MPICH_INCLUDE/mpi.mod" libmpich-dev "the modules mpi and mpi_f08" on_libmpichfort
else
	tap_skip "the modules mpi and mpi_f08" "needs Debian's gfortran"
fi
tap_done
