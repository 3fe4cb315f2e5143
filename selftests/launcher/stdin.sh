#!/bin/bash
# SPDX-License-Identifier: MIT
# Standard input belongs to task 0.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

big_input() {
	seq 13000000 | head -c 100M
}

same_bytes() {
	big_input | job 0 -n 3 sh -c 'echo "$PMI_RANK:$(cksum)"'
	printed "0:$(big_input | cksum) 1:$(cksum </dev/null) 2:$(cksum </dev/null)"
}

never_read() {
	big_input | job 0 -n 2 sleep 0.1
	yes | job 0 -n 2 true
}

# on_terminal SCRIPT: runs two tasks in a terminal's foreground, and types our input there.
on_terminal() {
	TASK=$1 SHELL=/bin/sh timeout -k 5 60 \
		script -qec 'exec env --default-signal "$MU_RUN" -n 2 --grace 1 bash -c "$TASK"' /dev/null >out
}

terminal() {
	echo hello | on_terminal '[ "$PMI_RANK" = 1 ] || { [ -t 0 ] && read -r line && echo "<$line>"; }'
	grep -q '<hello>' out
}

output_to_terminal() {
	on_terminal '[ -t 1 ] && [ -t 2 ] && echo "<$PMI_RANK>"' </dev/null
	expect_equal "$(grep -c '<[01]>' out)" 2
}

# The tasks outlast the interrupt, so that they would see a second one.
control_c() {
	{
		within 30 test -e ready0 -a -e ready1
		printf '\3'
		within 30 grep -q 'ending the job' out
	} | expect_status 130 on_terminal 'trap "echo >>interrupts" INT
		pmi cmd=barrier_in; touch "ready$PMI_RANK"; for _ in {1..1000}; do sleep 0.05; done'
	expect_equal "$(wc -l <interrupts)" 2
}

tap_test "100 MiB reach task 0, and nothing the others" same_bytes
tap_test "task 0 need not read" never_read
tap_test "task 0 reads a terminal" terminal
tap_test "tasks write to a terminal themselves" output_to_terminal
tap_test "Ctrl-C reaches each task once" control_c
tap_done
