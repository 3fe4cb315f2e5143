# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# shellcheck disable=SC2016 # The inner shell expands its own variables.
# Sourced after tap.sh: runs Open MPI's launcher.

# mpirun listens on every interface, so it gets a network that has only loopback.
mpirun() {
	TMPDIR=$SCRATCH timeout -k 5 60 unshare -rn \
		sh -c 'PATH=$PATH:/usr/sbin:/sbin ip link set lo up && exec "$@"' sh \
		mpirun.openmpi --allow-run-as-root --oversubscribe --bind-to none "$@"
}
