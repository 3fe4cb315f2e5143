#!/bin/bash
# SPDX-License-Identifier: MIT
# Whatever a program built for MPICH imports is there, and the manual says which of it does not work.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

export LC_ALL=C
readonly LIBRARY=$BUILD/lib/libmpi.so.12

# symbols --defined-only|--undefined-only FILE
symbols() {
	nm -D "$1" "$2" | awk '{ print $NF }' | sort -u
}

# Fails if we lack a name on standard input, or there is none.
we_export() {
	cat >"$SCRATCH/wanted"
	[ -s "$SCRATCH/wanted" ]
	expect_equal "$(symbols --defined-only "$LIBRARY" | comm -13 - "$SCRATCH/wanted")" ''
}

all_of_mpich() {
	symbols --defined-only "$MPICH_LIB/libmpich.so.12" | grep -E '^P?MPIX?_' | we_export
}

all_that_is_imported_by() {
	symbols --undefined-only "$MPICH_LIB/$1" | grep -E '^P?MPI' | we_export
}

all_of_our_header() {
	cc -E -P "$BUILD/include/mpi.h" | grep -oE '\bP?MPIX?_\w+ ?\(' | tr -d ' (' |
		grep -vE '_function(_c)?$' | sort -u | we_export
}

nothing_else() {
	expect_equal "$(symbols --defined-only "$LIBRARY" | sed -E '/^(P?MPI[XIR]?_\w+$|__odr_asan)/d')" ''
}

# A profiler would count such a call as the program's.
calls_no_mpi_name() {
	expect_equal "$(objdump -R "$LIBRARY" | awk '/ MPI_[A-Z][a-z]/')" ''
}

# The exported names that lie at the address of a stub.
stubs() {
	nm "$LIBRARY" | awk '
		$3 ~ /^unsupported_MPI/ { is_stub[$1] = 1 }
		$3 ~ /^MPIX?_/ { address[$3] = $1 }
		END { for (name in address) if (address[name] in is_stub) print name }' | sort
}

# Each row is a count and shell patterns. A stub belongs to the first row that matches it.
manual_matches() {
	local family count cell pattern patterns name found

	stubs >"$SCRATCH/left"
	[ -s "$SCRATCH/left" ]
	while IFS='|' read -r _ family count cell _; do
		read -ra patterns <<<"${cell//[\`,]/}"
		found=0
		for pattern in "${patterns[@]}"; do
			name="^${pattern//\*/.*}\$"
			grep -q "$name" "$SCRATCH/left" || expect_equal "$pattern" "a pattern for some stub"
			found=$((found + $(grep -c "$name" "$SCRATCH/left")))
			sed -i "/$name/d" "$SCRATCH/left"
		done
		expect_equal "$family$found" "$family$((count))"
	done < <(grep -E '^\|[^|]*\| [0-9]+ \|' "$ROOT/Documentation/mpi-unsupported.md")
	expect_equal "$(cat "$SCRATCH/left")" ''
}

tap_test_with "$MPICH_LIB/libmpich.so.12" libmpich12 "every MPI name of MPICH" all_of_mpich
for binding in libmpichfort.so.12 libmpichcxx.so.12; do
	tap_test_with "$MPICH_LIB/$binding" libmpich12 "all that $binding imports" \
		all_that_is_imported_by "$binding"
done
tap_test "every function of mpi.h" all_of_our_header
tap_test "no other names, and no versions" nothing_else
tap_test "the library calls no MPI_ name" calls_no_mpi_name
tap_test "the manual lists what is unsupported" manual_matches
tap_done
