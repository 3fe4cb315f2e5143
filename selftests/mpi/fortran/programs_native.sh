#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs in Fortran's three interfaces, built with our wrappers.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

readonly PROGRAMS=$ROOT/selftests/mpi/fortran/programs
PATH=$BUILD/bin:$PATH
cd "$SCRATCH" || exit

# passes WRAPPER SOURCE [OPTION]...
passes() {
	cd "$(mktemp -d "$SCRATCH/program.XXXXXX")"
	"$1" -ffree-line-length-none "${@:3}" "$PROGRAMS/$2" "$PROGRAMS/failed.f90" -o program
	job -n 3 ./program >output
	expect_equal "$(cat output)" passed
}

beside_c() {
	mpicc -I"$ROOT" -c "$PROGRAMS/mixed.c" -o main.o
	passes mpifort mixed.F90 "$PWD/main.o" "$@"
}

headers_are_standard() {
	local line

	for line in "include 'mpif.h'" 'use mpi' 'use mpi_f08'; do
		printf '      program p\n      %s\n      call MPI_Pcontrol(MPI_VERSION)\n      end\n' \
			"$line" | tee header.f >header.f90
		gfortran -I"$BUILD/include" -std=f2008 -fimplicit-none -Wall -pedantic -Werror \
			-fsyntax-only header.f header.f90
	done
}

# rejects MODULE STATEMENT COMPLAINT
rejects() {
	printf 'use %s\nreal :: x\ninteger :: e\n%s\nend\n' "$1" "$2" >wrong.f90
	expect_status 1 mpifort -fsyntax-only wrong.f90 2>complaint
	grep -qi "$3" complaint
}

modules_check_calls() {
	rejects mpi 'call MPI_Send(x, 1, MPI_REAL, 0, 0, MPI_COMM_WORLD)' 'missing .*ierror'
	rejects mpi_f08 'call MPI_Send(x, 1, MPI_COMM_WORLD, 0, 0, MPI_REAL)' 'no specific'
}

# shared_object NAME COMPILER...: its function sums a 1 from each rank, in place.
shared_object() {
	cat >"$1.f90" <<-END
		integer function $1() bind(C)
		  include 'mpif.h'
		  $1 = 1
		  call MPI_Allreduce(MPI_IN_PLACE, $1, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD, ierror)
		end function
	END
	"${@:2}" -shared -fPIC -o "lib$1.so" "$1.f90"
}

# Python loads its extensions so.
two_private_objects() {
	shared_object first mpifort
	shared_object second mpifort
	cat >loader.c <<-'END'
		#include <dlfcn.h>
		#include <mpi.h>
		int main(void)
		{
			int (*first)(void) = dlsym(dlopen("./libfirst.so", RTLD_NOW), "first");
			int (*second)(void) = dlsym(dlopen("./libsecond.so", RTLD_NOW), "second");

			return MPI_Init(0, 0) || first() != 2 || second() != 2 || MPI_Finalize();
		}
	END
	mpicc loader.c -o loader
	job -n 2 ./loader
}

library_for_mpich() {
	shared_object theirs mpifort.mpich
	cat >caller.f90 <<-'END'
		use mpi
		interface
		  integer function theirs() bind(C)
		  end function
		end interface
		call MPI_Init(ierror)
		if (theirs() /= 2) error stop
		call MPI_Finalize(ierror)
		end
	END
	mpifort caller.f90 -o caller "$PWD/libtheirs.so"
	job -n 2 --mpi ./caller
}

if [ ! -e "$BUILD/bin/mpifort" ]; then
	tap_skip Fortran "needs Debian's gfortran"
	tap_done
fi
tap_test "mpif.h" passes mpif90 interfaces.F90 -DMPIF -w
tap_test "use mpi" passes mpif90 interfaces.F90 -DMODULE
tap_test "use mpi_f08, optimised" passes mpifort interfaces.F90 -DF08 -O2
tap_test "fixed form and MPI-1" passes mpif77 old.f -w
tap_test "array sections" passes mpifort sections.F90
tap_test "beside C, and under its profiler" beside_c
tap_test "the same at a fixed address" beside_c -no-pie
tap_test "the headers are standard Fortran in both forms" headers_are_standard
tap_test "the modules check calls" modules_check_calls
tap_test "MPI_IN_PLACE in two objects that are loaded privately" two_private_objects
tap_test_with mpifort.mpich mpich "a library for MPICH in a program of ours" library_for_mpich
tap_done
