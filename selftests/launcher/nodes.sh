#!/bin/bash
# SPDX-License-Identifier: MIT
# What --fake-nodes tells the tasks.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

unset SOFTMU_YIELD SOFTMU_NET_INTERFACE

# dealt TASKS NODES MAPPING PLACES
dealt() {
	job 0 -n "$1" --fake-nodes "$2" bash -c 'pmi cmd=get kvsname=any key=PMI_process_mapping'
	expect_equal "$(sed 's/.*value=//' out | sort -u)" "$3"
	job 0 -n "$1" --fake-nodes "$2" sh -c 'echo "$PMI_RANK:$MPI_LOCALRANKID/$MPI_LOCALNRANKS"'
	printed "$4"
}

blocks() {
	dealt 4 2 "(vector,(0,2,2))" "0:0/2 1:1/2 2:0/2 3:1/2"
	dealt 7 3 "(vector,(0,1,3),(1,2,2))" "0:0/3 1:1/3 2:2/3 3:0/2 4:1/2 5:0/2 6:1/2"
	dealt 2 5 "(vector,(0,2,1))" "0:0/1 1:0/1"
	dealt 2 1 "(vector,(0,1,2))" "0:0/2 1:1/2"
}

round_robin() {
	dealt 5 2:cyclic "(vector,(0,2,1))" "0:0/3 1:0/2 2:1/3 3:1/2 4:2/3"
}

settings() {
	local show=(sh -c 'echo "$SOFTMU_NET_INTERFACE,$SOFTMU_YIELD"') cpu

	cpu=$(taskset -cp "$BASHPID" | grep -o '[0-9]*$')
	taskset -cp "$cpu" "$BASHPID" >/dev/null
	job 0 -n 2 "${show[@]}"
	printed ", ,"
	job 0 -n 1 --fake-nodes 2 "${show[@]}"
	printed "lo,"
	job 0 -n 2 --fake-nodes 2 "${show[@]}"
	printed "lo,on lo,on"
	SOFTMU_YIELD=Auto job 0 -n 2 --fake-nodes 2 "${show[@]}"
	printed "lo,on lo,on"
	SOFTMU_YIELD=off job 0 -n 2 --fake-nodes 2 "${show[@]}"
	printed "lo,off lo,off"
}

mistakes() {
	for nodes in 0 -1 "" two 2x 2: :cyclic 2:block 65537 4294967298; do
		job 2 -n 2 --fake-nodes "$nodes" true
		grep -qF "not '$nodes'" err
	done
	job 2 -n 4097 true
	grep -q "at most 4096 tasks, not 4097" err
	job 2 -n 8193 --fake-nodes 2 true
	grep -q "at most 4096 tasks, not 4097" err
}

tap_test "blocks" blocks
tap_test "round-robin" round_robin
tap_test "loopback, and yielding when CPUs are short" settings
tap_test "mistakes" mistakes
tap_done
