#!/bin/bash
# SPDX-License-Identifier: MIT
# Two guests, and the verbs link on their Soft-RoCE. Booting is most of the cost, so there is one
# run, in which this script is the command.
# shellcheck disable=SC2016 # node1's shell expands these.

if [ "${1-}" = --on-node0 ]; then
	# step NAME COMMAND...: each line of output, and then the status, goes out behind NAME.
	step() {
		{
			"${@:2}" 2>&1
			echo "status $?"
		} | while IFS='' read -r line; do echo "$1: $line"; done
	}

	remote_shell() {
		"$MU_VM_RSH" node1 'echo $HOSTNAME $PWD $GREETING; echo aside >&2;' \
			'test -d /sys/module/softmu -a -d /sys/class/infiniband/rxe0 && exit 3' \
			2>/tmp/aside
		echo "$? $(</tmp/aside)"
	}

	cut_and_mend() {
		"$MU_VM_RSH" node1 busybox ip link set eth0 down &&
			! busybox ping -c 1 -W 1 node1 &&
			"$MU_VM_RSH" node1 busybox ip link set eth0 up && busybox ping -c 1 node1
	}

	step shell remote_shell
	step hydra mpiexec.hydra -hosts node0,node1 -n 4 sh -c 'echo $PMI_RANK $(uname -n)'
	step cut cut_and_mend
	step off "$MU_VM_RSH" node1 'echo "<4>WARNING: planted" >/dev/kmsg; busybox poweroff -nf'
	SOFTMU_NET=verbs step link "$BUILD/selftests/net/link"
	step verbs "$BUILD/selftests/net/link_verbs"
	exit
fi

# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

export BUILD
cd "$SCRATCH" || exit
GREETING=hello "$ROOT/tools/mu-vm" --nodes 2 --timeout 280 -- \
	"$ROOT/selftests/vm/nodes.sh" --on-node0 >stdout 2>stderr
verdict=$?

output_of() {
	sed -n "s/^$1: //p" stdout
}

# ends_with STATUS STEP
ends_with() {
	[ "$(output_of "$2" | tail -n 1)" = "status $1" ] && return
	output_of "$2"
	return 1
}

runs_commands_on_node1() {
	expect_equal "$(output_of shell)" "node1 $PWD hello"$'\n3 aside\nstatus 0'
}

hydra_spans_the_nodes() {
	expect_equal "$(output_of hydra | sort | xargs)" '0 node0 1 node1 2 node0 3 node1 status 0'
}

# A real warning must not hide behind the planted one.
fails_on_node1s_warning() {
	[ "$verdict" -eq 125 ] && grep -q 'WARNING: planted' stderr &&
		[ "$(grep -acE 'WARNING:|BUG|Oops|Call Trace:|panic -|INFO: ' stderr)" -eq 1 ] && return
	cat stderr
	return 1
}

tap_test "a command on node1 has the folder and environment, and its output and status return" \
	runs_commands_on_node1
tap_test "Hydra starts tasks on both nodes" hydra_spans_the_nodes
tap_test "the remote shell outlasts a cut link" ends_with 0 cut
tap_test "node1 can be switched off" ends_with 255 off
tap_test "a warning of node1's kernel fails the run" fails_on_node1s_warning
if [ -e "$BUILD/lib/softmu/verbs.so" ]; then
	tap_test "net/link passes on verbs" ends_with 0 link
	tap_test "net/link_verbs passes" ends_with 0 verbs
else
	tap_skip "the verbs link" "it was built without libibverbs"
fi
tap_done
