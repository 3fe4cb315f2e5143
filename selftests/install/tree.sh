#!/bin/bash
# SPDX-License-Identifier: MIT
# What `make install` puts in place works from there, and is in no other MPI's way.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"
# shellcheck source=selftests/support/openmpi.sh
. "$ROOT/selftests/support/openmpi.sh"

cd "$SCRATCH" || exit
unset LD_LIBRARY_PATH
export LC_ALL=C
readonly PREFIX=$PWD/prefix
readonly LIBDIR=$PREFIX/lib/arch
readonly PRIVATE=$LIBDIR/softmu PROGRAMS=$ROOT/selftests/support/programs
export PKG_CONFIG_PATH=$LIBDIR/pkgconfig

# The build is taken as it is: it may have been made with other flags.
run_make() {
	make -s -C "$ROOT" --assume-old=all BUILD="$BUILD" PREFIX="$PREFIX" LIBDIR="$LIBDIR" "$@"
}

installed_job() {
	BUILD=$PREFIX job -n 3 "$@"
}

# Fails unless the job prints $1, and takes all that is ours from the installed tree.
job_prints() {
	rm -f loader.*
	LD_DEBUG=libs LD_DEBUG_OUTPUT=loader installed_job "${@:2}" >output 2>errors
	grep -q "$1" output
	expect_equal "$(cat errors)" ''
	grep -q "calling init: $LIBDIR/.*libpami" loader.*
	expect_status 1 grep -F -e "$BUILD/lib" -e "init: $MPICH_LIB/libmpi" loader.*
}

# compile PACKAGE SOURCE PROGRAM
compile() {
	local flags

	read -ra flags < <(pkg-config --cflags --libs "$1")
	cc "$2" -o "$3" "${flags[@]}"
}

# The second time is an upgrade.
installs_through_destdir() {
	umask 077
	run_make install DESTDIR="$PWD/a stage"
	run_make install DESTDIR="$PWD/a stage"
	[ ! -e "$PREFIX" ]
	mv "a stage$PREFIX" "$PREFIX"
	expect_equal "$(find 'a stage' ! -type d; find "$PREFIX" -xtype l -o ! -perm -o=r)" ''
	expect_status 1 grep -rlF '/a stage' "$PREFIX"
}

replaces_no_mpi() {
	local name

	for name in lib{mpi,mpich}.so.12 lib{mpi,armci}.so {mpi,armci,message}.h {mpi,armci}.pc \
		libmpi_abi.so{,.1} mpi_abi.pc mpi{cc,cxx}{,_abi} mpic++ mpiexec mpirun; do
		[[ $(find "$PREFIX" -name "$name") == "$PRIVATE"/* ]]
		expect_equal "$(find "$PREFIX" -name "$name" ! -path "$PRIVATE/*")" ''
	done
}

with_pkg_config() {
	compile "$1" "$2" "$1"
	job_prints "$3" "./$1"
}

under_the_usual_names() {
	PKG_CONFIG_PATH=$PRIVATE/lib/pkgconfig with_pkg_config mpi "$PROGRAMS/sum.c" 'SoftMU 3'
	PKG_CONFIG_PATH=$PRIVATE/lib/pkgconfig with_pkg_config armci "$PROGRAMS/counter.c" '^3$'
}

with_wrappers() {
	"$PREFIX/bin/mpicc.softmu" -include pamix.h "$PROGRAMS/sum.c" -o wrapped -lpami
	job_prints 'SoftMU 3' ./wrapped
	[[ $("$PREFIX/bin/mpicxx.softmu" -show) == 'c++ '* ]]
}

with_the_standard_abi() {
	with_pkg_config softmu-mpi_abi "$PROGRAMS/sum.c" 'SoftMU 3'
	"$PREFIX/bin/mpicc_abi.softmu" "$PROGRAMS/sum.c" -o standard
	job_prints 'SoftMU 3' --mpi ./standard
	grep -q "calling init: $PRIVATE/lib/libmpi_abi.so.1" loader.*
}

# with_cmake OPTION MPIEXEC
with_cmake() {
	rm -rf by-cmake
	cat >CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(sum C)
		find_package(MPI 3.1 EXACT REQUIRED)
		add_executable(sum "$PROGRAMS/sum.c")
		target_link_libraries(sum MPI::MPI_C)
	END
	PATH=$PREFIX/bin:$PATH cmake -B by-cmake "$1" >/dev/null
	cmake --build by-cmake >/dev/null
	grep -qxF "MPIEXEC_EXECUTABLE:FILEPATH=$2" by-cmake/CMakeCache.txt
	job_prints 'SoftMU 3' by-cmake/sum
}

built_for_mpich() {
	cc -I"$MPICH_INCLUDE" -o for-mpich "$PROGRAMS/sum.c" "$MPICH_LIB/libmpich.so.12"
	job_prints 'SoftMU 3' --mpi ./for-mpich
	expect_equal "$(LD_PRELOAD=$SANITIZER_RUNTIME ASAN_OPTIONS=detect_leaks=0 \
		timeout 60 "$PREFIX/bin/mpirun.softmu" -np 3 ./for-mpich)" 'SoftMU 3'
	LD_LIBRARY_PATH=$(pkg-config --variable=libdir softmu-mpi) job_prints 'SoftMU 3' ./for-mpich
}

tools_run() {
	job_prints barrier "$PREFIX/bin/mu-perf" barrier -r 1 -t 1
	"$PREFIX/bin/mu-stat" info >/dev/null
}

# The verbs plug-in loads before it finds that there is no such device.
finds_plugins() {
	SOFTMU_NET=ofi job_prints 'SoftMU 3' --fake-nodes 2 ./softmu-mpi
	grep -q "calling init: $PRIVATE/ofi.so" loader.*
	SOFTMU_NET=verbs SOFTMU_NET_DEVICE=absent LD_DEBUG=libs LD_DEBUG_OUTPUT=loader \
		installed_job --fake-nodes 2 ./softmu-mpi >output 2>&1 || :
	grep -q "calling init: $PRIVATE/verbs.so" loader.*
}

finds_pmix() {
	mpirun -n 3 env LD_PRELOAD="$SANITIZER_RUNTIME" ASAN_OPTIONS=detect_leaks=0 ./softmu-mpi >output
	expect_equal "$(cat output)" 'SoftMU 3'
}

# exports_only_declared LIBRARY HEADER VERSION [EXCEPTION]
exports_only_declared() {
	cc -E -P -I"$PRIVATE/include" "$PRIVATE/include/$2" | grep -oE '\w+' | sed "s/\$/@@$3/" |
		sort -u >declared
	nm -D --defined-only "$PRIVATE/lib/$1" |
		awk '$2 != "A" && !/__odr_asan|@SOFTMU_PRIVATE$/ { print $3 }' | sort >exported
	[ -s exported ]
	expect_equal "$(comm -13 declared exported)" "${4-}"
}

keeps_the_rest_private() {
	local name

	nm -D --defined-only "$LIBDIR/libpami.so.1" | sed -n 's/.* \(.*\)@@SOFTMU_PRIVATE$/\1/p' >private
	[ -s private ]
	while read -r name; do
		grep -rqw --include='*.h' "$name" "$ROOT/lib"
	done <private
	expect_status 1 grep -rwFf private "$PREFIX/include" "$PRIVATE/include"
}

manual_pages() {
	local name option

	mandoc -Tlint -Wwarning "$PREFIX"/share/man/man4/softmu.4
	for name in "$PREFIX"/bin/*; do
		mandoc -Tlint -Wwarning "$PREFIX/share/man/man1/${name##*/}.1"
	done
	for name in mu-run mu-stat mu-perf; do
		mandoc -Tascii -Owidth=999 "$PREFIX/share/man/man1/$name.1" | sed 's/.\x08//g' >page
		expect_equal "$(grep -cxE 'NAME|SYNOPSIS|DESCRIPTION|OPTIONS|SEE ALSO' page)" 5
		for option in $("$PREFIX/bin/$name" --help | grep -oE -- ' --?[a-zA-Z][a-z-]*'); do
			grep -qw -- "$option" page || expect_equal "$name $option" "in its page"
		done
	done
}

refuses_bad_folders() {
	local folder

	for folder in relative "$PWD/a b" "$PWD/a:b"; do
		expect_status 2 run_make install DESTDIR="$PWD/bad/" LIBDIR="$folder" 2>complaint
		grep -qF "LIBDIR is '$folder'" complaint
	done
	[ ! -e bad ]
}

uninstalls() {
	touch "$LIBDIR/libother.so"
	run_make uninstall BUILD="$PWD/no-build"
	expect_equal "$(find "$PREFIX" ! -type d -o -name softmu)" "$LIBDIR/libother.so"
}

tap_test "make install, through DESTDIR" installs_through_destdir
tap_test "names that other MPIs use are private" replaces_no_mpi
tap_test "a PAMI program" with_pkg_config pami "$ROOT/Documentation/examples/hello.c" \
	"got .hello from task 2"
tap_test "an MPI program" with_pkg_config softmu-mpi "$PROGRAMS/sum.c" 'SoftMU 3'
tap_test "an ARMCI program" with_pkg_config softmu-armci "$PROGRAMS/counter.c" '^3$'
tap_test "mpi.pc and armci.pc" under_the_usual_names
tap_test "mpicc and mpicxx" with_wrappers
tap_test "the standard ABI" with_the_standard_abi
tap_test_with cmake cmake "FindMPI with MPI_HOME" \
	with_cmake -DMPI_HOME="$PRIVATE" "$PRIVATE/bin/mpiexec"
tap_test_with cmake cmake "FindMPI with a suffix" \
	with_cmake -DMPI_EXECUTABLE_SUFFIX=.softmu "$PREFIX/bin/mpiexec.softmu"
tap_test_with "$MPICH_INCLUDE/mpi.h" libmpich-dev "a program for MPICH, with no warning" built_for_mpich
tap_test "mu-perf and mu-stat" tools_run
tap_test_with "$BUILD/lib/softmu/ofi.so" libfabric-dev "the links' plug-ins are found" finds_plugins
if unshare -rn true 2>/dev/null; then
	tap_test_with mpirun.openmpi openmpi-bin "the PMIx plug-in is found" finds_pmix
else
	tap_skip "the PMIx plug-in is found" "cannot create user namespaces"
fi
tap_test "libpami exports only what its headers declare, and one old name" \
	exports_only_declared libpami.so.1 pamix.h SOFTMU_1 PAMI_TYPE_LOGICAL@@SOFTMU_1
tap_test "its private names are in a header of the source, and in no installed header" keeps_the_rest_private
tap_test "libarmci exports only what its headers declare" \
	exports_only_declared libarmci.so.1 armci.h SOFTMU_ARMCI_1
tap_test_with mandoc mandoc "the manual pages are well formed, and have every option" manual_pages
tap_test "a folder that would not work is refused" refuses_bad_folders
tap_test "make uninstall takes ours and no more" uninstalls
tap_done
