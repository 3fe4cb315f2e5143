#!/bin/bash
# SPDX-License-Identifier: MIT
# Whatever ends the launcher, no process of the job is left.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

# A task that is a script, with a child, a daemon, and a child that only SIGKILL can end.
cat >family <<'END'
#!/bin/sh
echo $PPID >keeper
sleep 100 &
echo $! >>pids
(setsid sleep 100 & echo $! >>pids)
sh -c 'trap "" INT TERM HUP; echo $$ >>pids; exec sleep 100' &
echo $$ >>pids
wait
END
chmod +x family

none_left() {
	local pid

	while read -r pid; do
		if grep -qs '^State:.[^Z]' "/proc/$pid/status"; then
			return 1
		fi
	done <pids
}

# Starts mu-run as the leader of a process group, and sets $launcher.
launch() {
	: >pids
	setsid env --default-signal "$@" >out 2>err &
	launcher=$!
	trap 'kill "$launcher" 2>/dev/null || true' EXIT
}

launch_families() {
	launch "$MU_RUN" --grace 0.5 -n 3 ./family
	within 30 has_lines pids 12
}

ended_with() {
	within 2 none_left
	expect_status "$1" wait "$launcher"
	trap - EXIT
}

signal_launcher() {
	launch_families
	kill -"$1" "$launcher"
	ended_with $((128 + $(kill -l "$1")))
	[ "$1" = KILL ] || grep -q "^mu-run: ending the job on signal $(kill -l "$1") " err
}

kill_group() {
	launch_families
	kill -KILL -- -"$launcher"
	ended_with 137
}

kill_keeper() {
	launch_families
	kill -KILL "$(cat keeper)"
	ended_with 125
}

kill_both() {
	launch "$MU_RUN" -n 3 sh -c 'echo $PPID >keeper; echo $$ >>pids; exec sleep 100'
	within 30 has_lines pids 3
	kill -STOP "$launcher"
	kill -KILL "$(cat keeper)" "$launcher"
	ended_with 137
}

tasks_hear_signals() {
	launch "$MU_RUN" -n 2 bash -c 'trap "echo usr1" USR1; trap "echo term; exit 0" TERM
		echo $$ >>pids; for _ in {1..1000}; do sleep 0.05; done'
	within 30 has_lines pids 2
	kill -USR1 "$launcher"
	within 30 has_lines out 2
	kill -TERM "$launcher"
	ended_with 143
	printed "term term usr1 usr1"
}

under_nohup() {
	launch nohup "$MU_RUN" -n 1 bash -c 'echo $$ >>pids; within 30 test -e hung-up'
	within 30 has_lines pids 1
	kill -HUP "$launcher"
	sleep 0.2
	touch hung-up
	ended_with 0
}

leftovers() {
	: >pids
	job 0 -n 2 sh -c 'setsid sleep 100 & echo $! >>pids'
	has_lines pids 2
	none_left
}

activity() {
	grep -h ctxt_switches "/proc/$launcher/status" "/proc/$(cat keeper)/status"
	cut -d ' ' -f 14,15 "/proc/$launcher/stat" "/proc/$(cat keeper)/stat"
}

is_asleep() {
	local before

	before=$(activity)
	sleep 0.5
	[ "$(activity)" = "$before" ]
}

# One task has exited, and the other has closed its connection.
idle() {
	launch "$MU_RUN" -n 2 bash -c 'echo $$ >>pids; [ "$PMI_RANK" = 0 ] && exit
		echo $PPID >keeper; exec {PMI_FD}>&-; echo ready; exec sleep 100'
	within 30 has_lines out 1
	within 10 is_asleep
	kill "$launcher"
	ended_with 143
}

for signal in INT TERM HUP KILL; do
	tap_test "SIG$signal to the launcher" signal_launcher $signal
done
tap_test "SIGKILL to the launcher's process group" kill_group
tap_test "SIGKILL to the keeper" kill_keeper
tap_test "SIGKILL to both" kill_both
tap_test "signals reach the tasks, and the job still fails" tasks_hear_signals
tap_test "SIGHUP under nohup" under_nohup
tap_test "what tasks leave behind ends with the job" leftovers
tap_test "an idle launcher does not wake" idle
tap_done
