#!/bin/bash
# SPDX-License-Identifier: MIT
# Debian's NWChem, as it was built for MPICH, computes a water molecule on our MPI.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

export NWCHEM_BASIS_LIBRARY=/usr/share/nwchem/libraries/ OMP_NUM_THREADS=1 SOFTMU_NET=ofi
# ARMCI-MPI's own way round a faulty MPI must not hide a fault of ours.
export ARMCI_USE_WIN_ALLOCATE=1
export JOB_SECONDS=240

# energy_is METHOD HARTREES: to the eight places given.
energy_is() {
	awk -v method="$1" -v expected="$2" '
		$0 ~ "Total " method " energy *[=:]" { found = $NF }
		END {
			print method, found ? found : "is missing"
			exit !(found && (found - expected) ^ 2 < 1e-8 ^ 2)
		}' out
}

# water RANKS [OPTION OF MU-RUN]...
water() {
	cd "$(mktemp -d -p "$SCRATCH")"
	cp "$ROOT/selftests/apps/water.nw" .
	job --mpi -n "$@" nwchem.mpich water.nw >out || { tail -n 30 out && false; }
	# Ranks that did not find each other would each get the right answer alone.
	grep -Eq "^ *nproc *= *$1\$" out
	energy_is SCF -76.02713412
	energy_is CCSD -76.24365410
}

for ranks in 2 3 4; do
	tap_test_with nwchem.mpich nwchem-mpich "water, $ranks ranks" water $ranks
done
tap_test_with nwchem.mpich nwchem-mpich "water, 4 ranks on 2 nodes" water 4 --fake-nodes 2
tap_done
