#!/bin/bash
# SPDX-License-Identifier: MIT
# scripts/abi tells breaks from additions. It is tried on edited copies of the build.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

cd "$SCRATCH" || exit

fresh_copy() {
	rm -rf copy
	mkdir copy
	cp -a "$BUILD"/{include,lib} copy
}

# edit HEADER SED-SCRIPT
edit() {
	sed -Ei.old "$2" "copy/include/$1"
	expect_status 1 cmp -s "copy/include/$1"{,.old}
}

# is_broken PATTERN...: the check fails, and its report has each of these.
is_broken() {
	local pattern

	expect_status 1 "$ROOT/scripts/abi" check copy record >report
	for pattern; do
		grep -q -- "$pattern" report || expect_equal "$(cat report)" "$pattern"
	done
}

records() {
	"$ROOT/scripts/abi" record "$BUILD" record
	grep -qx 'MU_IOCTL_INFO 47424' record/uapi.layout
	grep -qx 'mu_descriptor.cookie offset 56 size 8' record/uapi.layout
	expect_status 1 grep -rE "['\"]/(tmp|usr)/|$ROOT" record
	expect_status 1 grep -r SOFTMU_PRIVATE record
}

accepts_additions() {
	fresh_copy
	edit softmu/ioctl.h 's/__aligned_u64 out_pin_refusals;/& __aligned_u64 out_more;/'
	edit softmu/layout.h 's/__u32 reserved0\[28\];/__u32 more; __u32 reserved0[27];/'
	edit softmu/netlink.h 's/MU_NL_NR_ATTRS/MU_NL_ATTR_MORE, &/'
	edit pamix.h 's/^#include <pami.h>/&\n#define PAMIX_MORE 1/'
	cp -r record older
	sed -i '/ARMCI_Put\b/d' older/libarmci.symbols
	sed -i "/'to_ARMCI_Put'/d" older/libarmci.abi
	"$ROOT/scripts/abi" check copy older | grep -q 'is compatible'
}

refuses_other_layouts() {
	fresh_copy
	edit softmu/ioctl.h 's/TYPE, 0x47/TYPE, 0x57/; s/__u32 first;/__u16 first;/'
	edit softmu/ioctl.h '/__aligned_u64 out_pin_refusals;/d'
	edit softmu/layout.h 's/MU_TASK_DEAD = 3/MU_TASK_DEAD = 4/; s/reserved\[11\]/reserved[12]/'
	edit pami_sys.h 's/(PAMI_REQUEST_NQUADS) 512/\1 256/'
	is_broken 'was: '{MU_IOCTL_WAKE,mu_segment_free.first,MU_TASK_DEAD,PAMI_REQUEST_NQUADS} \
		'was: mu_info least-size' 'was: mu_atomic_header size'
}

refuses_other_prototypes() {
	fresh_copy
	edit pamix.h 's/double timeout/long timeout/'
	edit armci.h 's/(int ARMCI_Put\(.*)\);/\1, int more);/'
	edit mpi.h 's/int MPI_Barrier/long MPI_Barrier/'
	is_broken to_{PAMIX_Context_wait,ARMCI_Put,MPI_Barrier}
}

refuses_other_symbols() {
	fresh_copy
	echo 'void ARMCI_Init(void) {}' |
		cc -shared -x c - -Wl,-soname,libarmci.so.2 -o copy/lib/libarmci.so.1
	is_broken 'was: soname' 'was: ARMCI_Init@@SOFTMU_ARMCI_1' 'was: ARMCI_Put@'
}

if ! command -v abidiff >/dev/null; then
	tap_skip "the ABI check" "needs Debian's abigail-tools"
	tap_done
fi
tap_test "a record has the facts, and no paths" records
tap_test "additions pass" accepts_additions
tap_test "other numbers and layouts fail" refuses_other_layouts
tap_test "other prototypes fail" refuses_other_prototypes
tap_test "lost symbols and versions fail" refuses_other_symbols
tap_done
