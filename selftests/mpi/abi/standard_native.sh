#!/bin/bash
# SPDX-License-Identifier: MIT
# Programs reach libmpi_abi by being built for it, here or on another MPI, and find all that they import.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

cd "$SCRATCH" || exit
unset LD_LIBRARY_PATH
export LC_ALL=C
readonly LIBRARY=$BUILD/lib/libmpi_abi.so.1 INCLUDE=$BUILD/include/mpi_abi

cp "$ROOT/selftests/support/programs/sum.c" .

# runs_on_ours [OPTION]... PROGRAM
runs_on_ours() {
	expect_equal "$(readelf -d "${*: -1}" | grep -o '\[libmpi.*\]')" '[libmpi_abi.so.1]'
	job -n 3 "$@" >output
	expect_equal "$(cat output)" "SoftMU 3"
}

# with_wrapper NAME LANGUAGE
with_wrapper() {
	"$BUILD/bin/$1" -Werror -x "$2" -o "$1" sum.c
	runs_on_ours "./$1"
}

with_pkg_config() {
	local flags

	read -ra flags < <(PKG_CONFIG_PATH=$BUILD/lib/pkgconfig pkg-config --cflags --libs mpi_abi)
	cc -o by-pkg-config sum.c "${flags[@]}"
	runs_on_ours ./by-pkg-config
}

# build_for_another SONAME: its RPATH leads to a library that exits as soon as it is loaded.
build_for_another() {
	mkdir -p other
	{
		echo 'void _exit(int); __attribute__((constructor)) static void f(void) { _exit(42); }'
		printf 'void MPI_%s(void) {}\n' Init Get_library_version Comm_rank Allreduce Finalize
	} | cc -shared -fPIC -x c -Wl,-soname,"$1" -o "other/$1" -
	cc -I"$INCLUDE" -o rpath sum.c "other/$1" -Wl,--disable-new-dtags,-rpath,"$PWD/other"
}

past_rpath() {
	build_for_another libmpi_abi.so.1
	expect_status 42 job -n 1 ./rpath
	runs_on_ours --mpi ./rpath
}

draft_stays() {
	build_for_another libmpi_abi.so.0
	expect_status 42 job -n 1 --mpi ./rpath
}

opened_later() {
	job -n 1 --mpi python3 -c 'import ctypes, sys
major = ctypes.c_int()
for name in sys.argv[1:]:
    ctypes.CDLL(name).MPI_Abi_get_version(ctypes.byref(major), ctypes.byref(ctypes.c_int()))
    print(major.value, end=" ")' libmpi_abi.so /absent/libmpi_abi.so.1.0.0 libmpi.so >output
	expect_equal "$(cat output)" "1 1 -1 "
}

exports_its_header() {
	cc -E -P "$INCLUDE/mpi.h" | grep -oE '\bP?MPI_\w+\(' | tr -d '(' |
		grep -vE '_function(_c)?$' | sort -u >declared
	[ "$(wc -l <declared)" -gt 1200 ]
	nm -D --defined-only "$LIBRARY" | awk '{ print $NF }' | sort | diff declared -
}

# A profiler would count such a call as the program's.
calls_no_mpi_name() {
	expect_equal "$(objdump -R "$LIBRARY" | awk '/ P?MPI_/')" ''
}

stubs_in() {
	nm "$1" | grep -o 'unsupported_MPI_\w*' | sort -u
}

lacks_the_same() {
	stubs_in "$LIBRARY" >stubs
	[ -s stubs ]
	stubs_in "$BUILD/lib/libmpi.so.12" | diff - stubs
}

tap_test "mpicc_abi" with_wrapper mpicc_abi c
tap_test "mpicxx_abi" with_wrapper mpicxx_abi c++
tap_test "pkg-config" with_pkg_config
tap_test "--mpi beats an RPATH to libmpi_abi.so.1" past_rpath
tap_test "but leaves the draft of the ABI alone" draft_stays
tap_test "dlopen(), by any name" opened_later
tap_test "the library exports its header's functions, and no more" exports_its_header
tap_test "it calls no MPI_ name" calls_no_mpi_name
tap_test "it lacks the same functions as libmpi" lacks_the_same
tap_done
