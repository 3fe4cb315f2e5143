#!/bin/bash
# SPDX-License-Identifier: MIT
# The form of mu-perf's results and errors. Nothing here depends on speed.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

# perf TASKS ARGUMENT...: leaves the output in $SCRATCH/out and $SCRATCH/err.
perf() {
	local tasks=$1

	shift
	timeout 100 "$BUILD/bin/mu-run" -n "$tasks" "$BUILD/bin/mu-perf" -r 1 -t 0.1 "$@" \
		>"$SCRATCH/out" 2>"$SCRATCH/err" || {
		local status=$?

		cat "$SCRATCH/err" >&2
		return "$status"
	}
}

# The awk expression $1 for each row of the table, on one line.
rows() {
	awk "NR > 1 && NF { print $1 }" "$SCRATCH/out" | uniq | paste -sd ' '
}

every_test() {
	perf "$1" -s 0,13,100001
	expect_equal "$(rows "\$1")" "$(echo {send,put,get}-{latency,stream,strided} \
		rmw-{latency,stream} armci-{puts,gets} barrier broadcast allreduce reduce scan \
		gather allgather scatter alltoall threads-{1,2})"
	head -n 1 "$SCRATCH/out" | grep -Eq '^TEST +SIZE +TIME us +RATE M/s +GB/s +SPREAD$'
	expect_equal "$(grep -Ec '^[a-z-]+ +[0-9]+ B( +[0-9]+\.[0-9]+){3} +0%$' "$SCRATCH/out")" 60
}

groups() {
	perf 2 -s 8 barrier,put latency
	expect_equal "$(rows "\$1")" \
		"barrier put-latency put-stream put-strided send-latency get-latency rmw-latency"
}

sizes() {
	perf 2 put-latency -s '64k,1,64K,2B,64KiB,3,64 kb' --sizes=1.5k,1MiB,256-1k
	expect_equal "$(rows "\$2 \$3")" \
		"64KiB 1B 64KiB 2B 64KiB 3B 64KiB 1536B 1MiB 256B 512B 1KiB"
	perf 2 allreduce -s '1 - 16, 17' -t '500 us'
	expect_equal "$(rows "\$2")" "8 16 24"
}

json() {
	perf 2 --json -r 3 -s 8,4k send-stream barrier
	expect_equal "$(jq -c '[.tasks, .rounds, (.results[] | .test, .bytes)]' "$SCRATCH/out")" \
		'[2,3,"send-stream",8,"send-stream",4096,"barrier",0]'
	jq -e 'all(.results[]; .operations >= 1 and .min_seconds > 0 and
		.min_seconds <= .seconds and .seconds <= .max_seconds and
		(.operations_per_second * .seconds - 1 | fabs) < 0.001 and
		(.bytes_per_second * .seconds - .bytes | fabs) < 0.5)' "$SCRATCH/out" >/dev/null
}

# Blocks that do not divide the size, that are not whole words, and that are longer than it.
strided() {
	perf 2 --json strided -s 20,20000 -b 100
	expect_equal "$(jq -c '[.results[].block_bytes] | [length, unique]' "$SCRATCH/out")" \
		'[6,[100]]'
	perf 2 strided armci -s 20000 --block=3B -m shared
}

threads() {
	perf 1 threads
	grep -Eq '^threads-2 +8 B .*% +[0-9.]+ times one thread, on (1 core|2 cores)$' "$SCRATCH/out"
	perf 1 --json threads -T 3
	expect_equal "$(jq -c '[.results[] | .test, .threads, .operations % .threads]' \
		"$SCRATCH/out")" '["threads",1,0,"threads",3,0]'
	jq -e '.results | (.[0].seconds / .[1].seconds / .[1].speedup - 1 | fabs) < 0.01' \
		"$SCRATCH/out" >/dev/null
}

algorithms() {
	local name

	for name in I0:Staged direct; do
		perf 2 --json -s 100001 -a "$name" broadcast alltoall
		jq -r '.results[].algorithm' "$SCRATCH/out" >"$SCRATCH/names"
		expect_equal "$(grep -ci "^I0:${name#I0:}:" "$SCRATCH/names")" 2
	done
}

# refused MESSAGE ARGUMENT...: the job says so once, and measures nothing.
refused() {
	local message=$1

	shift
	expect_status 2 perf 2 "$@" 2>/dev/null
	expect_equal "$(grep -cF -- "$message" "$SCRATCH/err")" 1
	expect_equal "$(cat "$SCRATCH/out")" ""
}

bad_arguments() {
	refused "no test is called 'sned'" sned
	refused "bad size '12q'" -s 8,12q
	refused "bad size '2G'" -s 2G
	refused "bad size '-1'" -s -1
	refused "'4k-1k' runs backwards" -s 4k-1k
	refused "bad --rounds '0'" -r 0
	refused "bad --time 'soon'" -t soon
	refused "bad --block '0'" -b 0
	refused "bad --threads '65'" -T 65
	refused "reduce has no algorithm 'fast': give I0:" -a fast reduce
	refused "unknown option '--fast'" --fast
	refused "--sizes needs a value" --sizes
	refused "'--size-list'; did you mean --sizes?" send --size-list 8
	refused "'--t' could be --time or --threads" --t 1
	refused "--json takes no value" --json=yes
	refused "unknown option '-x'" send -xj
	refused "did you mean barrier?" barier
	refused "bad --time '61s'" -t 61s
	refused "bad --rounds '1001'" -r 1001
	refused "more than 256 sizes" -s "$(seq -s, 257)"
}

alone() {
	expect_status 2 timeout 100 "$BUILD/bin/mu-perf" 2>"$SCRATCH/err"
	grep -q 'mu-run -n 2' "$SCRATCH/err"
	"$BUILD/bin/mu-perf" --help | grep -q '^ *allreduce '
}

wrong_data() {
	local test

	# shellcheck source=selftests/support/lossy.sh
	. "$ROOT/selftests/support/lossy.sh"
	for test in send-stream put-latency get-stream put-strided; do
		expect_status 1 perf 2 -s 100 "$test" 2>/dev/null
		grep -q "$test of 100 bytes left wrong data" "$SCRATCH/err"
	done
}

tap_test "every test, two tasks" every_test 2
tap_test "every test, three tasks" every_test 3
tap_test "tests by group" groups
tap_test "sizes as people type them" sizes
tap_test "json" json
tap_test "strided buffers" strided
tap_test "threads" threads
tap_test "algorithms by name" algorithms
tap_test "bad arguments" bad_arguments
tap_test "started alone" alone
tap_test "wrong data is noticed" wrong_data
tap_done
