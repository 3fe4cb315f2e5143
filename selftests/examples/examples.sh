#!/bin/bash
# SPDX-License-Identifier: MIT
# The programs in Documentation/examples.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

# example TASKS NAME ARGUMENT...: leaves the output in $SCRATCH/out.
example() {
	local tasks=$1 name=$2

	shift 2
	timeout 100 "$BUILD/bin/mu-run" -n "$tasks" "$BUILD/examples/$name" "$@" >"$SCRATCH/out"
}

hello() {
	local tasks=$1 task

	example "$tasks" hello
	for ((task = 0; task < tasks; task++)); do
		echo "task $task of $tasks got \"hello from task $(((task + tasks - 1) % tasks))\""
	done | diff - <(sort "$SCRATCH/out")
}

# halo TASKS SIZE
halo() {
	example "$1" halo --size "$2"
	grep -q "on $2 x $2 points, $1 task" "$SCRATCH/out"
	grep -Eq '^ +halo exchange +[0-9.]+ ms' "$SCRATCH/out"
	grep -q ': correct$' "$SCRATCH/out"
}

halo_inspects() {
	example 3 halo --size 9 --inspect 'echo "looking in"'
	expect_equal "$(grep -c '^looking in$' "$SCRATCH/out")" 1
	expect_status 1 example 2 halo --size 9 --inspect false
}

halo_refuses_bad_sizes() {
	expect_status 2 example 3 halo --size 2
	expect_status 2 example 1 halo --size 10x
}

halo_notices_lost_data() {
	# shellcheck source=selftests/support/lossy.sh
	. "$ROOT/selftests/support/lossy.sh"
	expect_status 1 example 2 halo --size 20
	grep -q ': WRONG$' "$SCRATCH/out"
}

for tasks in 1 2 5; do
	tap_test "hello, $tasks tasks" hello $tasks
done
tap_test "halo, 1 task" halo 1 31
tap_test "halo, 2 tasks" halo 2 64
tap_test "halo, uneven bands" halo 3 50
tap_test "halo, one row a task" halo 7 7
tap_test "halo runs a command" halo_inspects
tap_test "halo refuses bad sizes" halo_refuses_bad_sizes
tap_test "halo notices lost data" halo_notices_lost_data
tap_done
