#!/bin/bash
# SPDX-License-Identifier: MIT
# mu-vm behaves as the command itself would, and fails when the guest's kernel does.
# shellcheck disable=SC2016 # The guest's shell expands these.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

export BUILD
cd "$SCRATCH" || exit
# A first run would mention the download on standard error.
"$ROOT/scripts/debian-kernel" 6.12 >/dev/null

# guest STATUS ARGUMENT...
guest() {
	expect_status "$1" keep_output "$ROOT/tools/mu-vm" "${@:2}" && return
	cat stderr
	return 1
}

keep_output() {
	"$@" >stdout 2>stderr
}

is_transparent() {
	local words=('' 'two words' "'\"\\\$*" $'new\nline')

	head -c 1000000 /dev/urandom >data
	GREETING='a b' guest 7 -- bash -c '
		sleep 1000 &
		cat data
		printf "<%s>" "$PWD" "$GREETING" "$@" >/dev/stderr
		test -f "$MU_VM_MODULE" && test -d /sys/module/softmu &&
			grep -q ^tsc /sys/devices/system/clocksource/*/current_clocksource &&
			touch /tmp/file /dev/shm/file && ! touch /usr/file 2>/dev/null && exit 7
	' bash "${words[@]}"
	cmp data stdout
	expect_equal "$(<stderr)" "$(printf '<%s>' "$PWD" 'a b' "${words[@]}")"
}

fails_on_a_warning() {
	guest 125 --kernel 6.1 -- sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
	grep -q 'WARNING: planted' stderr
}

keeps_to_its_time() {
	guest 124 --timeout 1 -- sleep 1000
}

tap_test "arguments, environment, folder, output and status pass through" is_transparent
tap_test "a kernel warning fails the run" fails_on_a_warning
tap_test "the time limit ends the guest" keeps_to_its_time
tap_done
