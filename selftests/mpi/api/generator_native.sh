#!/bin/bash
# SPDX-License-Identifier: MIT
# The generator of MPI's entry points, on tiny descriptions.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"

cd "$(dirname "$0")" || exit
export ROOT BUILD PYTHONDONTWRITEBYTECODE=1

for group in Forms Owners Trial Mistakes Omissions Encodings Spaces; do
	tap_test "${group,}" python3 -m unittest --quiet "generator.$group"
done
tap_done
