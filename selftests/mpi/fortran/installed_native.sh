#!/bin/bash
# SPDX-License-Identifier: MIT
# Build systems find C, C++ and Fortran in one installed prefix, beside the system's own MPI.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

if [ ! -e "$BUILD/bin/mpifort" ]; then
	tap_skip Fortran "needs Debian's gfortran"
	tap_done
fi
readonly PREFIX=$SCRATCH/prefix
readonly PRIVATE=$PREFIX/lib/softmu
cd "$SCRATCH" || exit

run_make() {
	make -s -C "$ROOT" --assume-old=all BUILD="$BUILD" PREFIX="$PREFIX" "$@"
}

run_make install || exit
unset LD_LIBRARY_PATH MAKEFLAGS MPI{CC,CXX,FC,F90,F77}
cp "$ROOT/selftests/support/programs/sum.c" .
cp sum.c sum.cpp
cat >sum.f90 <<'END'
use mpi_f08
character(MPI_MAX_LIBRARY_VERSION_STRING) :: version
integer :: rank, total, length
call MPI_Init()
call MPI_Get_library_version(version, length)
call MPI_Comm_rank(MPI_COMM_WORLD, rank)
call MPI_Allreduce(rank, total, 1, MPI_INTEGER, MPI_SUM, MPI_COMM_WORLD)
if (rank == 0) print '(a, 1x, i0)', version(:6), total
call MPI_Finalize()
end
END

# runs PROGRAM...: on the installed libraries, with no help from the launcher.
runs() {
	local program

	for program; do
		expect_equal "$(job -n 3 "$program")" 'SoftMU 3'
		[[ $(ldd "$program") == *"$PRIVATE/lib/libmpi.so.12"* && $(ldd "$program") != *mpich* ]]
	done
}

with_wrapper_and_pkg_config() {
	local flags

	"$PREFIX/bin/mpifort.softmu" sum.f90 -o wrapped
	read -ra flags < <(PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig pkg-config --cflags --libs softmu-mpi-fort)
	gfortran sum.f90 -o configured "${flags[@]}"
	runs ./wrapped ./configured
}

with_cmake() {
	cat >CMakeLists.txt <<-'END'
		cmake_minimum_required(VERSION 3.13)
		project(sum C CXX Fortran)
		find_package(MPI 3.1 REQUIRED COMPONENTS C CXX Fortran)
		if(NOT (MPI_Fortran_HAVE_F77_HEADER AND MPI_Fortran_HAVE_F90_MODULE AND MPI_Fortran_HAVE_F08_MODULE))
		  message(FATAL_ERROR "an interface is missing")
		endif()
		add_executable(c sum.c)
		add_executable(cpp sum.cpp)
		add_executable(fortran sum.f90)
		target_link_libraries(c MPI::MPI_C)
		target_link_libraries(cpp MPI::MPI_CXX)
		target_link_libraries(fortran MPI::MPI_Fortran)
	END
	cmake -B by-cmake -DMPI_HOME="$PRIVATE" >/dev/null
	cmake --build by-cmake >/dev/null
	runs by-cmake/{c,cpp,fortran}
}

# By default Meson first asks pkg-config for Open MPI.
with_meson() {
	cat >meson.build <<-'END'
		project('sum', 'c', 'cpp', 'fortran')
		foreach language, source : {'c': 'sum.c', 'cpp': 'sum.cpp', 'fortran': 'sum.f90'}
		  executable(language, source,
		             dependencies: dependency('mpi', language: language, method: 'config-tool'))
		endforeach
	END
	PATH=$PRIVATE/bin:$PATH meson setup by-meson >log || { cat log && false; }
	meson compile -C by-meson >log || { cat log && false; }
	runs by-meson/{c,cpp,fortran}
}

without_a_compiler() {
	make -n -C "$ROOT" BUILD="$PWD/bare" FC=false >commands
	grep -q 'Fortran bindings are left out' commands
	expect_status 1 grep -E 'mpi/fortran|mpifort' commands

	mkdir without
	cp -as "$BUILD"/{bin,include,lib} without
	rm without/lib/libsoftmu_fortran.so*
	run_make install BUILD="$PWD/without"
	expect_equal "$(find "$PREFIX" -name '*fort*' -o -name 'mpif*' -o -name '*.mod')" ''
	[ -x "$PREFIX/bin/mpicc.softmu" ]
}

tap_test "mpifort.softmu, and pkg-config" with_wrapper_and_pkg_config
tap_test_with cmake cmake "CMake's FindMPI" with_cmake
tap_test_with meson meson "Meson" with_meson
tap_test "without gfortran the rest is built and installed" without_a_compiler
tap_done
