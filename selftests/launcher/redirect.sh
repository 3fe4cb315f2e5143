#!/bin/bash
# SPDX-License-Identifier: MIT
# mpiexec runs what was built for MPICH on SoftMU, and does no harm to anything else.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck disable=SC2119 # A job that went well has said nothing.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

MU_RUN=$BUILD/bin/mpiexec
unset LD_LIBRARY_PATH GLIBC_TUNABLES
cp "$ROOT/selftests/support/programs/sum.c" .

# library FILE [FLAG]...: from the source on standard input.
library() {
	cc -shared -fPIC -I"$BUILD/include" -Wl,-soname,"${1##*/}" -o "$1" -x c - -x none "${@:2}"
}

# These have the names of other MPIs, and exit as soon as they are loaded.
mkdir other
for name in libmpi.so.12 libmpich.so.12 libmpi.so.40; do
	{
		echo 'void _exit(int); __attribute__((constructor)) static void f(void) { _exit(42); }'
		printf 'void MPI_%s(void) {}\n' Init Get_library_version Comm_rank Allreduce Finalize
		echo 'void PMPI_Finalize(void) {}'
	} | library other/$name
done

# build PROGRAM LIBRARY [FLAG]...: sum.c, with an RPATH to that one of the other MPIs.
build() {
	cc -I"$BUILD/include" -o "$1" sum.c -Wl,--no-as-needed "${@:3}" "other/$2" \
		-Wl,--disable-new-dtags,-rpath,"$PWD/other:$PWD"
}

# on_ours ARGUMENT...
on_ours() {
	job 0 "${WITH_RUNTIME[@]}" -n 3 "$@"
	printed "SoftMU 3"
	said
}

past_rpath() {
	build sum "$1"
	on_ours ./sum
	MU_RUN=$BUILD/bin/mpirun on_ours -genvnone sh -c 'cd / && "$0"' "$PWD/sum"
	job 42 --no-mpi ./sum
	MU_RUN=$BUILD/bin/mu-run job 42 -n 1 ./sum
}

opened_later() {
	job 0 "${WITH_RUNTIME[@]}" python3 -c 'import ctypes, sys
text = ctypes.create_string_buffer(8192)
for name in sys.argv[1:]:
    ctypes.CDLL(name).MPI_Get_library_version(text, ctypes.byref(ctypes.c_int()))
    print(text.value[:6].decode())' "$PWD/other/libmpi.so.12" libmpich.so.12.2.2 libmpi.so
	printed "SoftMU SoftMU SoftMU"
}

profilers() {
	library libprofiler.so other/libmpi.so.12 <<-'END'
		#include <mpi.h>
		#include <stdio.h>
		int MPI_Finalize(void)
		{
			puts("profiled");
			return PMPI_Finalize();
		}
	END
	build linked libmpi.so.12 libprofiler.so
	job 0 "${WITH_RUNTIME[@]}" ./linked
	printed "SoftMU 0 profiled"
	build plain libmpi.so.12
	job 0 "${WITH_RUNTIME[@]}" env LD_PRELOAD="$RUNTIME $PWD/libprofiler.so" ./plain
	printed "SoftMU 0 profiled"
}

own_audit_module() {
	printf %s 'unsigned la_version(unsigned v) { write(1, "audited\n", 8); return v; }' |
		library auditor.so -include unistd.h
	build sum libmpi.so.12
	job 0 "${WITH_RUNTIME[@]}" -x LD_AUDIT="$PWD/auditor.so" ./sum
	printed "SoftMU 0 audited"
}

with_asan() {
	build checked libmpi.so.12 -fsanitize=address
	job 0 -n 3 setarch -R ./checked
	printed "SoftMU 3"
}

# The first is like jemalloc or a sanitizer's runtime; the second, like threadprivate in a library.
static_tls() {
	echo '__thread char own[900000]; char *get(void) { return own; }' |
		library libown.so -ftls-model=initial-exec
	echo '__thread char shared[50000];' | library libshared.so
	echo 'extern __thread char shared[]; char *use(void) { return shared; }' >use.c
	build sum libmpi.so.12 use.c libshared.so libown.so
	on_ours ./sum
	printf '#!/bin/sh\necho "$0:$1"\n' >script
	chmod +x script
	job 0 -env LD_PRELOAD "$PWD/libown.so" ./script 'a b'
	printed "./script:a b"
}

under_valgrind() {
	job 0 valgrind -q --leak-check=full --error-exitcode=9 true
	said
}

# Each of many calls through the PLT must take as many instructions as without the module.
calls_cost_nothing() {
	local option counts=()

	echo '#include <stdlib.h>
		void calls(void) { for (int i = 0; i < 1000; i++) rand(); }
		int main(void) { rand(); calls(); }' | cc -x c -Wl,-z,lazy -o calls -
	for option in --mpi --no-mpi; do
		job 0 "$option" valgrind -q --tool=callgrind --toggle-collect=calls \
			--callgrind-out-file=counted ./calls
		counts+=("$(awk '/^totals:|^summary:/ { print $2; exit }' counted)")
	done
	[ "${counts[0]}" -gt 10000 ]
	expect_equal "${counts[0]}" "${counts[1]}"
}

# The program is only a 32-bit header, so the mock of Hydra is asked what it would be given.
foreign_program() {
	printf '\177ELF\1%064d' 0 >foreign
	job 0 -hosts a.invalid ./foreign
	expect_status 1 grep -q LD_AUDIT out
	job 0 -hosts a.invalid true
	grep -q LD_AUDIT out
}

open_mpi() {
	build sum libmpi.so.40
	job 126 -n 2 sh -c ./sum
	grep -q '^mu-run: ./sum was built for Open MPI' err
	job 42 -n 1 ./sum
	job 42 -n 2 --no-mpi ./sum
}

never_falls_back() {
	mkdir -p 'a b'/{bin,lib}
	cp -a "$BUILD"/bin/{mu-run,mpiexec} 'a b/bin'
	cp -a "$BUILD"/lib/lib{pami,mpi,mu-audit}.so.* 'a b/lib'
	build sum libmpi.so.12
	MU_RUN='a b/bin/mpiexec' on_ours ./sum
	mv 'a b' a:b
	MU_RUN=a:b/bin/mpiexec job 125 ./sum
	grep -q "LD_AUDIT takes no path with ':'" err
	mv a:b bare
	rm bare/lib/libmu-audit.so.1
	MU_RUN=bare/bin/mpiexec job 125 ./sum
	grep -q 'libmu-audit.so.1: No such file' err
}

tap_test "past an RPATH to libmpi.so.12" past_rpath libmpi.so.12
tap_test "past an RPATH to libmpich.so.12" past_rpath libmpich.so.12
tap_test "dlopen(), by any name" opened_later
tap_test "profilers, linked or preloaded" profilers
tap_test "the user's own LD_AUDIT" own_audit_module
tap_test "AddressSanitizer" with_asan
tap_test "libraries that need static TLS" static_tls
tap_test "valgrind finds nothing" under_valgrind
tap_test "calls cost no more" calls_cost_nothing
tap_test "another machine's program gets no module" foreign_program
tap_test "a program for Open MPI is refused" open_mpi
tap_test "it never falls back to MPICH" never_falls_back
tap_done
