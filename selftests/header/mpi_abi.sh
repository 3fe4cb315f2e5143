#!/bin/bash
# SPDX-License-Identifier: MIT
# Our mpi.h says what MPICH's does: one generated program is compiled against each.
# shellcheck source=selftests/support/tap.sh
. "$(dirname "$0")/../support/tap.sh"
# shellcheck source=selftests/support/mpich.sh
. "$ROOT/selftests/support/mpich.sh"
# shellcheck source=selftests/support/mpi_headers.sh
. "$ROOT/selftests/support/mpi_headers.sh"

export LC_ALL=C
cd "$SCRATCH" || exit
readonly OURS=$BUILD/include THEIRS=$MPICH_INCLUDE

# Not the same on purpose. MPICH 4.0 has no MPI_INTEGER16; ours is MPICH 5's.
readonly DIFFERENT='MPI_(VERSION|SUBVERSION|INTEGER16)|MPIX_COMM_TYPE_NEIGHBORHOOD'
# Macros that are no numbers.
readonly NO_VALUE='MPI_(INCLUDED|\w*_H|\w*_H_INCLUDED|FILE_DEFINED|AINT_FMT_\w*|\w*DUP_FN)'
# What MPICH has for parts of MPI-4 that we do not declare, and for its own use.
readonly LEFT_OUT='MPI_(SESSION_NULL|MAX_PSET_NAME_LEN|MAX_STRINGTAG_LEN|T_(CB_|SOURCE_)\w*|T_\w*_INVALID)'
# What came with MPICH 5.
readonly LATER='MPI_(LOGICAL[0-9]+|REAL2|COMPLEX4|ERR_(ABI|ERRHANDLER)|T_ERR_NOT_ACCESSIBLE|T_BIND_MPI_SESSION|BUFFER_AUTOMATIC|COMBINER_VALUE_INDEX|COMM_TYPE_RESOURCE_GUIDED)|MPIX_\w*'

same_names() {
	constants "$BUILD/include" >ours.names
	constants "$MPICH_INCLUDE" >theirs.names
	expect_equal "$(comm -13 ours.names theirs.names | sed -E "/^($LEFT_OUT|MPIX_\w*)$/d")" ''
	expect_equal "$(comm -23 ours.names theirs.names | sed -E "/^($LATER)$/d")" ''
}

same_values() {
	comm -12 <(constants "$BUILD/include") <(constants "$MPICH_INCLUDE") | grep -vxE "$DIFFERENT" |
		sed 's/.*/SHOW(&);/' | same_output
	[ "$(wc -l <ours.out)" -gt 300 ]
}

same_layouts() {
	local type member

	{
		for type in Aint Count Offset Fint Comm Datatype Errhandler File Group Info Message Op \
			Request Win Status F08_status T_enum T_cvar_handle T_pvar_handle T_pvar_session; do
			echo "SHOW(sizeof(MPI_$type)); SHOW(_Alignof(MPI_$type));"
		done
		for member in {Status,F08_status},{count_lo,count_hi_and_cancelled,MPI_{SOURCE,TAG,ERROR}}; do
			echo "SHOW(offsetof(MPI_$member));"
		done
	} | same_output
}

# C lets a function, a variable or a typedef be declared twice only with the same type. MPICH's
# declarations follow ours, with its own MPI_Count and MPI_Offset, whose sizes same_layouts checks.
same_prototypes() {
	local functions

	preprocess "$BUILD/include" | tr '\n' ' ' | tr ';' '\n' >ours.all
	preprocess "$MPICH_INCLUDE" | tr '\n' ' ' | tr ';' '\n' >theirs.all
	# MPICH 4.0 lacks this one function of MPI-4's.
	sed -nE '/Status_set_elements_c/d; s/^ *\w+ (P?MPI_\w+) ?\(.*/\1/p' ours.all | sort >ours.functions
	functions=$(wc -l <ours.functions)
	[ "$functions" -gt 800 ]
	sed 's/.*/ &(/' ours.functions | grep -Ff - theirs.all >again
	expect_equal "$(sed -nE 's/^ *\w+ (P?MPI_\w+) ?\(.*/\1/p' again | sort -u | diff - ours.functions)" ''
	grep -E '^ *(typedef (void|int) \(MPI_\w*function(_c)?\)|extern .* MPI_)' theirs.all |
		grep -vE 'MPI_(Session|T_event)' >>again
	{
		echo '#include <mpi.h>'
		sed 's/$/;/' again
	} | cc -std=c11 -I"$BUILD/include" -w -fsyntax-only -x c -
}

# strict COMPILER LANGUAGE STANDARD FOLDER
strict() {
	printf '#include <mpi.h>\n#include <mpi.h>\n%s\n' \
		'int wait(MPI_Request *all) { return MPI_Waitall(2, all, MPI_STATUSES_IGNORE); }' |
		"$1" -x "$2" -std="$3" -pedantic-errors -Wall -Wextra -Wundef -Werror -O2 \
			-I"$BUILD/$4" -c -o strict.o -
}

against_mpich() {
	tap_test_with "$MPICH_INCLUDE/mpi.h" libmpich-dev "$@"
}

against_mpich "the same constants as MPICH" same_names
against_mpich "with the same values" same_values
against_mpich "the same sizes and offsets" same_layouts
against_mpich "the same prototypes, callbacks and variables" same_prototypes
for folder in include include/mpi_abi; do
	tap_test "$folder/mpi.h as c89" strict cc c c89 $folder
	tap_test "$folder/mpi.h as c11" strict cc c c11 $folder
	tap_test "$folder/mpi.h as c++11" strict c++ c++ c++11 $folder
done
tap_done
