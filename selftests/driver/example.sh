#!/bin/bash
# SPDX-License-Identifier: MIT
# Documentation/examples/doorbell.c, which needs the driver.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

doorbell() {
	timeout 100 "$BUILD/examples/doorbell" >"$SCRATCH/out"
	diff - "$SCRATCH/out" <<END
task 1: packet "look" from task 0; inbox "put by task 0", 0 bytes to come
task 0: packet "done" from task 1; inbox "got from task 1", 0 bytes to come
END
}

tap_test "the doorbell example uses all three kinds of descriptor" doorbell
tap_done
