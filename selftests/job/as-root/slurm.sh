#!/bin/bash
# SPDX-License-Identifier: MIT
# Jobs under srun, on a Slurm of two nodes that are both this machine. Its daemons need the real
# root, so `make check` leaves this out. They trust any caller: they get a network of their own, with
# only loopback, and a PID namespace that ends with this script.
if [ $$ -ne 1 ]; then
	exec unshare --net --uts --pid --fork --mount-proc --kill-child "$0"
fi
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

export SLURM_CONF=$SCRATCH/slurm.conf
nodes=("$BUILD/selftests/job/nodes" --job-body)

start_slurm() {
	hostname localhost
	ip link set lo up
	# With only 127.0.0.1, getaddrinfo() tells Slurm that there is no IPv4.
	ip address add 127.0.0.2/8 dev lo
	mkdir "$SCRATCH"/{spool,tmp}-{a,b}
	cat >"$SLURM_CONF" <<-EOF
		ClusterName=selftest
		SlurmctldHost=localhost(127.0.0.1)
		SlurmUser=root
		AuthType=auth/none
		CredType=cred/none
		StateSaveLocation=$SCRATCH
		SlurmctldPidFile=$SCRATCH/controller.pid
		SlurmdPidFile=$SCRATCH/%n.pid
		SlurmdSpoolDir=$SCRATCH/spool-%n
		TmpFS=$SCRATCH/tmp-%n
		MailProg=/bin/true
		ProctrackType=proctrack/linuxproc
		SlurmdParameters=config_overrides
		NodeName=a NodeHostname=localhost NodeAddr=127.0.0.1 Port=7001 CPUs=4
		NodeName=b NodeHostname=localhost NodeAddr=127.0.0.1 Port=7002 CPUs=4
		PartitionName=all Nodes=ALL Default=YES
	EOF
	slurmctld -D >"$SCRATCH/controller.log" 2>&1 &
	slurmd -D -N a >"$SCRATCH/a.log" 2>&1 &
	slurmd -D -N b >"$SCRATCH/b.log" 2>&1 &
	for _ in {1..100}; do
		[ "$(timeout 2 sinfo -h -t idle -o %D 2>/dev/null)" = 2 ] && return
		sleep 0.1
	done
	tail "$SCRATCH"/*.log
	return 1
}

srun() {
	timeout -k 5 60 srun --quiet "$@"
}

halo() {
	srun --mpi="$1" -N 1 -n 3 "$BUILD/examples/halo" --size 30 >"$SCRATCH/out"
	grep -q ' 3 tasks' "$SCRATCH/out"
	grep -q ': correct$' "$SCRATCH/out"
}

two_nodes() {
	EXPECT_NODES=0011 srun --mpi="$1" -N 2 -n 4 --ntasks-per-node 2 "${nodes[@]}" everything
	EXPECT_NODES=01010 srun --mpi="$1" -N 2 -n 5 -m cyclic "${nodes[@]}" everything
	srun --mpi="$1" -N 2 -n 4 "${nodes[@]}" look_ups_race_with_the_exit
}

late_look_ups() {
	EXPECT_NODES=01 srun --mpi="$1" -N 2 -n 2 "${nodes[@]}" a_card_outlives_its_task
}

# Without an abort, srun would wait for the ranks that sleep until timeout ends it with 124.
abort_ends_the_step() {
	local status=0

	"$BUILD/bin/mpicc" "$ROOT/selftests/support/programs/ending.c" -o "$SCRATCH/ending" -larmci
	SOFTMU_NET_INTERFACE=lo srun --mpi="$1" -N 2 -n 3 "$SCRATCH/ending" abort \
		>"$SCRATCH/out" 2>&1 || status=$?
	((status == 42 || status == 137))
	grep -q 'last words' "$SCRATCH/out"
	grep -q 'rank 1 calls MPI_Abort' "$SCRATCH/out"
}

no_protocol() {
	expect_status 1 srun --mpi=none -n 2 "$BUILD/examples/halo" 2>"$SCRATCH/err"
	grep -q 'use srun --mpi=pmix' "$SCRATCH/err"
}

start_slurm || exit
for protocol in pmix pmi2; do
	tap_test "$protocol: halo" halo $protocol
	tap_test "$protocol: two nodes" two_nodes $protocol
	tap_test "$protocol: a card outlives its node's tasks" late_look_ups $protocol
	tap_test "$protocol: an abort ends the step" abort_ends_the_step $protocol
done
tap_test "no protocol is an error that names the fix" no_protocol
tap_done
