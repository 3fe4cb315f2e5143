#!/bin/bash
# SPDX-License-Identifier: MIT
# The benchmark's tables, dips and charts, on made-up figures. Nothing is timed.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cd "$ROOT/selftests/bench" || exit
export PYTHONPATH=$ROOT/bench PYTHONDONTWRITEBYTECODE=1

refused() {
	expect_status 2 "$ROOT/bench/run" "${@:2}" 2>"$SCRATCH/error"
	grep -F "$1" "$SCRATCH/error"
}

for group in Sizes Scores Laps Dips Tables Charts Parsers; do
	tap_test "${group,}" /usr/bin/python3 -m unittest --quiet "report.$group"
done
tap_test "an unknown part is refused" refused "'swep' is not one of" swep
tap_test "a wrong size is refused" refused "'12q' is not a size" --sizes 8,12q
tap_done
