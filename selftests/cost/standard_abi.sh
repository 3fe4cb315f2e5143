#!/bin/bash
# SPDX-License-Identifier: MIT
# A small send costs hardly more through the standard ABI than through MPICH's.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cd "$SCRATCH" || exit

# isend_instructions WRAPPER: the mean of one MPI_Isend() in bench/count_mpi.c, in tenths.
isend_instructions() {
	"$BUILD/bin/$1" -O2 -o "$1" "$ROOT/bench/count_mpi.c" &&
		timeout -k 5 120 "$BUILD/bin/mu-run" -n 2 valgrind --quiet --tool=callgrind --vgdb=no \
			--zero-before=counted_windows --dump-after=counted_windows --compress-strings=no \
			--callgrind-out-file="$1.%q{PMI_RANK}" "./$1" >/dev/null &&
		awk '/^cfn=P?MPI_Isend$/ { getline; calls += substr($1, 7); getline; cost += $2 }
			END { if (calls < 1000) exit 1; printf "%.0f\n", 10 * cost / calls }' "$1.0.1"
}

at_most_ten_more() {
	local mpich standard

	mpich=$(isend_instructions mpicc)
	standard=$(isend_instructions mpicc_abi)
	echo "MPI_Isend: ${mpich%?}.${mpich: -1} instructions in MPICH's ABI," \
		"and ${standard%?}.${standard: -1} in the standard one"
	[ "$standard" -le $((mpich + 100)) ]
}

# The debugging information, if there is any, tells how the library was compiled.
if readelf --debug-dump=info --dwarf-depth=1 "$BUILD/lib/libmpi_abi.so.1" | grep -m1 DW_AT_producer |
	grep -qv -- ' -O[23]'; then
	tap_skip "MPI_Isend takes at most 10 more instructions" "the library is not optimised"
else
	tap_test "MPI_Isend takes at most 10 more instructions" at_most_ten_more
fi
tap_done
