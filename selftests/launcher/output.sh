#!/bin/bash
# SPDX-License-Identifier: MIT
# Every finished line arrives, whole, whatever becomes of the job.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck disable=SC2094 # Tests watch the files that their jobs write.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

PROGRAMS=$ROOT/selftests/launcher/programs

# last_words COMPILER FILE
last_words() {
	local program=(--mpi "${WITH_RUNTIME[@]}" ./last_words) lines="early early early rank0 rank1 rank2"

	"$1" -o last_words "$PROGRAMS/$2"
	job 3 -n 3 "${program[@]}"
	printed "$lines"
	job 137 -n 3 "${program[@]}" killed
	printed "$lines"
	mu_run -n 3 "${program[@]}" killed 2>err | cat >out
	printed "$lines"
	job 3 -n 3 "${program[@]:0:7}" sh -c 'exec ./last_words >own$PMI_RANK'
	expect_equal "$(cat own0 own2 | xargs)" "early rank0 early rank2"
}

python_lines() {
	unset PYTHONUNBUFFERED
	job 137 -n 1 python3 -c 'import os; print("kept"); os.kill(os.getpid(), 9)'
	printed kept
}

# Each rank's lines, picked out of the job's, must be what it writes when it is alone.
chatter() {
	local seed=${SELFTEST_SEED:-$RANDOM} rank

	echo "seed $seed"
	cc -O1 -o chatter "$PROGRAMS/chatter.c"
	job 0 -n 4 sh -c "exec ./chatter $seed \$PMI_RANK 1"
	mu_run -n 4 sh -c "exec ./chatter $seed \$PMI_RANK \$((1 + PMI_RANK % 2))" 2>&1 | cat >piped
	mu_run -n 4 -l sh -c "exec ./chatter $seed \$PMI_RANK 2" 2>labelled
	for rank in 0 1 2 3; do
		./chatter "$seed" "$rank" 1 >alone
		grep "^$rank:" out | cmp - alone
		grep "^$rank:" piped | cmp - alone
		sed -n "s/^\[$rank\] //p" labelled | cmp - alone
	done
}

bulk() {
	{ head -c 20M /dev/urandom && head -c 20M /dev/zero && head -c 9M /dev/zero | tr '\0' x; } >data
	mu_run -n 3 sh -c '[ $PMI_RANK != 1 ] || cat data' | cmp - data
	expect_equal "$(mu_run -n 3 head -c 10M data | wc -c)" $((30 << 20))
}

unfinished() {
	job 0 -n 3 printf x
	expect_equal "$(cksum <out)" "$(printf xxx | cksum)"
	job 0 -n 2 -l printf x
	printed "[0] x [1] x"
}

prompt() {
	{ within 30 grep -qs 'Name: ' asked && echo Ada; } |
		mu_run -n 2 sh -c '[ $PMI_RANK = 1 ] || { printf "Name: "; read -r x; echo "<$x>"; }' |
		cat >asked
	expect_equal "$(cat asked)" "Name: <Ada>"
}

# slow_line COMMAND: task 1 writes a line in the midst of task 0's, which then runs COMMAND.
slow_line() {
	job 0 -n 2 bash -c 'if [ $PMI_RANK = 0 ]; then
			printf "working... "; pmi cmd=barrier_in >/dev/null; '"$1"'; echo done
		else
			within 30 grep -q working out; echo other; pmi cmd=barrier_in >/dev/null
		fi'
}

others_wait() {
	slow_line :
	expect_equal "$(cat out)" $'working... done\nother'
}

others_do_not_wait_for_ever() {
	slow_line 'within 30 grep -q other out'
	expect_equal "$(cat out)" $'working... \nother\nworking... done'
}

labels() {
	job 0 -n 2 -prepend-rank sh -c 'echo a; echo; echo b >&2'
	printed "[0]  [0] a [1]  [1] a"
	expect_equal "$(sort err | xargs)" "[0] b [1] b"
	job 0 -n 1 --tag-output --merge-stderr-to-stdout sh -c 'echo a; echo b >&2'
	printed "[1,0]<stderr>:b [1,0]<stdout>:a"
}

one_file_for_both() {
	expect_status 3 mu_run -n 2 bash -c '[ $PMI_RANK = 0 ] && exit
		for i in {1..200}; do echo $i >&$((1 + i % 2)); done; echo end >/dev/stderr; exit 3' \
		>out 2>&1
	expect_equal "$(cat out)" "$(seq 200 && echo end && echo "mu-run: task 1 exited with status 3")"
}

reader_leaves() {
	mu_run -n 2 env --default-signal yes 2>err | head -n 1 >out
	expect_equal "${PIPESTATUS[0]}" 141
	printed y
}

# The reader takes nothing until the job has been ended.
reader_sleeps() {
	mu_run -n "$1" --timeout 1 yes 2>err | { within 30 grep -qs "time limit" err && uniq; } >out
	expect_equal "${PIPESTATUS[0]}" 124
	printed y
}

reader_never_reads() {
	mkfifo fifo
	exec 3<>fifo
	"$MU_RUN" -n 2 sh -c 'echo >>started; exec yes' >fifo 2>err &
	within 30 test -s started
	kill $!
	expect_status 143 wait $!
}

full_disk() {
	expect_status 125 mu_run -n 2 -l sh -c 'echo lost; echo >>finished' >/dev/full 2>err
	said "mu-run: some of the tasks' standard output is lost: No space left on device"
	has_lines finished 2
	ulimit -f 1
	job 125 -n 2 seq 10000
	grep -q 'File too large' err
}

# There are descriptors for each task's standard output, but not for its standard error as well.
few_files() {
	ulimit -n 128
	job 0 -n 100 bash -c 'pmi cmd=barrier_in && echo noise >&2'
	has_lines out 100
	has_lines err 100
}

tap_test "C's lines outlast an abort and a kill" last_words "$BUILD/bin/mpicc" last_words.c
if command -v mpifort.mpich >/dev/null; then
	tap_test "so do Fortran's" last_words mpifort.mpich last_words.f90
else
	tap_skip "so do Fortran's" "needs Debian's libmpich-dev and gfortran"
fi
tap_test "so do Python's" python_lines
tap_test "lines written in random pieces stay whole and in order" chatter
tap_test "binary data arrives byte for byte" bulk
tap_test "unfinished lines arrive at the end" unfinished
tap_test "a prompt appears" prompt
tap_test "others wait for a line that has been shown in part" others_wait
tap_test "but not for ever, and it is whole all the same" others_do_not_wait_for_ever
tap_test "labels" labels
tap_test "one file for both streams keeps a task's order" one_file_for_both
tap_test "a reader that leaves ends the job" reader_leaves
tap_test "a reader that sleeps holds up no time limit" reader_sleeps 2
tap_test "nor does it while tasks are being started" reader_sleeps 300
tap_test "a reader that never reads holds up no signal" reader_never_reads
tap_test "output that cannot be written fails the job" full_disk
tap_test "a low limit on files" few_files
tap_done
