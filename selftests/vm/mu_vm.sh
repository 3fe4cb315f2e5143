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
readonly SECOND_BOOT='mu-vm: QEMU spoilt the boot with a stale breakpoint; booting once more'

# guest STATUS ARGUMENT...
guest() {
	expect_status "$1" keep_output "$ROOT/tools/mu-vm" "${@:2}" && return
	cat stderr
	return 1
}

keep_output() {
	"$@" >stdout 2>stderr
}

# mock_guest STATUS BOOTS [OPTION...]: QEMU is a mock, and its boots go as the words of BOOTS say.
mock_guest() {
	mkdir -p mock
	ln -sf "$ROOT/selftests/vm/programs/mock-qemu" mock/qemu-system-x86_64
	tr ' ' '\n' <<<"$2" >boots
	PATH=$PWD/mock:$PATH guest "$1" "${@:3}" -- true
	expect_equal "$(<boots)" ''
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
	expect_equal "$(grep -vxF "$SECOND_BOOT" stderr)" "$(printf '<%s>' "$PWD" 'a b' "${words[@]}")"
}

fails_on_a_warning() {
	guest 125 --kernel 6.1 -- sh -c 'echo "<4>WARNING: planted" >/dev/kmsg'
	grep -q 'WARNING: planted' stderr
}

keeps_to_its_time() {
	guest 124 --timeout 1 -- sleep 1000
}

repeats_a_spoilt_boot() {
	mock_guest 7 'spoilt good'
	expect_equal "$(<stdout)" output
	expect_equal "$(<stderr)" "$SECOND_BOOT"
	mock_guest 125 'spoilt spoilt'
	expect_equal "$(grep -cxF "$SECOND_BOOT" stderr)" 1
	grep -q 'Oops: int3' stderr
}

repeats_nothing_else() {
	local boot

	for boot in panic late-breakpoint; do
		mock_guest 125 "$boot"
		expect_status 1 grep -xF "$SECOND_BOOT" stderr
	done
}

tells_its_own_kill_from_another() {
	mock_guest 124 deaf --timeout 1
	mock_guest 125 killed
}

tap_test "arguments, environment, folder, output and status pass through" is_transparent
tap_test "a kernel warning fails the run" fails_on_a_warning
tap_test "the time limit ends the guest" keeps_to_its_time
tap_test "a boot that QEMU spoils is tried once more, with a notice" repeats_a_spoilt_boot
tap_test "a panic, or a breakpoint after the boot, gets no second try" repeats_nothing_else
tap_test "a killed QEMU is out of time only if the limit killed it" tells_its_own_kill_from_another
tap_done
