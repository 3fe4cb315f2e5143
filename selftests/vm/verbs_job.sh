#!/bin/bash
# SPDX-License-Identifier: MIT
# Jobs that Hydra starts on two guests, over verbs. They share one run, whose command is this script.

if [ "${1-}" = --on-node0 ]; then
	# job NAME TASKS COMMAND...
	job() {
		timeout -k 5 80 mpiexec.hydra -hosts node0,node1 -n "${@:2}" 2>&1 |
			sed "s/^/$1: /"
		echo "$1: status ${PIPESTATUS[0]}"
	}

	export SOFTMU_NET=verbs
	SOFTMU_BACKING=driver job driver 4 "$BUILD/examples/halo" --size 8
	SOFTMU_BACKING=embedded job embedded 4 "$BUILD/examples/halo" --size 8
	# Halo's rows are too short for RDMA.
	SOFTMU_BACKING=driver job long 2 "$BUILD/bin/mu-perf" --sizes 256k --rounds 1 \
		send-latency put-latency get-latency
	exit
fi

# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

if [ ! -e "$BUILD/lib/softmu/verbs.so" ]; then
	tap_skip "jobs over verbs" "the link was built without libibverbs"
	tap_done
fi

run_guests() {
	BUILD=$BUILD "$ROOT/tools/mu-vm" --nodes 2 --timeout 280 -- \
		"$ROOT/selftests/vm/verbs_job.sh" --on-node0 >"$SCRATCH/out"
}

# succeeded NAME PATTERN
succeeded() {
	grep -qx "$1: status 0" "$SCRATCH/out" && grep -q "^$1: .*$2" "$SCRATCH/out" && return
	grep "^$1: " "$SCRATCH/out"
	return 1
}

tap_test "both kernels' logs are clean, and both modules unload" run_guests
tap_test "halo, on the driver" succeeded driver ': correct$'
tap_test "halo, on the embedded backing" succeeded embedded ': correct$'
tap_test "long sends, puts and gets" succeeded long get-latency
tap_done
