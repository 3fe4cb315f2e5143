#!/bin/bash
# SPDX-License-Identifier: MIT
# The libraries leave nothing for a leak checker to report, and do no harm to a program's threads.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

cd "$SCRATCH" || exit

no_leaks() {
	"$BUILD/bin/mpicc" -o sum "$ROOT/selftests/support/programs/sum.c"
	job -n 2 valgrind -q --leak-check=full --error-exitcode=9 ./sum >out
	expect_equal "$(cat out)" "SoftMU 1"
}

# These may free the array that another thread's getenv() is walking.
no_setenv() {
	nm -A -D --undefined-only "$BUILD"/lib/lib{pami,mpi,armci}.so "$BUILD"/lib/softmu/*.so >imports
	grep -qw getenv imports
	expect_status 1 grep -wE 'setenv|unsetenv|putenv|clearenv' imports
}

tap_test_with valgrind valgrind "valgrind's leak check passes" no_leaks
tap_test "no library or plug-in calls setenv()" no_setenv
tap_done
