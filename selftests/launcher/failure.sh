#!/bin/bash
# SPDX-License-Identifier: MIT
# How a job ends when a task fails.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

# task_1 STATUS COMMAND: once all have written, task 1 runs COMMAND while the others sleep.
task_1() {
	job "$1" -n 3 bash -c 'echo "from$PMI_RANK"; pmi cmd=barrier_in >/dev/null
		[ "$PMI_RANK" = 1 ] || exec sleep 100; '"$2"
	printed "from0 from1 from2"
}

nonzero_exit() {
	task_1 3 'echo last words >&2; exit 3'
	said "last words" "mu-run: task 1 exited with status 3"
}

death() {
	task_1 137 'kill -KILL $$'
	said "mu-run: task 1 was killed by signal 9 (Killed)"
	task_1 139 'kill -SEGV $$'
	grep -q '^mu-run: task 1 was killed by signal 11' err
}

aborts() {
	task_1 7 'pmi cmd=abort exitcode=7'
	said "mu-run: task 1 aborted the job with code 7"
	task_1 1 'pmi cmd=abort exitcode=256'
	said "mu-run: task 1 aborted the job with code 256"
	task_1 1 'echo cmd=abort exitcode=0 >&$PMI_FD; exit 0'
	task_1 255 'pmi cmd=abort exitcode=-1 message=$(printf "no \33[1mluck")'
	said "mu-run: task 1 aborted the job with code -1: no ?[1mluck"
}

# both_fail STATUS COMMAND OPTION...: task 1 exits with 5, and then task 0 runs COMMAND. The keeper
# is stopped until both have died, so that it finds them in one go.
both_fail() {
	rm -f first
	job "$1" -n 2 "${@:3}" bash -c 'is_dead() { grep -qs "^State:.Z" "/proc/$1/status"; }
		pmi cmd=barrier_in
		if [ "$PMI_RANK" = 1 ]; then kill -STOP $PPID; echo $$ >first; exit 5; fi
		within 30 test -s first && within 30 is_dead "$(cat first)"
		(within 30 is_dead $$; kill -CONT $PPID) &
		'"$2"
}

first_cause() {
	both_fail 5 'exit 6'
	said "mu-run: task 1 exited with status 5" "mu-run: task 0 exited with status 6"
	both_fail 5 'kill -ABRT $$'
}

# This is how it looks when a large task is killed and a peer is quick to notice.
slow_death() {
	both_fail 137 'kill -KILL $$' --keep-going
	said "mu-run: task 0 was killed by signal 9 (Killed)" "mu-run: task 1 exited with status 5"
}

# A peer that sees a task go aborts the job, and may be heard first.
abort_after_exit() {
	both_fail 5 'echo cmd=abort exitcode=9 >&$PMI_FD; exit 9'
	expect_equal "$(head -n 1 err)" "mu-run: task 1 exited with status 5"
}

# Task 1 aborts, and is slower to exit than task 0, which aborts in turn.
abort_after_abort() {
	job 7 -n 2 bash -c 'pmi cmd=barrier_in
		if [ "$PMI_RANK" = 1 ]; then
			within 30 grep -qs "^State:.S" /proc/$PPID/status # so that epoll has forgotten the barrier
			kill -STOP $PPID; within 30 grep -qs "^State:.T" /proc/$PPID/status
			echo cmd=abort exitcode=7 >&$PMI_FD; touch aborted; exec sleep 100
		fi
		within 30 test -e aborted
		(within 30 grep -qs "^State:.Z" /proc/$$/status; kill -CONT $PPID) &
		echo cmd=abort exitcode=9 >&$PMI_FD; exit 9'
	expect_equal "$(head -n 1 err)" "mu-run: task 1 aborted the job with code 7"
}

alike_failures() {
	job 4 -n 50 sh -c 'exit 4'
	expect_equal "$(wc -l <err)" 1
}

stubborn_survivor() {
	job 3 -n 2 bash -c 'trap "" TERM; pmi cmd=barrier_in; [ "$PMI_RANK" = 1 ] && exit 3; sleep 100'
}

exit_before_barrier() {
	local message="mu-run: task 1 has exited, but other tasks wait for it in a PMI barrier"

	job 1 -n 3 bash -c 'if [ "$PMI_RANK" = 1 ]; then sleep 0.3; else pmi cmd=barrier_in; fi'
	said "$message"
	job 1 -n 3 bash -c '[ "$PMI_RANK" = 1 ] || { sleep 0.3; pmi cmd=barrier_in; }'
	said "$message"
	job 3 -n 2 --keep-going bash -c '[ "$PMI_RANK" = 1 ] && exit 3; pmi cmd=barrier_in'
	said "mu-run: task 1 exited with status 3" "$message"
}

early_clean_exit() {
	job 0 -n 2 bash -c 'pmi cmd=init pmi_version=1 pmi_subversion=1 >/dev/null
		[ "$PMI_RANK" = 0 ] || { sleep 0.5; echo finished; }'
	printed finished
	said
}

keep_going() {
	job 3 -n 3 --keep-going bash -c 'case $PMI_RANK in
		0) within 30 grep -q "task 1" err; sleep 0.5; echo survived ;;
		1) within 30 grep -q "task 2" err; kill -KILL $$ ;;
		2) exit 3 ;;
		esac'
	printed survived
	said "mu-run: task 2 exited with status 3" "mu-run: task 1 was killed by signal 9 (Killed)"
}

tap_test "a nonzero exit ends the job" nonzero_exit
tap_test "a death ends the job" death
tap_test "an abort never looks like success" aborts
tap_test "the first cause decides" first_cause
tap_test "a death comes before an exit that overtook it" slow_death
tap_test "an exit comes before the abort that it caused" abort_after_exit
tap_test "the first abort decides" abort_after_abort
tap_test "tasks that fail alike get one line" alike_failures
tap_test "a survivor that ignores SIGTERM is killed" stubborn_survivor
tap_test "a barrier that cannot end ends the job" exit_before_barrier
tap_test "exit 0 without finalize is no error" early_clean_exit
tap_test "--keep-going" keep_going
tap_done
