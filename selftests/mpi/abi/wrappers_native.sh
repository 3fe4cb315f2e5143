#!/bin/bash
# SPDX-License-Identifier: MIT
# The compiler wrappers take what build systems pass to MPICH's and to Open MPI's.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

cd "$SCRATCH" || exit
unset MPICH_{CC,CXX,FC,F77,F90}
PATH=$PWD:$PATH
for name in mpicc mpicxx mpic++ mpifort mpif90 mpif77 mpicc_abi mpicxx_abi.softmu; do
	ln -s "$BUILD/bin/mpicc" "$name"
done
readonly COMPILE=-I$BUILD/include LINK="-L$BUILD/lib -Wl,-rpath,$BUILD/lib"

# prints EXPECTED COMMAND...
prints() {
	expect_equal "$("${@:2}")" "$1"
}

# refuses WORDS COMMAND...
refuses() {
	expect_status 1 timeout 10 "${@:2}" 2>complaint
	grep -qF -- "$1" complaint
}

chooses_compilers() {
	prints cc mpicc -showme:command
	prints c++ mpic++ -showme:command
	prints gfortran mpif77 -showme:command
	export MPICH_CC='a -1' MPICH_CXX=b MPICH_FC=c
	prints 'a -1' mpicc -showme:command
	prints b mpicxx -showme:command
	prints c mpif90 -showme:command
	export MPICH_F77=d MPICH_F90=e
	prints c mpifort -showme:command
	prints d mpif77 -showme:command
	prints e mpif90 -showme:command
	prints "f -2 x.c $COMPILE" mpicc -cc='f -2' -cxx=g -fc=h -compile-info x.c
	prints g mpicxx -cxx=g -cc=f -showme:command
	for option in -fc -f77 -f90; do
		prints "h -c x.f $COMPILE" mpifort "$option=h" -show -c x.f
	done
}

answers_queries() {
	for option in -show -showme --showme -link-info -link_info; do
		prints "cc $COMPILE $LINK -lmpi" mpicc "$option"
	done
	for option in -showme:compile --showme:compile -show-compile-info; do
		prints "$COMPILE" mpicc "$option"
		prints "$COMPILE -fallow-argument-mismatch" mpifort "$option"
	done
	for option in -showme:link --showme:link -show-link-info; do
		prints "$LINK -lmpi" mpicxx "$option"
		prints "$LINK -lsoftmu_fortran -lmpi" mpifort "$option"
	done
	prints "$BUILD/include" mpicc -showme:incdirs
	prints "$BUILD/lib" mpicc -showme:libdirs
	refuses -showme:nothing mpicc -showme:nothing
}

tells_versions() {
	local version

	version=$(sed -n 's/^VERSION := //p' "$ROOT/Makefile")
	prints "mpicc for SoftMU version $version" mpicc --showme:version
	mpicc -v >output 2>errors
	prints "mpicc for SoftMU version $version" cat output
	grep -q ' version ' errors
}

keeps_words_whole() {
	prints "cc -c '-DA=\"b c\"' '' $COMPILE" mpicc -show -c '-DA="b c"' ''
	prints "<-c><a b><$COMPILE>" mpicc -cc='printf <%s>' -c 'a b'
	prints "echo -c $COMPILE"$'\n'"-c $COMPILE" mpicc -cc=echo -echo -c
}

knows_the_standard_abi() {
	prints "cc $COMPILE/mpi_abi $LINK -lmpi_abi" mpicc_abi -show
	prints "c++ $COMPILE/mpi_abi $LINK -lmpi_abi" mpicxx_abi.softmu -show
}

refuses_what_cannot_work() {
	refuses 'only shared libraries' mpicc -static x.c
	refuses 'only shared libraries' mpifort -static-mpi x.f
	prints "cc -static -c $COMPILE" mpicc -show -static -c
	prints "cc -static-libgcc $COMPILE $LINK -lmpi" mpicc -show -static-libgcc
	MPICH_CC=mpicc refuses 'is this wrapper' mpicc x.c
	refuses 'is empty' mpicc -cc= x.c
}

tap_test "the compiler is chosen by name, variable and option" chooses_compilers
tap_test "queries" answers_queries
tap_test "versions" tells_versions
tap_test "arguments with blanks" keeps_words_whole
tap_test "mpicc_abi and mpicxx_abi" knows_the_standard_abi
tap_test "-static, and a wrapper that would run itself" refuses_what_cannot_work
tap_done
