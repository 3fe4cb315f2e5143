#!/bin/bash
# SPDX-License-Identifier: MIT
# Lists of hosts. No test gives the real Hydra any but addresses of this machine.
# shellcheck disable=SC2016 # Tasks expand their own variables.
# shellcheck source=selftests/launcher/common.sh
. "$(dirname "$0")/common.sh"

MU_RUN=$BUILD/bin/mpiexec
export GFORTRAN_UNBUFFERED_PRECONNECTED=y PYTHONUNBUFFERED=1

# runs_here TASKS OPTION...
runs_here() {
	job 0 "${@:2}" printenv PMI_SIZE
	expect_equal "$(uniq -c out | xargs)" "$1 $1"
}

# hands_over HYDRA'S-ARGUMENTS ARGUMENT...
hands_over() {
	job 0 --no-mpi "${@:2}"
	expect_equal "$(cat out)" "$1"
}

this_machine() {
	local name

	name=$(uname -n)
	runs_here 1 -host localhost
	runs_here 3 -n 3 --host "${name^^}"
	runs_here 5 -hosts "127.0.0.1:2, ${name%%.*},me@localhost,127.0.1.1,"
	runs_here 3 -H '::1,[::1]:2'
	runs_here 2 -host localhost:8 -ppn 2
	job 0 -host localhost:2 echo a : -host localhost echo b
	printed "a a b"
}

host_files() {
	printf '# ours\nlocalhost:2# two\n\n\t127.0.0.1  slots=2 max_slots=9\nlocalhost slots = 2\n::1' >hosts
	for option in -f -hostfile --hostfile -machinefile; do
		runs_here 7 "$option" hosts
	done
	HYDRA_HOST_FILE=hosts runs_here 7
	PBS_NODEFILE=hosts runs_here 7
	{ printf '\xef\xbb\xbf' && sed 's/$/\r/' hosts; } >windows
	runs_here 7 -f windows
	runs_here 2 -f <(echo localhost max-slots=2)
}

# bad_file TEXT EXPLANATION
bad_file() {
	printf '%b' "$1" >hosts
	refused "$2" -f hosts echo hello
}

mistakes() {
	bad_file '' "hosts is empty"
	bad_file '# nobody\n' "hosts names no host"
	bad_file 'localhost\nlocalhost:0\n' "hosts:2: a host has 1 to 65536 slots, not '0'"
	bad_file 'localhost slots=two' "not 'two'"
	bad_file 'localhost 4' "hosts:1: '4' is not understood"
	bad_file 'localhost,localhost' "is not HOST or HOST:SLOTS"
	bad_file '\xff\xfel\0o\0' "UTF-16"
	refused "names no host" -host , echo hello
	refused "'-oProxyCommand=x' is not HOST" -hosts -oProxyCommand=x echo hello
	refused "--fake-nodes works only on this machine" -host a.invalid --fake-nodes 2 echo hello
}

translation() {
	local two=(-hosts "localhost,b.invalid")

	printf 'a.invalid slots=2\nb.invalid\nb.invalid\n' >hosts
	hands_over "-hosts a.invalid:2,b.invalid:2 -n 4 ./p -l" -np 4 --hostfile hosts ./p -l
	hands_over "[3 s] -launcher rsh -hosts localhost:1,b.invalid:1 -ppn 2 -l ./p" \
		"${two[@]}" -N 2 -l --launcher rsh --timeout 2.5 --oversubscribe ./p
	hands_over "-hosts localhost:1,b.invalid:1 -bind-to core:2 -map-by socket ./p" \
		"${two[@]}" --map-by socket:PE=2 ./p
	hands_over "-hosts localhost:1,b.invalid:1 -ppn 3 ./p" "${two[@]}" --map-by ppr:3:node ./p
	hands_over "-hosts localhost:1,b.invalid:1 -n 1 -wdir /w -env A 1 ./p : -n 2 -env A 1 -env B 2 ./q" \
		"${two[@]}" -x A=1 -wdir /w ./p : -env B 2 -n 2 ./q
	hands_over "-hosts a.invalid:3,b.invalid:1,c.invalid:1 -n 3 ./p : -n 2 ./q" \
		-n 3 -host a.invalid ./p : -host b.invalid,c.invalid ./q
	echo 'a.invalid:2 ifhn=a-ib.invalid' >hosts
	hands_over "-f hosts ./p" -machinefile hosts ./p
	SLURM_JOB_NUM_NODES=2 hands_over "-n 8 ./p" -n 8 ./p
	PBS_NODEFILE=hosts hands_over "./p" ./p
}

# The command must work as it is printed.
without_hydra() {
	expect_status 125 env PATH=/none "$MU_RUN" -hosts a.invalid -n 2 ./p "it's \$(id)" 2>err
	grep -q '^mu-run: a.invalid is not this machine' err
	tail -n 1 err | sed 's/mpiexec.hydra/& 1 2 3/' | sh >out
	[[ $(cat out) == "-hosts a.invalid:1 -n 2 -env LD_AUDIT $BUILD/lib/"*" ./p it's \$(id)" ]]
}

never_itself() {
	mkdir false
	printf '#!/bin/sh\n"%s" "$@"\n' "$MU_RUN" >false/mpiexec.hydra
	chmod +x false/mpiexec.hydra
	PATH=$PWD/false:$PATH job 125 -hosts a.invalid echo hello
	grep -q 'leads back to mu-run' err
}

under_hydra() {
	mpicc.mpich -o sum "$ROOT/selftests/support/programs/sum.c"
	ON_LOOPBACK=1 job 0 -hosts a.invalid,b.invalid -l "${WITH_RUNTIME[@]}" -n 1 ./sum : -n 2 ./sum
	printed "[0] SoftMU 3"
	ON_LOOPBACK=1 job 0 -hosts a.invalid,b.invalid -genvlist HOME -x A=1 -x 'A=2 3' -n 2 printenv A HOME
	printed "2 3 2 3 $HOME $HOME"
}

tap_test "names of this machine" this_machine
tap_test "host files of either MPI" host_files
tap_test "mistakes" mistakes
tap_test "other hosts go to Hydra, in its words" translation
tap_test "without Hydra, the command is shown" without_hydra
tap_test "a false Hydra starts no loop" never_itself
if [ -n "$HYDRA" ] && command -v mpicc.mpich >/dev/null; then
	tap_test "Hydra runs the job on SoftMU" under_hydra
else
	tap_skip "Hydra runs the job on SoftMU" "needs Debian's mpich and libmpich-dev"
fi
tap_done
