# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by selftests/run: judges the programs' TAP and prints it as one stream.
# Set $strict to make a skip a failure, and $verbose to see the output of tests that pass.

passed=0
skipped=0
failures=()
durations=()

# report pass|skip|fail NAME: one result, after the lines in $comments if they are wanted.
report() {
	local verdict=$1 name=$2 number=$((passed + skipped + ${#failures[@]} + 1))

	if [ "$verdict" = skip ] && [ -n "${strict-}" ]; then
		verdict=fail
		name="${name%% # *}: skipped in a strict run:${name#* # [Ss][Kk][Ii][Pp]}"
	fi
	if [ "$verdict" = fail ] || [ -n "${verbose-}" ]; then
		[ ${#comments[@]} -eq 0 ] || printf '# %s\n' "${comments[@]}"
	fi
	comments=()

	case $verdict in
	pass) passed=$((passed + 1)) ;;
	skip) skipped=$((skipped + 1)) ;;
	fail) failures+=("$name") && printf 'not ' ;;
	esac
	echo "ok $number $name"
}

# end_program NAME STATUS PLAN RESULTS FAILED: what went wrong that no test has owned up to.
end_program() {
	local name=$1 status=$2 plan=$3 results=$4 failed=$5

	if [ "$status" -eq 124 ]; then
		report fail "$name: timed out"
	elif [ "$status" -gt 128 ]; then
		report fail "$name: killed by signal $((status - 128))"
	elif [ -z "$plan" ]; then
		report fail "$name: no plan, exit status $status"
	elif [ "$plan" -ne "$results" ]; then
		report fail "$name: planned $plan tests and ran $results"
	elif [ "$plan" -eq 0 ] && [[ $status == [04] ]]; then
		report skip "$name # SKIP has no tests"
	elif [ "$status" -ne 0 ] && [ "$failed" -eq 0 ]; then
		report fail "$name: exit status $status"
	fi
}

# tally_program NAME: reads one program's share of what run-programs prints.
tally_program() {
	local name=$1 plan='' results=0 before=${#failures[@]} comments=() line title status seconds cpu
	local result='^\|(not )?ok( +[0-9]+)?( +-)?( +(.*))?$' skip=' # [Ss][Kk][Ii][Pp]'

	while IFS= read -r line; do
		if [[ $line =~ $result ]]; then
			results=$((results + 1))
			title="$name: ${BASH_REMATCH[5]#global.}"
			if [ -n "${BASH_REMATCH[1]}" ]; then
				report fail "$title"
			elif [[ $title =~ $skip ]]; then
				report skip "$title"
			else
				report pass "$title"
			fi
		elif [[ $line =~ ^\|1\.\.([0-9]+) ]]; then
			plan=${BASH_REMATCH[1]}
		elif [[ $line == 'exit '* ]]; then
			read -r _ status seconds cpu <<<"$line"
			end_program "$name" "$status" "$plan" "$results" $((${#failures[@]} - before))
			echo "# $name took $seconds s at ${cpu%[.,]*}% of a CPU"
			durations+=("$seconds s $name")
			return
		elif [[ $line != '|TAP version '* ]]; then
			line=${line#|}
			comments+=("${line#\# }")
		fi
	done
	report fail "$name: did not finish"
}

# Prints the plan, the slowest programs and the totals. Fails if anything failed.
tally_finish() {
	echo "1..$((passed + skipped + ${#failures[@]}))"
	[ ${#durations[@]} -le 10 ] ||
		printf '%s\n' "${durations[@]}" | sort -rn | sed -n '1,10s/^/# slow: /p'
	[ ${#failures[@]} -eq 0 ] || printf '# failed: %s\n' "${failures[@]}"
	echo "$passed passed, ${#failures[@]} failed, $skipped skipped"
	[ ${#failures[@]} -eq 0 ]
}
