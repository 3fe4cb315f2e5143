# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced by test scripts: prints TAP, and sets these to absolute paths:
#   ROOT     the source tree
#   BUILD    the build folder, from the environment if it is set there
#   SCRATCH  an empty folder that is removed at exit

ROOT=$(cd "$(dirname "${BASH_SOURCE[0]}")/../.." && pwd)
BUILD=$(realpath -m "${BUILD:-$ROOT/build}")
SCRATCH=$(mktemp -d)
trap 'rm -rf "$SCRATCH"' EXIT

tap_count=0
tap_failures=0
echo "TAP version 13"

# tap_test NAME COMMAND...: passes if COMMAND succeeds. It runs in a subshell under "set -e", so
# a function fails with its first failing command. Its output becomes comments.
tap_test() {
	local name=$1 status -

	shift
	tap_count=$((tap_count + 1))
	# Not in an "if": bash would ignore "set -e" all the way down.
	set +e
	(
		set -eE
		trap 'echo "${BASH_SOURCE[0]}:$LINENO: failed: $BASH_COMMAND" >&2' ERR
		"$@"
	) >"$SCRATCH/.tap-output" 2>&1 </dev/null
	status=$?
	awk '{ print "# " $0 }' "$SCRATCH/.tap-output"
	if [ "$status" -eq 0 ]; then
		echo "ok $tap_count $name"
	else
		echo "not ok $tap_count $name"
		tap_failures=$((tap_failures + 1))
	fi
}

# tap_skip NAME REASON
tap_skip() {
	tap_count=$((tap_count + 1))
	echo "ok $tap_count $1 # SKIP $2"
}

# Ends the script. The plan comes last, so a script that stops early has none, and fails.
tap_done() {
	echo "1..$tap_count"
	exit $((tap_failures > 0))
}

# expect_equal ACTUAL EXPECTED
expect_equal() {
	[ "$1" = "$2" ] && return
	printf 'got:      %s\nexpected: %s\n' "$1" "$2" >&2
	return 1
}

# expect_status STATUS COMMAND...: for commands that should fail; "set -e" ignores "! COMMAND".
expect_status() {
	local expected=$1 status=0

	shift
	"$@" || status=$?
	[ "$status" -eq "$expected" ] && return
	echo "$*: exit status $status, expected $expected" >&2
	return 1
}
