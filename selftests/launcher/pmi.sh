#!/bin/bash
# SPDX-License-Identifier: MIT
# The PMI-1 server, by hand and under MPICH's own client.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

# Task 1 sends the requests, and must get the replies.
conversation() {
	local requests=() replies=()

	while (($#)); do
		requests+=("$1") replies+=("$2")
		shift 2
	done
	job 0 -n 3 bash -c '[ "$PMI_RANK" != 1 ] || for request; do pmi "$request"; done' \
		bash "${requests[@]}"
	expect_equal "$(cat out)" "$(printf '%s\n' "${replies[@]}")"
}

queries() {
	conversation \
		"cmd=init pmi_version=2 pmi_subversion=0" \
		"cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=-1" \
		"cmd=init pmi_version=1 pmi_subversion=1" \
		"cmd=response_to_init pmi_version=1 pmi_subversion=1 rc=0" \
		cmd=get_maxes "cmd=maxes kvsname_max=256 keylen_max=64 vallen_max=1024" \
		cmd=get_appnum "cmd=appnum appnum=0" \
		cmd=get_universe_size "cmd=universe_size size=3" \
		"cmd=get kvsname=s key=PMI_process_mapping" \
		"cmd=get_result rc=0 msg=success value=(vector,(0,1,3))" \
		cmd=finalize cmd=finalize_ack
}

store() {
	local stored="cmd=put_result rc=0 msg=success" long
	local missing="cmd=get_result rc=-1 msg=key_not_found value=unknown"

	long=$(printf %01024d 0)
	conversation \
		"cmd=get kvsname=s key=k" "$missing" \
		"cmd=put kvsname=s key=k value=old" "$stored" \
		"cmd=put kvsname=s key=k value=$long" "$stored" \
		"cmd=put kvsname=s key=k value=${long}0" "cmd=put_result rc=-1 msg=too_long" \
		"cmd=put key=k" "cmd=put_result rc=-1 msg=missing_field" \
		"cmd=get kvsname=s key=k" "cmd=get_result rc=0 msg=success value=$long" \
		"cmd=get kvsname=t key=k" "$missing" \
		cmd=get "$missing"
}

exchange() {
	job 0 -n 3 bash -c 'store=$(pmi cmd=get_my_kvsname) && store=${store#* }
		sleep "0.$PMI_RANK"
		pmi cmd=put "$store" "key=k$PMI_RANK" "value=v$PMI_RANK" >/dev/null
		pmi cmd=barrier_in >/dev/null
		reply=$(pmi cmd=get "$store" "key=k$(((PMI_RANK + 1) % 3))")
		echo "$PMI_RANK:${reply##*=}"'
	printed "0:v1 1:v2 2:v0"
}

# misuse COMMAND EXPLANATION: task 1 writes COMMAND's output to the launcher.
misuse() {
	job 1 -n 2 bash -c '[ "$PMI_RANK" = 0 ] || '"$1"' >&$PMI_FD; exec sleep 100'
	grep -q "^mu-run: task 1 .*$2" err
}

misuses() {
	misuse 'echo hello' "something other than PMI-1"
	misuse 'head -c 5000 /dev/zero' "something other than PMI-1"
	misuse 'echo mcmd=spawn' "mcmd=spawn, which mu-run does not serve"
	misuse 'printf "cmd=barrier_in\ncmd=barrier_in\n"' "barrier twice"
	misuse 'yes cmd=get_maxes' "does not read the replies"
}

mpich() {
	"${CC:-cc}" -o mpich_sum "$ROOT/selftests/launcher/programs/mpich_sum.c" -l:libmpich.so.12
	# Shared memory only: no network port is opened.
	export UCX_TLS=self,sm
	job 0 -n 3 ./mpich_sum
	printed "0/3:3 1/3:3 2/3:3"
	job 1 -n 3 ./mpich_sum 256
	grep -q '^mu-run: task 1 aborted the job with code 256' err
}

tap_test "queries" queries
tap_test "the store" store
tap_test "put, barrier, get" exchange
tap_test "a task that breaks the protocol is named" misuses
if [ -n "$HYDRA" ]; then
	tap_test "a program linked with MPICH" mpich
else
	tap_skip "a program linked with MPICH" "MPICH is not installed"
fi
tap_done
