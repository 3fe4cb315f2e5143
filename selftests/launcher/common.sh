# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the launcher's tests, which then work in $SCRATCH.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/tap.sh"

cd "$SCRATCH" || exit
ulimit -c 0
export LC_ALL=C MU_RUN=$BUILD/bin/mu-run

mu_run() {
	timeout -k 5 60 "$MU_RUN" "$@"
}

# job STATUS ARGUMENT...: runs mu-run, which must exit with STATUS, into the files out and err.
job() {
	local expected=$1 status=0

	shift
	mu_run "$@" >out 2>err || status=$?
	[ "$status" -eq "$expected" ] || cat out err
	expect_equal "$status" "$expected"
}

# said LINE...: the last job's standard error was exactly this.
said() {
	expect_equal "$(cat err)" "$(printf '%s\n' "$@")"
}

# printed WORDS: the last job's lines of output, sorted and joined by blanks.
printed() {
	expect_equal "$(sort -V out | paste -sd ' ')" "$1"
}

# within SECONDS COMMAND...: tries COMMAND until it succeeds.
within() {
	local deadline=$((${EPOCHREALTIME/./} + $1 * 1000000))

	shift
	until "$@"; do
		((${EPOCHREALTIME/./} < deadline)) || return 1
		sleep 0.02
	done
}

# For tasks that run in bash: sends one PMI request and prints the reply.
pmi() {
	local reply

	echo "$*" >&"$PMI_FD" && read -r reply <&"$PMI_FD" && echo "$reply"
}
export -f pmi within
