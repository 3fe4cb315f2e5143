#!/bin/bash
# SPDX-License-Identifier: MIT
# The job bodies of collective.c and nodes.c under Hydra, behind scripts and in namespaces.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

body=("$BUILD/selftests/job/collective" --job-body)

hydra() {
	timeout -k 5 60 mpiexec.hydra -hosts 127.0.0.1 -localhost 127.0.0.1 "$@"
}

halo_on_two_nodes() {
	local out

	out=$(SOFTMU_NET_INTERFACE=lo timeout -k 5 60 mpiexec.hydra -launcher fork \
		-hosts localhost,127.0.0.1 -localhost 127.0.0.1 -n 4 "$BUILD/examples/halo" --size 30)
	[[ $out == *' 4 tasks'*': correct' ]]
}

mu_run() {
	timeout -k 5 60 "$BUILD/bin/mu-run" "$@"
}

# hydra_on_two_nodes HOSTS NODES BODY: NODES has a digit for each task.
hydra_on_two_nodes() {
	EXPECT_NODES=$2 timeout -k 5 60 mpiexec.hydra -launcher fork -hosts "$1" \
		-localhost 127.0.0.1 -n ${#2} "$BUILD/selftests/job/nodes" --job-body "$3"
}

hydra_ends_the_job() {
	local status=0

	hydra -n 3 "${body[@]}" task_1_exits_3 >"$SCRATCH/out" 2>&1 || status=$?
	# Hydra reports the task's status, that of one it killed, or its own trouble in ending the
	# job (141, 255). 124 and 137 are timeout's.
	((status != 0 && status != 124 && status != 137))
}

# The first program leaves failures in the launcher's store, under keys that the second uses.
programs_in_a_row() {
	mu_run -n 4 sh -c '"$@" agree && "$@" share' sh "${body[@]}"
}

# To an abstract socket, another network namespace is another machine.
task_2_elsewhere() {
	"$1" -n 4 sh -c '[ "$PMI_RANK" = 2 ] && exec unshare -rn "$@"; exec "$@"' sh \
		"${body[@]}" some_task_is_elsewhere
}

own_pid_namespaces() {
	# The leak checker looks for its threads in /proc, which stays that of the outer namespace.
	ASAN_OPTIONS=detect_leaks=0 mu_run -n 4 unshare -rpf "${body[@]}" share
}

if command -v mpiexec.hydra >/dev/null; then
	for name in share agree task_0_has_no_file one_task_cannot_take_the_file \
		a_program_started_by_a_task_is_alone; do
		tap_test "Hydra: $name" hydra -n 4 "${body[@]}" $name
	done
	tap_test "Hydra: a job of one" hydra -n 1 "${body[@]}" alone
	tap_test "Hydra: PMI_PORT" hydra -pmi-port -n 3 "${body[@]}" share
	tap_test "Hydra: PMI_PORT is not passed on" \
		hydra -pmi-port -n 2 "${body[@]}" a_program_started_by_a_task_is_alone
	tap_test "Hydra: a nonzero exit ends the job" hydra_ends_the_job
	tap_test "Hydra: uneven blocks" hydra_on_two_nodes 127.0.0.1:3,127.0.0.2:2 0001100 everything
	for name in everything look_ups_race_with_the_exit a_card_outlives_its_task; do
		tap_test "Hydra, two nodes: $name" hydra_on_two_nodes localhost,127.0.0.1 01010 $name
	done
	tap_test "Hydra, two nodes: halo" halo_on_two_nodes
else
	tap_skip Hydra "mpiexec.hydra is not installed"
fi
tap_test "a script runs two programs in a row" programs_in_a_row
if unshare -rnpf true 2>/dev/null; then
	tap_test "each task in its own PID namespace" own_pid_namespaces
	tap_test "a task out of reach is an error on all" task_2_elsewhere mu_run
else
	tap_skip namespaces "cannot create user namespaces"
fi
tap_done
