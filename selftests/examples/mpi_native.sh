#!/bin/bash
# SPDX-License-Identifier: MIT
# The MPI programs in Documentation/examples.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

# example NAME 'OPTIONS OF MU-RUN' ARGUMENT...: leaves the output in $SCRATCH/out and err.
example() {
	local name=$1 launch

	read -ra launch <<<"$2"
	shift 2
	SOFTMU_NET=ofi timeout -k 5 100 "$BUILD/bin/mu-run" "${launch[@]}" "$BUILD/examples/$name" \
		"$@" >"$SCRATCH/out" 2>"$SCRATCH/err"
}

# verdicts_are 'VARIANT VERDICT...'
verdicts_are() {
	expect_equal "$(awk '/^[a-z0-9]+ +[0-9.]+ ms/ { print $1, $NF }' "$SCRATCH/out" | xargs)" "$1"
}

all_are_correct() {
	example "$@" || { cat "$SCRATCH/out" "$SCRATCH/err" && false; }
	verdicts_are "p2p correct fence correct passive correct"
}

runs_one_variant() {
	example stencil '-n 2' --size 8 --steps 300 --variant passive
	verdicts_are "passive correct"
}

# refuses WORDS NAME ARGUMENT...
refuses() {
	expect_status 2 example "$2" '-n 3' "${@:3}"
	expect_equal "$(grep -cF -- "$1" "$SCRATCH/err")" 1
}

refuses_bad_options() {
	refuses "--size is '10x'" stencil --size 10x
	refuses "--steps is ''" stencil --steps
	refuses "--variant is 'lock'" stencil --variant lock
	refuses "'64' is unknown" stencil 64
	refuses "too small for 3 x 1 ranks" stencil --size 2
}

# Each rank loses one put, late enough that its target has an older value there.
notices_lost_data() {
	[ -e "$SCRATCH/lossy.so" ] ||
		${CC:-cc} -shared -fPIC -I"$BUILD/include" -o "$SCRATCH/lossy.so" -x c - <<-'END'
			#include <mpi.h>

			int MPI_Put(const void *from, int count, MPI_Datatype type, int rank,
				    MPI_Aint disp, int to_count, MPI_Datatype to_type, MPI_Win win)
			{
				static int calls;

				return PMPI_Put(from, count, type, ++calls == 5 ? MPI_PROC_NULL : rank,
						disp, to_count, to_type, win);
			}
		END
	export ASAN_OPTIONS=${ASAN_OPTIONS:+$ASAN_OPTIONS:}verify_asan_link_order=0
	LD_PRELOAD=$SCRATCH/lossy.so expect_status 1 example "$1" '-n 2' --size 11 --steps 6
	verdicts_are "p2p correct fence WRONG passive correct"
}

# test_example NAME TITLE COMMAND...
test_example() {
	if [ "$1" = fft ] && ! pkg-config --exists fftw3; then
		tap_skip "$1, $2" "needs Debian's libfftw3-dev"
	else
		tap_test "$1, $2" "${@:3}"
	fi
}

for name in stencil fft; do
	for launch in '-n 1' '-n 9' '-n 3 --fake-nodes 2'; do
		test_example $name "$launch" all_are_correct $name "$launch" --size 11 --steps 5
	done
	test_example $name "lost data" notices_lost_data $name
done
test_example stencil "counters that wrap" runs_one_variant
test_example stencil "bad options" refuses_bad_options
test_example fft "more ranks than planes" refuses "too small for 3 ranks" fft --size 2
tap_done
