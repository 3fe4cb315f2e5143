#!/bin/bash
# SPDX-License-Identifier: MIT
# selftests/run lets no broken test program pass.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

tree=$SCRATCH/selftests
mkdir -p "$tree/sample"
cp -r "$ROOT/selftests/run" "$ROOT/selftests/support" "$tree"

# judged PASSED FAILED SKIPPED SCRIPT [ARGUMENT...]: the totals of a run of SCRIPT alone.
judged() {
	printf '#!/bin/bash\n%s\n' "$4" >"$tree/sample/program.sh"
	chmod +x "$tree/sample/program.sh"
	expect_status $(($2 > 0)) "$tree/run" --native "${@:5}" >"$SCRATCH/output"
	expect_equal "$(tail -n 1 "$SCRATCH/output")" "$1 passed, $2 failed, $3 skipped"
}

hang_is_ended() {
	SELFTEST_SECONDS=1 judged 0 1 0 "set -m; sleep 60 & echo \$! >$SCRATCH/pid; wait"
	grep -q 'timed out' "$SCRATCH/output"
	sleep 0.2
	[[ $(ps -o state= -p "$(<"$SCRATCH/pid")" || :) != [RS] ]]
}

# The area pami runs in two places. Here each of the two runs waits for the other.
places_run_side_by_side() {
	mkdir -p "$tree/pami/core"
	cat >"$tree/pami/core/meet.sh" <<-END
		#!/bin/bash
		touch "$SCRATCH/here\$SELFTEST_NODES"
		until [[ -e "$SCRATCH/here" && -e "$SCRATCH/here3" ]]; do sleep 0.05; done
		echo 1..1; echo ok 1
	END
	chmod +x "$tree/pami/core/meet.sh"
	SELFTEST_SOAK='' SELFTEST_SECONDS=60 judged 2 0 0 '' pami/core/meet
	rm -r "$tree/pami"
}

stopped_run_ends_its_tests() {
	local run pid

	printf '#!/bin/bash\necho $$ >%q; exec sleep 60\n' "$SCRATCH/sleeper" >"$tree/sample/program.sh"
	"$tree/run" --native >/dev/null &
	run=$!
	until [ -s "$SCRATCH/sleeper" ]; do sleep 0.05; done
	kill "$run"
	pid=$(<"$SCRATCH/sleeper")
	timeout 30 bash -c "while [[ \$(ps -o state= -p $pid) == [RS] ]]; do sleep 0.05; done"
}

tap_test "passes are counted" judged 2 0 0 'echo 1..2; echo ok 1 a; echo ok 2 - b'
tap_test "a failure counts once" judged 1 1 0 'echo 1..2; echo ok 1; echo not ok 2; exit 1'
tap_test "a failure with status 0" judged 0 1 0 'echo 1..1; echo not ok 1'
tap_test "a bad status with no failure" judged 1 1 0 'echo 1..1; echo ok 1; exit 3'
tap_test "a crash after the last test" judged 1 1 0 'echo 1..1; echo ok 1; kill -KILL $$'
tap_test "no plan" judged 1 1 0 'echo ok 1'
tap_test "a wrong count" judged 1 1 0 'echo 1..2; echo ok 1'
tap_test "a skip" judged 0 0 1 'echo 1..1; echo "ok 1 a # SKIP why"'
tap_test "a strict skip" judged 0 1 0 'echo 1..1; echo "ok 1 a # SKIP why"' --strict
tap_test "a strict empty plan" judged 0 1 0 'echo 1..0' --strict
tap_test "a pattern that matches nothing" judged 0 1 0 'echo 1..1; echo ok 1' misspelt
tap_test "tap_test stops at the first failing command" judged 0 1 0 \
	". $tree/support/tap.sh; f() { false; true; }; tap_test f f; tap_done"
tap_test "a hang is ended, with its children" hang_is_ended
tap_test "two places run side by side" places_run_side_by_side
tap_test "a run that is stopped ends its tests" stopped_run_ends_its_tests
tap_done
