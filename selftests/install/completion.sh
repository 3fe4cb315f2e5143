#!/bin/bash
# SPDX-License-Identifier: MIT
# What the Tab key offers.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

readonly FRAMEWORK=/usr/share/bash-completion/bash_completion
export LC_ALL=C PATH=$BUILD/bin:$PATH

# offers LINE: prints the completions at its end, on one line.
offers() {
	bash -s "$FRAMEWORK" "$ROOT/tools/completion.bash" "$1" <<-'END'
		. "$1" && . "$2"
		COMP_LINE=$3 COMP_POINT=${#3}
		read -ra COMP_WORDS <<<"$(sed 's/[=:]/ & /g' <<<"$3")"
		[[ $3 == *' ' ]] && COMP_WORDS+=('')
		COMP_CWORD=$((${#COMP_WORDS[@]} - 1))
		compopt() { :; } # it works only at a terminal
		read -r _ _ function _ < <(complete -p "${COMP_WORDS[0]}")
		"$function" "${COMP_WORDS[0]}" "${COMP_WORDS[-1]}" "${COMP_WORDS[-2]}"
		printf '%s\n' "${COMPREPLY[@]}" | sort -u | xargs
	END
}

expect_offers() {
	expect_equal "$1: $(offers "$1")" "$1: $2"
}

# The usage line of mu-perf has an option of mu-run's.
knows_every_option() {
	local options

	options=$("$1" --help | sed 1d | grep -oE -- ' --?[a-zA-Z][a-z-]*' | sort -u | xargs)
	[[ $options == *--help* ]]
	expect_offers "$1 -" "$options"
}

completes_mu_run() {
	expect_offers 'mu-run --bind ' 'auto none'
	expect_offers 'mu-run --bind=a' auto
	expect_offers 'mu-run -np ' ''
	expect_offers 'mu-run --bind-to n' 'none numa'
	expect_offers 'mu-run -l -ppn 2 mu-per' mu-perf
	expect_offers 'mu-run -n 2 --mpi mu-per' mu-perf
	expect_offers 'mu-run --bind=none --fake-nodes 2:cyclic -n 2 --kee' --keep-going
	expect_offers 'mu-run -n 2 mu-perf --rou' --rounds
}

completes_mu_stat() {
	expect_offers 'mu-stat ' 'dump events info list waits watch'
	expect_offers 'mu-stat --job 3 wa' 'waits watch'
	expect_offers 'mu-stat --task ' ''
	expect_offers 'mu-stat dump a' atomic
	expect_offers 'mu-stat dump -j 1.0 re' reception
	expect_offers 'mu-stat dump 1 lane7' lane7
	expect_offers 'mu-stat dump 1 lane0 ' ''
}

completes_mu_perf() {
	expect_offers 'mu-perf -s 8 rmw' 'rmw-latency rmw-stream'
	expect_offers 'mu-perf --memory ' 'malloc shared'
	expect_offers 'mu-perf --sizes ' ''
}

completes_wrappers() {
	ln -s "$BUILD/bin/mpicc" "$SCRATCH/mpicxx.softmu"
	PATH=$SCRATCH:$PATH
	expect_offers 'mpicxx.softmu -c' '-compile-info -cxx='
	expect_offers 'mpicxx.softmu -showme:l' link
}

if [ ! -e $FRAMEWORK ]; then
	tap_skip completion "needs Debian's bash-completion"
	tap_done
fi
for tool in mu-run mu-stat mu-perf; do
	tap_test "every option in $tool --help" knows_every_option "$tool"
	tap_test "values and operands of $tool" "completes_${tool/-/_}"
done
tap_test "options of the compiler wrappers" completes_wrappers
tap_done
