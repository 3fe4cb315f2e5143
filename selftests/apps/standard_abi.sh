#!/bin/bash
# SPDX-License-Identifier: MIT
# Our standard ABI against that of conda-forge's MPICH 5: the headers agree, and what is built for
# either library runs on the other. With MPI_FORUM_INCLUDE, the header is also compared with the
# mpi.h in that folder, which is meant for a copy of github.com/mpi-forum/mpi-abi-stubs.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpi_headers.sh
. "$ROOT/selftests/support/mpi_headers.sh"

if ! prefix=$("$ROOT/selftests/apps/conda-prefix" mpich=5.0); then
	tap_test "conda-forge's packages are installed" false
	tap_done
fi

export LC_ALL=C MPICH_CC=cc
unset LD_LIBRARY_PATH
cd "$SCRATCH" || exit
readonly OURS=$BUILD/include/mpi_abi NO_VALUE=MPI_H_ABI PROGRAMS=$ROOT/selftests/support/programs

same_constants() {
	constants "$OURS" >ours.names
	constants "$THEIRS" | diff - ours.names
	[ "$(wc -l <ours.names)" -gt 350 ]
	sed 's/.*/SHOW(&);/' ours.names | same_output
}

# statements FOLDER: one on each line.
statements() {
	preprocess "$1" | tr '\n;' ' \n' | sed 's/^ *//'
}

# C lets a typedef or a function be declared twice only with the same type. This takes in the
# handles' tags. MPICH 5.0's header has other tags for the tool interface than the Forum's, and the
# signature that two partitioned calls had before an erratum.
same_declarations() {
	local known=${1:-^$}

	statements "$THEIRS" | grep -E 'MPI_' | grep -vE "[{}]|MPIX_|^int MPI_(SOURCE|TAG|ERROR|internal)|$known" >again
	{
		echo '#include <mpi.h>'
		sed 's/$/;/' again
	} | cc -std=c11 -I"$OURS" -w -fsyntax-only -x c -
	diff <(names_declared_by "$OURS" | grep -vE "$known") <(names_declared_by "$THEIRS" | grep -vE "$known")
}

names_declared_by() {
	preprocess "$1" | grep -oE '\bP?MPI_\w*[a-z]\w*' | grep -v MPI_ABI_ | sort -u
}

# A constant's type counts too: C++ and _Generic tell handles apart by it.
same_types_and_layouts() {
	local name

	{
		for name in Aint Count Offset Status T_cb_safety T_source_order; do
			echo "SHOW(sizeof(MPI_$name)); SHOW(_Alignof(MPI_$name));"
		done
		for name in SOURCE TAG ERROR internal; do
			echo "SHOW(offsetof(MPI_Status, MPI_$name));"
		done
		preprocess "$THEIRS" -dM |
			sed -nE 's/^#define (MPI_\w+) \(\(([^)]+)\).*/SHOW(_Generic(\1, \2: 1, default: 0));/p'
	} | same_output
	[ "$(grep -c ' 1$' ours.out)" -gt 120 ]
}

# compare_headers WHOSE [PATTERN]: with $THEIRS. PATTERN is for what is known to differ.
compare_headers() {
	tap_test "the constants of $1 header" same_constants
	tap_test "the types and layouts of $1 header" same_types_and_layouts
	tap_test "the declarations of $1 header" same_declarations "${@:2}"
}

# on_mpich PROGRAM
on_mpich() {
	timeout -k 5 60 "$prefix/bin/mpiexec.hydra" -hosts 127.0.0.1 -n 3 "$1"
}

# theirs_on_ours LINKER-OPTION
theirs_on_ours() {
	"$prefix/bin/mpicc_abi" -o theirs "$PROGRAMS/tour.c" "-Wl,$1,-rpath,$prefix/lib"
	expect_equal "$(on_mpich ./theirs)" MPICH
	expect_equal "$(timeout -k 5 60 "$BUILD/bin/mpiexec" -n 3 ./theirs)" SoftM
}

ours_on_theirs() {
	"$BUILD/bin/mpicc_abi" -o ours "$PROGRAMS/tour.c" -Wl,--enable-new-dtags
	expect_equal "$(timeout -k 5 60 "$BUILD/bin/mpiexec" -n 3 ./ours)" SoftM
	expect_equal "$(LD_LIBRARY_PATH=$prefix/lib on_mpich ./ours)" MPICH
}

mkdir mpich
ln -s "$prefix/include/mpi_abi.h" mpich/mpi.h
THEIRS=mpich
compare_headers "MPICH's" '^typedef struct MPI_T_|MPI_T_\w+_t$|MPI_P(send|recv)_init'
if [ -n "${MPI_FORUM_INCLUDE:-}" ]; then
	THEIRS=$MPI_FORUM_INCLUDE
	compare_headers "the Forum's"
fi
tap_test "MPICH's program runs on ours, past an RPATH" theirs_on_ours --disable-new-dtags
tap_test "MPICH's program runs on ours, past a RUNPATH" theirs_on_ours --enable-new-dtags
tap_test "our program runs on MPICH's library" ours_on_theirs
tap_done
