# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by the launcher's tests, which then work in $SCRATCH.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "${BASH_SOURCE[0]}")/../support/tap.sh"

cd "$SCRATCH" || exit
ulimit -c 0
export LC_ALL=C MU_RUN=$BUILD/bin/mu-run
unset MPIEXEC_TIMEOUT HYDRA_HOST_FILE PBS_NODEFILE "${!SLURM_@}"

# The real Hydra would try to reach the hosts that a test makes up.
HYDRA=$(command -v mpiexec.hydra)
mkdir mock
ln -s "$ROOT/selftests/launcher/programs/mock-hydra" mock/mpiexec.hydra
export HYDRA PATH=$SCRATCH/mock:$PATH

mu_run() {
	timeout -k 5 60 "$MU_RUN" "$@"
}

# Programs built here have no sanitizer, so an instrumented library needs its runtime preloaded.
RUNTIME=$(ldd "$BUILD/lib/libmpi.so.12" | awk '/lib[at]san/ { print $3 }')
# shellcheck disable=SC2034
WITH_RUNTIME=(-genv LD_PRELOAD "$RUNTIME" -genv ASAN_OPTIONS detect_leaks=0)

# job STATUS ARGUMENT...: runs mu-run, which must exit with STATUS, into the files out and err.
job() {
	local expected=$1 status=0

	shift
	mu_run "$@" >out 2>err || status=$?
	[ "$status" -eq "$expected" ] || cat out err
	expect_equal "$status" "$expected"
}

# refused EXPLANATION ARGUMENT...: mu-run must take the arguments for a mistake, and run nothing.
refused() {
	local explanation=$1

	shift
	job 2 "$@"
	grep -qF -- "$explanation" err || { cat err && false; }
	printed ""
}

has_lines() {
	[ "$(wc -l <"$1")" -eq "$2" ]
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
