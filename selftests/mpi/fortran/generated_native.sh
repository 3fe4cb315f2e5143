#!/bin/bash
# SPDX-License-Identifier: MIT
# The generated bindings agree with MPICH's, have every name, and follow the description.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"

export LC_ALL=C
readonly LIBRARY=$BUILD/lib/libsoftmu_fortran.so.1
cd "$SCRATCH" || exit

# Our predefined keys have C's values, and MPICH 4.0 is a later MPI with no MPI_INTEGER16.
KNOWN='^mpi_(appnum|host|io|lastusedcode|tag_ub|universe_size|wtime_is_global|(sub)?version'
KNOWN+='|win_(base|size|model|disp_unit|create_flavor)|integer16'
# In these MPICH departs from the standard's names and arguments.
KNOWN+="|errhandler_create|init_thread|pcontrol|f_sync_reg) |^[a-z_]+ \(\('index', .*\), \('indx', "

# agrees_with_mpich MODULE LEAST-COMPARED [MORE-THAT-DIFFER]
agrees_with_mpich() {
	python3 -B "$ROOT/selftests/mpi/fortran/compare.py" {"$BUILD/include","$MPICH_INCLUDE"}/"$1.mod" >report
	expect_equal "$(sed -E "\$d; /$KNOWN${3:+|$3}/d" report)" ''
	[ "$(tail -1 report)" -ge "$2" ]
}

# An interface's symbol is its label, or else its name with an underscore.
every_interface_is_defined() {
	sed -e ':join; /&$/ { N; s/&\n *//; b join }' "$BUILD"/gen/fortran/*.f90 |
		sed -nE '/^  abstract/,/^  end/d; s/.* bind\(C, name="(\w+)"\)$/\1/p
			s/^    (subroutine|function) (\w+)\(.*/\L\2_/p' | sort -u >wanted
	[ "$(wc -l <wanted)" -ge 1700 ]
	nm -D --defined-only "$LIBRARY" | awk '{ print $3 }' | sort >defined
	expect_equal "$(comm -23 wanted defined)" ''
}

needs_only_libmpi() {
	expect_equal "$(objdump -p "$LIBRARY" | awk '$1 == "NEEDED" && $2 !~ /^(libc|ld)[.-]/ { print $2 }')" \
		libmpi.so.12
}

# generate ENTRY: the bindings of the description with one more entry.
generate() {
	{ cat "$ROOT/lib/mpi/api/mpi.api" && printf '[More: undeclared]\n%s\n' "$1"; } >more.api
	PYTHONPATH=$ROOT/lib/mpi/api:$ROOT/lib/mpi/fortran python3 -B -m generator more.api \
		"$BUILD/gen/fortran/mpi.i" .
}

one_entry_is_enough() {
	generate 'MPI_Trial(buf: data(count, datatype), count, datatype, key: string, fh: file, done: out logical)'
	cat >trial.f90 <<-'END'
		use mpi_f08
		logical :: done
		call MPI_Trial(done=done, buf=[1.0], count=1_8, datatype=MPI_REAL, key='a', fh=MPI_FILE_NULL)
		end
	END
	gfortran -fsyntax-only softmu_mpi_types.f90 mpi_f08.f90 trial.f90
	cc -fsyntax-only -Werror -I"$ROOT" -I"$BUILD/include" by_address.c by_descriptor.c
	grep -q '^exported void pmpi_trial_(' by_address.c
	grep -q '^exported void MPI_Trial_c_f08ts(' by_descriptor.c
}

an_unknown_pointer_is_refused() {
	expect_status 1 generate 'MPI_Trial(mystery: c(long **))' 2>complaint
	grep -q "MPI_Trial: Fortran has no form for 'mystery'" complaint
}

if [ ! -e "$LIBRARY" ]; then
	tap_skip Fortran "needs Debian's gfortran"
	tap_done
fi
tap_test_with "$MPICH_INCLUDE/mpi.mod" libmpich-dev "the module mpi is as MPICH's" \
	agrees_with_mpich mpi 450
# MPICH 4.0's mpi_f08 has C's lengths of strings.
tap_test_with "$MPICH_INCLUDE/mpi_f08.mod" libmpich-dev "so is mpi_f08" \
	agrees_with_mpich mpi_f08 720 '^mpi_max_'
tap_test "every interface has its symbol" every_interface_is_defined
tap_test "the library needs no Fortran runtime" needs_only_libmpi
tap_test "a new call takes one entry" one_entry_is_enough
tap_test "an argument with no form in Fortran is named" an_unknown_pointer_is_refused
tap_done
