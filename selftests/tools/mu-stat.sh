#!/bin/bash
# SPDX-License-Identifier: MIT
# mu-stat's command line, and what it says about the machine.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

stat=$BUILD/bin/mu-stat

helps() {
	"$stat" --help | grep -q '^Usage: mu-stat'
	"$stat" Help | grep -q '^Usage: mu-stat'
	"$stat" WATCH -i 10ms -n 1 >/dev/null
	"$stat" --version | grep -q '^mu-stat (SoftMU) [0-9]'
}

# refuses MESSAGE ARGUMENT...
refuses() {
	expect_status 2 "$stat" "${@:2}" >"$SCRATCH/out" 2>"$SCRATCH/err"
	grep -qF -- "$1" "$SCRATCH/err"
	[ ! -s "$SCRATCH/out" ]
}

refuses_mistakes() {
	refuses "unknown command 'top'" top
	refuses "Try 'mu-stat --help'" --frobnicate
	refuses "not '-1'" --task -1
	refuses "not '18446744073709551616'" --job 18446744073709551616
	refuses "takes no argument" info 3
	refuses "--count does not go with 'list'" --count 3
	refuses "--task does not go with 'waits'" waits --task 1
	refuses "not 'nan'" watch --interval nan
	refuses "not '5ms'" watch --interval 5ms
	refuses "not '65k'" dump 0 service --bytes 65k
	refuses "did you mean watch?" wacth
	refuses "did you mean --interval?" watch --intervall 1
	refuses "--job needs a value" list --job
	refuses "say what to dump" dump 0
	refuses "not 'lane8'" dump 0 lane8
	refuses "CONTEXT must be" dump 0.64 service
	refuses "for FIFOs of packets" dump 0 injection --received 1
}

misses_a_job() {
	expect_status 1 "$stat" --client "absent $$" 2>"$SCRATCH/err"
	grep -qx "mu-stat: found no job with client 'absent $$'" "$SCRATCH/err"
	expect_status 1 "$stat" watch --job 123456789012345678
	"$stat" watch --client "absent $$" -i 0.01 -n 1 | grep -q '^No job is running'
	"$stat" watch --client "absent $$" -i 0.01 -n 2 --json >"$SCRATCH/out"
	expect_equal "$(jq -c .jobs "$SCRATCH/out")" $'[]\n[]'
}

# Under a hard limit on file sizes, the job's segments are packed.
reads_a_packed_file() {
	local job wanted='2 true' got=''
	local filter='.jobs[] | select(.tasks[0].name == "packed-job") | [.clients[].contexts[]]
		| "\(length) \(all(.state == "open"))"'

	ln -s "$BUILD/bin/mu-perf" "$SCRATCH/packed-job"
	(ulimit -f 65536 && SOFTMU_BACKING=embedded exec timeout 60 "$BUILD/bin/mu-run" -n 2 \
		"$SCRATCH/packed-job" send-latency -s 8 -t 50s >/dev/null 2>&1) &
	job=$!
	while [ "$got" != "$wanted" ] && kill -0 "$job" 2>/dev/null; do
		got=$("$stat" --json | jq -r "$filter")
		sleep 0.1
	done
	kill "$job"
	wait "$job" || :
	expect_equal "$got" "$wanted"
}

# Each fake node is a job of its own to mu-stat.
shows_link_traffic() {
	local job tasks='' wanted='0 1 0 ofi,1 1 0 ofi'
	local filter='[.jobs[].tasks[].link | select(.frames_sent > 9 and .bytes_received > 9)
		| "\(.task_in_job) \(.peers) \(.rejected) \(.name[:3])"] | sort | join(",")'

	SOFTMU_NET=ofi timeout 60 "$BUILD/bin/mu-run" -n 2 --fake-nodes 2 "$BUILD/bin/mu-perf" \
		send-latency -s 8 -t 50s >/dev/null 2>&1 &
	job=$!
	while kill -0 "$job" && [ "$tasks" != "$wanted" ]; do
		sleep 0.1
		tasks=$("$stat" --json | jq -r "$filter")
	done
	"$stat" >"$SCRATCH/out"
	kill "$job"
	wait "$job" || :
	expect_equal "$tasks" "$wanted"
	grep -q '^ *TASK  *IN-JOB .* LINK$' "$SCRATCH/out"
}

reports_lost_output() {
	expect_status 1 "$stat" info >/dev/full
}

info() {
	SOFTMU_BACKING=$1 "$stat" info --json | jq -r "$2"
}

explains_the_backing() {
	expect_equal "$(info embedded .backing)" embedded
	SOFTMU_BACKING=quantum expect_status 1 "$stat" info 2>"$SCRATCH/err"
	grep -q 'SOFTMU_BACKING.*quantum' "$SCRATCH/err"
	if [ -w /dev/softmu ]; then
		expect_equal "$(info auto '"\(.backing) \(.driver.max_tasks)"')" "driver 4096"
		SOFTMU_BACKING=driver "$stat" info | grep -q '^Backing: *driver'
	else
		expect_equal "$(info auto '"\(.backing) \(.driver)"')" "embedded null"
		SOFTMU_BACKING=driver expect_status 1 "$stat" info >"$SCRATCH/out"
		grep -q '^Reason: *SOFTMU_BACKING=driver, but /dev/softmu is' "$SCRATCH/out"
	fi
}

# In the guest, which has the driver and no other job.
tells_a_user_what_stands_in_the_way() {
	local as_user=(prlimit --memlock=8388608 setpriv --reuid 65534 --clear-groups --regid)

	unset SOFTMU_BACKING
	cp "$stat" /run/mu-stat
	"${as_user[@]}" 65534 /run/mu-stat 2>&1 | grep -q '^No job is running'
	"${as_user[@]}" 65534 /run/mu-stat info >"$SCRATCH/out"
	grep -q '^Backing: *embedded' "$SCRATCH/out"
	grep -q '^Gain: *the driver would copy .*, but this user is not admitted' "$SCRATCH/out"
	"${as_user[@]}" 1000 /run/mu-stat info >"$SCRATCH/out"
	grep -q '^Backing: *driver' "$SCRATCH/out"
	grep -q '^Gain: *the driver copies .* once' "$SCRATCH/out"
}

tap_test "--help and --version" helps
tap_test "a wrong command line gives status 2" refuses_mistakes
tap_test "a job that is not there" misses_a_job
tap_test "lost output is an error" reports_lost_output
tap_test "info explains the backing" explains_the_backing
if [ -n "${MU_VM_MODULE-}" ]; then
	tap_test "info names the gain and the obstacle" tells_a_user_what_stands_in_the_way
else
	tap_test "link traffic" shows_link_traffic
	tap_test "a job under ulimit -f" reads_a_packed_file
fi
tap_done
