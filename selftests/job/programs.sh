#!/bin/bash
# SPDX-License-Identifier: MIT
# What MPI and ARMCI programs tell each launcher, and learn from it.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"
# shellcheck source=selftests/support/openmpi.sh
. "$ROOT/selftests/support/openmpi.sh"

cd "$SCRATCH" || exit
"$BUILD/bin/mpicc" "$ROOT/selftests/support/programs/ending.c" -o ending -pthread -larmci || exit
ending=(env LD_PRELOAD="$SANITIZER_RUNTIME" ASAN_OPTIONS=detect_leaks=0 ./ending)

hydra() {
	timeout -k 5 60 mpiexec.hydra -hosts 127.0.0.1 -localhost 127.0.0.1 "$@"
}

open_mpi() {
	mpirun --mca odls_base_sigkill_timeout 0 "$@"
}

# ends WAY STATUS TEXT LAUNCHER...: the shell hides the exit, so only an abort can end the job.
ends() {
	expect_status "$2" "${@:4}" -n 3 sh -c '"$@"; exec sleep 100' sh "${ending[@]}" "$1" >out 2>err
	grep -q 'last words' out
	grep -q "^softmu: .*$3" err
}

aborts_and_errors() {
	ends abort 42 'rank 1 calls MPI_Abort with code 298$' "$@"
	ends fatal 6 'MPI_Send on rank 1' "$@"
	ends armci 43 'no luck' "$@"
}

error_after_a_loss() {
	expect_status 137 job --keep-going -n 3 "${ending[@]}" loss >out 2>err
	grep -q '^softmu: .*MPI_Recv on rank 1' err
	expect_equal "$(cat out)" 'still here'
}

two_programs() {
	"$1" -n 1 "${ending[@]}" appnum : -n 2 "${ending[@]}" appnum >out
	expect_equal "$(sort out | xargs)" '0:0 1:1 2:1'
}

no_launcher() {
	expect_equal "$("${ending[@]}" appnum)" 0:none
}

tap_test "mu-run: aborts and fatal errors end the job" aborts_and_errors job
tap_test "mu-run --keep-going: so does an abort" ends abort 42 MPI_Abort job --keep-going
tap_test "but not an error that a death has caused" error_after_a_loss
tap_test "without a launcher MPI_APPNUM is not set" no_launcher
tap_test_with mpiexec.hydra mpich "Hydra: aborts and fatal errors end the job" aborts_and_errors hydra
tap_test_with mpiexec.hydra mpich "Hydra: MPI_APPNUM" two_programs hydra
if unshare -rn true 2>/dev/null; then
	tap_test_with mpirun.openmpi openmpi-bin "PMIx: aborts and fatal errors end the job" \
		aborts_and_errors open_mpi
	tap_test_with mpirun.openmpi openmpi-bin "PMIx: MPI_APPNUM" two_programs open_mpi
else
	tap_skip PMIx "cannot create user namespaces"
fi
tap_done
