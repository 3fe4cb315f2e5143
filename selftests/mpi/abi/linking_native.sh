#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs reach our MPI by being built for it, or by having been built for MPICH.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

cd "$SCRATCH" || exit
unset LD_LIBRARY_PATH

cp "$ROOT/selftests/support/programs/sum.c" .

# runs_on_ours [OPTION]... PROGRAM
runs_on_ours() {
	job -n 3 "$@" >output
	expect_equal "$(cat output)" "SoftMU 3"
}

# Copies the build's public parts to a folder.
install_in() {
	mkdir "$1"
	cp -a "$BUILD"/{bin,include,lib} "$1"
}

with_mpicc() {
	"$BUILD/bin/mpicc" -Werror -c sum.c
	"$BUILD/bin/mpicc" -o by-mpicc sum.o
	runs_on_ours ./by-mpicc
}

with_mpicxx() {
	printf '#include <iostream>\n#include "sum.c"\n' >sum.cpp
	"$BUILD/bin/mpicxx" -o by-mpicxx sum.cpp
	runs_on_ours ./by-mpicxx
}

mpicc_moves_and_shows() {
	local here

	install_in moved
	here=$(realpath moved)
	expect_equal "$(moved/bin/mpicc -compile-info)" "cc -I$here/include"
	expect_equal "$(MPICH_CC=other moved/bin/mpicc -show x.c)" \
		"other x.c -I$here/include -L$here/lib -Wl,-rpath,$here/lib -lmpi"
	expect_equal "$(moved/bin/mpicc -link-info)" "$(moved/bin/mpicc -show)"
}

with_pkg_config() {
	local flags

	read -ra flags < <(PKG_CONFIG_PATH=$BUILD/lib/pkgconfig pkg-config --cflags --libs mpi)
	cc -o by-pkg-config sum.c "${flags[@]}"
	runs_on_ours ./by-pkg-config
}

with_cmake() {
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(sum C)
		find_package(MPI 3.1 EXACT REQUIRED)
		add_executable(sum sum.c)
		target_link_libraries(sum MPI::MPI_C)
	END
	MAKEFLAGS='' cmake -B by-cmake -DMPI_HOME="$BUILD" >/dev/null
	MAKEFLAGS='' cmake --build by-cmake >/dev/null
	grep -qxF "MPIEXEC_EXECUTABLE:FILEPATH=$BUILD/bin/mpiexec" by-cmake/CMakeCache.txt
	runs_on_ours by-cmake/sum
}

build_for_mpich() {
	cc -I"$MPICH_INCLUDE" -o "$1" sum.c "$MPICH_LIB/libmpich.so.12" "${@:2}"
}

with_library_path() {
	build_for_mpich for-mpich
	LD_LIBRARY_PATH=$BUILD/lib runs_on_ours ./for-mpich
}

# The RPATH leads to a library of that name which exits as soon as it is loaded.
past_rpath() {
	mkdir "to-$1"
	{
		echo 'void _exit(int); __attribute__((constructor)) static void f(void) { _exit(42); }'
		printf 'void MPI_%s(void) {}\n' Init Get_library_version Comm_rank Allreduce Finalize
	} | cc -shared -fPIC -x c -Wl,-soname,"$1" -o "to-$1/$1" -
	cc -I"$BUILD/include" -o rpath sum.c "to-$1/$1" -Wl,--disable-new-dtags,-rpath,"$PWD/to-$1"
	readelf -d rpath | grep -q '(RPATH)'
	LD_LIBRARY_PATH=$BUILD/lib expect_status 42 job -n 1 ./rpath
	runs_on_ours --mpi ./rpath
}

one_copy_for_both_names() {
	cat >both.c <<-'END'
		#include <dlfcn.h>
		int main(void)
		{
			void *init = dlsym(dlopen("libmpich.so.12", RTLD_NOW), "MPI_Init");

			return !init || init != dlsym(dlopen("libmpi.so.12", RTLD_NOW), "MPI_Init");
		}
	END
	cc -o both both.c -ldl
	LD_LIBRARY_PATH=$BUILD/lib job -n 1 ./both
	job -n 1 --mpi ./both
}

profiler_comes_first() {
	cat >profiler.c <<-'END'
		#include <mpi.h>
		#include <stdio.h>
		int MPI_Finalize(void)
		{
			puts("profiled");
			return PMPI_Finalize();
		}
	END
	cc -I"$BUILD/include" -shared -fPIC -o profiler.so profiler.c
	build_for_mpich profiled
	SANITIZER_RUNTIME="$SANITIZER_RUNTIME $PWD/profiler.so" job -n 1 --mpi ./profiled >output
	expect_equal "$(cat output)" $'SoftMU 0\nprofiled'
}

# With -i it checks every byte. The loader's log shows whose library that was.
netpipe() {
	job -n 2 --mpi env LD_DEBUG=libs LD_DEBUG_OUTPUT=loader \
		NPmpich2 -i -n 5 -u 1048576 -o np.out >output 2>&1
	grep -qF "calling init: $BUILD/lib/libmpi.so.12" loader.*
	expect_status 1 grep -F "$MPICH_LIB/libmpich" loader.*
	expect_status 1 grep -i fail output
	[ "$(grep -c 'Integrity check passed' output)" -ge 30 ]
}

against_mpich() {
	tap_test_with "$MPICH_INCLUDE/mpi.h" libmpich-dev "$@"
}

tap_test "mpicc" with_mpicc
tap_test "mpicxx" with_mpicxx
tap_test "mpicc shows its command, wherever it is moved" mpicc_moves_and_shows
tap_test "pkg-config" with_pkg_config
tap_test_with cmake cmake "CMake's FindMPI" with_cmake
against_mpich "LD_LIBRARY_PATH under a program for Debian's MPICH" with_library_path
tap_test "--mpi beats an RPATH to libmpi.so.12" past_rpath libmpi.so.12
tap_test "--mpi beats an RPATH to libmpich.so.12" past_rpath libmpich.so.12
tap_test "both names are one library" one_copy_for_both_names
against_mpich "--mpi keeps the user's LD_PRELOAD in front" profiler_comes_first
tap_test_with NPmpich2 netpipe-mpich2 "Debian's NetPIPE" netpipe
tap_done
