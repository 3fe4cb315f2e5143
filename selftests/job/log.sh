#!/bin/bash
# SPDX-License-Identifier: MIT
# What SOFTMU_LOG tells, and so which row of the protocol table each kind of message gets.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

cd "$SCRATCH" || exit
"$BUILD/bin/mpicc" "$ROOT/selftests/support/programs/sizes.c" -o sizes || exit

# run LEVEL SIZE...: leaves the log in the file err.
run() {
	SOFTMU_LOG=$1 job "${options[@]}" -n 2 ./sizes "${@:2}" >out 2>err
	expect_equal "$(cat out)" ''
}

# expect_protocol TASK WHAT BYTES NAME
expect_protocol() {
	grep -Ex "softmu: task $1: $2 of $3 bytes, with task $((!$1)): ($4)" err
}

silent_by_default() {
	run '' 8 1048576
	expect_equal "$(cat err)" ''
}

info_has_no_transfers() {
	run info 1048576
	expect_equal "$(grep -c 'embedded backing; local rank' err)" 2
	expect_equal "$(grep -c 'bound to CPUs' err)" 2
	expect_equal "$(grep -c 'bytes, with task' err)" 0
}

protocols_at_their_limits() {
	run debug 57344 57345 s256 s257
	expect_protocol 0 'a send' 57344 'eager fragments'
	expect_protocol 0 'a send' 57345 rendezvous
	expect_protocol 1 'a receive' 57345 streamed
	expect_protocol 0 'a send' 256 'RTS with data'
	expect_protocol 0 'a send' 257 rendezvous
}

allocated_memory_is_copied_once() {
	ALLOC_MEM=1 run debug 65535 1048576
	expect_protocol 1 'a receive' 65535 'mapped copy'
	expect_protocol 1 'a receive' 1048576 'split copy|mapped copy'
}

algorithms() {
	run debug
	grep -Fx 'softmu: task 0: MPI_Reduce among 2: a binomial tree' err
}

the_link() {
	local options=(--fake-nodes 2)

	SOFTMU_NET=ofi run info
	expect_equal "$(grep -c 'ofi link, on ' err)" 2
}

wrong_level() {
	SOFTMU_LOG=verbose job -n 1 ./sizes 2>err && return 1
	grep 'SOFTMU_LOG.*verbose' err
}

options=()
for name in silent_by_default info_has_no_transfers protocols_at_their_limits \
	allocated_memory_is_copied_once algorithms the_link wrong_level; do
	tap_test "${name//_/ }" "$name"
done
tap_done
