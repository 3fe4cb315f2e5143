#!/bin/bash
# SPDX-License-Identifier: MIT
# conda-forge's h5py, netCDF4, PnetCDF and PETSc, as they were built for MPICH, write files on one
# MPI and read them on the other.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"

if ! prefix=$("$ROOT/selftests/apps/conda-prefix"); then
	tap_test "conda-forge's packages are installed" false
	tap_done
fi

export OMP_NUM_THREADS=1 SOFTMU_NET=ofi
# With mpi4py in charge, an exception in one rank ends them all.
python=("$prefix/bin/python" -I -W ignore::DeprecationWarning -m mpi4py)

# on_mpich PACKAGE ACTION
on_mpich() {
	timeout -k 5 120 "$prefix/bin/mpiexec.hydra" -hosts 127.0.0.1 -n 2 \
		"${python[@]}" "$ROOT/selftests/apps/files.py" "$prefix/lib/libmpi.so.12" 2 "$@"
}

# on_ours NODES RANKS WORD...
on_ours() {
	local nodes=()

	[ "$1" = 1 ] || nodes=(--fake-nodes "$1")
	timeout -k 5 120 "$BUILD/bin/mpiexec" "${nodes[@]}" -n "$2" "${python[@]}" "${@:3}"
}

# files_on_ours NODES RANKS PACKAGE ACTION: must also leave no line about a file's error.
files_on_ours() {
	on_ours "$1" "$2" "$ROOT/selftests/apps/files.py" "$BUILD/lib/libmpi.so.12" "${@:2}" \
		2>errors || { cat errors && false; }
	expect_status 1 grep '^softmu:' errors
}

mpich_writes() {
	mkdir "$SCRATCH/$1"
	cd "$SCRATCH/$1"
	on_mpich "$1" write
}

# we_read NODES RANKS PACKAGE
we_read() {
	cd "$SCRATCH/$3"
	files_on_ours "$@" read
}

# we_write NODES RANKS PACKAGE
we_write() {
	cd "$(mktemp -d -p "$SCRATCH")"
	files_on_ours "$@" write
	on_mpich "$3" read
	# Where HDF5 puts a chunk depends on the ranks. These formats leave no choice.
	case $3 in
	pnetcdf) cmp pnetcdf.nc "$SCRATCH/$3/pnetcdf.nc" ;;
	petsc) cmp petsc.bin "$SCRATCH/$3/petsc.bin" ;;
	esac
}

# h5py_tests NODES RANKS
h5py_tests() {
	cd "$(mktemp -d -p "$SCRATCH")"
	cat >conftest.py <<-END
		from mpi4py import MPI
		assert MPI.COMM_WORLD.size == $2 and "SoftMU" in MPI.Get_library_version()
	END
	TMPDIR=$PWD on_ours "$@" -m pytest -q -p no:cacheprovider --with-mpi \
		--pyargs h5py.tests.test_file -k TestMPI >out || { cat out && false; }
	expect_equal "$(grep -Ec '(^|[^0-9])[1-9][0-9]* passed, [0-9]+ deselected' out)" "$2"
}

for package in h5py netcdf4 pnetcdf petsc; do
	tap_test "$package: MPICH writes" mpich_writes $package
	tap_test "$package: 3 ranks read that" we_read 1 3 $package
	tap_test "$package: 4 ranks on 2 nodes read that" we_read 2 4 $package
	tap_test "$package: 3 ranks write, and MPICH reads" we_write 1 3 $package
	tap_test "$package: 4 ranks on 2 nodes write, and MPICH reads" we_write 2 4 $package
done
tap_test "h5py's MPI tests, 3 ranks" h5py_tests 1 3
tap_test "h5py's MPI tests, 2 ranks on 2 nodes" h5py_tests 2 2
tap_done
