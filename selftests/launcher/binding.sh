#!/bin/bash
# SPDX-License-Identifier: MIT
# Which CPUs the tasks get: on made-up machines, and on this one.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

# shares TOPOLOGY TASKS EXPECTED [OPTION]...
shares() {
	HWLOC_SYNTHETIC=$1 job 0 ${2:+-n "$2"} "${@:4}" --report-bindings true
	expect_equal "$(sed 's/.* CPUs //; s/^mu-run: //' err | paste -sd ' ')" "$3"
}

# Socket 0 has the CPUs 0 to 7, and each core has two of them.
policies() {
	local machine="pack:2 numa:2 core:2 pu:2"

	shares "$machine" 3 "0-1 2-3 4-5" --bind-to core
	shares "$machine" 1 "0-1" -bind-to core
	shares "$machine" 3 "0 1 2" --bind-to hwthread
	shares "$machine" 3 "0-7 8-15 0-7" --bind-to socket
	shares "$machine" 2 "0-3 4-7" --bind-to numa
	shares "$machine" 2 "0-5 6-11" -bind-to core:3
	shares "$machine" 2 "tasks are not bound" --bind-to none --map-by socket
	shares "$machine" 4 "0-1 8-9 2-3 10-11" --map-by socket --bind-to core
	shares "$machine" 3 "0-3 4-7 8-11" --map-by numa
	shares "$machine" 3 "0-7 0-7 8-15" --map-by core:2 --bind-to package
	shares "$machine" 3 "0-3 8-11 4-7" --map-by socket:PE=2
	shares "$machine" 2 "0-3 4-7" --map-by core:pe=2
	shares "$machine" 2 "0-2 3-5" --map-by slot:PE=3:HWTCPUS
	shares "$machine" 2 "0-3 4-7" --cpus-per-proc 2
	shares "$machine" 2 "0-7 8-15" --map-by node
	shares "$machine" "" "0-1 2-3 8-9 10-11" --map-by ppr:2:socket --bind-to core
	shares "$machine" "" "0-7 8-15" --map-by ppr:2:node
	shares "core:2 pu:1" 3 "0 1 0" --bind-to core:overload-allowed
	shares "core:2 pu:1" 3 "tasks are not bound" --map-by core:OVERSUBSCRIBE
	shares "core:2 pu:1" 2 "0 1" --map-by :OVERSUBSCRIBE
	shares "core:2 pu:2" 4 "0 1 2 3" --use-hwthread-cpus
}

bad_policies() {
	for value in "" cores core:0 core:x user:0,1; do
		refused "not '$value'" -n 2 --bind-to "$value" echo hello
	done
	for value in "" seq ppr ppr:2 ppr:0:core ppr:2:slot core:PE=0 core:PE= core:NOLOCAL; do
		refused "not '$value'" -n 2 --map-by "$value" echo hello
	done
}

allowed() {
	awk '/^Cpus_allowed_list/ { print $2 }' /proc/self/status
}
export -f allowed

# The first two CPUs that we may use.
read -r first second _ < <(allowed | tr , '\n' | while IFS=- read -r low high; do
	seq "$low" "${high:-$low}"
done | paste -sd ' ')

# real_job CPUS OPTION...: on those CPUs, with hwloc told that each CPU is a core.
real_job() {
	taskset -pc "$1" "$BASHPID" >/dev/null
	shift
	HWLOC_THISSYSTEM=1 HWLOC_SYNTHETIC="core:$((second + 1)) pu:1" \
		job 0 "$@" bash -c 'echo "$PMI_RANK:$(allowed)"'
}

bound() {
	real_job "$first,$second" -n 2
	printed "0:$first 1:$second"
}

unbound() {
	real_job "$@"
	expect_equal "$(cut -d : -f 2 out | sort -u)" "$(allowed)"
}

real_topology() {
	job 0 -n 2 --report-bindings bash -c 'echo "$PMI_RANK:$(allowed)"'
	if grep -q 'not bound' err; then
		printed "0:$(allowed) 1:$(allowed)"
	else
		printed "$(awk '{ print $3 ":" $NF }' err | paste -sd ' ')"
	fi
}

tap_test "a core each, with its hardware threads" shares "core:4 pu:2" 4 "0-1 2-3 4-5 6-7"
tap_test "spare cores are shared out" shares "pack:2 core:4 pu:1" 2 "0-3 4-7"
tap_test "uneven shares" shares "core:8 pu:1" 3 "0-2 3-5 6-7"
tap_test "hardware threads are not cores" shares "core:2 pu:2" 3 "tasks are not bound"
tap_test "--bind-to and --map-by" policies
tap_test "their mistakes" bad_policies
tap_test "the report tells the truth" real_topology
if [ -n "$second" ]; then
	tap_test "two tasks on two cores are bound" bound
	tap_test "a lone task is unbound" unbound "$first,$second" -n 1
	tap_test "three tasks on two cores are unbound" unbound "$first,$second" -n 3
	tap_test "--bind none" unbound "$first,$second" -n 2 --bind none
	tap_test "tasks stay within the launcher's CPUs" unbound "$second" -n 2
else
	tap_skip "binding on this machine" "needs two CPUs"
fi
tap_done
