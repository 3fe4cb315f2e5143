#!/bin/bash
# SPDX-License-Identifier: MIT
# The command line, and what each task starts with.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

identities() {
	for count in "-n 3" "-np 3" "--np=3" "-n3" "-n 3 --"; do
		# shellcheck disable=SC2086
		job 0 $count sh -c 'echo $PMI_RANK/$PMI_SIZE'
		printed "0/3 1/3 2/3"
		said
	done
}

arguments_pass_through() {
	job 0 -n 1 printf '[%s]' -n 2 --help '' 'a b' --
	printed "[-n][2][--help][][a b][--]"
	job 0 -n 1 printf '[%s]' -d : -f 1 :
	printed "[-d][:][-f][1][:]"
	job 0 -n 1 -- printf '[%s]' -t : -n file
	printed "[-t][:][-n][file]"
}

help_and_version() {
	job 0 --help
	grep -q '^Usage: mu-run -n N' out
	job 0 --version
	grep -q '^mu-run (SoftMU) [0-9]' out
}

mistakes() {
	refused "no program" -n 2
	refused "mu-run -n 2 echo" echo hello
	refused "-n needs a value" -n
	for count in 0 -1 two 2x "" 65537 4294967297; do
		refused "not '$count'" -n "$count" echo hello
	done
	refused "auto or none, not 'core'" -n 2 --bind core echo hello
	refused "unknown option '--colour'" -n 2 --colour echo hello
	refused "unknown option '-z'" -z -n 2 echo hello
	refused "'--bind-too'; did you mean --bind-to?" -n 2 --bind-too none echo hello
	refused "--mpi takes no value" -n 2 --mpi=pmix echo hello
}

spellings() {
	for option in -n2 -np2 --np=2 -np=2 "--np= 2" --np=+2; do
		job 0 "$option" --bind=OFF echo hello
		printed "hello hello"
	done
}

bad_programs() {
	job 127 -n 100 no-such-program
	said "mu-run: cannot run no-such-program: No such file or directory"
	job 127 -n 3 --keep-going ./missing
	said "mu-run: cannot run ./missing: No such file or directory"
	touch plain
	job 126 -n 3 ./plain
	said "mu-run: cannot run ./plain: Permission denied"
}

many_tasks_few_files() {
	ulimit -Sn 32
	job 0 -n 300 bash -c 'pmi cmd=barrier_in >/dev/null && echo "$PMI_RANK:$(ulimit -Sn)"'
	printed "$(seq -f %g:32 -s ' ' 0 299)"
}

hard_file_limit() {
	ulimit -n 64
	job 125 -n 100 echo hello
	grep -q 'ulimit -Hn' err
	printed ""
}

only_pmi_fd_is_added() {
	local list='for fd in {0..40}; do [[ $fd == "$PMI_FD" || ! -e /dev/fd/$fd ]] || echo $fd; done'

	job 0 -n 5 bash -c "[ \$PMI_RANK != 4 ] || $list"
	expect_equal "$(cat out)" "$(bash -c "$list")"
}

signal_state_is_inherited() {
	local show=(grep -E '^Sig(Blk|Ign)' /proc/self/status)
	local with=(timeout 60 env --block-signal=USR1 --ignore-signal=HUP)

	expect_equal "$("${with[@]}" "$MU_RUN" -n 1 "${show[@]}")" "$("${with[@]}" "${show[@]}")"
	expect_status 3 timeout 60 env --ignore-signal=CHLD "$MU_RUN" -n 2 sh -c 'exit 3'
}

closed_streams() {
	mu_run -n 2 bash -c 'echo noise; echo noise >&2; pmi cmd=barrier_in' <&- >&- 2>&-
}

tap_test "each task knows its number" identities
tap_test "the program's arguments pass through" arguments_pass_through
tap_test "--help and --version" help_and_version
tap_test "options as people type them" spellings
tap_test "mistakes are explained" mistakes
tap_test "a program that cannot run gets one message" bad_programs
tap_test "300 tasks with a soft limit of 32 files" many_tasks_few_files
tap_test "a low hard limit is explained" hard_file_limit
tap_test "tasks inherit no descriptor of the launcher's" only_pmi_fd_is_added
tap_test "tasks get the caller's signal state" signal_state_is_inherited
tap_test "closed standard streams" closed_streams
tap_done
