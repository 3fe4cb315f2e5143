#!/bin/bash
# SPDX-License-Identifier: MIT
# Each of the manual's lines that builds a program works as typed, beside the system's own MPI.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

readonly PREFIX=$SCRATCH/prefix PROGRAMS=$ROOT/selftests/support/programs
make -s -C "$ROOT" --assume-old=all BUILD="$BUILD" PREFIX="$PREFIX" install || exit
unset LD_LIBRARY_PATH MAKEFLAGS
export PATH=$PATH:$PREFIX/bin PKG_CONFIG_PATH=$PREFIX/lib/pkgconfig

# Prints the commands in the manual's sh blocks that compile, each on one line.
# shellcheck disable=SC2016 # The backquotes are Markdown's.
building_lines() {
	sed -n '/^```sh$/,/^```$/p' "$ROOT"/README.md "$ROOT"/Documentation/*.md |
		sed -E ':join; /\\$/ { N; s/ *\\\n */ /; b join }; s/ +# .*//' |
		grep -E '^(cc|c\+\+|cmake|\S*mpic(c|xx)\S*) .*(program\.|hello\.c|MPI_)' | sort -u
}

# as_typed LINE: where the line goes on to run the program, job does that, for the sanitizers.
as_typed() {
	local source=$PROGRAMS/sum.c expected='SoftMU 3' program nr_programs=0

	case $1 in
	*armci*) source=$PROGRAMS/counter.c expected='^3$' ;;
	*-lpami* | *'libs pami'*) source=$ROOT/Documentation/examples/hello.c expected='from task 2' ;;
	esac
	cd "$(mktemp -d "$SCRATCH/line.XXXXXX")" || return
	ln -s "$BUILD" build
	ln -s "$ROOT/Documentation" .
	cp "$source" program.c
	cp "$source" program.cpp
	mkdir project
	cat >project/CMakeLists.txt <<-END
		cmake_minimum_required(VERSION 3.13)
		project(programs C CXX)
		find_package(MPI REQUIRED)
		add_executable(in_c ../program.c)
		add_executable(in_cxx ../program.cpp)
		target_link_libraries(in_c MPI::MPI_C)
		target_link_libraries(in_cxx MPI::MPI_CXX)
	END
	timeout -k 5 120 bash -ec "${1% && build/bin/m* -n *}" >log 2>&1 || { cat log && false; }

	# The program runs in another folder, and finds SoftMU with no help from the launcher.
	mkdir elsewhere
	while read -r program; do
		(cd elsewhere && job -n 3 "../$program") >output </dev/null
		grep -q "$expected" output
		[[ $(ldd "$program") == *libpami* ]]
		nr_programs=$((nr_programs + 1))
	done < <(find . -maxdepth 2 -type f -executable)
	[ "$nr_programs" -gt 0 ]
}

mapfile -t lines < <(building_lines)
tap_test "the manual has such lines" test "${#lines[@]}" -ge 12
tap_test_with "$MPICH_INCLUDE/mpi.h" libmpich-dev "the system has another MPI" test -x /usr/bin/mpicc
for line in "${lines[@]}"; do
	case $line in
	cmake*) tap_test_with cmake cmake "$line" as_typed "$line" ;;
	*) tap_test "$line" as_typed "$line" ;;
	esac
done
tap_done
