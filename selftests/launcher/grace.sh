#!/bin/bash
# SPDX-License-Identifier: MIT
# Tasks that catch the signal which ends their job have time to save their state.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

# launch TRAP [OPTION]...: two tasks, each under a script that dies at once. Sets $launcher.
launch() {
	: >ready
	setsid "$MU_RUN" -n 2 "${@:2}" sh -c 'echo $PPID >keeper; bash -c "$0"; :' \
		"trap '$1' TERM; echo >>ready; for _ in {1..2000}; do sleep 0.05; done 2>/dev/null" \
		>out 2>err &
	launcher=$!
	trap 'kill -KILL "$launcher" 2>/dev/null || true' EXIT
	within 30 has_lines ready 2
}

is_gone() {
	! grep -qs '^State:.[^Z]' "/proc/$1/status"
}

# The default grace is longer than this waits.
ends() {
	within 20 is_gone "$launcher"
	expect_status 143 wait "$launcher"
	trap - EXIT
}

SLOW_SAVE='trap "" TERM; within 30 grep -q "s more" err; sleep 1.2; echo saved; exit'

checkpoint() {
	launch "$SLOW_SAVE"
	kill "$launcher"
	ends
	printed "saved saved"
	grep -q 'the tasks have 2[0-9] s more' err
}

# As from a batch system, which signals every process.
copies_of_one_signal() {
	launch "$SLOW_SAVE"
	kill -- "$launcher" "$(cat keeper)" -"$launcher"
	ends
	printed "saved saved"
}

# The handlers have begun to ignore the signal by the time that the launcher hears of it.
tasks_hear_first() {
	launch "trap \"\" TERM; echo >>ready; $SLOW_SAVE"
	kill -STOP "$(cat keeper)"
	kill -- -"$launcher"
	within 30 has_lines ready 4
	kill -CONT "$(cat keeper)"
	ends
	printed "saved saved"
}

second_signal() {
	launch :
	kill "$launcher"
	within 30 grep -q 'a second signal' err
	kill "$launcher"
	ends
}

shorter_grace() {
	launch : --grace 0.2
	kill "$launcher"
	ends
}

front_killed_meanwhile() {
	launch :
	kill "$launcher"
	within 30 grep -q 'a second signal' err
	kill -KILL "$launcher"
	within 20 is_gone "$(cat keeper)"
}

tap_test "a checkpoint is written" checkpoint
tap_test "copies of a signal are one request" copies_of_one_signal
tap_test "the tasks may have the signal first" tasks_hear_first
tap_test "a second signal ends the wait" second_signal
tap_test "--grace" shorter_grace
tap_test "so does SIGKILL to the launcher" front_killed_meanwhile
tap_done
