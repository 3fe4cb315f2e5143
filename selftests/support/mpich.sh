# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: where Debian's MPICH is, and how to run programs that were built for it.

MPICH_INCLUDE=/usr/include/$(cc -print-multiarch)/mpich
MPICH_LIB=/usr/lib/$(cc -print-multiarch)
export MPICH_INCLUDE MPICH_LIB

# tap_test_with FILE PACKAGE NAME COMMAND...: a test that needs a file or a program of a package.
tap_test_with() {
	if [ -e "$1" ] || command -v "$1" >/dev/null; then
		tap_test "${@:3}"
	else
		tap_skip "$3" "needs Debian's $2"
	fi
}

# Programs built here have no sanitizer, so an instrumented library needs its runtime preloaded.
SANITIZER_RUNTIME=$(ldd "$BUILD/lib/libmpi.so.12" | awk '/lib[at]san/ { print $3 }')

# job ARGUMENT...: mu-run, with a time limit of $JOB_SECONDS, or a minute.
job() {
	timeout -k 5 "${JOB_SECONDS:-60}" env LD_PRELOAD="$SANITIZER_RUNTIME" \
		ASAN_OPTIONS=detect_leaks=0 "$BUILD/bin/mu-run" "$@"
}
