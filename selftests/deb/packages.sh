#!/bin/bash
# SPDX-License-Identifier: MIT
# The packages that `make deb` has built, seen from outside.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cd "$BUILD/deb" || exit

lintian_accepts() {
	lintian --allow-root --fail-on error,warning ./*.changes
}

# With a line in shlibs, dpkg-shlibdeps would let us stand for MPICH.
claim_no_other_mpi() {
	local package

	for package in ./*.deb; do
		dpkg-deb --ctrl-tarfile "$package" | tar -xO
	done >"$SCRATCH/control"
	grep -q '^libpami 1 libpami1' "$SCRATCH/control"
	expect_status 1 grep -E '^(libmpi|libarmci|Provides:|Conflicts:|Replaces:)|update-alternatives' \
		"$SCRATCH/control"
}

tap_test "lintian finds no error and gives no warning" lintian_accepts
tap_test "they claim no other MPI's name" claim_no_other_mpi
tap_done
