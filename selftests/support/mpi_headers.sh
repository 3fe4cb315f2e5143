# SPDX-License-Identifier: MIT
# shellcheck shell=bash
# Sourced after tap.sh: compares the mpi.h in the folder $OURS with that in $THEIRS. The caller also
# sets $NO_VALUE, a pattern for the macros that are no numbers.

preprocess() {
	echo '#include <mpi.h>' | cc -I"$1" -E -P "${@:2}" -
}

# constants FOLDER: the names of its macros and enumerators.
constants() {
	{
		preprocess "$1" -dM | sed -nE 's/^#define (MPIX?_[A-Z0-9_]+) .*/\1/p'
		preprocess "$1" | tr '\n' ' ' | grep -oE 'enum \w* ?\{[^}]*\}' |
			grep -v QMPI_Functions | grep -oE '\bMPI_[A-Z0-9_]+\b'
	} | grep -vxE "$NO_VALUE" | sort -u
}

# same_output: compiles the statements on standard input against each header, and runs them.
same_output() {
	{
		printf '#include <%s.h>\n' mpi stddef stdio
		printf '%s\n' '#define SHOW(x) printf("%s %ld\n", #x, (long)(x))' 'int main(void) {'
		cat
		echo '}'
	} >probe.c
	cc -I"$OURS" -o ours probe.c
	cc -I"$THEIRS" -o theirs probe.c
	./ours >ours.out
	./theirs >theirs.out
	[ -s ours.out ]
	diff theirs.out ours.out
}
