#!/bin/bash
# SPDX-License-Identifier: MIT
# Searches every state of each model; then again without each ordering point, which must break it.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

models=$ROOT/selftests/models

points_of() {
	grep -oP '\b(KEPT|load_acquire|store_release|update)\(\K[A-Z_]+' "$models/$1.pml" | sort -u
}

# One verifier serves for all of a model's runs, since compiling takes longer than searching.
build() {
	mkdir "$SCRATCH/$1"
	cd "$SCRATCH/$1"
	spin -a "$models/$1.pml"
	gcc -w -O1 -DSAFETY -DNOREDUCE -DNOFAIR -o pan pan.c
}

# search MODEL [POINT]
search() {
	cd "$SCRATCH/$1"
	WITHOUT=${2:-} ./pan -n -m100000 -w22 >report
}

holds() {
	build "$1"
	search "$1"
	if ! grep -q 'errors: 0$' report || grep -qE 'too small|not completed|out of memory' report; then
		cat report
		return 1
	fi
	grep -o '[0-9.e+]* states, stored' report
}

# The verifier counts its own troubles, such as a bad index, as errors too.
breaks() {
	search "$1" "$2"
	grep -E '^pan:1: (assertion violated|invalid end state)' report | grep -v 'array index'
}

for model in fifo lane claim bell engine bias steps steps_sleep; do
	tap_test "$model: holds" holds $model
	for point in $(points_of $model); do
		tap_test "$model: breaks without $point" breaks $model "$point"
	done
done
tap_done
